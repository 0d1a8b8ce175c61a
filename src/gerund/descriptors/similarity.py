"""Scoring in a space that pictures and text share."""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np

from gerund.actions.action_list import ActionList
from gerund.actions.language import ENGLISH
from gerund.background.embeddings import Background, embedded_background
from gerund.background.grammar import as_gerund
from gerund.descriptors.juror import Setup
from gerund.descriptors.phrasebook import Phrasebook, phrasebook_of
from gerund.models.dual_encoder import DualEncoder, Prompts
from gerund.models.toolkit import Role
from gerund.settings import Settings
from gerund.vectors import Floats, unit
from gerund.video.sampling import View
from gerund.watching import Watched, Watcher


class MeanEmbedding:
    """Sums a video up as the direction of the mean of its spans' embeddings."""

    def __init__(self, watcher: Watcher) -> None:
        self.describers = [watcher]

    def summarise(self, video: Watched) -> Floats:
        spans = video.by(self.describers[0]).values()
        return unit(np.concatenate([*spans]).mean(axis=0, dtype=np.float32))

    def vector(self, summary: Floats) -> Floats:
        return summary


class Prompted(MeanEmbedding):
    """A descriptor whose model embeds both the pictures and the actions."""

    roles: ClassVar[tuple[Role, ...]]
    gives_probabilities: ClassVar[bool] = False
    is_thrifty: ClassVar[bool] = True
    templates: ClassVar[Sequence[str]]
    """`{0}` is the action as it was written, and `{1}` the same with a bare verb put as -ing."""

    def __init__(self, setup: Setup, frames: int) -> None:
        """A video model takes its own number of frames."""
        (role,) = self.roles
        self._tuning, self.encoder = setup.tuning, setup.toolkit.runner(DualEncoder, role)
        blueprint = self.encoder.model.blueprint
        view = View(blueprint.clip_frames or frames, blueprint.framing, is_thrifty=self.is_thrifty)
        super().__init__(
            Watcher(
                f"{role.name}/{self.encoder.key}",
                lambda _: view,
                lambda pictures: self.encoder.embed_span(pictures).astype(np.float16),
                self.encoder.engine.calls_at_once,
            )
        )

    def fit(self, actions: ActionList, settings: Settings) -> Phrasebook:
        with self.encoder.reading():
            background = self._background
            gerunds = (
                map(as_gerund, actions.words) if actions.language == ENGLISH else actions.words
            )
            names = self.encoder.embed_prompts([*map(self._prompts, actions.words, gerunds)])
            sentences = self.encoder.embed_sentences(actions.sentences)
        return phrasebook_of(actions, names, background, self._tuning, sentences)

    @property
    def background_templates(self) -> Prompts:
        return self._prompts("{}", "{}")

    def _prompts(self, words: str, gerund: str) -> Prompts:
        return tuple(dict.fromkeys(each.format(words, gerund) for each in self.templates))

    @cached_property
    def _background(self) -> Background:
        return embedded_background(
            self.encoder, self.background_templates, self.encoder.embed_group
        )
