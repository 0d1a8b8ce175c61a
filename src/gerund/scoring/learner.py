"""Learns from examples what to add to the names' logits, by kernel logistic regression.

It starts from the names' answers, so an example that they get right changes little. It learns
from each block of features on its own and takes the mean, or else the block that tells the
examples apart most easily, which is often their scenery, would stand for all. That only shares out
what the answers with examples already had. A last regression, of short reach, then lifts an answer
over all others near the examples that are still wrong.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gerund.descriptors.base import Block
from gerund.descriptors.fitted import Hyperparameters
from gerund.linalg import Array, log_softmax, log_sum_exp, products, softmax, wide

_STEPS = 60
_LANDMARKS = 256
"""The most examples that a video is compared with. All examples decide what each one counts."""
_IMAGINED_PAIRS = 4
"""Of unrelated videos. They make up for what a few examples cannot tell of their spread."""
_WIDE_REACH = 2  # mean squared distances between examples
_CROWD = 100
"""Among more examples, each reaches less far. Those that are still wrong are then mostly noise."""
_JITTER = 1e-4  # Two examples may be the same.


class _Space(NamedTuple):
    """One block of the examples, in which videos are measured against them."""

    rows: Array
    spread: float
    """The mean squared distance between two examples."""

    @classmethod
    def of(cls, rows: Array) -> "_Space":
        rows = wide(rows)
        count, size = len(rows), (rows**2).sum(axis=1).mean()
        total, pairs = 2 * count**2 * rows.var(axis=0).sum(), count * (count - 1)
        return cls(rows, max((total + _IMAGINED_PAIRS * size) / (pairs + _IMAGINED_PAIRS), 1e-9))

    def only(self, examples: Array) -> "_Space":
        return self._replace(rows=self.rows[examples])

    def distances(self, rows: Array) -> Array:
        """Squared, and in units of the spread."""
        own, others = ((wide(each) ** 2).sum(axis=1) for each in (rows, self.rows))
        squared = own[:, np.newaxis] + others - 2 * products(rows, self.rows)
        return np.asarray(squared.clip(min=0) / self.spread)


class Learner:
    def __init__(
        self,
        blocks: Sequence[Block],
        logits: Array,
        labels: Array,
        weights: Array,
        params: Hyperparameters,
    ) -> None:
        """`logits` are examples x answers, with "none of these" last. `labels` are columns."""
        self._params = params
        self._columns, indices = np.unique(labels, return_inverse=True)
        spaces, taught = [_Space.of(each.rows) for each in blocks], logits[:, self._columns]
        wanted = np.eye(len(self._columns))[indices]

        self._gain = _representativeness(logits, labels)
        chosen = _some_of_each(indices)
        self._wide = [each.only(chosen) for each in spaces]
        kernels = self._wide_kernels(blocks)
        self._wide_terms = [_regress(each, chosen, taught, wanted, weights) for each in kernels]
        taught = taught + self._shared_out(kernels, blocks, taught)

        others = np.delete(logits, self._columns, axis=1)
        if others.size:  # To this regression they are one answer, which it never changes.
            taught = np.column_stack([taught, log_sum_exp(others)])
        chosen = np.argsort(log_softmax(taught)[np.arange(len(indices)), indices])[:_LANDMARKS]
        self._near_reach = params.near_reach * min(_CROWD / len(labels), 1) ** 0.5
        self._near = [each.only(chosen) for each in spaces]
        self._near_terms = _regress(self._near_kernel(blocks), chosen, taught, wanted, weights)

    def __call__(self, blocks: Sequence[Block], logits: Array) -> Array:
        """What to add to each of the logits."""
        added = np.zeros_like(logits)
        own = self._shared_out(self._wide_kernels(blocks), blocks, logits[:, self._columns])
        added[:, self._columns] = own + products(self._near_kernel(blocks), self._near_terms.T)
        return added

    def _wide_kernels(self, blocks: Sequence[Block]) -> list[Array]:
        strength = self._params.example_strength
        return [
            strength * np.exp(-space.distances(block.rows) / _WIDE_REACH)
            for space, block in zip(self._wide, blocks, strict=True)
        ]

    def _shared_out(
        self, kernels: Sequence[Array], blocks: Sequence[Block], taught: Array
    ) -> Array:
        each = (products(k, terms.T) for k, terms in zip(kernels, self._wide_terms, strict=True))
        added = self._gain * _mean([*each], blocks)
        return np.asarray(
            added - (log_sum_exp(taught + added) - log_sum_exp(taught))[:, np.newaxis]
        )

    def _near_kernel(self, blocks: Sequence[Block]) -> Array:
        each = [space.distances(b.rows) for space, b in zip(self._near, blocks, strict=True)]
        closeness: Array = np.exp(-_mean(each, blocks) / self._near_reach)
        return self._params.near_strength * closeness


def _mean(arrays: Sequence[Array], blocks: Sequence[Block]) -> Array:
    weights = np.array([each.weights for each in blocks])[..., np.newaxis]
    return np.asarray((weights * arrays).sum(axis=0) / weights.sum(axis=0))


def _representativeness(logits: Array, labels: Array) -> float:
    """From 0 to 1, where the names do as well on the examples as chance would.

    Corrections are picked from the names' mistakes. Taken for a sample of the footage, they would
    teach that the names are always wrong.
    """
    has_none = (labels == logits.shape[1] - 1).any()
    is_right = (logits if has_none else logits[:, :-1]).argmax(axis=1) == labels
    return min(float(is_right.mean()) * len(np.unique(labels)), 1)


def _some_of_each(labels: Array) -> Array:
    """The landmarks. The answers take turns, so that a rare one has its share."""
    turns = np.empty(len(labels))
    for label in np.unique(labels):
        own = np.flatnonzero(labels == label)
        turns[own] = np.random.default_rng(0).permutation(len(own))
    return np.argsort(turns, kind="stable")[:_LANDMARKS]


def _regress(kernel: Array, chosen: Array, start: Array, wanted: Array, weights: Array) -> Array:
    """Landmarks x answers, by Böhning's steps, which bound the curvature and so never overshoot.

    `kernel` is examples x landmarks. `start` may have one more column than `wanted`.
    """
    penalty = kernel[chosen] + _JITTER * np.eye(len(chosen))
    weighted, answers = kernel.T * weights, wanted.shape[1]
    damping = np.linalg.inv(weighted @ kernel / 2 + penalty)
    terms, logits = np.zeros((len(chosen), answers)), wide(start).copy()
    for _ in range(_STEPS):
        terms += damping @ (weighted @ (wanted - softmax(logits)[:, :answers]) - penalty @ terms)
        logits[:, :answers] = start[:, :answers] + kernel @ terms
    return terms
