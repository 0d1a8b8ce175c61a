"""What the pipeline needs of a video, be it a file, an array or a stream."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol, TypeAlias, runtime_checkable

from gerund.linalg import Pixels
from gerund.video.sampling import FrameSpec, Span


@dataclass(frozen=True)
class VideoInfo:
    """How much of a video there is."""

    duration: float
    warning: str | None = None
    was_misread: bool = field(default=False, compare=False)
    """Whether an earlier `INDEX_VERSION` took other frames from it, even at the same duration."""

    def with_damage(self, spans: Sequence[Span]) -> "VideoInfo":
        if self.warning or not spans:
            return self
        start, end = spans[0].start_ms / 1000, spans[-1].end_ms / 1000
        warning = f"some pictures between {start:.1f} s and {end:.1f} s are damaged"
        return replace(self, warning=warning)


@dataclass(frozen=True)
class FrameBatch:
    """The frames for one view of a span, in order. None if nothing there can be decoded."""

    frames: Pixels | None
    is_damaged: bool = False
    times: Sequence[float] = ()
    """When each frame comes on screen. A slow video gives one frame for several moments."""
    size: tuple[int, int] = (0, 0)
    """The width and height of the picture as a player shows it, or of the spec's region."""


FrameSpecs: TypeAlias = Mapping[Span, Sequence[FrameSpec]]


class Source(Protocol):
    """Gives the frames of any span on demand, as a file or an array can."""

    def info(self) -> VideoInfo: ...

    def read_frames(self, wanted: FrameSpecs) -> Generator[list[FrameBatch], None, None]:
        """For each span in turn, a batch for each spec. Several threads may call this at once."""


class Section(NamedTuple):
    """The spans of a video, or of a part of it, that are to be looked at."""

    source: Source
    spans: list[Span]
    info: VideoInfo


@runtime_checkable
class Stream(Source, Protocol):
    """A video whose length is known only at its end. `info` tells what has come so far."""

    def reaches(self, end_ms: int) -> bool:
        """Waits until it can be read up to there, or has ended sooner."""

    def windows(self) -> Generator[Span, None, None]:
        """Each as soon as it can be read. Only the last few seconds stay within reach."""
