"""Which spans of a video are looked at, and which frames of a span."""

import json
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

import xxhash

from gerund.errors import UsageError, VideoError
from gerund.linalg import Array

_MAX_ASPECT = 8.0  # Scaling a one-pixel strip by its short side would take gigabytes.

MIN_SIDE = 16

# Part of every stored key. Raise it when the same span would give other pixels, or the same file
# another duration.
READER_VERSION = 1
# Raise this one instead where only a few files change. Each file is then measured again, and
# keeps its features unless it was measured wrongly.
INDEX_VERSION = 2

INSTANT = 0.001
"""Added to a time that may be a frame's own start, which rounding would put in the frame before."""
FRAME_SECONDS = 0.042
"""A frame that stays longer is from a slow or variable rate."""

SPAN_SECONDS = 15
WINDOW_MS = 2500


@dataclass(frozen=True)
class Framing:
    """The square in which a model wants its frames."""

    side: int
    fit: Literal["squash", "crop"]
    """The whole picture pressed into the square, or the square at its centre."""

    def scaled_size(self, aspect: float) -> tuple[int, int]:
        """The width and height to scale a picture to, before its centre is taken."""
        if self.fit == "squash":
            return self.side, self.side
        longer = round(self.side * min(max(aspect, 1 / aspect), _MAX_ASPECT))
        longer += (longer - self.side) % 2  # Equal margins, whichever way it is then turned.
        return (longer, self.side) if aspect >= 1 else (self.side, longer)


class Region(NamedTuple):
    """In pixels of the picture as a player shows it, from its top left corner."""

    x: int
    y: int
    width: int
    height: int

    def __str__(self) -> str:
        return ",".join(map(str, self))

    def check_fits(self, width: int, height: int) -> None:
        if self.x + self.width > width or self.y + self.height > height:
            raise VideoError(
                f"the region {self} does not fit in its pictures of {width} x {height}"
            )

    def cut_from(self, frame: Array) -> Array:
        self.check_fits(frame.shape[1], frame.shape[0])
        return frame[self.y : self.y + self.height, self.x : self.x + self.width]


class Box(NamedTuple):
    """A part of a picture. Its edges are shares of the picture's width and height."""

    left: float
    top: float
    right: float
    bottom: float


FULL = Box(0, 0, 1, 1)


class Crop(NamedTuple):
    """A part of the frame that is on screen at one moment."""

    moment: float
    box: Box


def enclosing(regions: Iterable[Region | None]) -> Region | None:
    """The smallest that holds all that are given."""
    if not (given := [each for each in regions if each]):
        return None
    x, y = min(each.x for each in given), min(each.y for each in given)
    right, bottom = max(r.x + r.width for r in given), max(r.y + r.height for r in given)
    return Region(x, y, right - x, bottom - y)


def region_of(given: str | Sequence[int]) -> Region:
    form = "x,y,width,height in whole pixels, as in 600,200,400,300"
    numbers = [
        str(each).strip() for each in (given.split(",") if isinstance(given, str) else given)
    ]
    if len(numbers) != 4 or not all(each.isdecimal() and len(each) < 10 for each in numbers):
        raise UsageError(f"the region must be {form}, not {given!r}")
    region = Region(*map(int, numbers))
    if min(region.width, region.height) < MIN_SIDE:
        raise UsageError(
            f"the region {region} is under {MIN_SIDE} pixels wide or high; give {form}"
        )
    return region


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
class FrameSpec:
    """Which frames of a span an extractor wants, and in what shape."""

    frames: int
    framing: Framing
    dense: bool = False
    """Rough pictures at exact, even steps from the span's start to its end, both included."""
    is_grey: bool = False
    """Such pictures have no axis of colours."""
    crops: tuple[Crop, ...] = ()
    """The very frames and their parts, in place of even steps. A part lies within the region."""
    region: Region | None = None
    keyframes_only: bool = False
    snap_to_keyframes: bool = False
    """In large pictures its frames may stray further from their moments, to spare decoding."""
    held: tuple["FrameSpec", ...] = ()
    """Specs that may be asked for next. A file decodes their frames now, and holds on to them."""

    @cached_property
    def key(self) -> str:
        """It is part of every stored key, so its words must never change."""
        marks = ["glimpse" * self.dense, str(self.region or ""), "key" * self.keyframes_only]
        marks += ["thrifty" * self.snap_to_keyframes, "grey" * self.is_grey]
        marks += [xxhash.xxh3_64_hexdigest(json.dumps(self.crops).encode())] if self.crops else []
        return "-".join(
            [f"{self.frames}x{self.framing.side}", self.framing.fit, *filter(None, marks)]
        )

    def moments(self, span: Span) -> list[float]:
        if self.crops:
            return [crop.moment for crop in self.crops]
        if not self.dense:
            return span.moments(self.frames)
        start, step = span.start_ms / 1000 + INSTANT, span.seconds / (self.frames - 1)
        return [start + count * step for count in range(self.frames)]

    def boxes(self) -> list[Box]:
        return [crop.box for crop in self.crops] or [FULL] * self.frames


Sampler: TypeAlias = Callable[[float], list[Span]]
"""Gives the spans that are looked at, from the duration of a video."""


def windows(duration: float) -> list[Span]:
    """Regular spans that tile the video. The last takes in a rest of under half of one."""
    return [window(number, duration) for number in range(window_count(duration))]


def whole_span(duration: float) -> list[Span]:
    return [Span(0, max(round(1000 * duration), 1))]


def window_count(duration: float) -> int:
    return max(math.ceil(round(duration * 1000) / WINDOW_MS - 0.5), 1)


def window(number: int, duration: float) -> Span:
    is_last = number + 1 == window_count(duration)
    end = max(round(duration * 1000), 1) if is_last else (number + 1) * WINDOW_MS
    return Span(number * WINDOW_MS, end)


def label_windows(duration: float, most: int | None = None) -> list[Span]:
    """A short clip is one span. A longer video has every window, or `most` spread evenly."""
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
