"""A model that puts pictures and text in one space."""

import json
from collections.abc import Sequence

import numpy as np

from gerund.models.runner import Runner
from gerund.models.text_vectors import stored_vectors
from gerund.models.tokenizing import load_tokenizer
from gerund.once import once
from gerund.vectors import Floats, Pixels, unit

Prompts = tuple[str, ...]


class DualEncoder(Runner):
    def embed_pictures(self, batch: Pixels) -> Floats:
        """A unit vector for each picture, or for each clip."""
        return unit(self.run("pictures", batch)[0])

    def embed_prompts(self, groups: Sequence[Prompts]) -> Floats:
        """For each group, its mean direction, so long that a dot product with it is a logit."""
        tokenizer = once(lambda: load_tokenizer(self.folder(), self.model.blueprint))

        # A group is a batch of its own, so that its vector never depends on the other actions.
        def embed(group: Prompts) -> Floats:
            embeddings, logit_scale = self.run("text", tokenizer()(group))
            return logit_scale * unit(unit(embeddings).mean(axis=0))

        jobs = {json.dumps(group): group for group in groups}
        vectors = stored_vectors(self.key, jobs, embed, "Reading the actions")
        self.unload("text")  # It is large, and done with.
        return np.stack([vectors[json.dumps(group)] for group in groups])
