"""Scores the videos, in a forced choice and as `label` answers, and computes the figures."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean, pstdev
from typing import NamedTuple, TypeAlias

import numpy as np

from gerund.io.actions import NONE
from gerund.linalg import Array
from gerund.scoring.classifier import Classifier
from gerund.scoring.decision import USUAL_STRICTNESS, DecisionRule
from gerund.scoring.ensemble import FittedEnsemble
from gerund.scoring.pooling import Pooled
from gerund.tasks.evaluation.results import ActionFigures, AnswerFigures

_Z = NormalDist().inv_cdf(0.975)

Members: TypeAlias = tuple[str, ...]
"""The descriptors that are added up: all of a method's, or some."""

_CELLS_AT_ONCE = 500_000  # of the videos x actions matrix, which bounds memory

_STRICTNESSES = (0.01, 0.02, *(step / 20 for step in range(1, 20)), 0.98, 0.99)


@dataclass(frozen=True)
class Run:
    """The answers among one choice of classes. Each array has an entry for each of its videos."""

    classes: Sequence[int]
    videos: Array
    labels: Array
    answers: Array
    """`NONE` where no descriptor had a vote."""
    scores: Array
    """Of the answers."""
    ranks: Array
    """Of the right class, from 1. It is 0 where that class got no score at all."""

    def top(self, count: int) -> float:
        return float(((self.ranks > 0) & (self.ranks <= count)).mean())

    def by_class(self) -> dict[int, tuple[int, int]]:
        """For each class that has videos: how many were answered rightly, and how many it has."""
        totals, right = np.bincount(self.labels), np.bincount(self.labels, self.ranks == 1)
        return {int(i): (int(right[i]), int(totals[i])) for i in np.flatnonzero(totals)}

    def of_classes(self, classes: Sequence[int]) -> "Run":
        """The same answers, for only the videos of these classes."""
        kept = np.isin(self.labels, classes)
        arrays = (self.videos, self.labels, self.answers, self.scores, self.ranks)
        return Run(self.classes, *(array[kept] for array in arrays))


def ranked(scores: Array, right: Array) -> tuple[Array, Array, Array]:
    """Answers, their scores, and the ranks of the `right` columns. Ties go as in `label`."""
    own = np.take_along_axis(scores, right[:, np.newaxis], axis=1)
    is_earlier = np.arange(scores.shape[1]) < right[:, np.newaxis]
    ranks = 1 + ((scores > own) | ((scores == own) & is_earlier)).sum(axis=1)
    answers = np.where(scores.any(axis=1), scores.argmax(axis=1), NONE)
    return answers, scores.max(axis=1), ranks * (own[:, 0] > 0)


def figures(runs: Sequence[Run]) -> dict[str, float]:
    """In percent, each the mean over the runs."""
    top1s = [run.top(1) for run in runs]
    mean, spread = fmean(top1s), pstdev(top1s)
    low, high = wilson(mean, distinct_videos(runs))
    # Both the videos and the draws of classes are a sample, so their margins add in quadrature.
    margin = _Z * spread / math.sqrt(max(len(runs) - 1, 1))
    shares = {
        "top1": mean,
        "top1_std": spread,
        "top1_low": max(mean - math.hypot(mean - low, margin), 0),
        "top1_high": min(mean + math.hypot(high - mean, margin), 1),
        "top5": fmean(run.top(5) for run in runs),
        "mean_class": fmean(fmean(a / b for a, b in run.by_class().values()) for run in runs),
        "no_vote": fmean((run.answers == NONE).mean() for run in runs),
    }
    # With fewer digits, 82.447 would become 82.45 and then be shown as 82.5.
    return {name: round(100 * share, 4) for name, share in shares.items()}


def calibration_error(scores: Array, is_right: Array) -> float:
    """The mean gap between score and share right, over ten bins of equal width."""
    has_score = ~np.isnan(scores)
    scores, is_right = scores[has_score], is_right[has_score]
    gaps = np.bincount(np.minimum(10 * scores, 9).astype(int), scores - is_right)
    return float(np.abs(gaps).sum() / max(len(scores), 1))


def distinct_videos(runs: Sequence[Run]) -> int:
    return int(np.count_nonzero(np.bincount(np.concatenate([run.videos for run in runs]))))


def wilson(share: float, count: int) -> tuple[float, float]:
    """The 95% interval of a share that was seen in `count` trials."""
    pull = _Z**2 / count
    middle = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return max(middle - half, 0), min(middle + half, 1)


@dataclass(frozen=True)
class LabelledVideos:
    labels: Array
    pooled: Pooled


def in_batches(
    labelled: LabelledVideos, videos: Array, columns: int
) -> Iterator[tuple[Array, Pooled]]:
    step = max(_CELLS_AT_ONCE // max(columns, 250), 1)
    for start in range(0, len(videos), step):
        indices = videos[start : start + step]
        yield indices, labelled.pooled.take(indices.tolist())


def score_run(
    fitted: FittedEnsemble,
    classes: Sequence[int],
    labelled: LabelledVideos,
    classifiers: Mapping[Members, Classifier],
) -> dict[Members, Run]:
    """`fitted` is fitted to `classes`, which are in rising order. Other videos sit the run out."""
    videos = np.flatnonzero(np.isin(labelled.labels, classes)).astype(np.int32)
    pieces: dict[Members, list[tuple[Array, ...]]] = {members: [] for members in classifiers}
    for indices, pooled in in_batches(labelled, videos, len(classes)):
        scored, columns = fitted.score(pooled), np.searchsorted(classes, labelled.labels[indices])
        for members, found in pieces.items():
            predicted = classifiers[members].predict_proba(pooled, scored)
            found.append(ranked(predicted.closed_set_probs, columns))
    by_column, labels = np.array([*classes, NONE], np.int16), labelled.labels[videos]
    runs = {}
    for members, found in pieces.items():
        answers, scores, ranks = map(np.concatenate, zip(*found, strict=True))
        scores, ranks = scores.astype(np.float32), ranks.astype(np.int16)
        runs[members] = Run(classes, videos, labels, by_column[answers], scores, ranks)
    return runs


class Predictions(NamedTuple):
    """Each has an entry for every video."""

    labels: Array
    """`NONE` where its class is not offered."""
    answers: Array
    scores: Array
    likeliest: Array
    presence: Array


def predict_run(
    classifier: Classifier, rule: DecisionRule, classes: Sequence[int], labelled: LabelledVideos
) -> Predictions:
    """`classifier` is fitted to `classes`. Every video takes part."""
    by_column, pieces = np.array([*classes, NONE], np.int16), []
    for _, pooled in in_batches(labelled, np.arange(len(labelled.labels)), len(classes) + 1000):
        predicted = classifier.predict_proba(pooled)
        actions, scores, _, presence, _ = rule.answers(predicted)
        likeliest = DecisionRule(is_forced=True).answers(predicted).actions
        pieces.append((by_column[actions], scores, by_column[likeliest], presence))
    labels = np.where(np.isin(labelled.labels, classes), labelled.labels, NONE)
    return Predictions(labels, *map(np.concatenate, zip(*pieces, strict=True)))


def answer_figures(
    runs: Sequence[Predictions],
    names: Sequence[str],
    rule: DecisionRule,
    predict_again: Callable[[DecisionRule], Sequence[Predictions]] | None = None,
) -> AnswerFigures:
    """Over the answers of all the runs together.

    `predict_again` is for long videos, whose segments depend on the strictness.
    """
    predictions = _joined(runs)
    is_right, is_other = predictions.answers == predictions.labels, predictions.labels == NONE
    precision, recall = _precision_and_recall(predictions.answers, predictions.labels)
    suggested = _best_strictness(predictions) if is_other.any() else None
    at_suggested: tuple[float | None, ...] = (None, None)
    if suggested is not None:
        again = predict_again and _joined(predict_again(DecisionRule(suggested)))
        answers = again.answers if again else _answers_at(predictions, suggested)
        at_suggested = _precision_and_recall(answers, predictions.labels)
    shown, given, right = (
        np.bincount(indices[indices != NONE], minlength=len(names)).tolist()
        for indices in (predictions.labels, predictions.answers, predictions.labels[is_right])
    )
    return AnswerFigures(
        strictness=rule.strictness,
        precision=precision,
        recall=recall,
        other_videos=int(is_other.sum()),
        false_alarms=int((is_other & ~is_right).sum()),
        none_recall=percent((is_right & is_other).sum(), is_other.sum()),
        calibration_error=round(calibration_error(predictions.scores, is_right), 4),
        suggested_strictness=suggested,
        suggested_precision=at_suggested[0],
        suggested_recall=at_suggested[1],
        by_action=tuple(
            ActionFigures(name, videos, named, percent(hits, named), percent(hits, videos))
            for name, videos, named, hits in zip(names, shown, given, right, strict=True)
            if videos or named
        ),
    )


def _joined(runs: Sequence[Predictions]) -> Predictions:
    return Predictions(*map(np.concatenate, zip(*runs, strict=True)))


def _best_strictness(predictions: Predictions) -> float:
    """By F1. Of equals, the nearest to the usual one."""

    def merit(strictness: float) -> tuple[float, float]:
        right, given, shown = _counts(_answers_at(predictions, strictness), predictions.labels)
        return right / (given + shown), -abs(strictness - USUAL_STRICTNESS)

    return max(_STRICTNESSES, key=merit)


def _answers_at(predictions: Predictions, strictness: float) -> Array:
    return np.where(predictions.presence >= strictness, predictions.likeliest, NONE)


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
    return percent(right, given), percent(right, shown)


def percent(part: int, whole: int) -> float | None:
    return round(float(100 * part / whole), 4) if whole else None
