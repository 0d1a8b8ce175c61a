"""Array types, and the little arithmetic that every layer shares."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float32]
Pixels: TypeAlias = NDArray[np.uint8]


def unit(vectors: Array) -> Floats:
    """Scale along the last axis to length 1. A zero vector stays zero."""
    floats = np.asarray(vectors, np.float32)
    lengths: Floats = np.linalg.norm(floats, axis=-1, keepdims=True)
    return np.asarray(floats / np.maximum(lengths, 1e-12), np.float32)


def products(rows: Array, others: Array) -> Floats:
    """`rows @ others.T`, summed so finely that a row's do not depend on how many came with it.

    A few rows avoid BLAS, whose idle threads spin on the models' cores.
    """
    rows, others = wide(rows), wide(others)
    found = np.einsum("ad,bd->ab", rows, others) if len(rows) <= 32 else rows @ others.T
    return np.asarray(found, np.float32)


def wide(vectors: Array) -> Array:
    """As `products` wants them. Those that it often gets are worth keeping this way."""
    return np.asarray(vectors, np.float64)


def softmax(logits: Array, dtype: type[np.floating] = np.float64) -> Array:
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True), dtype=dtype)
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True))


def log_sum_exp(logits: Array) -> Array:
    """Along the last axis."""
    most = logits.max(axis=-1)
    total = np.exp(logits - most[..., np.newaxis]).sum(axis=-1, dtype=np.float64)
    return np.asarray(most + np.log(total), logits.dtype)


def log_softmax(logits: Array) -> Array:
    return np.asarray(logits - log_sum_exp(logits)[..., np.newaxis])


def log_sigmoid(logits: Array) -> Array:
    return np.asarray(-np.logaddexp(0, -logits))


def top(values: Array, count: int) -> Array:
    """The indices of each row's `count` largest values, largest first. With 0, of them all."""
    if not 0 < count < values.shape[-1]:
        return np.argsort(-values, axis=-1, kind="stable")
    indices = np.argpartition(-values, count - 1, axis=-1)[..., :count]
    return np.take_along_axis(indices, top(np.take_along_axis(values, indices, -1), 0), -1)


def sparsified(values: Array, count: int) -> Array:
    indices, kept = top(values, count), np.zeros_like(values)
    np.put_along_axis(kept, indices, np.take_along_axis(values, indices, -1), -1)
    return kept


def sigmoid(logits: Array) -> Array:
    return np.asarray(np.exp(log_sigmoid(logits)))
