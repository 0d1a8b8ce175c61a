"""`motion`: one video-text embedding of a run of frames, against each action's name."""

from collections.abc import Sequence
from typing import ClassVar

from gerund.descriptors.juror import Setup
from gerund.descriptors.similarity import Prompted
from gerund.models.toolkit import Role


class Motion(Prompted):
    roles: ClassVar[tuple[Role, ...]] = (Role("motion", "video-text", "xclip-base"),)
    is_english_only: ClassVar[bool] = True
    templates: ClassVar[Sequence[str]] = ("{0}", "{1}")  # X-CLIP was trained on bare class names.

    def __init__(self, setup: Setup, frames: int | None) -> None:
        super().__init__(setup, 0)
