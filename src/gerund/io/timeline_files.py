"""Saves timelines and hits by a file's ending, and writes SRT and WebVTT subtitles."""

import html
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from gerund.errors import UsageError, unknown
from gerund.files import File, atomic_write
from gerund.io.sequences import SEQUENCE_FORMATS, sequence
from gerund.io.timeline_plot import plot
from gerund.messages import notice, printable
from gerund.results import Hit, Hits, Segment, Timeline

_TEXTS = ("srt", "vtt", *SEQUENCE_FORMATS)

# SRT has no escapes, and players read <b>, {\an8} and \N as markup.
_INERT = str.maketrans("<>{}\\", "‹›｛｝＼")


def save(timelines: Timeline | Iterable[Timeline] | Iterable[Hit], file: File) -> None:
    """Write timelines or hits for an editing program, as .otio, Final Cut's .xml or .edl.

    Timelines can also be a .png picture, and one video's can be .srt or .vtt subtitles.
    """
    given, path = [timelines] if isinstance(timelines, Timeline) else [*timelines], Path(file)
    hits = [each for each in given if isinstance(each, Hit)]
    whole = [each for each in given if isinstance(each, Timeline)]
    if len(given) not in (len(hits), len(whole)):
        raise UsageError("give either timelines or the hits of a search")
    kinds = SEQUENCE_FORMATS if hits or isinstance(timelines, Hits) else (*_TEXTS, "png")
    if (kind := path.suffix.lower().removeprefix(".")) not in kinds:
        raise unknown("ending", path.suffix, [f".{each}" for each in kinds])
    with atomic_write(path.resolve()) as partial:
        if kind == "png":
            plot(whole).save(partial, "PNG")
        else:
            text = sequence(hits, kind) if hits else "".join(as_text(whole, kind))
            partial.write_text(text, "utf-8", newline="")


def check_one_video(count: int, kind: str) -> None:
    if kind in ("srt", "vtt") and count != 1:
        raise UsageError(f"{kind} subtitles are of one video, and these are {count:,}")


def as_text(
    timelines: Sequence[Timeline], kind: str, on_problem: Callable[[str], None] = notice
) -> Iterator[str]:
    check_one_video(len(timelines), kind)
    if kind in SEQUENCE_FORMATS:
        return iter([sequence([each for own in timelines for each in own], kind, on_problem)])
    return (srt if kind == "srt" else vtt)(timelines[0])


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
