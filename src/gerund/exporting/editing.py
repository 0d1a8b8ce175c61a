"""Segments one after another, as an OpenTimelineIO sequence for editing programs."""

import math
import re
from collections.abc import Callable, Iterable
from contextlib import closing
from importlib import import_module
from pathlib import Path
from threading import Event
from types import ModuleType
from typing import Any, NamedTuple

from gerund.errors import UsageError, VideoError, cause
from gerund.extras import require
from gerund.moments import Timeline
from gerund.video.container import open_container
from gerund.video.file import VideoFile
from gerund.video.sampling import INSTANT


class _Media(NamedTuple):
    rate: float
    timecode: str | None
    has_sound: bool


_UNKNOWN = _Media(25, None, has_sound=False)
_TIMECODE = re.compile(r"(\d+)[:;](\d\d)[:;](\d\d)([:;.,])(\d+)")


def library() -> ModuleType:
    require("editing", "OpenTimelineIO", "opentimelineio")
    return import_module("opentimelineio")


def otio(timelines: Iterable[Timeline], on_problem: Callable[[str], None]) -> str:
    schema = library().schema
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
        sequence.global_start_time = library().opentime.RationalTime(0, pictures[0].duration().rate)
    return f"{library().adapters.otio_json.write_to_string(sequence)}\n"


def _clips(timeline: Timeline, file: Path, media: _Media) -> list[Any]:
    schema, time = library().schema, library().opentime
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
            {"gerund": {"score": each.score}},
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
    with closing(VideoFile(video, Event())) as file, open_container(video) as container:
        index = file.index()
        stream = container.streams[index.stream]
        tags = [stream.metadata, container.metadata, *(each.metadata for each in container.streams)]
        timecodes = (
            value for own in tags for key, value in own.items() if key.lower() == "timecode"
        )
        return _Media(float(index.rate), next(timecodes, None), bool(container.streams.audio))
