"""Lays segments or hits end to end for an editing program: as OTIO, Final Cut XML or an EDL."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import closing
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from gerund.errors import UsageError, VideoError, cause, require
from gerund.messages import notice, printable
from gerund.results import Hit, Segment
from gerund.video.container import open_container
from gerund.video.reader import VideoFile
from gerund.video.sampling import INSTANT

_ADAPTERS = {
    "otio": ("otio_json", "opentimelineio"),
    "xml": ("fcp_xml", "otio_fcp_adapter"),
    "edl": ("cmx_3600", "otio_cmx3600_adapter"),
}
SEQUENCE_FORMATS = (*_ADAPTERS,)

_TIMECODE = re.compile(r"(\d+)[:;](\d\d)[:;](\d\d)([:;.,])(\d+)")
# Timecodes exist only at these rates. The earlier ones suit more editing programs.
_BROADCAST_RATES = (30, 25, 24, 30000 / 1001, 24000 / 1001, 50, 60, 60000 / 1001)


class _Media(NamedTuple):
    rate: float
    duration: float
    timecode: re.Match[str] | None
    has_sound: bool

    @property
    def drops_frames(self) -> bool:
        return bool(self.timecode and self.timecode[4] != ":")


class _Clock(NamedTuple):
    """How a clip's frames are counted."""

    rate: float
    drops_frames: bool
    stated_rate: float


def otio_library(kind: str) -> ModuleType:
    require("editing", "OpenTimelineIO", "opentimelineio", _ADAPTERS[kind][1])
    return import_module("opentimelineio")


def sequence(
    moments: Sequence[Segment | Hit], kind: str, on_problem: Callable[[str], None] = notice
) -> str:
    otio, media = otio_library(kind), _media_of(moments, on_problem)
    first = next(iter(media.values()), _Media(25, 0, None, has_sound=False))
    pictures, sound = (otio.schema.Track(each, kind=each) for each in ("Video", "Audio"))
    for each in moments:
        # Only OTIO lets each clip keep a rate of its own.
        own = media[each.video]
        clip = _clip(otio, each, own, _clock(own if kind == "otio" else first, kind), kind)
        pictures.append(clip)
        sound.append(clip.clone() if own.has_sound else otio.schema.Gap(duration=clip.duration()))
    clock = _clock(first, kind)
    start = otio.opentime.RationalTime(0, clock.stated_rate)
    whole = otio.schema.Timeline("gerund", [pictures, sound], start)
    if kind != "edl":
        return str(otio.adapters.write_to_string(whole, _ADAPTERS[kind][0])).rstrip() + "\n"
    # The adapter does not say how it counts, and fails on an empty sequence.
    whole.name, counting = "", "DROP" if clock.drops_frames else "NON-DROP"
    events = otio.adapters.write_to_string(whole, "cmx_3600", rate=start.rate) if moments else ""
    return f"TITLE: gerund\nFCM: {counting} FRAME\n\n{events}"


def _clock(media: _Media, kind: str) -> _Clock:
    if kind == "otio":
        return _Clock(media.rate, media.drops_frames, media.rate)

    def misfit(rate: float) -> tuple[bool, bool]:
        ratio = rate / media.rate
        return abs(ratio - 1) > 1e-4, abs(ratio - max(round(ratio), 1)) > 1e-4

    rate = min(_BROADCAST_RATES, key=misfit)  # 15 frames a second become 30.
    drops_frames = media.drops_frames and rate != round(rate) and round(rate) % 30 == 0
    # At 29.97, the EDL adapter would drop frames from every timecode.
    return _Clock(rate, drops_frames, round(rate) if kind == "edl" and not drops_frames else rate)


def _clip(otio: ModuleType, moment: Segment | Hit, media: _Media, clock: _Clock, kind: str) -> Any:
    file, first = Path(moment.video or "").absolute(), _first_frame(media, clock)

    def between(start: float, end: float) -> Any:
        start, end = (math.floor((each + INSTANT) * clock.rate) for each in (start, end))
        times = (
            otio.opentime.RationalTime(n, clock.stated_rate)
            for n in (first + start, max(end - start, 1))
        )
        return otio.opentime.TimeRange(*times)

    file_name = printable(file.name)
    name = printable(moment.action) if isinstance(moment, Segment) else file_name
    reference = otio.schema.ExternalReference(file.as_uri(), between(0, media.duration))
    reference.name = file_name
    notes = {"score": moment.score} | ({"box": [*moment.box]} if moment.box else {})
    clip = otio.schema.Clip(name, reference, between(moment.start, moment.end), {"gerund": notes})
    if kind == "edl" and isinstance(moment, Segment):  # An EDL's clip is found again by its name.
        clip.name = file_name
        clip.markers.append(otio.schema.Marker(name, between(moment.start, moment.start)))
    return clip


def _first_frame(media: _Media, clock: _Clock) -> int:
    """A timecode counts whole frames a second. OpenTimelineIO reads only broadcast rates."""
    if not media.timecode:
        return 0
    hours, minutes, seconds, frames = map(int, media.timecode.group(1, 2, 3, 5))
    rate, minutes = round(clock.rate), 60 * hours + minutes
    # Drop-frame skips two numbers for each 30 fps, in every minute but each tenth.
    skipped = clock.drops_frames * 2 * (rate // 30) * (minutes - minutes // 10)
    return (60 * minutes + seconds) * rate + frames * rate // max(round(media.rate), 1) - skipped


def _media_of(
    moments: Sequence[Segment | Hit], on_problem: Callable[[str], None]
) -> dict[str | None, _Media]:
    media: dict[str | None, _Media] = {}
    for video in dict.fromkeys(each.video for each in moments):
        if video is None:
            raise UsageError("an editing program needs a file, and these were frames")
        try:
            media[video] = _media(video)
        except (VideoError, OSError) as error:  # Its moments, and the others', are still good.
            end = max(each.end for each in moments if each.video == video)
            media[video] = _Media(25, end, None, has_sound=False)
            on_problem(f"{video}: {cause(error)}; its rate is taken for 25 fps")
    return media


def _media(video: str) -> _Media:
    with closing(VideoFile(video)) as file, open_container(video) as container:
        index = file.index()
        stream = container.streams[index.stream]
        tags = [stream.metadata, container.metadata, *(each.metadata for each in container.streams)]
        timecodes = (
            value for own in tags for key, value in own.items() if key.lower() == "timecode"
        )
        timecode, has_sound = _TIMECODE.fullmatch(next(timecodes, "")), container.streams.audio
        return _Media(float(index.rate), index.info.duration, timecode, bool(has_sound))
