"""The interface of a descriptor, and what it declares of itself.

The rest of gerund asks a descriptor what it can do, and never which one it is.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

import numpy as np

from gerund.descriptors.fitted import HYPERPARAMETERS, Hyperparameters
from gerund.descriptors.text_head import ZeroShotHead
from gerund.features.extractor import Extractor, VideoFeatures
from gerund.io.actions import ActionList
from gerund.io.activitynet import CaptionFile
from gerund.linalg import Array, Floats
from gerund.models.pool import ModelSet, Role
from gerund.results import Caption, SeenObject
from gerund.types import Settings

Scorer: TypeAlias = Callable[[Sequence[Any]], Floats]
"""Gives a videos x actions matrix from the pooled values of some videos."""


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """What a descriptor needs and can do. It is known before any model is loaded."""

    roles: tuple[Role, ...] = ()
    """The models that it runs."""
    settings: tuple[str, ...] = ()
    """The fields of `Settings` that change its scores."""
    is_english_only: bool = False
    gives_probabilities: bool = False
    """Otherwise it gives logits. They need not sum to 1, and a row of zeros is no vote."""
    open_set: Literal["yes", "fallback", "no"] = "no"
    """Whether it can tell the actions from the background. A fallback does if no other can."""
    can_search: bool = True
    needs_motion: bool = False
    """Keyframes alone are then of no use to it."""
    follows_motion: bool = False
    """Whether it needs a fixed camera's subjects. The method's other descriptors then see them too.

    Its scorer is a `MovementHead`, and its scores correct the others' without diluting them.
    """
    scores_windows: bool = True
    """Otherwise it is made for whole videos, and `label` does not divide one for its sake."""
    pools_quickly: bool = True
    """Whether pooling runs no model, so that a stored video needs no thread."""
    reads_captions: bool = False
    needs_soft_labels: bool = False
    """Whether an action's sentences must always be ranked by their closeness to its name."""


@dataclass(frozen=True)
class DescriptorContext:
    """What the descriptors of one method are built from."""

    models: ModelSet
    settings: Settings
    observers: Sequence[str] = ()
    caption_files: Sequence[CaptionFile] = ()
    follows_authors: bool = False
    """Whether to do as the code of the paper's authors does, where gerund reads it otherwise."""
    use_store: bool = True
    hyperparameters: Hyperparameters = HYPERPARAMETERS


class Evidence(NamedTuple):
    """For an explanation: what counted for the answer, and what was only seen."""

    objects: tuple[SeenObject, ...] = ()
    captions: tuple[Caption, ...] = ()
    other_objects: tuple[SeenObject, ...] = ()
    other_captions: tuple[Caption, ...] = ()


class Block(NamedTuple):
    """One group of the features that examples are compared by."""

    rows: Array
    """One for each video."""
    weights: Array
    """How much it counts for each video."""


class BaseDescriptor(ABC):
    """One term of a method's sum.

    The pipeline runs its `extractors`, and `pool` sums their features up in one value. Neither
    knows the actions. `fit` then gives a cheap function from such values to scores.
    """

    capabilities: Capabilities
    extractors: Sequence[Extractor]

    @abstractmethod
    def pool(self, video: VideoFeatures) -> Any: ...

    @abstractmethod
    def vector(self, value: Any) -> Floats:
        """A pooled value at length 1, in the space of its model's texts."""

    @abstractmethod
    def fit(self, actions: ActionList, settings: Settings) -> Scorer: ...

    def blocks(self, values: Sequence[Any], scorer: Scorer) -> list[Block]:
        """What a learner sees of some pooled values."""
        return [Block(np.stack([*map(self.vector, values)]), np.ones(len(values)))]

    def open_set_head(self, actions: ActionList, scorer: Scorer) -> ZeroShotHead:
        """If it declares `open_set`: the actions and the background, in the space of `vector`."""
        assert isinstance(scorer, ZeroShotHead)
        return scorer

    def captions(self, value: Any) -> Sequence[Caption]:
        """If it declares `reads_captions`: those that a pooled value rests on."""
        return ()

    def evidence(self, value: Any, scorer: Scorer, answer: int) -> Evidence:
        return Evidence(captions=tuple(self.captions(value)))


class DescriptorFactory(Protocol):
    """What a method's term names. It builds the descriptor once the models are chosen."""

    @property
    def capabilities(self) -> Capabilities: ...

    def __call__(self, context: DescriptorContext, frames: int | None) -> BaseDescriptor:
        """`frames` is the method's budget for a span, where the descriptor leaves a choice."""
