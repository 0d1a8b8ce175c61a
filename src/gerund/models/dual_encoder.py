"""A model that puts pictures and text in one space, running on an engine."""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Lock

import numpy as np

from gerund.errors import ModelError
from gerund.messages import progress
from gerund.models.engine import Engine, Network, workers
from gerund.models.model import Model
from gerund.models.tokenizing import load_tokenizer
from gerund.store import Store
from gerund.vectors import Floats, Pixels, unit

Prompts = tuple[str, ...]


class DualEncoder:
    """Loads each tower when it is first needed, so that stored answers need neither."""

    def __init__(self, model: Model, engine: Engine) -> None:
        self.model, self._engine = model, engine
        self.key = f"{model.revision}/{engine.precision}"
        self._folder = engine.prepare(model)
        self._pictures: Network | None = None
        self._loading = Lock()

    def embed_pictures(self, batch: Pixels) -> Floats:
        """A unit vector for each picture, or for each clip."""
        with self._loading:
            self._pictures = self._pictures or self._engine.load(self.model, "pictures")
        return unit(self._finite(self._pictures(batch)[0]))

    def embed_prompts(self, groups: Sequence[Prompts]) -> Floats:
        """For each group, its mean direction, so long that a dot product with it is a logit."""
        with closing(Store()) as store:
            texts = {group: json.dumps(group) for group in groups}
            stored = {group: store.text_vector(self.key, text) for group, text in texts.items()}
            vectors = {group: vector for group, vector in stored.items() if vector is not None}
            if new := [group for group in texts if group not in vectors]:
                pool = ThreadPoolExecutor(workers())
                try:
                    embedded = pool.map(self._prompt_embedder(pool), new)
                    bar = progress(embedded, "Reading the actions", "actions", len(new))
                    for group, vector in zip(new, bar, strict=True):
                        vectors[group] = vector
                        store.put_text_vector(self.key, texts[group], vector)
                finally:
                    pool.shutdown(cancel_futures=True)
        return np.stack([vectors[group] for group in groups])

    def _prompt_embedder(self, pool: ThreadPoolExecutor) -> Callable[[Prompts], Floats]:
        loading = pool.submit(self._engine.load, self.model, "text")
        tokenize = load_tokenizer(self._folder, self.model.preprocessing)
        network = loading.result()

        # A group is a batch of its own, so that its vector never depends on the other actions.
        def embed(group: Prompts) -> Floats:
            embeddings, logit_scale = network(tokenize(group))
            return self._finite(logit_scale * unit(unit(embeddings).mean(axis=0)))

        return embed

    def _finite(self, vectors: Floats) -> Floats:
        if not np.isfinite(vectors).all():
            raise ModelError(
                f"{self.model.source} overflows in {self._engine.precision}; "
                "use --device cpu --engine torch"
            )
        return vectors
