"""Saves timelines as SRT and WebVTT subtitles, and as OpenTimelineIO for editing programs."""

import html
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from gerund.errors import UsageError, VideoError, cause, require, unknown
from gerund.files import File, atomic_write
from gerund.io.timeline_plot import plot
from gerund.messages import notice, printable
from gerund.results import Segment, Timeline
from gerund.video.container import open_container
from gerund.video.reader import VideoFile
from gerund.video.sampling import INSTANT

_TEXTS = ("srt", "vtt", "otio")

# SRT has no escapes, and players read <b>, {\an8} and \N as markup.
_INERT = str.maketrans("<>{}\\", "‹›｛｝＼")

_TIMECODE = re.compile(r"(\d+)[:;](\d\d)[:;](\d\d)([:;.,])(\d+)")


def save(timelines: Timeline | Iterable[Timeline], file: File) -> None:
    """Write a .srt, .vtt, .otio or .png file. Subtitles are of one video."""
    given, path = [timelines] if isinstance(timelines, Timeline) else [*timelines], Path(file)
    kind = path.suffix.lower().removeprefix(".")
    if kind not in (*_TEXTS, "png"):
        raise unknown("ending", path.suffix, [f".{each}" for each in (*_TEXTS, "png")])
    with atomic_write(path.resolve()) as partial:
        if kind == "png":
            plot(given).save(partial, "PNG")
        else:
            partial.write_text("".join(as_text(given, kind)), "utf-8", newline="")


def check_one_video(count: int, kind: str) -> None:
    if kind in ("srt", "vtt") and count != 1:
        raise UsageError(f"{kind} subtitles are of one video, and these are {count:,}")


def as_text(
    timelines: Sequence[Timeline], kind: str, on_problem: Callable[[str], None] = notice
) -> Iterator[str]:
    check_one_video(len(timelines), kind)
    if kind == "otio":
        return iter([otio(timelines, on_problem)])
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


class _Media(NamedTuple):
    rate: float
    timecode: str | None
    has_sound: bool


_UNKNOWN = _Media(25, None, has_sound=False)


def otio_library() -> ModuleType:
    require("editing", "OpenTimelineIO", "opentimelineio")
    return import_module("opentimelineio")


def otio(timelines: Iterable[Timeline], on_problem: Callable[[str], None]) -> str:
    schema = otio_library().schema
    pictures, sound = schema.Track("Video", kind="Video"), schema.Track("Audio", kind="Audio")
    for timeline in timelines:
        if timeline.video is None:
            raise UsageError("an editing program needs a file, and these were frames")
        if timeline.segments:
            try:
                media = _media(timeline.video)
            except (VideoError, OSError) as error:  # Its segments, and the others', are still good.
                media = _UNKNOWN
                on_problem(
                    f"{timeline.video}: {cause(error)}; its rate is taken for {media.rate:g} fps"
                )
            for clip in _clips(timeline, Path(timeline.video), media):
                pictures.append(clip)
                sound.append(
                    clip.clone() if media.has_sound else schema.Gap(duration=clip.duration())
                )
    sequence = schema.Timeline("gerund", [pictures, sound])
    if len(pictures):
        sequence.global_start_time = otio_library().opentime.RationalTime(
            0, pictures[0].duration().rate
        )
    return f"{otio_library().adapters.otio_json.write_to_string(sequence)}\n"


def _clips(timeline: Timeline, file: Path, media: _Media) -> list[Any]:
    schema, time = otio_library().schema, otio_library().opentime
    first = _first_frame(media)

    def between(start: float, end: float) -> Any:
        start, end = (math.floor((each + INSTANT) * media.rate) for each in (start, end))
        frames = first + start, max(end - start, 1)
        return time.TimeRange(*(time.RationalTime(each, media.rate) for each in frames))

    return [
        schema.Clip(
            each.action,
            schema.ExternalReference(file.absolute().as_uri(), between(0, timeline.duration)),
            between(each.start, each.end),
            {"gerund": {"score": each.score} | ({"box": [*each.box]} if each.box else {})},
        )
        for each in timeline
    ]


def _first_frame(media: _Media) -> int:
    """A timecode counts whole frames a second. OpenTimelineIO reads only broadcast rates."""
    if not (match := _TIMECODE.fullmatch(media.timecode or "")):
        return 0
    hours, minutes, seconds, frames = map(int, match.group(1, 2, 3, 5))
    rate, minutes = round(media.rate), 60 * hours + minutes
    # Drop-frame skips two numbers for each 30 fps, in every minute but each tenth.
    skipped = (match[4] != ":") * 2 * (rate // 30) * (minutes - minutes // 10)
    return (60 * minutes + seconds) * rate + frames - skipped


def _media(video: str) -> _Media:
    with closing(VideoFile(video)) as file, open_container(video) as container:
        index = file.index()
        stream = container.streams[index.stream]
        tags = [stream.metadata, container.metadata, *(each.metadata for each in container.streams)]
        timecodes = (
            value for own in tags for key, value in own.items() if key.lower() == "timecode"
        )
        return _Media(float(index.rate), next(timecodes, None), bool(container.streams.audio))
