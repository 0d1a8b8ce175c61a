"""What examples add to the logits: kernel logistic regression that starts from the names' answers.

An example that the names get right changes little. Two regressions are combined. A linear one
orders the actions that have examples. One of short reach says how far the best of them is lifted
over all else, so that a video unlike every example keeps its answer.
"""

import numpy as np

from gerund.descriptors.fitted import Hyperparameters
from gerund.linalg import Array, Floats, log_sum_exp, products, softmax

_STEPS = 60
# What few examples cannot tell of their spread is made up by this many pairs of unrelated videos.
_IMAGINED_PAIRS, _UNRELATED_DISTANCE = 4, 0.8


class FewShotAdapter:
    """Learns from a few examples what to add to the logits of the names."""

    def __init__(
        self, vectors: Floats, logits: Array, labels: Array, params: Hyperparameters
    ) -> None:
        """`logits` are examples x answers, with "none of these" last. `labels` are columns."""
        self._vectors, self._params = vectors, params
        self._columns, indices = np.unique(labels, return_inverse=True)
        distances, pairs = _squared_distances(vectors, vectors), len(vectors) * (len(vectors) - 1)
        imagined = _IMAGINED_PAIRS * _UNRELATED_DISTANCE
        self._spread = (distances.sum() + imagined) / (pairs + _IMAGINED_PAIRS)
        others = np.delete(logits, self._columns, axis=1)
        rest = log_sum_exp(others) if others.size else np.full(len(logits), -np.inf)
        own, trust = logits[:, self._columns], params.name_trust
        self._level = _regress(self._near(vectors), np.column_stack([own, rest]), indices)
        among = np.column_stack([trust * own, np.full(len(logits), -np.inf)])
        self._order = _regress(self._linear(vectors), among, indices)

    def __call__(self, vectors: Floats, logits: Array) -> Array:
        """What to add to each of the logits."""
        added = np.zeros_like(logits)
        added[:, self._columns] = self._near(vectors) @ self._level
        is_action = self._columns < logits.shape[1] - 1
        if is_action.any():
            actions = self._columns[is_action]
            level = (logits + added)[:, actions].max(axis=1, keepdims=True)
            order = self._linear(vectors) @ self._order[:, is_action]
            order += self._params.name_trust * logits[:, actions]
            added[:, actions] = (
                level + order - order.max(axis=1, keepdims=True) - logits[:, actions]
            )
        return added

    def _near(self, vectors: Floats) -> Array:
        distances = _squared_distances(vectors, self._vectors) / self._spread
        return np.asarray(
            self._params.level_strength * np.exp(-distances / self._params.level_reach)
        )

    def _linear(self, vectors: Floats) -> Array:
        """About the examples' mean. The half lets an action be raised or lowered as a whole."""
        mean = self._vectors.mean(axis=0)
        alike = products(vectors - mean, self._vectors - mean)
        return np.asarray(
            self._params.order_strength * (2 * alike / self._spread + 0.5), np.float64
        )


def _squared_distances(units: Floats, others: Floats) -> Array:
    return np.asarray(2 - 2 * products(units, others), np.float64).clip(min=0)


def _regress(kernel: Array, start: Array, indices: Array) -> Array:
    """Böhning's steps, which bound the loss's curvature by 1/2 and so never overshoot."""
    wanted = np.eye(start.shape[1] - 1)[indices]
    weights, damping = np.zeros_like(wanted), np.linalg.inv(kernel / 2 + np.eye(len(kernel)))
    for _ in range(_STEPS):
        logits = start + np.pad(kernel @ weights, ((0, 0), (0, 1)))
        weights += damping @ (wanted - softmax(logits)[:, :-1] - weights)
    return weights
