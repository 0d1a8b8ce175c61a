"""Choosing the fields of `Hyperparameters` from grids, a few at a time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from clip_sets import print_row

from fitting.regression import joined, least_loss, rows_of
from fitting.tasks import Fitter, Task
from gerund.descriptors.fitted import Calibration, Hyperparameters
from gerund.linalg import log_softmax
from gerund.scoring.classifier import Classifier
from gerund.scoring.examples import Examples

DEFAULT, BEST = "appearance+motion", "appearance+motion+detail"
CHOICE_HEADINGS = (
    "Constants",
    "Chosen",
    "Without each set",
    "Figure at the first",
    "At the chosen",
    "Held out",
)

_TOLERANCE = 0.01
_HARM = 3
"""A wrong answer about an action with no examples counts so often, since most have none."""


class Outcome(NamedTuple):
    loss: float
    figure: float
    """Top-1 in percent, or what else is shown."""


class Wordings(NamedTuple):
    """One set's classes in several wordings, for which one strictness must do."""

    fold: str
    exact: Sequence[Task]
    broader: Sequence[Task] = ()


Measure = Callable[[Any, Hyperparameters], Outcome]


def choose(
    start: Hyperparameters,
    grid: Mapping[str, Sequence[float]],
    tasks: Sequence[Task | Wordings],
    measure: Measure,
) -> Hyperparameters:
    """The point of least loss, of those that on no set lose to the grid's first point."""
    points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    table = np.array(
        [[measure(task, replace(start, **point)) for task in tasks] for point in points]
    )
    losses, figures = table[..., 0], table[..., 1]
    folds = np.array([task.fold for task in tasks])

    def best_on(columns: np.ndarray) -> int:
        own = losses[:, columns]
        return np.where((own - own[0]).max(axis=1) <= _TOLERANCE, own.mean(axis=1), np.inf).argmin()

    best, held_out = best_on(folds != ""), {f: best_on(folds != f) for f in dict.fromkeys(folds)}
    unseen = [held_out[fold] for fold in folds], range(len(tasks))
    values = [" ".join(f"{value:g}" for value in point.values()) for point in points]
    print_row(
        ", ".join(grid),
        values[best],
        "; ".join(values[at] for at in held_out.values()),
        f"{figures[0].mean():.3g}",
        f"{figures[best].mean():.3g}",
        f"{figures[unseen].mean():.3g}",
    )
    return replace(start, **points[best])


def naming(names: str, task: Task, hyperparameters: Hyperparameters) -> Outcome:
    """The loss of the right action, at the best sharpness."""
    logits = (
        Classifier(Fitter(names, hyperparameters)(task.actions))
        .predict_proba(task.pooled)
        .fused.logits
    )
    rights = np.arange(len(logits)), task.labels
    loss = min(-log_softmax(each * logits)[rights].mean() for each in np.geomspace(0.5, 2, 15))
    return Outcome(loss, 100 * (logits.argmax(axis=1) == task.labels).mean())


def noticing(names: str, wordings: Wordings, hyperparameters: Hyperparameters) -> Outcome:
    """The loss of telling an action's clips from the others, with that action alone offered."""
    fitter, parts = Fitter(names, hyperparameters), []
    for task in (*wordings.exact, *wordings.broader):
        others = float(any(task is each for each in wordings.exact))  # A broader word may fit them.
        for action in np.unique(task.labels):
            open_set = (
                Classifier(fitter(task.actions.only([action]))).predict_proba(task.pooled).open_set
            )
            truths = task.labels == action
            weights = np.where(truths, 1 / truths.sum(), others / (~truths).sum())
            parts.append(rows_of([open_set.offered], truths, weights))
    loss = least_loss(joined(parts))
    return Outcome(loss, loss)


def learning(
    calibration: Calibration, share: float, task: Task, hyperparameters: Hyperparameters
) -> Outcome:
    """With up to 4 examples for that share of the classes: the error, and the points gained."""
    fitted, random = (
        Fitter(DEFAULT, hyperparameters)(task.actions),
        np.random.default_rng(0),
    )
    before = (
        Classifier(fitted).predict_proba(task.pooled).closed_set_probs.argmax(axis=1) == task.labels
    )
    filled, errors, gains = np.unique(task.labels), [], []
    for _ in range(40):
        taught = random.permutation(filled)[: round(share * len(filled))]
        own = (random.permutation(np.flatnonzero(task.labels == each)) for each in taught)
        given = np.concatenate([clips[1:5] for clips in own])
        tested = np.setdiff1d(np.arange(len(task.labels)), given)
        classifier = Classifier(
            fitted, Examples.of_clips(task.labels[given], task.pooled.take(given)), calibration
        )
        is_right = (
            classifier.predict_proba(task.pooled.take(tested)).closed_set_probs.argmax(axis=1)
            == task.labels[tested]
        )
        is_taught = np.isin(task.labels[tested], taught)
        harm = (1.0 * before[tested] - is_right)[~is_taught].mean() if share < 1 else 0
        errors.append(1 - is_right[is_taught].mean() + _HARM * harm)
        gains.append(is_right[is_taught].mean() - before[tested][is_taught].mean())
    return Outcome(fmean(errors), 100 * fmean(gains))


def tune_names(
    hyperparameters: Hyperparameters,
    tasks: Sequence[Task],
    english: Sequence[Wordings],
    foreign: Sequence[Wordings],
) -> Hyperparameters:
    closeness = (0.8, 0.7, 0.65, 0.6, 0.55, 0.5, 0.45)
    for grid, own, measure in [
        ({"synonym_closeness": closeness}, english, partial(noticing, DEFAULT)),
        ({"presence_synonym_weight": (0.03, 0.1, 0.3, 1)}, english, partial(noticing, DEFAULT)),
        ({"foreign_synonym_closeness": closeness}, foreign, partial(noticing, "appearance")),
        ({"synonym_weight": (0, 0.03, 0.1, 0.2, 0.3, 1)}, tasks, partial(naming, DEFAULT)),
        ({"motion_weight": (0.5, 0.35, 0.7, 1, 1.4)}, tasks, partial(naming, DEFAULT)),
        (
            {"best_detail_weight": (1, 2, 3, 5), "best_motion_weight": (1, 1.5, 2, 3, 4)},
            tasks,
            partial(naming, BEST),
        ),
    ]:
        hyperparameters = choose(hyperparameters, grid, own, measure)
    return hyperparameters


def tune_descriptions(
    hyperparameters: Hyperparameters, described: Sequence[Task]
) -> Hyperparameters:
    """The agreement is chosen with half of the lists robbed of their names."""
    nameless = [
        replace(
            t,
            actions=replace(
                t.actions, words=tuple(f"drill {at}" for at in range(len(t.actions.words)))
            ),
        )
        for t in described
    ]
    measure = partial(naming, DEFAULT)
    grid = {"least_agreement": (0.001, 0.2, 0.3, 0.4, 0.5, 0.6)}
    hyperparameters = choose(hyperparameters, grid, [*described, *nameless], measure)
    return choose(
        hyperparameters, {"sentence_weight": (0, 0.03, 0.06, 0.1, 0.15, 0.25)}, described, measure
    )


def tune_examples(
    hyperparameters: Hyperparameters, tasks: Sequence[Task], calibration: Calibration
) -> Hyperparameters:
    """The stills are left out, since most of their classes have two."""
    videos = [task for task in tasks if task.name == task.fold]
    order = {"example_strength": (60, 30, 15, 120)}
    # With much less, a clip that is itself an example may keep the answer that it was to correct.
    level = {"near_strength": (30, 10), "near_reach": (0.2, 0.15, 0.25)}
    hyperparameters = choose(hyperparameters, level, videos, partial(learning, calibration, 0.5))
    return choose(hyperparameters, order, videos, partial(learning, calibration, 1))
