"""Which parts of a video are looked at."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from gerund.video.framing import Framing
from gerund.video.region import Region

# Part of every stored key. Raise it when the same span would give other pixels, or the same file
# another duration.
READER_VERSION = 1
# Raise this one instead where only a few files change. Each file is then measured again, and
# keeps its descriptions unless it was measured wrongly.
INDEX_VERSION = 2

INSTANT = 0.001
"""Added to a time that may be a frame's own start, which rounding would put in the frame before."""
FRAME_SECONDS = 0.042
"""A frame that stays longer is from a slow or variable rate."""

SPAN_SECONDS = 15
WINDOW_MS = 2500


class Span(NamedTuple):
    """A stretch of a video's clock, in whole milliseconds so that it can be a key."""

    start_ms: int
    end_ms: int

    @property
    def seconds(self) -> float:
        return (self.end_ms - self.start_ms) / 1000

    def windows(self) -> list["Span"]:
        return [Span(self.start_ms + a, self.start_ms + b) for a, b in windows(self.seconds)]

    def moments(self, count: int) -> list[float]:
        """The middles of `count` equal slots, in seconds."""
        return [self.start_ms / 1000 + (slot + 0.5) * self.seconds / count for slot in range(count)]

    def tolerance(self, count: int, parts: int = 16) -> float:
        """How far a frame may be from its moment: within its slot, and one part of the span."""
        return self.seconds / max(2 * count, parts)


@dataclass(frozen=True)
class View:
    """What one descriptor wants to see of a span."""

    frames: int
    framing: Framing
    is_glimpse: bool = False
    """Rough pictures at exact, even steps from the span's start to its end, both included."""
    region: Region | None = None
    keyframes_only: bool = False
    is_thrifty: bool = False
    """In large pictures its frames may stray further from their moments, to spare decoding."""

    @cached_property
    def key(self) -> str:
        marks = ["glimpse" * self.is_glimpse, str(self.region or ""), "key" * self.keyframes_only]
        marks.append("thrifty" * self.is_thrifty)
        return "-".join(
            [f"{self.frames}x{self.framing.side}", self.framing.fit, *filter(None, marks)]
        )

    def moments(self, span: Span) -> list[float]:
        if not self.is_glimpse:
            return span.moments(self.frames)
        start, step = span.start_ms / 1000 + INSTANT, span.seconds / (self.frames - 1)
        return [start + count * step for count in range(self.frames)]


def windows(duration: float) -> list[Span]:
    """Regular spans that tile the video. The last takes in a rest of under half of one."""
    return [window(number, duration) for number in range(window_count(duration))]


def window_count(duration: float) -> int:
    return max(math.ceil(round(duration * 1000) / WINDOW_MS - 0.5), 1)


def window(number: int, duration: float) -> Span:
    is_last = number + 1 == window_count(duration)
    end = max(round(duration * 1000), 1) if is_last else (number + 1) * WINDOW_MS
    return Span(number * WINDOW_MS, end)


def label_windows(duration: float, most: int | None = None) -> list[Span]:
    """A short clip whole. Of a longer video every window, or `most` of them spread evenly."""
    return label_spans(duration) if duration <= SPAN_SECONDS else spread(windows(duration), most)


def spread(spans: list[Span], most: int | None) -> list[Span]:
    count = min(len(spans), most or len(spans))
    return [spans[len(spans) * (2 * part + 1) // (2 * count)] for part in range(count)]


def label_spans(duration: float, most: int | None = None) -> list[Span]:
    """Equal spans that tile the video or, past `most` of them, are spread evenly over it."""
    total, longest = max(round(duration * 1000), 1), SPAN_SECONDS * 1000
    count = min(math.ceil(total / longest), most or total)
    spans = []
    for part in range(count):
        start, end = total * part // count, total * (part + 1) // count
        excess = max(end - start - longest, 0)
        spans.append(Span(start + excess // 2, end - (excess - excess // 2)))
    return spans
