"""What gerund answers."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Scored:
    """An action, named as the user wrote it, and its share (0 to 1) among the offered actions."""

    action: str
    score: float


@dataclass(frozen=True, slots=True)
class Prediction:
    """The answer for one video. An unreadable video has only `video` and `error`."""

    video: str | None
    """The path as it was given, or None for an array of frames."""
    action: str | None = None
    score: float | None = None
    top: tuple[Scored, ...] = ()
    """The likeliest actions, best first."""
    duration: float | None = None
    """Seconds of pictures, as measured."""
    warning: str | None = None
    """Set when only a part of the video could be read."""
    error: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """The row that `gerund label --format jsonl` prints."""
        if self.error is not None:
            return {"video": self.video, "error": self.error}
        row = {
            "video": self.video,
            "action": self.action,
            "score": self.score,
            "top": [{"action": entry.action, "score": entry.score} for entry in self.top],
            "duration": self.duration,
        }
        return row if self.warning is None else row | {"warning": self.warning}
