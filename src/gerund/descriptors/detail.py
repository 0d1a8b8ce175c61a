"""`detail`: `appearance` with a larger model, on more and larger frames, with more prompts."""

from collections.abc import Sequence
from typing import ClassVar

from gerund.descriptors.appearance import Appearance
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


class Detail(Appearance):
    roles: ClassVar[tuple[Role, ...]] = (Role("detail", "image-text", "siglip2-large"),)
    templates: ClassVar[Sequence[str]] = TEMPLATES
    is_thrifty: ClassVar[bool] = False
    usual_frames: ClassVar[int] = 6
