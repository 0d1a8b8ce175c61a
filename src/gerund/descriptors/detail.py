"""`detail`: `appearance` with a larger model, on more and larger frames."""

from typing import ClassVar

from gerund.descriptors.appearance import Appearance
from gerund.models.toolkit import Role


class Detail(Appearance):
    roles: ClassVar[tuple[Role, ...]] = (Role("detail", "image-text", "siglip2-large"),)
    usual_frames: ClassVar[int] = 6
