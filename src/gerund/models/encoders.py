"""The models that embed: a dual encoder of frames and text, and the paper's sentence encoder.

What they make of a text is computed once, on every core, and is then read from the store.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeAlias, TypeVar

import numpy as np
import xxhash

from gerund.linalg import Floats, Pixels, unit
from gerund.messages import progress
from gerund.models.backends.base import Engine
from gerund.models.pool import Role, Runner
from gerund.models.spec import Model
from gerund.models.tokenizer import Tokenize, load_tokenizer, read_tokenizer
from gerund.store import Store
from gerund.threads import all_cores, once
from gerund.video.transforms import distinct_frames

Texts = TypeVar("Texts")

Prompts = tuple[str, ...]

_SENTENCES_AT_ONCE = 12
_UNCHANGED = 0.3

EMBEDDER = Role("embedder", "embedder", "paraphrase-minilm")

_BATCH_TOKENS = 1024  # Larger batches are no faster.

Tokens: TypeAlias = Sequence[int]
Mapper: TypeAlias = Callable[
    [Callable[[list[Tokens]], Floats], list[list[Tokens]]], Iterable[Floats]
]


def stored_vectors(
    runner: Runner, inputs: Mapping[str, Texts], compute: Callable[[Texts], Floats], task: str
) -> dict[str, Floats]:
    """One flat vector for each of the inputs, by the text that it is stored under."""
    stored = {text: runner.store.text_vector(runner.key, text) for text in inputs}
    vectors = {text: vector for text, vector in stored.items() if vector is not None}
    if new := [text for text in inputs if text not in vectors]:
        with all_cores() as pool:
            computed = pool.map(compute, [inputs[text] for text in new])
            for text, vector in zip(
                new, progress(computed, task, "actions", len(new)), strict=True
            ):
                vectors[text] = vector.ravel()
                if runner.stores_texts:
                    runner.store.put_text_vector(runner.key, text, vector)
    return vectors


def stored_groups(
    runner: Runner, groups: Sequence[Sequence[str]], embed: Callable[[Sequence[str]], Floats]
) -> list[Floats]:
    """For each group, a row a text. It is embedded alone, so it never depends on the others."""
    keys = [digest("sentences", group) for group in groups]
    inputs = {key: group for key, group in zip(keys, groups, strict=True) if group}
    found = stored_vectors(runner, inputs, embed, "Reading the actions")
    nothing = np.zeros((0, 0), np.float32)
    return [found[key].reshape(len(inputs[key]), -1) if key in inputs else nothing for key in keys]


def stored_vector(runner: Runner, text: str, compute: Callable[[], Floats]) -> Floats:
    if (vector := runner.store.text_vector(runner.key, text)) is None:
        runner.store.put_text_vector(runner.key, text, vector := compute().ravel())
    return vector


def digest(purpose: str, *inputs: object) -> str:
    """A short text to store a vector under, where its inputs may be long."""
    return f"{purpose}:{xxhash.xxh3_128_hexdigest(json.dumps(inputs).encode())}"


class DualEncoder(Runner):
    """Embeds frames and text in one space, as CLIP, SigLIP and X-CLIP do."""

    def __init__(self, model: Model, engine: Engine, store: Store | None = None) -> None:
        super().__init__(model, engine, store)
        self._tokenizer = once(self._load_tokenizer)
        self._readers: list[None] = []

    def embed_frames(self, batch: Pixels) -> Floats:
        """A unit vector for each frame, or for each clip."""
        return unit(self.run("pictures", batch)[0])

    def embed_span(self, frames: Pixels, tolerance: float = _UNCHANGED) -> Floats:
        """A row for each of a span's frames, or from a video model one for them all.

        A frame may get the row of the one before, if `distinct_frames` finds them alike.
        """
        if self.model.spec.clip_length:
            return self.embed_frames(frames[np.newaxis])
        if not self.static_int8:
            return self.embed_frames(frames)
        is_new = distinct_frames(frames, tolerance)
        return np.asarray(self.embed_frames(frames[is_new])[is_new.cumsum() - 1])

    @contextmanager
    def reading(self) -> Iterator[None]:
        """The text tower and the tokenizer are large, and are let go after the last reader."""
        self._readers.append(None)
        try:
            yield
        finally:
            self._readers.pop()
        if not (self.stays_loaded or self._readers):
            self.unload("text")
            self._tokenizer = once(self._load_tokenizer)

    def embed_group(self, group: Prompts) -> Floats:
        """Its mean direction, so long that a dot product with it is a logit."""
        embeddings, logit_scale = self.run("text", self._tokenizer()(group))
        return logit_scale * unit(unit(embeddings).mean(axis=0))

    def embed_prompts(self, groups: Sequence[Prompts]) -> Floats:
        """Stored. A group is a batch of its own, so that it never depends on the other actions."""
        jobs = {json.dumps(group): group for group in groups}
        vectors = stored_vectors(self, jobs, self.embed_group, "Reading the actions")
        return np.stack([vectors[json.dumps(group)] for group in groups])

    def embed_sentences(self, groups: Sequence[Sequence[str]]) -> list[Floats]:
        """Stored. For each group, a unit vector a sentence."""

        def embed(group: Sequence[str]) -> Floats:
            starts = range(0, len(group), _SENTENCES_AT_ONCE)
            batches = (group[start : start + _SENTENCES_AT_ONCE] for start in starts)
            return unit(np.vstack([self.run("text", self._tokenizer()(b))[0] for b in batches]))

        return stored_groups(self, [[*map(str.lower, group)] for group in groups], embed)

    def _load_tokenizer(self) -> Tokenize:
        return load_tokenizer(self.tokenizer_folder(), self.model.spec)


class SentenceEncoder(Runner):
    """The paper's s(.): a paraphrase model that turns a text into a unit vector."""

    def __init__(self, model: Model, engine: Engine, store: Store | None = None) -> None:
        super().__init__(model, engine, store)
        self._tokenizer = once(lambda: read_tokenizer(self.tokenizer_folder(), model.spec.tokens))

    def embed(self, texts: Sequence[str], each: Mapper = map) -> Floats:
        """A row for each text, read up to the model's limit. `each` runs the batches."""
        rows = [row.ids for row in self._tokenizer().encode_batch_fast(list(texts))]
        return unit(self._embed_rows(rows, each))

    def embed_whole(self, text: str) -> Floats:
        """Past the model's limit, the mean over pieces that fit, by their lengths."""
        first = self._tokenizer().encode(text)
        rows = [piece.ids for piece in (first, *first.overflowing)]
        return unit(np.array([len(row) for row in rows]) @ unit(self._embed_rows(rows, map)))

    def embed_groups(self, groups: Sequence[Sequence[str]]) -> list[Floats]:
        return stored_groups(self, groups, self.embed)

    def _embed_rows(self, rows: Sequence[Tokens], each: Mapper) -> Floats:
        by_length = sorted(range(len(rows)), key=lambda i: len(rows[i]))
        batches = list(_batches(rows[i] for i in by_length))
        vectors: Floats = np.concatenate(list(each(self._embed_batch, batches)))
        return vectors[np.argsort(by_length)]

    def _embed_batch(self, rows: list[Tokens]) -> Floats:
        tokens, mask = np.zeros((2, len(rows), len(rows[-1])), np.int64)
        for i, row in enumerate(rows):
            tokens[i, : len(row)], mask[i, : len(row)] = row, 1
        return self.run("sentences", tokens, mask)[0]


def _batches(rising_rows: Iterable[Tokens]) -> Iterator[list[Tokens]]:
    """Rows of like length go together, so that little is spent on padding."""
    batch: list[Tokens] = []
    for row in rising_rows:
        if batch and (len(batch) + 1) * len(row) > _BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(row)
    yield batch
