"""Scoring in a space that pictures and text share."""

from collections.abc import Callable

import numpy as np

from gerund.descriptors.descriptor import Scorer
from gerund.vectors import Array, Floats, Pixels, unit
from gerund.video.sampling import View
from gerund.watching import Watched, Watcher


class MeanEmbedding:
    """Stores embeddings of each span, and sums a video up as the direction of their mean."""

    def __init__(self, key: str, view: View, embed: Callable[[Pixels], Array]) -> None:
        watcher = Watcher(key, lambda _: view, lambda pictures: embed(pictures).astype(np.float16))
        self.describers = [watcher]

    def summarise(self, video: Watched) -> Floats:
        spans = video.by(self.describers[0]).values()
        return unit(np.concatenate([*spans]).mean(axis=0, dtype=np.float32))


def cosine_scorer(action_vectors: Floats) -> Scorer:
    """logit(v, z) = e(v) . t(z), where t(z) carries the model's scale."""
    return lambda summaries: np.stack(summaries) @ action_vectors.T
