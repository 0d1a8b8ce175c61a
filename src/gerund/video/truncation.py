"""Telling a file that was cut off, by what its header promises."""

from collections.abc import Sequence

import av
from av.container import InputContainer
from av.video.stream import VideoStream

# In other formats, FFmpeg estimates the duration from what is there.
_STATES_ITS_LENGTH = ("mov", "matroska", "flv", "asf", "mxf")


def promised_seconds(container: InputContainer, stream: VideoStream) -> float:
    name = container.format.name
    if name == "avi":  # Its duration shrinks with the file, but its frame count stays.
        return float(stream.frames * (stream.time_base or 0))
    return (container.duration or 0) / av.time_base if name.startswith(_STATES_ITS_LENGTH) else 0


def falls_short(container: InputContainer, stream: VideoStream, ends: Sequence[int]) -> bool:
    """`ends` has the timestamp that each stream reached, since sound may outlast the pictures."""
    if container.format.name.startswith("mov"):
        # Its table of frames is exact, and a timecode's one packet reaches the end regardless.
        entries, size = stream.index_entries, container.size
        return bool(entries and size) and entries[-1].pos + entries[-1].size > (size or 0)
    reached = max(float(ends[each.index] * (each.time_base or 0)) for each in container.streams)
    promised = promised_seconds(container, stream)
    return promised - reached > max(0.5, 0.01 * promised)
