"""`appearance`: image-text embeddings of single frames, against prompts made of each action."""

from collections.abc import Sequence
from typing import ClassVar

from gerund.descriptors.descriptor import Setup
from gerund.descriptors.similarity import Prompted
from gerund.models.toolkit import Role

# Some suit a phrase ("a dog barks"), some a noun ("archery") and some a verb ("surfing"). No one
# of them is reliably best, and their mean improves with their number.
TEMPLATES = (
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


class Appearance(Prompted):
    roles: ClassVar[tuple[Role, ...]] = (Role("appearance", "image-text", "siglip2-base"),)
    is_english_only: ClassVar[bool] = False
    templates: ClassVar[Sequence[str]] = TEMPLATES
    usual_frames: ClassVar[int] = 2

    def __init__(self, setup: Setup, frames: int | None) -> None:
        super().__init__(setup, frames or self.usual_frames)
