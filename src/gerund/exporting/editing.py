"""Segments one after another, as an OpenTimelineIO sequence for editing programs."""

import math
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from gerund.errors import UsageError
from gerund.extras import require
from gerund.moments import Timeline
from gerund.video.container import footage_streams, open_container, pixels_of
from gerund.video.sampling import INSTANT


class _Media(NamedTuple):
    rate: float
    timecode: str | None
    has_sound: bool


def library() -> ModuleType:
    require("editing", "OpenTimelineIO", "opentimelineio")
    return import_module("opentimelineio")


def otio(timelines: Iterable[Timeline]) -> str:
    schema = library().schema
    pictures, sound = schema.Track("Video", kind="Video"), schema.Track("Audio", kind="Audio")
    for timeline in timelines:
        if timeline.video is None:
            raise UsageError("an editing program needs a file, and these were frames")
        if timeline.segments:
            media = _media(timeline.video)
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
    """A timecode counts whole frames a second, and with `;` skips some numbers."""
    time = library().opentime
    with suppress(ValueError):
        if media.timecode:
            rate = media.rate if ";" in media.timecode else round(media.rate)
            return int(time.from_timecode(media.timecode, rate).value)
    return 0


def _media(video: str) -> _Media:
    with open_container(video) as container:
        stream = max(footage_streams(container), key=pixels_of)
        tags = [stream.metadata, container.metadata, *(each.metadata for each in container.streams)]
        timecodes = (
            value for own in tags for key, value in own.items() if key.lower() == "timecode"
        )
        rate = float(stream.guessed_rate or stream.average_rate or 25)
        return _Media(rate, next(timecodes, None), bool(container.streams.audio))
