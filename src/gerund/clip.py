"""A video with an id, or a part of one."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Clip:
    """It gives exactly one `Prediction`, which has its `id`, `start` and `end`."""

    video: Any
    """A file's path, its bytes, a binary file object, or an array of frames."""
    id: str | int | None = None
    start: float | str | None = None
    """Seconds, or a time such as "1:02.5". None for the video's own start."""
    end: float | str | None = None
