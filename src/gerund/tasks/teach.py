"""Makes a detector from examples, and cross-validates it."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from itertools import groupby
from pathlib import Path

import numpy as np

from gerund.descriptors.base import Block
from gerund.descriptors.custom import GivenDescriptors
from gerund.errors import UsageError
from gerund.files import File, atomic_write, check_writable
from gerund.io.actions import NONE, ActionList, Actions, action_list, with_descriptions
from gerund.io.label_lists import read_list
from gerund.io.text import blamed_on
from gerund.linalg import Array, softmax
from gerund.messages import listed, notice
from gerund.results import ActionFigures, Suspect, Teaching, rounded
from gerund.scoring.classifier import Classifier
from gerund.scoring.decision import rule_for
from gerund.scoring.ensemble import Ensemble, FittedEnsemble
from gerund.scoring.examples import Examples
from gerund.scoring.learner import Learner
from gerund.tasks.detector import SUFFIX, Detector, identities_of
from gerund.tasks.evaluation.ground_truth import own_actions
from gerund.tasks.examples import (
    GivenExamples,
    Marks,
    Row,
    example_contents,
    example_rows,
    examples_of,
    find_examples,
)
from gerund.tasks.session import Config, Session
from gerund.threads import all_cores
from gerund.video.discovery import is_hidden

_FOLDS = 5
_UNLIKELY = 0.1  # of its own label, below which an example looks mislabelled


def teach(
    examples: GivenExamples,
    output: File,
    actions: Actions | None = None,
    method: str = "default",
    *,
    detector: File | None = None,
    precision: float | None = None,
    strictness: float | None = None,
    language: str = "en",
    region: str | Sequence[int] | None = None,
    descriptions: File | None = None,
    descriptors: GivenDescriptors = (),
    models: Mapping[str, File] | None = None,
    device: str = "auto",
    engine: str = "auto",
    cache: bool = True,
) -> Teaching:
    """Save a detector, and say how well it does on examples that it was not shown.

    The options are those of `Recognizer`, and the detector keeps them.

    Args:
        output: A file whose name ends in `.gerund`.
        actions: By default, those that the examples name.
        detector: An earlier one, which these examples are added to.
        precision: Each action then gets the lowest threshold at which this share is right.
    """
    if (file := Path(output)).suffix.lower() != SUFFIX:
        raise UsageError(f"a detector's name must end in {SUFFIX}, as in front-door{SUFFIX}")
    check_writable(file)
    if precision is not None and not (isinstance(precision, int | float) and 0 < precision <= 1):
        raise UsageError(f"the precision must be above 0 and at most 1, not {precision!r}")
    with Session(Config.of(locals()), keeps_models=True) as session:
        language, given = session.config.language, session.offered(actions)
        offered = _named_by(examples, language) if given is None else action_list(given, language)
        rule = rule_for(offered, session.method, session.config.strictness)
        marks = find_examples(examples, offered)
        if descriptions is not None:
            offered = with_descriptions(offered, descriptions, language)
        ensemble, offered, rows, shown = gather(session, offered, marks)
        probs = cross_validated(ensemble.fit(offered, session.config.settings), shown)
        answers = np.where(probs[:, -1] <= 1 - rule.strictness, probs[:, :-1].argmax(axis=1), NONE)
        scores, thresholds = probs[np.arange(len(probs)), answers], session.thresholds
        if precision is not None:
            thresholds = _thresholds(offered, shown.labels, answers, scores, precision)
        if thresholds:
            answers[scores < np.append(thresholds, 0)[answers]] = NONE
        made = detector_of(session, ensemble, offered, marks, shown, thresholds)
    with atomic_write(file) as partial:
        partial.write_bytes(made.as_bytes())
    return Teaching(
        os.fspath(output),
        len(np.unique(shown.sources)),
        _figures(offered, shown.labels, answers, thresholds),
        _suspects(offered, rows, probs),
    )


def gather(
    session: Session, actions: ActionList, marks: Marks
) -> tuple[Ensemble, ActionList, list[Row], Examples]:
    """The actions come back with only the sentences that are kept of their descriptions."""
    terms = session.method.terms
    if unable := [term.descriptor for term in terms if not term.factory.capabilities.can_search]:
        raise UsageError(
            f"a detector cannot hold {' and '.join(unable)}; use default, fast or best"
        )
    if not (marks or session.detector):
        raise UsageError("there are no examples to learn from")
    ensemble = session.ensemble()
    ensemble.context.models.prepare()
    with closing(session.store):
        actions = ensemble.keep_sentences(actions, session.config.settings)
        rows = example_rows(session, ensemble, marks)
    shown = examples_of(session, rows)
    assert shown is not None
    return ensemble, actions, rows, shown


def detector_of(
    session: Session,
    ensemble: Ensemble,
    actions: ActionList,
    marks: Marks,
    shown: Examples,
    thresholds: tuple[float, ...],
) -> Detector:
    config, models = session.config, ensemble.context.models
    roles = {role for each in ensemble.method.capabilities for role in each.roles}
    chosen = {role.name: models.model(role) for role in roles if role.name in config.models}
    return Detector(
        actions,
        config.method,
        config.view.region,
        config.strictness,
        thresholds,
        {role: model.source for role, model in sorted(chosen.items()) if not model.is_local},
        identities_of(ensemble),
        tuple(sorted(example_contents(session, marks))),
        shown,
    )


def _named_by(examples: GivenExamples, language: str) -> ActionList:
    if isinstance(examples, Mapping):
        names = [name for name in examples if name is not None]
    elif os.path.isfile(examples):
        names = [row.label for row in read_list(examples, language) if row.label]
    else:
        with blamed_on(examples):
            folders = [each for each in Path(examples).iterdir() if each.is_dir()]
        names = sorted(each.name for each in folders if not is_hidden(each.name))
    return own_actions([*dict.fromkeys(names)], language, allows_none=True)


def folds_of(examples: Examples) -> Array:
    """For each example its fold. A source stays whole, and each answer's are dealt out in turn."""
    numbers, inverse = np.unique(examples.sources, return_inverse=True)
    kinds = np.full(len(numbers), NONE)
    np.maximum.at(kinds, inverse, examples.labels)
    return np.asarray(np.argsort(np.argsort(kinds, kind="stable"))[inverse] % _FOLDS)


def cross_validated(fitted: FittedEnsemble, examples: Examples) -> Array:
    """Examples x answers: probabilities from a learner that saw nothing of each one's source."""
    named, folds = Classifier(fitted).predict_proba(examples.pooled), folds_of(examples)
    logits, blocks, weights = named.logits, named.blocks, examples.weights
    labels, probs = examples.labels % logits.shape[1], softmax(logits)

    def test(fold: int) -> None:
        own, others = folds == fold, folds != fold
        if others.any():
            seen, unseen = ([Block(b.rows[m], b.weights[m]) for b in blocks] for m in (others, own))
            params = fitted.context.hyperparameters
            learner = Learner(seen, logits[others], labels[others], weights[others], params)
            probs[own] = softmax(logits[own] + learner(unseen, logits[own]))

    with all_cores() as pool:
        [*pool.map(test, np.unique(folds))]
    return probs


def _thresholds(
    actions: ActionList, labels: Array, answers: Array, scores: Array, precision: float
) -> tuple[float, ...]:
    """An action that cannot reach the precision gets none, or it would never be named."""
    found, unreached = [], []
    for action, name in enumerate(actions.names):
        own = np.flatnonzero(answers == action)
        own = own[np.argsort(-scores[own], kind="stable")]
        shares = np.cumsum(labels[own] == action) / np.arange(1, len(own) + 1)
        count = int(np.flatnonzero(shares >= precision).max(initial=-1)) + 1
        unreached += [name] * (not count)
        # Halfway to the first that must be left out, since new footage scores a little otherwise.
        found.append(
            float(scores[own[count - 1 : count + 1]].mean()) if 0 < count < len(own) else 0
        )
    if unreached:
        notice(f"no threshold reaches a precision of {precision:g} for: {listed(unreached, 10)}")
    return tuple(found)


def _figures(
    actions: ActionList, labels: Array, answers: Array, thresholds: Sequence[float]
) -> tuple[ActionFigures, ...]:
    def of(answer: int) -> ActionFigures:
        shown, said = labels == answer, answers == answer
        return ActionFigures(
            None if answer == NONE else actions.names[answer],
            int(shown.sum()),
            rounded(100 * shown[said].mean()) if said.any() else None,
            rounded(100 * said[shown].mean()) if shown.any() else None,
            rounded(thresholds[answer]) or None if thresholds and answer != NONE else None,
        )

    return tuple(map(of, [*range(len(actions.names)), *[NONE] * (NONE in labels)]))


def _suspects(actions: ActionList, rows: Sequence[Row], probs: Array) -> tuple[Suspect, ...]:
    """An action need show in only one window of its range. Those of "none" each stand alone."""
    found, names = [], [*actions.names, None]

    def example(i: int) -> object:
        return i if rows[i].label == NONE else rows[i].mark

    for _, group in groupby(range(len(rows)), example):
        best = max(group, key=lambda i: probs[i, rows[i].label])
        (mark, span, label, *_), other = rows[best], int(probs[best].argmax())
        if probs[best, label] < _UNLIKELY and names[other] != names[label]:
            span = mark.part.span if mark.part and label != NONE else span
            start, end = (span.start_ms / 1000, span.end_ms / 1000) if span else (None, None)
            score = rounded(probs[best, other])
            found.append(Suspect(mark.video, start, end, names[label], names[other], score))
    return tuple(sorted(found, key=lambda each: -each.score))
