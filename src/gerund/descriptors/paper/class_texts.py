"""The texts that stand for each action. Soft labelling keeps the sentences nearest its name."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from gerund.descriptors.background.embeddings import embedded_background
from gerund.descriptors.base import BaseDescriptor, Capabilities, DescriptorContext, Scorer
from gerund.descriptors.fitted import Hyperparameters
from gerund.descriptors.text_head import ZeroShotHead, zero_shot_head
from gerund.errors import UsageError
from gerund.io.actions import ActionList
from gerund.io.language import ENGLISH
from gerund.linalg import Floats, top, unit
from gerund.models.encoders import EMBEDDER, SentenceEncoder, digest, stored_vectors
from gerund.results import Sentence

# A name is put the way an observer would put it, so that names alone are enough to train on.
NAME_TEMPLATES = ("{}", "a person is {}.", "someone is doing {}.", "a video of {}.")

PAPER_CAPABILITIES = Capabilities(
    gives_probabilities=True,
    open_set="fallback",  # They are far worse at it than the CLIP-style descriptors.
    can_search=False,
    scores_windows=False,
    pools_quickly=False,
    needs_soft_labels=True,
)
MAX_CELLS = 50_000_000

_SCALE = np.float32(20)  # The one that sentence-transformers trains with.


def nearest_sentences(
    actions: ActionList, embedder: SentenceEncoder, count: int
) -> list[list[Sentence]]:
    """For each action, the nearest first."""

    def similarities(texts: list[str]) -> Floats:
        vectors = embedder.embed(texts)
        cosines: Floats = vectors[1:] @ vectors[0]
        return cosines

    pairs = zip(actions.words, actions.sentences, strict=True)
    groups = [[words, *map(str.lower, sentences)] for words, sentences in pairs]
    keys = [digest("similarities", group) for group in groups]
    jobs = {key: group for key, group in zip(keys, groups, strict=True) if len(group) > 1}
    found = stored_vectors(embedder, jobs, similarities, "Choosing sentences")
    return [
        [Sentence(sentences[i], round(float(found[key][i]), 4)) for i in top(found[key], count)]
        if sentences
        else []
        for key, sentences in zip(keys, actions.sentences, strict=True)
    ]


def soft_labelled(actions: ActionList, embedder: SentenceEncoder, count: int) -> ActionList:
    kept = nearest_sentences(actions, embedder, count)
    return replace(actions, sentences=tuple(tuple(each.text for each in own) for own in kept))


def texts_of(actions: ActionList, follows_authors: bool) -> list[tuple[str, ...]]:
    """What stands for each action. The paper's authors took its sentences without its name."""
    templates = NAME_TEMPLATES if actions.language == ENGLISH else NAME_TEMPLATES[:1]
    texts = []
    for words, sentences in zip(actions.words, actions.sentences, strict=True):
        named = tuple(template.format(words) for template in templates)
        lowered = tuple(map(str.lower, sentences))
        texts.append(lowered or (words,) if follows_authors else named + lowered)
    return texts


class PaperDescriptor(BaseDescriptor):
    """What `objects` and `sentences` share: they work in the space of the sentence encoder."""

    def __init__(self, context: DescriptorContext) -> None:
        self._context, self._embedder = context, context.models.runner(SentenceEncoder, EMBEDDER)

    def open_set_head(self, actions: ActionList, scorer: Scorer) -> ZeroShotHead:
        return _paraphrase_head(actions, self._embedder, self._context.hyperparameters)


@lru_cache(1)  # Both descriptors ask for the same one.
def _paraphrase_head(
    actions: ActionList, embedder: SentenceEncoder, hyperparameters: Hyperparameters
) -> ZeroShotHead:
    """By the names alone, since that is all the background phrases have."""
    background = embedded_background(
        embedder, NAME_TEMPLATES, lambda group: _SCALE * unit(embedder.embed(group).mean(axis=0))
    )
    groups = embedder.embed_groups(texts_of(actions.undescribed(), follows_authors=False))
    names = unit(np.stack([vectors.mean(axis=0) for vectors in groups]))
    return zero_shot_head(actions, _SCALE * names, background, hyperparameters)


def check_size(actions: int, others: int, what: str) -> None:
    """For a fit whose work grows with the product of the two."""
    if actions * others > MAX_CELLS:
        raise UsageError(
            f"{actions:,} actions times {others:,} {what} is more than the limit of "
            f"{MAX_CELLS:,}; use fewer of either"
        )
