"""Segments as SRT and WebVTT."""

import html
from collections.abc import Iterable, Iterator

from gerund.messages import printable
from gerund.moments import Segment

# SRT has no escapes, and players read <b>, {\an8} and \N as markup.
_INERT = str.maketrans("<>{}\\", "‹›｛｝＼")


def srt(segments: Iterable[Segment]) -> Iterator[str]:
    for number, each in enumerate(segments, 1):
        times, text = _times(each).replace(".", ","), printable(each.action).translate(_INERT)
        yield f"{number}\n{times}\n{text}\n\n"


def vtt(segments: Iterable[Segment]) -> Iterator[str]:
    yield "WEBVTT\n\n"
    for each in segments:
        yield f"{_times(each)}\n{html.escape(printable(each.action), quote=False)}\n\n"


def _clock(seconds: float) -> str:
    """As in 01:02:03.456."""
    minutes, milliseconds = divmod(round(1000 * seconds), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"


def _times(segment: Segment) -> str:
    return f"{_clock(segment.start)} --> {_clock(segment.end)}"
