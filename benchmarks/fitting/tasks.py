"""Labelled, pooled videos, and the descriptors to score them with."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from clip_sets import ClipSet

from gerund import Settings
from gerund.descriptors import DESCRIPTORS
from gerund.descriptors.fitted import Hyperparameters
from gerund.features.inputs import VideoInput
from gerund.features.pipeline import Request
from gerund.io.actions import NONE, ActionList, action_list
from gerund.messages import progress
from gerund.scoring.ensemble import Ensemble, FittedEnsemble
from gerund.scoring.methods import Method, Term
from gerund.scoring.pooling import Pooled
from gerund.tasks.session import Config, Session
from gerund.video.sampling import label_spans

FOLDS = ("ucf101", "kinetics400", "jhmdb")
"""The stills show UCF-101's classes, so they are held out together with its clips."""

_SESSION = Session(Config("+".join(name for name in DESCRIPTORS if name != "change"), device="cpu"))
ENSEMBLE = _SESSION.ensemble()


@dataclass(frozen=True)
class Task:
    name: str
    actions: ActionList
    labels: np.ndarray
    pooled: Pooled

    @property
    def fold(self) -> str:
        return self.name.removesuffix("-stills")

    def lists(self, size: int, count: int) -> Iterator[np.ndarray]:
        """Random choices of actions, in each of which about half have clips."""
        random, filled = np.random.default_rng(size), np.setdiff1d(self.labels, NONE)
        for _ in range(count if size < len(self.actions.names) else 1):
            sure = random.permutation(filled)[: (size + 1) // 2]
            others = random.permutation(np.setdiff1d(range(len(self.actions.names)), sure))
            yield np.sort([*sure, *others][:size])


def pool(videos: Sequence[Path]) -> Pooled:
    """Each as a whole, however uneven it is."""
    pooler = ENSEMBLE.pooler()
    request, inputs = (
        Request(pooler.request.extractors, label_spans),
        (VideoInput.of(str(v)) for v in videos),
    )
    results = _SESSION.pipeline.collect(inputs, request, pooler)
    return Pooled(
        Pooled.of([each for (each,) in progress(results, "Watching", "videos", len(videos))]).values
    )


def task_of(clips: ClipSet, language: str = "en") -> Task:
    labels = np.array([*map(clips.actions.index, clips.labels)])
    return Task(clips.name, action_list(clips.actions, language), labels, pool(clips.videos))


def weighted(names: str, hyperparameters: Hyperparameters) -> Method:
    """As the named methods weigh these descriptors."""
    weights = {"motion": hyperparameters.motion_weight}
    if "detail" in names:
        weights = {
            "detail": hyperparameters.best_detail_weight,
            "motion": hyperparameters.best_motion_weight,
        }
    return Method(tuple(Term(name, weights.get(name, 1.0)) for name in names.split("+")))


class Fitter:
    """Fits some descriptors to any actions, under one choice of hyperparameters."""

    def __init__(self, names: str, hyperparameters: Hyperparameters) -> None:
        self._ensemble = Ensemble(
            weighted(names, hyperparameters),
            replace(ENSEMBLE.context, hyperparameters=hyperparameters),
        )

    def __call__(self, actions: ActionList) -> FittedEnsemble:
        return self._ensemble.fit(actions, Settings())
