"""What gerund needs to know of a model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from gerund.video.framing import Framing

Kind: TypeAlias = Literal["image-text", "video-text"]
Tower: TypeAlias = Literal["pictures", "text"]


@dataclass(frozen=True)
class Preprocessing:
    framing: Framing
    mean: tuple[float, ...]
    std: tuple[float, ...]
    clip_length: int | None
    """The exact number of frames that a video model takes."""
    tokens: int
    pad_token: str | None
    """Set for a model that reads the last position, so that every text must have all tokens."""


@dataclass(frozen=True)
class Model:
    source: str
    """A hub id, or the absolute path of a folder."""
    revision: str
    """A commit on the hub, or a fingerprint of the folder's files."""
    preprocessing: Preprocessing
    licence: str = "unknown"
    labelled_data: tuple[str, ...] = ()
    """Action data sets whose labels it was trained on. It is not zero-shot on their classes."""

    @property
    def kind(self) -> Kind:
        return "video-text" if self.preprocessing.clip_length else "image-text"

    @property
    def is_local(self) -> bool:
        return Path(self.source).is_absolute()

    @property
    def picture_shape(self) -> tuple[int, ...]:
        """Of one input to the picture tower."""
        side, clip_length = self.preprocessing.framing.side, self.preprocessing.clip_length
        return (clip_length, side, side, 3) if clip_length else (side, side, 3)
