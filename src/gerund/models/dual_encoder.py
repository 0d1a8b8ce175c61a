"""A model that puts pictures and text in one space."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from gerund.models.engine import Engine
from gerund.models.model import Model
from gerund.models.runner import Runner
from gerund.models.text_vectors import stored_groups, stored_vectors
from gerund.models.tokenizing import Tokenize, load_tokenizer
from gerund.once import once
from gerund.vectors import Floats, Pixels, unit
from gerund.video.novelty import first_of_each_look

Prompts = tuple[str, ...]

_SENTENCES_AT_ONCE = 12
_UNCHANGED = 0.3


class DualEncoder(Runner):
    def __init__(self, model: Model, engine: Engine) -> None:
        super().__init__(model, engine)
        self._tokenizer = once(self._load_tokenizer)

    def embed_pictures(self, batch: Pixels) -> Floats:
        """A unit vector for each picture, or for each clip."""
        return unit(self.run("pictures", batch)[0])

    def embed_span(self, pictures: Pixels) -> Floats:
        """A row for each of a span's pictures, or from a video model one for them all."""
        if self.model.blueprint.clip_length:
            return self.embed_pictures(pictures[np.newaxis])
        if not self.is_lean:
            return self.embed_pictures(pictures)
        is_new = first_of_each_look(pictures, _UNCHANGED)
        return np.asarray(self.embed_pictures(pictures[is_new])[is_new.cumsum() - 1])

    @contextmanager
    def reading(self) -> Iterator[None]:
        """The text tower and the tokenizer are large, and are let go afterwards."""
        yield
        if not self.stays_loaded:
            self.unload("text")
            self._tokenizer = once(self._load_tokenizer)

    def embed_group(self, group: Prompts) -> Floats:
        """Its mean direction, so long that a dot product with it is a logit."""
        embeddings, logit_scale = self.run("text", self._tokenizer()(group))
        return logit_scale * unit(unit(embeddings).mean(axis=0))

    def embed_prompts(self, groups: Sequence[Prompts]) -> Floats:
        """Stored. A group is a batch of its own, so that it never depends on the other actions."""
        jobs = {json.dumps(group): group for group in groups}
        vectors = stored_vectors(
            self.key, jobs, self.embed_group, "Reading the actions", self.stores_texts
        )
        return np.stack([vectors[json.dumps(group)] for group in groups])

    def embed_sentences(self, groups: Sequence[Sequence[str]]) -> list[Floats]:
        """Stored. For each group, a unit vector a sentence."""

        def embed(group: Sequence[str]) -> Floats:
            starts = range(0, len(group), _SENTENCES_AT_ONCE)
            batches = (group[start : start + _SENTENCES_AT_ONCE] for start in starts)
            return unit(np.vstack([self.run("text", self._tokenizer()(b))[0] for b in batches]))

        return stored_groups(self.key, [[*map(str.lower, group)] for group in groups], embed)

    def _load_tokenizer(self) -> Tokenize:
        return load_tokenizer(self.tokenizer_folder(), self.model.blueprint)
