"""The text embeddings that act as a classifier's weights: the actions and the background."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gerund.descriptors.background.embeddings import Background
from gerund.descriptors.background.vocabulary import synonyms_of
from gerund.descriptors.fitted import Hyperparameters
from gerund.io.actions import ActionList
from gerund.io.language import ENGLISH
from gerund.linalg import Array, Floats, products, top, unit, wide

_SENTENCES_READ = 4


@dataclass(frozen=True)
class ZeroShotHead:
    """Scores videos against the embedded actions, and against the background phrases.

    Its vectors carry the model's scale, so a product with a video's vector is a logit.
    """

    actions: Floats
    background: Background
    synonyms: Array
    """Actions x phrases: whether the phrase means the action, or a narrower case of it."""
    synonym_weight: float
    nearest: Array
    """For each action the phrase that is closest to it, or -1 if none is close enough."""

    def __call__(self, vectors: Sequence[Floats]) -> Floats:
        return self.logits(np.stack(vectors), self.synonym_weight)

    def logits(self, videos: Floats, synonym_weight: float) -> Floats:
        """Videos x actions: log(exp(e(v) . t(z)) + w sum exp(e(v) . t(b)) over synonyms b)."""
        phrases, owners = self._synonyms
        named = products(videos, self._actions)
        if not len(phrases):
            return named
        implied = products(videos, phrases)
        most = implied.max(axis=1, keepdims=True)
        with np.errstate(divide="ignore"):  # An action may have no synonyms.
            of_synonyms = most + np.log(
                np.float32(synonym_weight) * products(np.exp(implied - most), owners)
            )
        return np.asarray(np.logaddexp(named, of_synonyms))

    def phrase_logits(self, videos: Floats) -> Floats:
        """Videos x background phrases."""
        return products(videos, self._phrases)

    def in_words(self, videos: Floats) -> Floats:
        """How far each phrase leads the mean one. It keeps of a vector only what words can say."""
        logits = self.phrase_logits(videos)
        return np.asarray(logits - logits.mean(axis=1, keepdims=True))

    def closeness_to(self, actions: Array) -> Floats:
        """From each of these actions to every action."""
        return products(self._meanings[actions], self._meanings)

    def broader_than(self, actions: Array) -> Array:
        """For each of these, a mask of the actions that own all its phrases and more."""
        owners = self._synonyms[1]
        sizes, shared = owners.sum(axis=1), products(owners[actions], owners)
        own = sizes[actions, np.newaxis]
        return np.asarray((own > 0) & (shared == own) & (sizes > own))

    @cached_property
    def _actions(self) -> Array:
        return wide(self.actions)

    @cached_property
    def _phrases(self) -> Array:
        return wide(self.background.phrases)

    @cached_property
    def _meanings(self) -> Array:
        return wide(unit(unit(self.actions) - unit(self.background.phrases).mean(axis=0)))

    @cached_property
    def _synonyms(self) -> tuple[Array, Array]:
        owned = self.synonyms.any(axis=0)
        return self._phrases[owned], self.synonyms[:, owned].astype(np.float64, order="C")


def zero_shot_head(
    actions: ActionList,
    names: Floats,
    background: Background,
    params: Hyperparameters,
    sentences: Sequence[Floats] | None = None,
) -> ZeroShotHead:
    """`sentences` has, for each action, a unit vector for each of its sentences."""
    # All texts lean one way. Without that, a cosine says how alike their meanings are.
    phrases = unit(background.phrases)
    centre = phrases.mean(axis=0)
    if sentences is not None:
        names = np.stack(
            [_described(*p, centre, params) for p in zip(names, sentences, strict=True)]
        )
    closeness = unit(unit(names) - centre) @ unit(phrases - centre).T
    is_english = actions.language == ENGLISH
    least = params.synonym_closeness if is_english else params.foreign_synonym_closeness
    synonyms = synonyms_of(actions.words, closeness, least)
    nearest = np.where(closeness.max(axis=1) >= least, closeness.argmax(axis=1), -1)
    return ZeroShotHead(names, background, synonyms, params.synonym_weight, nearest)


def _described(name: Floats, sentences: Floats, centre: Floats, params: Hyperparameters) -> Floats:
    """The name, moved towards those of its sentences that are closest to it."""
    if not len(sentences):
        return name
    direction = unit(unit(name) - centre)
    closest = sentences[top(unit(sentences - centre) @ direction, _SENTENCES_READ)]
    said, weight = unit(closest.mean(axis=0)), params.sentence_weight * len(closest)
    # A name such as "drill 7" has nothing in common with its sentences, and tells nothing.
    agreement = float(unit(said - centre) @ direction)
    share = np.interp(agreement / params.least_agreement, [0.5, 1], [1, weight / (1 + weight)])
    return np.asarray(np.linalg.norm(name) * unit((1 - share) * unit(name) + share * said))
