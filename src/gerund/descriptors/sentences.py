"""`sentences` (Eq. 2 and 6): the observers' captions, through a classifier of sentences."""

from collections.abc import Sequence
from contextlib import closing
from typing import ClassVar, NamedTuple

import numpy as np

from gerund.actions.action_list import ActionList
from gerund.descriptors import sentence_classifier
from gerund.descriptors.juror import Scorer, Setup, check_size
from gerund.descriptors.soft_labels import texts_of
from gerund.descriptors.sparsity import sparsified
from gerund.errors import VideoError
from gerund.models.embedder import EMBEDDER, Embedder
from gerund.models.text_vectors import digest, stored_vector
from gerund.models.toolkit import Role
from gerund.observers.activitynet import stem_of
from gerund.observers.choice import choose_panel
from gerund.results import Caption
from gerund.settings import Settings
from gerund.store import Store
from gerund.vectors import Floats
from gerund.watching import Watched


class Account(NamedTuple):
    """What the observers said of a video."""

    captions: list[Caption]
    embedding: Floats
    """s: of them all, joined."""


class Sentences:
    roles: ClassVar[tuple[Role, ...]] = (EMBEDDER,)
    is_english_only: ClassVar[bool] = False
    gives_probabilities: ClassVar[bool] = True

    def __init__(self, setup: Setup, frames: int | None) -> None:
        self._setup, self._embedder = setup, setup.toolkit.runner(Embedder, EMBEDDER)
        self._panel = choose_panel(setup.observers, setup.caption_files, setup.toolkit)
        self.describers = self._panel.describers

    def summarise(self, video: Watched) -> Account:
        captions = self._panel.summarise(video)
        if not captions:
            raise VideoError(self._why_no_captions(video))
        joined = " ".join(caption.text for caption in captions).lower()
        key, text = self._embedder.key, digest("captions", joined)
        vector = stored_vector(video.store, key, text, lambda: self._embedder.embed_whole(joined))
        return Account(captions, vector)

    def vector(self, summary: Account) -> Floats:
        return summary.embedding

    def fit(self, actions: ActionList, settings: Settings) -> Scorer:
        groups = texts_of(actions, self._setup.follows_authors)
        check_size(len(groups), sum(map(len, groups)), "sentences in all")
        # Trained in one fixed order, so that the order of the user's list changes nothing.
        order = sorted(range(len(groups)), key=actions.words.__getitem__)
        weights = self._trained([groups[at] for at in order], settings.seed)[:, np.argsort(order)]

        def score(accounts: Sequence[Account]) -> Floats:
            embeddings = np.stack([account.embedding for account in accounts])
            probabilities = sentence_classifier.probabilities(embeddings, weights)  # Eq. 2
            return sparsified(probabilities, settings.actions_per_video)  # Eq. 6

        return score

    def _trained(self, groups: list[tuple[str, ...]], seed: int) -> Floats:
        with closing(Store()) as store:
            return stored_vector(
                store,
                self._embedder.key,
                digest("classifier", sentence_classifier.RECIPE, seed, groups),
                lambda: sentence_classifier.train(self._embedder.embed_groups(groups), seed),
            ).reshape(-1, len(groups))

    def _why_no_captions(self, video: Watched) -> str:
        if self.describers:
            return "no observer said anything about it"
        if video.path is None:
            return "frames have no name to look their captions up by; add an observer"
        files = " or ".join(file.name for file in self._setup.caption_files)
        return f"there are no captions for {stem_of(video.path)!r} in {files}"
