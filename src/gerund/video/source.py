"""What the pipeline needs of a video, be it a file or an array."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from gerund.vectors import Pixels
from gerund.video.sampling import Span, View


@dataclass(frozen=True)
class Extent:
    """How much of a video there is."""

    duration: float
    warning: str | None = None


@dataclass(frozen=True)
class Shot:
    """The pictures for one view of a span, in order. None if nothing there can be decoded."""

    pictures: Pixels | None
    is_damaged: bool = False


class Source(Protocol):
    def extent(self) -> Extent: ...

    def shoot(self, wanted: Mapping[Span, Sequence[View]]) -> Generator[list[Shot], None, None]:
        """The shots of each span in turn. Several threads may call this at once."""
