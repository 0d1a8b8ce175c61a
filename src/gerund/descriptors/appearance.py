"""`appearance`: image-text embeddings of single frames, against prompts made of each action."""

from collections.abc import Sequence
from typing import ClassVar

from gerund.descriptors.juror import Setup
from gerund.descriptors.similarity import Prompted
from gerund.models.toolkit import Role

# The four whose mean is closest to that of `detail`'s twelve, over the background phrases.
TEMPLATES = (
    "{1}.",
    "a photo of {0}.",
    "a video of a person {1}.",
    "someone is performing the action of {1}.",
)


class Appearance(Prompted):
    roles: ClassVar[tuple[Role, ...]] = (Role("appearance", "image-text", "siglip2-base"),)
    is_english_only: ClassVar[bool] = False
    templates: ClassVar[Sequence[str]] = TEMPLATES
    usual_frames: ClassVar[int] = 2

    def __init__(self, setup: Setup, frames: int | None) -> None:
        super().__init__(setup, frames or self.usual_frames)
