"""Which parts of a video are looked at."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from gerund.video.framing import Framing

# Part of every stored key. Raise it when the same span would give other pixels, or the same file
# another duration.
READER_VERSION = 1

SPAN_SECONDS = 15
MAX_SPANS = 32


class Span(NamedTuple):
    """A stretch of a video's clock, in whole milliseconds so that it can be a key."""

    start_ms: int
    end_ms: int

    @property
    def seconds(self) -> float:
        return (self.end_ms - self.start_ms) / 1000

    def moments(self, count: int) -> list[float]:
        """The middles of `count` equal slots, in seconds."""
        return [self.start_ms / 1000 + (slot + 0.5) * self.seconds / count for slot in range(count)]

    def tolerance(self, count: int) -> float:
        """How far a frame may be from its moment: within its slot, and 1/16 of the span."""
        return self.seconds / max(2 * count, 16)


@dataclass(frozen=True)
class View:
    """What one descriptor wants to see of a span."""

    frames: int
    framing: Framing


def label_spans(duration: float, most: float = MAX_SPANS) -> list[Span]:
    """Equal spans that tile the video or, past `most` of them, are spread evenly over it."""
    total, longest = max(round(duration * 1000), 1), SPAN_SECONDS * 1000
    count = int(min(math.ceil(total / longest), most))
    spans = []
    for part in range(count):
        start, end = total * part // count, total * (part + 1) // count
        excess = max(end - start - longest, 0)
        spans.append(Span(start + excess // 2, end - (excess - excess // 2)))
    return spans
