"""Eq. 1: the descriptors' scores, added up."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gerund.vectors import Array, softmax

_EVEN_SHARE = 0.1
"""Of a probability that enters as a logarithm. Without it, sparsity's zeros would be vetoes."""


class Vote(NamedTuple):
    """One descriptor's videos x actions matrix."""

    scores: Array
    weight: float
    is_probability: bool

    @property
    def shares(self) -> Array:
        """Rows that sum to 1, or to 0 where it has no vote."""
        return _summing_to_one(self.scores) if self.is_probability else softmax(self.scores)


@dataclass(frozen=True)
class Tally:
    scores: Array
    """Videos x actions. A row sums to 1, or to 0 where no descriptor has a vote."""
    parts: Array
    """Descriptors x videos x actions: what each one put into the sum."""
    are_logits: bool
    """The parts, rather than probabilities."""

    @property
    def logits(self) -> Array:
        """Videos x actions, in the order of the scores."""
        return np.asarray(self.parts.sum(axis=0)) if self.are_logits else _as_logits(self.scores)


def add_up(votes: Sequence[Vote]) -> Tally:
    """The weights are scaled to sum to 1 over those that vote, so only their ratios matter."""
    shares = np.stack([vote.shares for vote in votes])
    weights = np.array([[vote.weight] for vote in votes]) * shares.any(axis=2)
    weights = _summing_to_one(weights.T).T[..., np.newaxis]
    if all(vote.is_probability for vote in votes):
        parts = weights * shares
        return Tally(parts.sum(axis=0), parts, are_logits=False)
    pairs = zip(votes, shares, strict=True)
    logits = np.stack([_as_logits(own) if v.is_probability else v.scores for v, own in pairs])
    # A softmax sees only differences, so a part is a lead over the mean action.
    parts = weights * (logits - logits.mean(axis=2, keepdims=True))
    return Tally(softmax(parts.sum(axis=0)), parts, are_logits=True)


def _as_logits(shares: Array) -> Array:
    return np.asarray(np.log((1 - _EVEN_SHARE) * shares + _EVEN_SHARE / shares.shape[1]))


def _summing_to_one(rows: Array) -> Array:
    sums = rows.sum(axis=-1, keepdims=True, dtype=np.float64)
    return np.asarray(rows / np.where(sums > 0, sums, 1))
