"""`appearance`, `detail` and `motion`: CLIP-style models that put frames and text in one space."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gerund.descriptors.background.embeddings import Background, embedded_background
from gerund.descriptors.background.vocabulary import as_gerund
from gerund.descriptors.base import BaseDescriptor, Block, Capabilities, DescriptorContext, Scorer
from gerund.descriptors.text_head import ZeroShotHead, zero_shot_head
from gerund.features.extractor import CloseUp, FrameExtractor, VideoFeatures
from gerund.io.actions import ActionList
from gerund.io.language import ENGLISH
from gerund.linalg import Floats, unit
from gerund.models.encoders import DualEncoder, Prompts
from gerund.models.pool import Role
from gerund.types import Settings
from gerund.video.sampling import FrameSpec, Span

# Some suit a phrase ("a dog barks"), some a noun ("archery") and some a verb ("surfing"). No one
# of them is reliably best, and their mean improves with their number.
MANY_TEMPLATES = (
    "{0}",
    "{1}.",
    "a photo of {0}.",
    "this is a photo of {1}.",
    "a video of {1}.",
    "a video frame of {1}.",
    "a demonstration of {1}.",
    "a person {1}.",
    "a photo of a person {1}.",
    "a video of a person {1}.",
    "a video of a person doing {0}.",
    "someone is performing the action of {1}.",
)
# The four whose mean is closest to that of the twelve, over the background phrases.
_FEW_TEMPLATES = tuple(MANY_TEMPLATES[i] for i in (1, 2, 9, 11))

_POSE_MOMENTS = (0.04, 0.5, 0.96)
_POSE_MARGIN, _VIDEO_MARGIN = 1.4, 2


@dataclass(frozen=True)
class ClipSettings:
    """All that sets one such descriptor apart from another."""

    role: Role
    templates: Sequence[str]
    """`{0}` is the action as it was written, and `{1}` the same with a bare verb put as -ing."""
    frames: int = 0
    """How many it sees of a span. A video model takes its own number."""
    snap_to_keyframes: bool = True
    is_english_only: bool = False

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(
            roles=(self.role,),
            is_english_only=self.is_english_only,
            open_set="yes",
            needs_motion=self.role.kind == "video-text",
        )

    def __call__(self, context: DescriptorContext, frames: int | None) -> "ClipDescriptor":
        return ClipDescriptor(self, context, frames or self.frames)


APPEARANCE = ClipSettings(Role("appearance", "image-text", "siglip2-base"), _FEW_TEMPLATES, 2)
DETAIL = ClipSettings(
    Role("detail", "image-text", "siglip2-large"), MANY_TEMPLATES, 6, snap_to_keyframes=False
)
# X-CLIP was trained on bare class names.
MOTION = ClipSettings(
    Role("motion", "video-text", "xclip-base"), ("{0}", "{1}"), is_english_only=True
)


class ClipDescriptor(BaseDescriptor):
    """Embeds the frames and the actions with one model, and scores by their dot product."""

    def __init__(self, settings: ClipSettings, context: DescriptorContext, frames: int) -> None:
        self.capabilities, self._templates = settings.capabilities, settings.templates
        self._hyperparameters = context.hyperparameters
        self.encoder = encoder = context.models.runner(DualEncoder, settings.role)
        count, framing = encoder.model.spec.clip_frames or frames, encoder.model.spec.framing
        spec = FrameSpec(count, framing, snap_to_keyframes=settings.snap_to_keyframes)
        is_video = bool(encoder.model.spec.clip_frames)
        self.extractors = [
            FrameExtractor(
                f"{settings.role.name}/{encoder.key}",
                lambda _: spec,
                lambda frames: encoder.embed_span(frames).astype(np.float16),
                encoder.engine.calls_at_once,
                close_up=CloseUp(
                    Span(0, 1000).moments(count) if is_video else _POSE_MOMENTS,
                    _VIDEO_MARGIN if is_video else _POSE_MARGIN,
                    # Two poses of one subject may look much alike, and still tell the action.
                    lambda frames: encoder.embed_span(frames, tolerance=0).astype(np.float16),
                    sees_scene=not is_video,
                ),
            )
        ]

    def pool(self, video: VideoFeatures) -> Floats:
        """The direction of the mean of its embeddings, in which each span counts by its length."""
        scenes, total = video.scenes(self.extractors[0]), np.zeros(1, np.float32)
        for span, rows in video.by(self.extractors[0]).items():
            if span in scenes:
                # The middle frame stands for twice the time of an end. The scene has what a
                # close-up leaves out, such as the rest of someone who keeps still.
                rows = np.concatenate([rows, rows[1:-1], scenes[span]])
            total = total + span.seconds * rows.mean(axis=0, dtype=np.float32)
        return unit(total)

    def vector(self, value: Floats) -> Floats:
        return value

    def blocks(self, values: Sequence[Floats], scorer: Scorer) -> list[Block]:
        assert isinstance(scorer, ZeroShotHead)
        return [Block(scorer.in_words(np.stack(values)), np.ones(len(values)))]

    def fit(self, actions: ActionList, settings: Settings) -> ZeroShotHead:
        with self.encoder.reading():
            background = self._background
            gerunds = (
                map(as_gerund, actions.words) if actions.language == ENGLISH else actions.words
            )
            names = self.encoder.embed_prompts([*map(self._prompts, actions.words, gerunds)])
            sentences = self.encoder.embed_sentences(actions.sentences)
        return zero_shot_head(actions, names, background, self._hyperparameters, sentences)

    @property
    def background_templates(self) -> Prompts:
        return self._prompts("{}", "{}")

    def _prompts(self, words: str, gerund: str) -> Prompts:
        return tuple(dict.fromkeys(each.format(words, gerund) for each in self._templates))

    @cached_property
    def _background(self) -> Background:
        return embedded_background(
            self.encoder, self.background_templates, self.encoder.embed_group
        )
