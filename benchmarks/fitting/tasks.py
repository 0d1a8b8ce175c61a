"""Labelled summaries, and the descriptors to score them with."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from clip_sets import ClipSet

from gerund import Settings, pipeline
from gerund.actions.action_list import ActionList, action_list
from gerund.descriptors import DESCRIPTORS
from gerund.descriptors.juror import Setup
from gerund.ensemble import Ensemble, Jury, Summaries
from gerund.fitted import Tuning
from gerund.job import Job
from gerund.messages import progress
from gerund.methods import Method, Term, parse_method, toolkit_for
from gerund.video.sampling import label_spans

FOLDS = ("ucf101", "kinetics400", "jhmdb")
"""The stills show UCF-101's classes, so they are held out together with its clips."""

_EVERYTHING = parse_method("+".join(DESCRIPTORS))
_SETUP = Setup(toolkit_for(_EVERYTHING, {}, "en", "cpu", "auto"), Settings())
ENSEMBLE = Ensemble(_EVERYTHING, _SETUP)


@dataclass(frozen=True)
class Task:
    name: str
    actions: ActionList
    labels: np.ndarray
    summaries: Summaries

    @property
    def fold(self) -> str:
        return self.name.removesuffix("-stills")

    def lists(self, size: int, count: int) -> Iterator[np.ndarray]:
        """Random choices of actions, in each of which about half have clips."""
        random, filled = np.random.default_rng(size), np.unique(self.labels)
        for _ in range(count if size < len(self.actions.names) else 1):
            sure = random.permutation(filled)[: (size + 1) // 2]
            others = random.permutation(np.setdiff1d(range(len(self.actions.names)), sure))
            yield np.sort([*sure, *others][:size])


def summarise(videos: Sequence[Path]) -> Summaries:
    results = pipeline.describe(map(str, videos), Job(ENSEMBLE.descriptors, label_spans, True))
    rows = [each.summaries for each in progress(results, "Watching", "videos", len(videos))]
    return {name: [row[name] for row in rows] for name in DESCRIPTORS}


def task_of(clips: ClipSet, language: str = "en") -> Task:
    labels = np.array([*map(clips.actions.index, clips.labels)])
    return Task(clips.name, action_list(clips.actions, language), labels, summarise(clips.videos))


def weighted(names: str, tuning: Tuning) -> Method:
    """As the named methods weigh these descriptors."""
    weights = {"motion": tuning.motion_weight}
    if "detail" in names:
        weights = {"detail": tuning.best_detail_weight, "motion": tuning.best_motion_weight}
    return Method(tuple(Term(name, weights.get(name, 1.0)) for name in names.split("+")))


class Juror:
    """Fits some descriptors to any actions, under one tuning."""

    def __init__(self, names: str, tuning: Tuning) -> None:
        self._ensemble = Ensemble(weighted(names, tuning), replace(_SETUP, tuning=tuning))

    def __call__(self, actions: ActionList) -> Jury:
        return self._ensemble.fit(actions, Settings())
