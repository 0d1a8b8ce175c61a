"""Scores how a span changes against how each action moves."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gerund.descriptors.background.verbs import Manner, Pace
from gerund.descriptors.fitted import Hyperparameters
from gerund.descriptors.text_head import ZeroShotHead
from gerund.features import flow
from gerund.features.subjects import Subject
from gerund.linalg import Array, Floats, log_softmax, log_sum_exp, products, unit, wide

# In a person's own heights a second, one walks at about 0.8, jogs at 1.3 and runs at 2.2.
_TRAVELS = np.log([0.1, 0.4, 0.8, 1.3, 2.2])
# Logits at those speeds. A low one says little, since someone may be coming towards the camera.
_TRAVEL_LOGITS = {
    Pace.HELD: (0, -1, -3, -4, -4),
    Pace.IN_PLACE: (0, 0, -2, -3, -3),
    Pace.QUICK_IN_PLACE: (0, 0, -2, -3, -3),
    Pace.TRAVELLING: (-1.5, 0, 1, 1, 0),
    Pace.WALKING: (-1, 0, 1.5, -0.5, -2),
    Pace.JOGGING: (-1.5, -1, 0, 2, 0.5),
    Pace.RUNNING: (-1.5, -1, -0.5, 1.5, 3),
}
_STILL_LOGIT = -4
"""Of a movement, where nothing moves."""
_GROWTH_LOGITS = {Pace.NEARING: 10, Pace.RECEDING: -10}
"""For each unit of `growth`. Someone who comes a fifth nearer then gains about 2."""
_CLEAREST_CHANGE = 6
"""In logits. A cut changes the picture far more than any action does, and must not count more."""


class Changes(NamedTuple):
    """The pooled values of `change` for some videos. Each field has a row for each."""

    frames: Floats
    """Videos x 4 x the model's width: the first frame, the middle one, the last, and the scene."""
    flow: Floats
    """The summary of the subject's optical flow. It is zero without a subject."""
    is_fixed: Array
    has_subject: Array
    travel: Array
    speed: Array
    abruptness: Array
    growth: Array

    @staticmethod
    def measures(subject: Subject | None, own_flow: Floats | None = None) -> Array:
        """The end of a pooled value. `subject` is None where the camera moves."""
        own = subject or Subject()
        ends = [bool(subject), bool(own.box), own.travel, own.speed, own.abruptness, own.growth]
        return np.concatenate([np.zeros(flow.WIDTH) if own_flow is None else own_flow, ends])

    @classmethod
    def of(cls, values: Sequence[Floats]) -> "Changes":
        rows = np.asarray(values, np.float32)
        frames, flows, ends = np.split(rows, np.array([-flow.WIDTH, 0]) + 2 - len(cls._fields), 1)
        fixed, moving, *measures = ends.T
        return cls(frames.reshape(len(rows), 4, -1), flows, fixed > 0.5, moving > 0.5, *measures)

    def of_scenes(self) -> Floats:
        """The pooled values of spans that show only the scenes, in which nothing moves."""
        still = np.tile(np.array(self.measures(Subject()), np.float32), (len(self.frames), 1))
        return np.hstack([np.tile(self.frames[:, 3], 4), still])


@dataclass(frozen=True)
class MovementHead:
    """Gives logits that are added to those of a method's other descriptors."""

    head: ZeroShotHead
    manners: Sequence[Manner]
    directions: Floats
    """For each action that has a direction, its later state's embedding less its earlier one's."""
    usual_movement: Floats
    """The mean embedding of the background's movements."""
    params: Hyperparameters

    def __call__(self, values: Sequence[Floats]) -> Floats:
        changes = Changes.of(values)
        logits = self.direction(changes)
        if changes.is_fixed.any():
            seen = self._pose(changes) + self.params.travel_weight * self.travel(changes)
            seen += self._is_unknown * self._typical(changes, seen)
            seen -= self.params.direction_threshold * self.is_directed
            unseen = _STILL_LOGIT * self.is_movement * changes.is_fixed[:, np.newaxis]
            logits += np.where(changes.has_subject[:, np.newaxis], seen, unseen)
        return logits

    def direction(self, changes: Changes) -> Floats:
        """How far the picture goes from each action's earlier state to its later one."""
        gained = products(changes.frames[:, 2] - changes.frames[:, 0], self._directions)
        gained = gained + np.outer(changes.growth, self._growth_logits)
        return np.asarray(_CLEAREST_CHANGE * np.tanh(gained / _CLEAREST_CHANGE))

    def travel(self, changes: Changes) -> Array:
        """How well the subject's speed across the picture suits each action."""
        speeds = np.log(changes.travel.clip(min=0.01))
        by_pace = {p: np.interp(speeds, _TRAVELS, own) for p, own in _TRAVEL_LOGITS.items()}
        return np.column_stack([by_pace.get(each.pace, 0 * speeds) for each in self.manners])

    @cached_property
    def is_movement(self) -> Array:
        return np.array([each.is_movement for each in self.manners])

    @cached_property
    def is_quick(self) -> Array:
        return np.array([each.is_quick for each in self.manners])

    @cached_property
    def is_crime(self) -> Array:
        return np.array([each.pace is Pace.CRIME for each in self.manners])

    @cached_property
    def is_directed(self) -> Array:
        return np.array([each.is_directed for each in self.manners])

    def _pose(self, changes: Changes) -> Array:
        """A kick shows in one frame, so a movement gains its best frame's lead over the mean.

        Any action has some such lead, so this only orders the movements among themselves.
        """
        if not self.is_movement.any():
            return np.zeros((len(changes.frames), len(self.manners)))
        frames = changes.frames[:, :3].reshape(-1, changes.frames.shape[-1])
        logits = products(frames, self._names).reshape(-1, 3, len(self.manners))
        lead = logits.max(axis=1) - logits.mean(axis=1)
        lead -= lead[:, self.is_movement].mean(axis=1, keepdims=True)
        return np.asarray(self.params.pose_weight * self.is_movement * lead)

    def _typical(self, changes: Changes, logits: Array) -> Array | float:
        """What the likely movements get. An action of unknown pace must not lose or win by it."""
        if not (self.is_movement.any() and self._is_unknown.any()):
            return 0
        likely = products(unit(changes.frames[:, :3].sum(axis=1)), self._names[self.is_movement])
        return log_sum_exp(log_softmax(likely) + logits[:, self.is_movement])[:, np.newaxis]

    @cached_property
    def _is_unknown(self) -> Array:
        return np.array([each.pace is Pace.UNKNOWN for each in self.manners])

    @cached_property
    def _growth_logits(self) -> Array:
        return np.array([_GROWTH_LOGITS.get(each.pace, 0) for each in self.manners])

    @cached_property
    def _names(self) -> Array:
        return wide(self.head.actions - self.usual_movement)

    @cached_property
    def _directions(self) -> Array:
        return wide(self.params.direction_weight * self.directions)
