"""Scoring the answers as `label` gives them, "none of these" included."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gerund.actions.matching import NONE
from gerund.evaluation.metrics import calibration_error
from gerund.evaluation.outcome import ActionFigures, AnswerFigures
from gerund.evaluation.scoring import Summarised, in_batches
from gerund.judging.judge import Judge
from gerund.judging.rule import USUAL_STRICTNESS, Rule
from gerund.vectors import Array

_STRICTNESSES = (0.01, 0.02, *(step / 20 for step in range(1, 20)), 0.98, 0.99)


class Heard(NamedTuple):
    """Each has an entry for every video."""

    labels: Array
    """`NONE` where its class is not offered."""
    answers: Array
    scores: Array
    likeliest: Array
    presence: Array


def hear_run(judge: Judge, rule: Rule, classes: Sequence[int], pool: Summarised) -> Heard:
    """`judge` is fitted to `classes`. Every video takes part."""
    by_column, pieces = np.array([*classes, NONE], np.int16), []
    for _, summaries in in_batches(pool, np.arange(len(pool.labels)), len(classes) + 1000):
        verdicts = judge.hear(summaries)
        answers, likeliest = rule.answers(verdicts), Rule(is_forced=True).answers(verdicts).actions
        pieces.append(
            (by_column[answers.actions], answers.scores, by_column[likeliest], answers.presence)
        )
    labels = np.where(np.isin(pool.labels, classes), pool.labels, NONE)
    return Heard(labels, *map(np.concatenate, zip(*pieces, strict=True)))


def answer_figures(
    runs: Sequence[Heard],
    names: Sequence[str],
    rule: Rule,
    hear_again: Callable[[Rule], Sequence[Heard]] | None = None,
) -> AnswerFigures:
    """Over the answers of all the runs together.

    `hear_again` is for long videos, whose segments depend on the strictness.
    """
    heard = _joined(runs)
    is_right, is_other = heard.answers == heard.labels, heard.labels == NONE
    precision, recall = _precision_and_recall(heard.answers, heard.labels)
    suggested = _best_strictness(heard) if is_other.any() else None
    at_suggested: tuple[float | None, ...] = (None, None)
    if suggested is not None:
        again = hear_again and _joined(hear_again(Rule(suggested)))
        answers = again.answers if again else _answers_at(heard, suggested)
        at_suggested = _precision_and_recall(answers, heard.labels)
    shown, given, right = (
        np.bincount(places[places != NONE], minlength=len(names)).tolist()
        for places in (heard.labels, heard.answers, heard.labels[is_right])
    )
    return AnswerFigures(
        strictness=rule.strictness,
        precision=precision,
        recall=recall,
        other_videos=int(is_other.sum()),
        false_alarms=int((is_other & ~is_right).sum()),
        none_recall=_percent((is_right & is_other).sum(), is_other.sum()),
        calibration_error=round(calibration_error(heard.scores, is_right), 4),
        suggested_strictness=suggested,
        suggested_precision=at_suggested[0],
        suggested_recall=at_suggested[1],
        by_action=tuple(
            ActionFigures(name, videos, named, _percent(hits, named), _percent(hits, videos))
            for name, videos, named, hits in zip(names, shown, given, right, strict=True)
            if videos or named
        ),
    )


def _joined(runs: Sequence[Heard]) -> Heard:
    return Heard(*map(np.concatenate, zip(*runs, strict=True)))


def _best_strictness(heard: Heard) -> float:
    """By F1. Of equals, the nearest to the usual one."""

    def merit(strictness: float) -> tuple[float, float]:
        right, given, shown = _counts(_answers_at(heard, strictness), heard.labels)
        return right / (given + shown), -abs(strictness - USUAL_STRICTNESS)

    return max(_STRICTNESSES, key=merit)


def _answers_at(heard: Heard, strictness: float) -> Array:
    return np.where(heard.presence >= strictness, heard.likeliest, NONE)


def _counts(answers: Array, labels: Array) -> tuple[int, int, int]:
    """Actions that were named rightly, that were named, and that were shown."""
    is_named = answers != NONE
    return (
        int((answers == labels)[is_named].sum()),
        int(is_named.sum()),
        int((labels != NONE).sum()),
    )


def _precision_and_recall(answers: Array, labels: Array) -> tuple[float | None, float | None]:
    right, given, shown = _counts(answers, labels)
    return _percent(right, given), _percent(right, shown)


def _percent(part: int, whole: int) -> float | None:
    return round(float(100 * part / whole), 4) if whole else None
