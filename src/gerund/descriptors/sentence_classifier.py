"""Eq. 2: p_sz = softmax(GeLU(sW + b)), and its training on the actions' sentences."""

import math

import numpy as np

from gerund.messages import progress
from gerund.vectors import Array, Floats, softmax

SCALE, PENALTY = 4.0, 0.1
"""The length of s, and the L2 penalty. Captions read unlike the sentences, so it fits loosely."""
STEPS, LEARNING_RATE = 60, 0.01
RECIPE = (1, SCALE, PENALTY, STEPS, LEARNING_RATE)
"""Part of the key of stored weights. Raise the first when the training changes."""

_ADAM_DECAYS, _ADAM_EPSILON = (0.9, 0.999), 1e-8
_CELLS_AT_ONCE = 250_000  # of the sentences x actions matrix, which bounds memory
_ROOT, _CUBIC = math.sqrt(2 / math.pi), 0.044715


def probabilities(embeddings: Floats, weights: Floats) -> Floats:
    """For unit vectors, a row each. `weights` is W, with b as its last row."""
    return softmax(gelu(_inputs(embeddings) @ weights)[0], np.float32)


def gelu(x: Array) -> tuple[Array, Array]:
    """Its value and its slope, in the tanh form of Hendrycks and Gimpel."""
    square = x * x
    tanh = np.tanh(_ROOT * x * (1 + _CUBIC * square))
    gate = 0.5 * (1 + tanh)
    return x * gate, gate * (1 + x * (1 - tanh) * _ROOT * (1 + 3 * _CUBIC * square))


def train(sentences: list[Floats], seed: int) -> Floats:
    """By Adam on the cross-entropy of all sentences at once. `sentences` has each action's."""
    inputs, counts = _inputs(np.concatenate(sentences)), np.array([len(s) for s in sentences])
    labels = np.repeat(np.arange(len(sentences)), counts)
    # Each action weighs the same, or one with a description would drown one without.
    shares = (1 / counts[labels]).astype(np.float32)
    shape = inputs.shape[1], len(sentences)
    weights = np.random.default_rng(seed).uniform(-0.01, 0.01, shape).astype(np.float32)
    (keep_mean, keep_square), mean, square = _ADAM_DECAYS, 0 * weights, 0 * weights
    for step in progress(range(1, STEPS + 1), "Learning the sentences", "steps", STEPS):
        slope = gradient(weights, inputs, labels, shares) + PENALTY * weights
        mean = keep_mean * mean + (1 - keep_mean) * slope
        square = keep_square * square + (1 - keep_square) * slope * slope
        spread = np.sqrt(square / (1 - keep_square**step)) + _ADAM_EPSILON
        weights -= LEARNING_RATE * mean / (1 - keep_mean**step) / spread
    return weights


def gradient(weights: Floats, inputs: Floats, labels: Array, shares: Floats) -> Floats:
    total, rows = np.zeros_like(weights), max(_CELLS_AT_ONCE // weights.shape[1], 256)
    for start in range(0, len(inputs), rows):
        part = slice(start, start + rows)
        activations, slopes = gelu(inputs[part] @ weights)
        errors = softmax(activations, np.float32)
        errors[np.arange(len(errors)), labels[part]] -= 1
        total += inputs[part].T @ (errors * slopes * shares[part, np.newaxis])
    return total


def _inputs(embeddings: Floats) -> Floats:
    return np.hstack([SCALE * embeddings, np.ones((len(embeddings), 1), np.float32)])
