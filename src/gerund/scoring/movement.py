"""Tells whether a fixed camera really saw a movement, from what moves and not from the place."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from gerund.descriptors.movement_head import Changes, MovementHead
from gerund.linalg import Array, log_sum_exp
from gerund.scoring.open_set import OpenSetReader, Regressors, list_size, log_odds
from gerund.scoring.pooling import Pooled

_UNSEEN = -8.0  # log-odds of a movement where nothing moves
# Not all of it is taken off, since a short clip's scene still holds whoever keeps still. A crime
# has no motion of its own to go by, and the mere look of a security camera suggests one.
_SCENE_SHARE, _SCENE_SHARE_OF_A_CRIME = 0.5, 0.75
# Middling values, which stand in where a video has too few frames a second to measure them.
_USUAL_SPEED, _USUAL_ABRUPTNESS = 0.4, 2


@dataclass(frozen=True)
class MovementGate:
    """The evidence of some videos for each action, of which only the movements' is of use."""

    head: MovementHead
    changes: Changes
    reader: OpenSetReader
    pooled: Pooled

    def applies(self, answers: Array) -> Array:
        """For each video, whether this gate decides. `answers` are its likeliest actions."""
        return np.asarray(self.changes.is_fixed & self.head.is_movement[answers])

    def regressors(self, is_each_alone: bool = False) -> Regressors:
        """Each is videos x actions, or broadcasts to that."""
        head, changes = self.head, self.changes

        def beside(measure: Array, usual: float) -> Array:
            ratios = np.where(measure > 0, measure / usual, 1).clip(1 / 4, 4)
            return np.asarray(np.log(ratios)[:, np.newaxis])

        return [
            self._leads if is_each_alone else log_sum_exp(self._leads)[:, np.newaxis],
            *list_size(1 if is_each_alone else len(head.manners)),
            ~(head.is_quick | head.is_crime),  # Those are rare, and so need more evidence.
            beside(changes.abruptness, _USUAL_ABRUPTNESS) * head.is_quick,
            # Only its speed tells a fall from lying down.
            beside(changes.speed, _USUAL_SPEED) * (head.is_quick & head.is_directed),
            head.is_quick & head.is_directed,
            head.travel(changes),
            head.is_directed,
            head.direction(changes) * head.is_directed,
        ]

    def log_odds(self, coefficients: Sequence[float], is_each_alone: bool = False) -> Array:
        """Videos x actions: that one of the actions is there, if this is the likeliest."""
        odds = log_odds(coefficients, self.regressors(is_each_alone))
        return np.where(self.changes.has_subject[:, np.newaxis], odds, _UNSEEN)

    @cached_property
    def _leads(self) -> Array:
        lead = partial(self.reader.lead_beyond_scene, self.pooled, self.head.head, self.changes)
        if not self.head.is_crime.any():
            return lead(_SCENE_SHARE)
        return np.where(self.head.is_crime, lead(_SCENE_SHARE_OF_A_CRIME), lead(_SCENE_SHARE))
