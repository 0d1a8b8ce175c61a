"""`sentences` (Eq. 2 and 6) passes the observers' captions through a classifier of sentences.

The classifier is p_sz = softmax(GeLU(sW + b)), and is trained on the actions' sentences.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from gerund.descriptors.base import DescriptorContext, Scorer
from gerund.descriptors.paper.class_texts import (
    PAPER_CAPABILITIES,
    PaperDescriptor,
    check_size,
    texts_of,
)
from gerund.descriptors.paper.observers import ObserverGroup
from gerund.errors import VideoError
from gerund.features.extractor import VideoFeatures
from gerund.io.actions import ActionList
from gerund.io.activitynet import stem_of
from gerund.linalg import Array, Floats, softmax, sparsified
from gerund.messages import progress
from gerund.models.encoders import EMBEDDER, digest, stored_vector
from gerund.results import Caption
from gerund.types import Settings

SCALE, PENALTY = 4.0, 0.1
"""The length of s, and the L2 penalty. Captions read unlike the sentences, so it fits loosely."""
STEPS, LEARNING_RATE = 60, 0.01
_TRAINING = (1, SCALE, PENALTY, STEPS, LEARNING_RATE)
"""Part of the key of stored weights. Raise the first when the training changes."""

_ADAM_DECAYS, _ADAM_EPSILON = (0.9, 0.999), 1e-8
_CELLS_AT_ONCE = 250_000  # of the sentences x actions matrix, which bounds memory
_ROOT, _CUBIC = math.sqrt(2 / math.pi), 0.044715


class CaptionFeatures(NamedTuple):
    """What the observers said of a video."""

    captions: list[Caption]
    embedding: Floats
    """s: of them all, joined."""


class Sentences(PaperDescriptor):
    """Scores an action by how much a video's captions read like the sentences about it."""

    capabilities = replace(
        PAPER_CAPABILITIES, roles=(EMBEDDER,), settings=("actions_per_video",), reads_captions=True
    )

    def __init__(self, context: DescriptorContext, frames: int | None) -> None:
        super().__init__(context)
        self._observers = ObserverGroup(context)
        self.extractors = self._observers.extractors

    def pool(self, video: VideoFeatures) -> CaptionFeatures:
        captions = self._observers.pool(video)
        if not captions:
            raise VideoError(self._why_no_captions(video))
        joined = " ".join(caption.text for caption in captions).lower()
        embed = partial(self._embedder.embed_whole, joined)
        if not (self._context.use_store and video.may_store):
            return CaptionFeatures(captions, embed())
        return CaptionFeatures(
            captions, stored_vector(self._embedder, digest("captions", joined), embed)
        )

    def captions(self, value: CaptionFeatures) -> list[Caption]:
        return value.captions

    def vector(self, value: CaptionFeatures) -> Floats:
        return value.embedding

    def fit(self, actions: ActionList, settings: Settings) -> Scorer:
        groups = texts_of(actions, self._context.follows_authors)
        check_size(len(groups), sum(map(len, groups)), "sentences in all")
        # Trained in one fixed order, so that the order of the user's list changes nothing.
        order = sorted(range(len(groups)), key=actions.words.__getitem__)
        weights = self._trained([groups[i] for i in order], settings.seed)[:, np.argsort(order)]

        def score(videos: Sequence[CaptionFeatures]) -> Floats:
            embeddings = np.stack([said.embedding for said in videos])
            probabilities = classify(embeddings, weights)  # Eq. 2
            return sparsified(probabilities, settings.actions_per_video)  # Eq. 6

        return score

    def _trained(self, groups: list[tuple[str, ...]], seed: int) -> Floats:
        return stored_vector(
            self._embedder,
            digest("classifier", _TRAINING, seed, groups),
            lambda: train(self._embedder.embed_groups(groups), seed),
        ).reshape(-1, len(groups))

    def _why_no_captions(self, video: VideoFeatures) -> str:
        if self.extractors:
            return "no observer said anything about it"
        if video.path is None:
            return "frames have no name to look their captions up by; add an observer"
        files = " or ".join(file.name for file in self._context.caption_files)
        return f"there are no captions for {stem_of(video.path)!r} in {files}"


def classify(embeddings: Floats, weights: Floats) -> Floats:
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
