"""Fitting a `Calibration` to random lists of actions."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from clip_sets import outside_share

from fitting.regression import Rows, joined, regress, rows_of, stacked
from fitting.tasks import FOLDS, Fitter, Task
from gerund.descriptors.fitted import Calibration
from gerund.descriptors.paper.objects import TopObjects
from gerund.descriptors.paper.sentences import CaptionFeatures
from gerund.linalg import log_softmax, unit
from gerund.scoring.classifier import Classifier
from gerund.scoring.open_set import gate_features
from gerund.scoring.pooling import Pooled

_SIZES, _LISTS = (1, 2, 3, 5, 10, 20, 50, 100, 200, 300, 400), 24
_INVERSE_TEMPERATURES = np.geomspace(0.3, 3, 48)
_IDLE_SHARE, _BLENDED_SHARE = 0.1, 0.25


class Idle(NamedTuple):
    """By gate, what it must stop."""

    footage: Pooled
    activity: Pooled
    lettering: Pooled


@dataclass(frozen=True)
class Evidence:
    """From one list of actions."""

    fold: str
    temperature_losses: np.ndarray
    rows: Mapping[str, Rows]


def gather(fitter: Fitter, tasks: Sequence[Task], idle: Idle) -> Iterator[Evidence]:
    for task in tasks:
        classes, pairs = len(task.actions.names), _pairs(task)
        padded = _with_scenery(task, idle.activity)
        for size in sorted({min(size, classes) for size in _SIZES}):
            lists = [*task.lists(size, _LISTS)]
            for offered in lists:
                classifier = Classifier(fitter(task.actions.only(offered)))
                yield _evidence(
                    classifier, task, offered, pairs, padded, idle, weight=1 / len(lists)
                )


def calibrate(evidence: Sequence[Evidence], folds: Collection[str] = FOLDS) -> Calibration:
    kept, rows = [each for each in evidence if each.fold in folds], defaultdict(list)
    for each in kept:
        for name, own in each.rows.items():
            rows[name].append(own)
    return Calibration(
        round(
            float(_INVERSE_TEMPERATURES[sum(each.temperature_losses for each in kept).argmin()]), 3
        ),
        **{name: regress(joined(parts)).round(3).tolist() for name, parts in rows.items()},
    )


def _evidence(
    classifier: Classifier,
    task: Task,
    offered: np.ndarray,
    pairs: Task,
    padded: Pooled,
    idle: Idle,
    weight: float,
) -> Evidence:
    predicted, shown = classifier.predict_proba(task.pooled), task.labels[:, np.newaxis] == offered
    is_shown, logits = shown.any(axis=1), predicted.fused.logits
    outside = outside_share(len(offered)) * (~is_shown).any()
    weights = weight * np.where(
        is_shown, (1 - outside) / is_shown.sum(), outside / max((~is_shown).sum(), 1)
    )
    real = gate_features(predicted.open_set, len(offered))
    # With the whole list no clip is outside it, so that says nothing about those that are.
    rows = {} if is_shown.all() else {"offered": rows_of(real["offered"], is_shown, weights)}
    scenic = gate_features(classifier.predict_proba(padded).open_set, len(offered))
    for gate, pooled in idle._asdict().items():
        own = range(FOLDS.index(task.fold), len(pooled.values["appearance"]), len(FOLDS))
        stopped = gate_features(classifier.predict_proba(pooled.take(own)).open_set, len(offered))
        if gate in real:
            passed = (1 - _IDLE_SHARE) * weight / len(shown)
            rows[gate] = stacked(
                rows_of(real[gate], True, (1 - _BLENDED_SHARE) * passed),
                rows_of(scenic[gate], True, _BLENDED_SHARE * passed),
                rows_of(stopped[gate], False, _IDLE_SHARE * weight / len(own)),
            )
    paired = classifier.predict_proba(pairs.pooled)
    in_pair = (pairs.labels[..., np.newaxis] == offered).any(axis=1)
    holds = in_pair.any(axis=1, keepdims=True)
    rows["multilabel"] = stacked(
        rows_of(predicted.multilabel_features, shown, weights[:, np.newaxis]),
        rows_of(
            paired.multilabel_features,
            in_pair,
            weight * holds / holds.sum(),  # Whoever asks for several expects them often.
        ),
    )
    losses = [
        -log_softmax(each * logits[is_shown])[shown[is_shown]].mean()
        for each in _INVERSE_TEMPERATURES
    ]
    return Evidence(task.fold, weight * np.array(losses), rows)


def _pairs(task: Task) -> Task:
    """Videos that show one clip and then another, with a row of two labels each."""
    partners = np.random.default_rng(0).permutation(len(task.labels))
    others = task.pooled.take(partners)
    pooled = Pooled(
        {n: [*map(_blend, own, others.values[n])] for n, own in task.pooled.values.items()}
    )
    return replace(
        task, labels=np.column_stack([task.labels, task.labels[partners]]), pooled=pooled
    )


def _with_scenery(task: Task, scenes: Pooled) -> Pooled:
    """Videos that show a clip and then an empty scene. Real footage is seldom trimmed."""
    return Pooled(
        {n: [*map(_blend, own, cycle(scenes.values[n]))] for n, own in task.pooled.values.items()}
    )


def _blend(first: Any, second: Any) -> Any:
    if isinstance(first, TopObjects):
        return TopObjects(*map(np.concatenate, zip(first, second, strict=True)))
    if isinstance(first, CaptionFeatures):
        return CaptionFeatures([], unit(first.embedding + second.embedding))
    return unit(first + second)
