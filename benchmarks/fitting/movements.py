"""Fitting what a fixed camera's footage needs: the weights of `change`, and the movements' gate."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path

import clip_sets
import numpy as np
from clip_sets import FIGHTS, SETS, TRIMMED, UNTRIMMED, ClipSet, outside_share, print_row

from fitting.regression import Rows, joined, regress, rows_of
from fitting.tasks import Task
from fitting.tuning import Outcome, choose
from gerund import Settings
from gerund.descriptors.fitted import Hyperparameters, MovementCalibration
from gerund.features.inputs import VideoInput
from gerund.features.pipeline import Request
from gerund.io.actions import NONE, ActionList, action_list
from gerund.linalg import log_softmax
from gerund.scoring.classifier import Classifier
from gerund.scoring.decision import DecisionRule
from gerund.scoring.ensemble import Ensemble, FittedEnsemble
from gerund.scoring.pooling import Pooled, extractors_of, pool_windows
from gerund.tasks.evaluation.metrics import calibration_error
from gerund.tasks.session import Config, Session

HEADINGS = ("Named rightly", "Others given null", "ECE, one action", "ECE, all")

_SIZES, _LISTS = (1, 2, 3, 5, 10, 20, 100, 400), 24
_INVERSE_TEMPERATURES = np.geomspace(0.3, 3, 48)
_ENOUGH = 50  # videos
_MOST_OF_EITHER = 0.5
"""A span shows an event if they share this much of either, and is left out if they share less."""


class Cameras:
    """One method, with every set as it sees them."""

    def __init__(self, method: str, data: Path) -> None:
        self._session = Session(Config(method, device="cpu"))
        self._session.models.keeps_text_towers = True
        self._ensemble = self._session.ensemble()
        self._ensemble.context.models.prepare()
        self.members = "+".join(self._ensemble.method.open_set_members)
        sets = [clip_sets.load_camera(data, name) for name in (*TRIMMED, FIGHTS)]
        sets += [clip_sets.load(data, name) for name in SETS if not name.endswith("-stills")]
        self.videos = {each.name: len(each.videos) for each in sets}
        self.tasks = [*map(self._of_clips, sets)]
        self.tasks += [self._of_events(data / "cameras" / f"{name}.csv") for name in UNTRIMMED]

    def fit(self, actions: ActionList, hyperparameters: Hyperparameters) -> FittedEnsemble:
        context = replace(self._ensemble.context, hyperparameters=hyperparameters)
        return Ensemble(self._ensemble.method, context).fit(actions, Settings())

    def _of_clips(self, clips: ClipSet) -> Task:
        inputs = (VideoInput.of(str(video)) for video in clips.videos)
        pooled = Pooled.of([*self._session.pool_each(inputs, self._ensemble.pooler())])
        labels = [clips.actions.index(a) if a in clips.actions else NONE for a in clips.labels]
        return Task(clips.name, action_list(clips.actions), np.array(labels), Pooled(pooled.values))

    def _of_events(self, table: Path) -> Task:
        """Each span that a timeline looks at is a clip."""
        with table.open(encoding="utf-8") as file:
            rows = [*csv.DictReader(file)]
        actions, descriptors = (
            sorted({r["action"] for r in rows} - {"none"}),
            self._ensemble.descriptors,
        )
        self.videos[table.stem] = len({row["path"] for row in rows})
        request = Request(extractors_of(descriptors), finds_cuts=True, follows_motion=True)
        stage = partial(pool_windows, descriptors, self._ensemble.view)
        labels, values = [], {name: [] for name in descriptors}
        for path, group in groupby(rows, lambda row: row["path"]):
            events = [row for row in group if row["start"]]
            video = VideoInput.of(str(table.parent / path))
            for batches in self._session.pipeline.stream([video], request, stage):
                for _, windows in batches:
                    for i, span in enumerate(windows.spans):
                        shares = [_shared(span, event) for event in events]
                        if not 0 < (most := max(shares, default=0)) < _MOST_OF_EITHER:
                            labels.append(actions.index(events[0]["action"]) if most else NONE)
                            for name, own in values.items():
                                own.append(windows.pooled.values[name][i])
        return Task(table.stem, action_list(actions), np.array(labels), Pooled(values))


def _shared(span: Sequence[int], event: dict[str, str]) -> float:
    (a, b), start, end = np.divide(span, 1000), float(event["start"]), float(event["end"])
    return max(min(b, end) - max(a, start), 0) / min(b - a, end - start)


def tune_change(cameras: Cameras, hyperparameters: Hyperparameters) -> Hyperparameters:
    def naming(task: Task, params: Hyperparameters) -> Outcome:
        shown = np.flatnonzero(task.labels != NONE)
        predicted = Classifier(cameras.fit(task.actions, params)).predict_proba(task.pooled)
        logits, labels = predicted.fused.logits[shown], task.labels[shown]
        rights = np.arange(len(shown)), labels
        loss = min(-log_softmax(each * logits)[rights].mean() for each in np.geomspace(0.5, 2, 15))
        return Outcome(loss, 100 * (logits.argmax(axis=1) == labels).mean())

    tasks = [task for task in cameras.tasks if len(task.actions.names) > 1]
    for grid in (
        {"pose_weight": (1, 0, 0.5, 1.5, 2)},
        {"travel_weight": (1, 0, 0.5, 1.5, 2)},
        {"direction_weight": (1, 0.5, 1.5, 2), "direction_threshold": (2, 0, 1, 3, 4)},
    ):
        hyperparameters = choose(hyperparameters, grid, tasks, naming)
    return hyperparameters


@dataclass(frozen=True)
class Evidence:
    """From one list of actions."""

    fold: str
    temperature_losses: np.ndarray
    rows: Rows


def gather(cameras: Cameras, hyperparameters: Hyperparameters) -> Iterator[Evidence]:
    """Every set of enough videos weighs the same, less its share that is not for this gate."""
    for task in cameras.tasks:
        sizes = sorted({min(size, len(task.actions.names)) for size in _SIZES})
        for size in sizes:
            for offered in (lists := [*task.lists(size, _LISTS)]):
                classifier = Classifier(cameras.fit(task.actions.only(offered), hyperparameters))
                predicted = classifier.predict_proba(task.pooled)
                if (gate := predicted.movement_gate) is None:
                    continue
                logits, shown = predicted.fused.logits, task.labels[:, np.newaxis] == offered
                is_shown, answers = shown.any(axis=1), logits.argmax(axis=1)
                outside = outside_share(size) * (~is_shown).any()
                if task.name in UNTRIMMED:  # Here, how rare the events are is known.
                    outside = (~is_shown).mean()
                weights = np.where(
                    is_shown, (1 - outside) / is_shown.sum(), outside / max((~is_shown).sum(), 1)
                )
                weights *= gate.applies(answers) * gate.changes.has_subject
                weights *= min(cameras.videos[task.name] / _ENOUGH, 1) / len(lists) / len(sizes)
                columns = (np.broadcast_to(each, logits.shape) for each in gate.regressors())
                features = [each[np.arange(len(answers)), answers] for each in columns]
                losses = [
                    -weights @ (log_softmax(each * logits) * shown).sum(axis=1)
                    for each in _INVERSE_TEMPERATURES
                ]
                yield Evidence(task.fold, np.array(losses), rows_of(features, is_shown, weights))


def calibrate(evidence: Sequence[Evidence], without: str = "") -> MovementCalibration:
    kept = [each for each in evidence if each.fold != without]
    best = _INVERSE_TEMPERATURES[sum(each.temperature_losses for each in kept).argmin()]
    coefficients = regress(joined(each.rows for each in kept))
    return MovementCalibration(round(float(best), 3), coefficients.round(3).tolist())


def report(
    cameras: Cameras, hyperparameters: Hyperparameters, evidence: Sequence[Evidence]
) -> None:
    """What each set gets from a gate that was fitted to the others, with one action offered."""
    for task in cameras.tasks:
        calibration, figures = calibrate(evidence, task.fold), []
        alone = [np.array([each]) for each in np.setdiff1d(task.labels, NONE)]
        for lists in (alone, [np.arange(len(task.actions.names))]):
            rows = []
            for offered in lists:
                fitted = cameras.fit(task.actions.only(offered), hyperparameters)
                predicted = Classifier(fitted, movement_calibration=calibration).predict_proba(
                    task.pooled
                )
                places, scores, *_ = DecisionRule().answers(predicted)
                truths = np.where(np.isin(task.labels, offered), task.labels, NONE)
                rows.append((np.append(offered, NONE)[places] == truths, truths != NONE, scores))
            is_right, is_shown, scores = map(np.concatenate, zip(*rows, strict=True))
            if lists is alone:
                figures += [f"{100 * is_right[own].mean():.1f}" for own in (is_shown, ~is_shown)]
            figures.append(f"{calibration_error(scores, is_right):.3f}")
        print_row(cameras.members, task.name, *figures)
