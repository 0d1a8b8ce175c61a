"""What gerund needs to know of a model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from gerund.video.framing import Framing

Kind: TypeAlias = Literal["image-text", "video-text", "classifier", "embedder", "captioner"]
Tower: TypeAlias = Literal["pictures", "text", "head", "sentences", "next-token"]
"""A part of a model that an engine runs on its own."""


@dataclass(frozen=True)
class Blueprint:
    """A model's kind and preprocessing. Fields of an input that it lacks keep their defaults."""

    kind: Kind
    framing: Framing = Framing(0, "squash")  # noqa: RUF009
    margin: int = 0
    """Pixels cut from each edge of the framed picture."""
    mean: tuple[float, ...] = ()
    std: tuple[float, ...] = ()
    clip_length: int | None = None
    """The exact number of frames that a video model takes."""
    tokens: int = 0
    """The most that it reads at once."""
    pad_token: str | None = None
    """Set for a model that reads the last position, so that every text must have all tokens."""
    classes: int = 0
    past: tuple[int, int, int] = (0, 0, 0)
    """What a language model keeps of each token: layers x 2, heads, and a head's width."""

    @property
    def clip_frames(self) -> int | None:
        """Each is shown to the model twice, which costs half and is about as accurate."""
        length = self.clip_length
        return length // 2 if length and length % 2 == 0 else length

    @property
    def picture_shape(self) -> tuple[int, ...]:
        """Of one input to the picture tower."""
        picture = (self.framing.side, self.framing.side, 3)
        return (self.clip_frames, *picture) if self.clip_frames else picture


@dataclass(frozen=True)
class Model:
    source: str
    """A hub id, or the absolute path of a folder."""
    revision: str
    """A commit on the hub, or a fingerprint of the folder's files."""
    blueprint: Blueprint
    licence: str = "unknown"
    labelled_data: tuple[str, ...] = ()
    """Action data sets whose labels it was trained on. It is not zero-shot on their classes."""
    is_english_only: bool = False
    is_lean: bool = False
    """Whether OpenVINO runs it with fixed int8 ranges, less padding and no unchanged pictures.

    That gives other numbers, so it is only for models whose accuracy was measured that way.
    """

    @property
    def kind(self) -> Kind:
        return self.blueprint.kind

    @property
    def is_local(self) -> bool:
        return Path(self.source).is_absolute()
