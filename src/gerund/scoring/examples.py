"""A user's examples, as the learner takes them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from gerund.io.actions import NONE
from gerund.linalg import Array
from gerund.scoring.ensemble import FittedEnsemble
from gerund.scoring.pooling import Pooled

_FEWEST_EVENTS = 3


class StandIns(NamedTuple):
    """Background phrases that stand in for names which mean nothing to the models."""

    indices: list[int]
    fitted: FittedEnsemble
    """Fitted to those actions alone, as their examples describe them."""


@dataclass(frozen=True)
class Examples:
    """A user's examples, pooled, with their labels. Each is a clip, or a window of a video."""

    labels: Array
    """The index of each one's action, or `NONE`."""
    pooled: Pooled
    sources: Array
    """For each, a number that it shares with the others from its video."""
    overhangs: Array
    """For one window of each timed event: how much later the event starts, and ends, than its
    windows do, in seconds. NaN for the others."""
    stand_ins: StandIns | None = None

    @classmethod
    def of_clips(cls, labels: Array, pooled: Pooled) -> "Examples":
        return cls(labels, pooled, np.arange(len(labels)), np.full((len(labels), 2), np.nan))

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        """No two of the parts then share a source."""
        firsts = accumulate((int(each.sources.max(initial=-1)) + 1 for each in parts), initial=0)
        names = parts[0].pooled.values
        return cls(
            np.concatenate([each.labels for each in parts]),
            Pooled({n: [x for each in parts for x in each.pooled.values[n]] for n in names}),
            np.concatenate([each.sources + n for each, n in zip(parts, firsts, strict=False)]),
            np.concatenate([each.overhangs for each in parts]),
        )

    @property
    def weights(self) -> Array:
        """The windows of one video are much alike, so n with one label count as the root of n."""
        pairs = np.column_stack([self.sources, self.labels])
        _, groups, sizes = np.unique(pairs, axis=0, return_inverse=True, return_counts=True)
        return np.asarray(sizes[groups] ** -0.5)

    def boundary_shifts(self) -> dict[int, Array]:
        """By action, the seconds to add to a segment's start and end, to mark it as its events are.

        Each is shrunk by its own uncertainty, so events that disagree shift nothing.
        """
        shifts, is_timed = {}, ~np.isnan(self.overhangs[:, 0])
        for action in np.unique(self.labels[is_timed]).tolist():
            if len(own := self.overhangs[is_timed & (self.labels == action)]) >= _FEWEST_EVENTS:
                usual, doubt = np.median(own, axis=0), own.var(axis=0, ddof=1) / len(own)
                shifts[action] = usual * (1 - doubt / (usual**2).clip(min=1e-9)).clip(min=0)
        return shifts

    def take(self, indices: Array) -> "Examples":
        pooled = self.pooled.take(indices.tolist())
        return Examples(
            self.labels[indices], pooled, self.sources[indices], self.overhangs[indices]
        )

    def only(self, actions: Sequence[int]) -> "Examples":
        """For a shorter list of actions, given by their indices in rising order."""
        kept = self.take(np.flatnonzero(np.isin(self.labels, [*actions, NONE])))
        labels = np.where(kept.labels == NONE, NONE, np.searchsorted(actions, kept.labels))
        return replace(kept, labels=labels)
