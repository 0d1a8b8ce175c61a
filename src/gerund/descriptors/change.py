"""`change`: how the picture changes from a span's start to its end, and how fast its subject is.

It runs no model of its own. It reads the frames' embeddings that an image descriptor has.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from gerund.descriptors.background.verbs import Manner, manner_of, opposites_among
from gerund.descriptors.background.vocabulary import vocabulary
from gerund.descriptors.base import BaseDescriptor, Block, Capabilities, DescriptorContext, Scorer
from gerund.descriptors.clip import ClipDescriptor, ClipSettings
from gerund.descriptors.movement_head import Changes, MovementHead
from gerund.features.extractor import VideoFeatures
from gerund.features.subjects import flow_key, subjects_in
from gerund.io.actions import ActionList
from gerund.io.language import ENGLISH
from gerund.linalg import Floats, unit
from gerund.types import Settings


@dataclass(frozen=True)
class ChangeSettings:
    basis: ClipSettings
    """The descriptor whose frames it reads."""

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(roles=(self.basis.role,), needs_motion=True, follows_motion=True)

    def __call__(self, context: DescriptorContext, frames: int | None) -> "ChangeDescriptor":
        return ChangeDescriptor(self.capabilities, self.basis(context, frames), context)


class ChangeDescriptor(BaseDescriptor):
    """Tells an action from its reverse, a run from a walk, and a movement from a still picture."""

    def __init__(
        self, capabilities: Capabilities, basis: ClipDescriptor, context: DescriptorContext
    ) -> None:
        self.capabilities, self._basis, self.extractors = capabilities, basis, basis.extractors
        self._hyperparameters = context.hyperparameters

    def pool(self, video: VideoFeatures) -> Floats:
        """One flat vector, which `Changes` reads. Each span counts by its length."""
        scenes, subjects = video.scenes(self.extractors[0]), subjects_in(video)
        flows = video.under(flow_key(video.view))
        total, seconds = np.zeros(1, np.float32), 0.0
        for span, rows in video.by(self.extractors[0]).items():
            middle, subject = rows[len(rows) // 2], subjects.get(span)
            measures = Changes.measures(subject, flows.get(span))
            parts = rows[0], middle, rows[-1], scenes[span][0] if span in scenes else middle
            total = total + span.seconds * np.concatenate([*parts, measures], dtype=np.float32)
            seconds += span.seconds
        return np.asarray(total / seconds, np.float32)

    def vector(self, value: Floats) -> Floats:
        """From the first frame to the last. It is zero where they are the same."""
        ((first, _, last, _),) = Changes.of([value]).frames
        return unit(last - first)

    def blocks(self, values: Sequence[Floats], scorer: Scorer) -> list[Block]:
        """The subject less the scene, the last frame less the first, and the flow."""
        assert isinstance(scorer, MovementHead)
        changes, in_words = Changes.of(values), scorer.head.in_words
        frames, counts = changes.frames, 1.0 * changes.has_subject
        return [
            Block(in_words(frames[:, :3].mean(axis=1) - frames[:, 3]), counts),
            Block(in_words(frames[:, 2] - frames[:, 0]), counts),
            Block(changes.flow, 2 * counts),  # as much as the other two, which share a model
        ]

    def fit(self, actions: ActionList, settings: Settings) -> MovementHead:
        encoder, is_english = self._basis.encoder, actions.language == ENGLISH
        with encoder.reading():
            head, phrases = self._basis.fit(actions, settings), _phrase_manners()
            # Other verbs and languages move as the background phrase that means the same does.
            manners = [
                (is_english and manner_of(words)) or (phrases[i] if i >= 0 else Manner())
                for words, i in zip(actions.words, head.nearest.tolist(), strict=True)
            ]
            directions = np.zeros_like(head.actions)
            for row, other in opposites_among(actions.words) if is_english else ():
                if manners[row].is_directed:
                    continue
                if states := manners[other].states:
                    manners[row] = manners[other]._replace(states=(states[1], states[0]))
                else:  # With no states to go by, each name stands for its own later one.
                    directions[row] = head.actions[row] - head.actions[other]
            for row, manner in enumerate(manners):
                if manner.states:
                    prompts = [(state, f"a photo of {state}.") for state in manner.states]
                    before, after = encoder.embed_prompts(prompts)
                    directions[row] = after - before
        usual = head.background.phrases[[each.is_movement for each in phrases]].mean(axis=0)
        return MovementHead(head, manners, directions, usual, self._hyperparameters)


@cache
def _phrase_manners() -> list[Manner]:
    return [manner_of(phrase) or Manner() for phrase in vocabulary().phrases]
