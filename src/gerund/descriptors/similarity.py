"""Scoring in a space that pictures and text share."""

from collections.abc import Sequence

import numpy as np

from gerund.descriptors.descriptor import Description, Scorer
from gerund.vectors import Floats, unit


def cosine_scorer(action_vectors: Floats) -> Scorer:
    """logit(v, z) = unit(mean of v's embeddings) . t(z), where t(z) carries the model's scale."""

    def score(descriptions: Sequence[Description]) -> Floats:
        means = [np.concatenate(spans).mean(axis=0, dtype=np.float32) for spans in descriptions]
        return unit(np.stack(means)) @ action_vectors.T

    return score
