"""The paper's s(.): a paraphrase model that turns a text into a unit vector."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from gerund.models.engine import Engine
from gerund.models.model import Model
from gerund.models.runner import Runner
from gerund.models.text_vectors import stored_groups
from gerund.models.tokenizing import read_tokenizer
from gerund.models.toolkit import Role
from gerund.once import once
from gerund.vectors import Floats, unit

EMBEDDER = Role("embedder", "embedder", "paraphrase-minilm")

_BATCH_TOKENS = 1024  # Larger batches are no faster.

Tokens: TypeAlias = Sequence[int]
Mapper: TypeAlias = Callable[
    [Callable[[list[Tokens]], Floats], list[list[Tokens]]], Iterable[Floats]
]


class Embedder(Runner):
    def __init__(self, model: Model, engine: Engine) -> None:
        super().__init__(model, engine)
        self._tokenizer = once(
            lambda: read_tokenizer(self.tokenizer_folder(), model.blueprint.tokens)
        )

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
        return stored_groups(self.key, groups, self.embed)

    def _embed_rows(self, rows: Sequence[Tokens], each: Mapper) -> Floats:
        by_length = sorted(range(len(rows)), key=lambda at: len(rows[at]))
        batches = list(_batches(rows[at] for at in by_length))
        vectors: Floats = np.concatenate(list(each(self._embed_batch, batches)))
        return vectors[np.argsort(by_length)]

    def _embed_batch(self, rows: list[Tokens]) -> Floats:
        tokens, mask = np.zeros((2, len(rows), len(rows[-1])), np.int64)
        for at, row in enumerate(rows):
            tokens[at, : len(row)], mask[at, : len(row)] = row, 1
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
