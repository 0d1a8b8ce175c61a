"""The embedder's space, in which the paper's descriptors tell the actions from the background."""

import numpy as np

from gerund.actions.action_list import ActionList
from gerund.background.embeddings import embedded_background
from gerund.descriptors.juror import Setup
from gerund.descriptors.phrasebook import Phrasebook, phrasebook_of
from gerund.descriptors.soft_labels import NAME_TEMPLATES, texts_of
from gerund.models.embedder import EMBEDDER, Embedder
from gerund.vectors import unit

_SCALE = np.float32(20)  # The one that sentence-transformers trains with.


def paraphrase_book(actions: ActionList, setup: Setup) -> Phrasebook:
    """By the names alone, since that is all the background phrases have."""
    embedder = setup.toolkit.runner(Embedder, EMBEDDER)
    background = embedded_background(
        embedder, NAME_TEMPLATES, lambda group: _SCALE * unit(embedder.embed(group).mean(axis=0))
    )
    groups = embedder.embed_groups(texts_of(actions.undescribed(), follows_authors=False))
    names = unit(np.stack([vectors.mean(axis=0) for vectors in groups]))
    return phrasebook_of(actions, _SCALE * names, background, setup.tuning)
