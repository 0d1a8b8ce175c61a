"""The part of a video that is asked about."""

import math
import re
import unicodedata
from dataclasses import dataclass, replace
from datetime import time, timedelta
from decimal import Decimal
from numbers import Real

import numpy as np

from gerund.errors import VideoError
from gerund.messages import time_text
from gerund.video.sampling import Sampler, Span
from gerund.video.source import Section, Source, VideoInfo

_TIME = re.compile(r"(\d+(?::[0-5]?\d){0,2})?(?:([.,])(\d*))?(e[+-]?\d+)?\s*s?", re.ASCII)
# With a mark between the thousands that cannot be the decimal one.
_GROUPED = re.compile(r"\d{1,3}(?:( )\d{3}(?:[.,]\d+)?|(,)\d{3}\.\d+|(\.)\d{3},\d+)")
_LATEST = 10**9  # seconds

END_SLACK = 0.5
"""Seconds by which an end may be too late unremarked, since tables round them."""


@dataclass(frozen=True)
class TimeRange:
    start: float
    end: float

    def __str__(self) -> str:
        end = time_text(self.end) if self.end < math.inf else "the end"
        return f"{time_text(self.start)} to {end}"

    @property
    def span(self) -> Span:
        return Span(round(1000 * self.start), round(1000 * min(self.end, _LATEST)))


def section_of(
    source: Source, whole: VideoInfo, part: TimeRange | None, sampler: Sampler
) -> Section:
    """The spans to look at. A part gets those that a video as long as itself would have."""
    if part is None:
        return Section(source, sampler(whole.duration), whole)
    first, last = part.span.start_ms, min(part.span.end_ms, round(1000 * whole.duration))
    if first >= last:
        raise VideoError(
            f"the start, {part.start:g} s, is past the video's end at {whole.duration:g} s"
        )
    info = replace(whole, duration=(last - first) / 1000)
    if whole.duration + END_SLACK < part.end < math.inf and not whole.warning:
        info = replace(
            info, warning=f"the video ends at {whole.duration:g} s, before {part.end:g} s"
        )
    spans = [Span(first + start, first + end) for start, end in sampler(info.duration)]
    return Section(source, spans, info)


def range_between(start: float | None, end: float | None) -> TimeRange | None:
    """None for the whole video."""
    if not start and end is None:
        return None
    part = TimeRange(start or 0, math.inf if end is None else end)
    if part.span.seconds <= 0:
        raise VideoError(f"the end, {part.end:g} s, is not after the start, {part.start:g} s")
    return part


def seconds_of(given: object, name: str) -> float | None:
    """None for what tables leave in an empty cell."""
    try:
        seconds = _in_seconds(given)
    except (ArithmeticError, TypeError, ValueError):
        seconds = -1
    if math.isnan(seconds):
        return None
    if not 0 <= seconds < _LATEST:
        raise VideoError(
            f"the {name}, {str(given)[:40]!r}, is not a time; give seconds, as in 62.5, or 1:02.5"
        )
    return seconds


def _in_seconds(given: object) -> float:
    """Negative where it is no time."""
    if given is None or str(given).strip().lower() in ("", "nan", "<na>", "nat"):
        return math.nan
    if isinstance(given, np.ndarray) and not given.ndim:
        given = given[()]
    if isinstance(given, np.timedelta64):  # It counts as an integer, in a unit of its own.
        has_unit = np.datetime_data(given.dtype)[0] != "generic"
        return float(given / np.timedelta64(1, "s")) if has_unit else -1
    if isinstance(given, timedelta):
        return given.total_seconds()
    if isinstance(given, time):  # as a spreadsheet's 0:01:02 is read
        return _written(given.isoformat())
    if isinstance(given, Real | Decimal) and not isinstance(given, bool):
        return float(given)
    is_text = isinstance(given, str)
    return _written(unicodedata.normalize("NFKC", str(given)).strip().lower()) if is_text else -1


def _written(text: str) -> float:
    """Negative where it is no time. `1,500` is none, since it could be either of two."""
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace("".join(grouped.groups("")), "")
    match = _TIME.fullmatch(text) if len(text) < 40 else None
    if not match or not (match[1] or match[3]):
        return -1
    whole, mark, fraction = match[1] or "0", match[2], match[3] or "0"
    if mark == "," and len(fraction) == 3 and not match[4] and re.fullmatch(r"[1-9]\d{0,2}", whole):
        return -1
    seconds = sum(int(each) * 60**place for place, each in enumerate(reversed(whole.split(":"))))
    return float(f"{seconds}.{fraction}{match[4] or ''}")
