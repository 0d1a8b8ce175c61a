"""Soft labelling: an action's sentences are those of its description that are nearest its name."""

from dataclasses import replace

from gerund.actions.action_list import ActionList
from gerund.actions.language import ENGLISH
from gerund.descriptors.sparsity import top
from gerund.models.embedder import Embedder
from gerund.models.text_vectors import digest, stored_vectors
from gerund.results import Sentence
from gerund.vectors import Floats

# A name is put the way an observer would put it, so that names alone are enough to train on.
NAME_TEMPLATES = ("{}", "a person is {}.", "someone is doing {}.", "a video of {}.")


def nearest_sentences(actions: ActionList, embedder: Embedder, count: int) -> list[list[Sentence]]:
    """For each action, the nearest first."""

    def similarities(texts: list[str]) -> Floats:
        vectors = embedder.embed(texts)
        cosines: Floats = vectors[1:] @ vectors[0]
        return cosines

    pairs = zip(actions.words, actions.sentences, strict=True)
    groups = [[words, *map(str.lower, sentences)] for words, sentences in pairs]
    keys = [digest("similarities", group) for group in groups]
    jobs = {key: group for key, group in zip(keys, groups, strict=True) if len(group) > 1}
    found = stored_vectors(embedder.key, jobs, similarities, "Choosing sentences")
    return [
        [Sentence(sentences[at], round(float(found[key][at]), 4)) for at in top(found[key], count)]
        if sentences
        else []
        for key, sentences in zip(keys, actions.sentences, strict=True)
    ]


def soft_labelled(actions: ActionList, embedder: Embedder, count: int) -> ActionList:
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
