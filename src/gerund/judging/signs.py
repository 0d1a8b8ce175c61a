"""The signs of whether a video shows any of the actions: how they fare against the background."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gerund.background.kinship import rivals_of
from gerund.background.vocabulary import EMPTY_SCENE, NO_FOOTAGE, TITLE_CARD, vocabulary
from gerund.descriptors.sparsity import top
from gerund.ensemble import Jury, Summaries
from gerund.vectors import Array, log_sum_exp, products


class Signs(NamedTuple):
    """Each is in logits, for each video. It is None where the actions leave nothing to beat."""

    offered: Array | None
    """The lead of the actions, together, over the phrases that mean something else."""
    footage: Array | None
    """The lead of all else over blank screens and graphics."""
    activity: Array | None
    """The lead of all else over empty scenes."""
    lettering: Array | None
    """How much it looks like a title card. The models read, and believe a title."""


class SignReader:
    def __init__(self, jury: Jury) -> None:
        self._jury, self._books = jury, jury.phrasebooks
        weights = {t.descriptor: t.weight for t in jury.method.only(self._books).terms}
        self._shares = {name: weight / sum(weights.values()) for name, weight in weights.items()}
        self._rivals = rivals_of(np.any([b.kin.any(axis=0) for b in self._books.values()], axis=0))
        self._blank, self._empty, cards = (
            self._rivals & vocabulary().under(each)
            for each in (NO_FOOTAGE, EMPTY_SCENE, TITLE_CARD)
        )
        self._reader = next(iter(self._books)) if cards.any() else None  # `motion` hardly reads.

    def __call__(self, summaries: Summaries) -> Signs:
        vectors, weight = self._vectors(summaries), self._jury.setup.tuning.presence_kin_weight
        actions = {name: book.logits(vectors[name], weight) for name, book in self._books.items()}
        background, offered = self._phrase_logits(vectors), log_sum_exp(self._mean(actions))

        def lead_over(rivals: Array, has_allies: bool) -> Array | None:
            if not rivals.any():
                return None
            allies = log_sum_exp(background[:, ~rivals]) if has_allies else -np.inf
            return np.asarray(np.logaddexp(offered, allies) - log_sum_exp(background[:, rivals]))

        lettering = None
        if self._reader is not None:
            direction = self._books[self._reader].background.lettering
            lettering = products(vectors[self._reader], direction[np.newaxis])[:, 0]
        return Signs(
            lead_over(self._rivals, has_allies=False),
            lead_over(self._blank, has_allies=True),
            lead_over(self._empty, has_allies=True),
            lettering,
        )

    def strongest_rivals(self, summaries: Summaries, count: int) -> list[str]:
        """In the mean over the videos."""
        logits = self._phrase_logits(self._vectors(summaries)).mean(axis=0)
        rivals = np.flatnonzero(self._rivals)
        return [vocabulary().names[at][0] for at in rivals[top(logits[rivals], count)]]

    def _vectors(self, summaries: Summaries) -> dict[str, Array]:
        return {name: self._jury.vectors(name, summaries) for name in self._books}

    def _phrase_logits(self, vectors: Mapping[str, Array]) -> Array:
        return self._mean({name: b.phrase_logits(vectors[name]) for name, b in self._books.items()})

    def _mean(self, logits: Mapping[str, Array]) -> Array:
        return np.asarray(sum(share * logits[name] for name, share in self._shares.items()))
