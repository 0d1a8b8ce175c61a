"""What the pipeline needs of a video, be it a file or an array."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from gerund.vectors import Pixels
from gerund.video.sampling import Span, View


@dataclass(frozen=True)
class Extent:
    """How much of a video there is."""

    duration: float
    warning: str | None = None
    was_misread: bool = field(default=False, compare=False)
    """Whether an earlier `INDEX_VERSION` took other pictures from it, even at the same duration."""

    def with_damage(self, spans: Sequence[Span]) -> "Extent":
        if self.warning or not spans:
            return self
        start, end = spans[0].start_ms / 1000, spans[-1].end_ms / 1000
        warning = f"some pictures between {start:.1f} s and {end:.1f} s are damaged"
        return replace(self, warning=warning)


@dataclass(frozen=True)
class Shot:
    """The pictures for one view of a span, in order. None if nothing there can be decoded."""

    pictures: Pixels | None
    is_damaged: bool = False


class Source(Protocol):
    def extent(self) -> Extent: ...

    def shoot(self, wanted: Mapping[Span, Sequence[View]]) -> Generator[list[Shot], None, None]:
        """The shots of each span in turn. Several threads may call this at once."""
