"""A stretch of a file's sound, on the clock of its pictures."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, suppress
from fractions import Fraction
from typing import cast

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.format import Flags

from gerund.linalg import Array
from gerund.video.container import open_container
from gerund.video.index import FrameIndex

RATE, LAYOUT = 48_000, "stereo"

_RUN_UP = 1.0  # seconds; most codecs need the packets before the first one that is wanted
_INTERLEAVING = 12.0  # seconds; FFmpeg lets sound and pictures lie up to 10 apart in a file
_SLACK = RATE // 20  # Timestamps are rounded, so a smaller gap is none.


def sound_tracks(container: InputContainer) -> list[int]:
    """The main one, or all the mono tracks over which a camera has spread its channels."""
    best = container.streams.best("audio")
    streams = sorted(container.streams.audio, key=lambda each: each is not best)
    streams = [each for each in streams if each.codec_context is not None]
    if not streams or streams[0].codec_context.channels != 1:
        return [each.index for each in streams[:1]]
    return sorted(
        s.index
        for s in streams
        if s.codec_context.channels == 1 and s.language == streams[0].language
    )


def sound_between(
    path: str, index: FrameIndex, tracks: list[int], start: float, end: float
) -> Generator[av.AudioFrame, None, None]:
    """Numbered from 0 at `start`, and silent where the file is. Tracks alternate left and right."""
    with ExitStack() as stack:
        pieces = (
            stack.enter_context(closing(_decoded(path, index, t, start, end))) for t in tracks
        )
        each_track = [_in_seconds(own, start, round((end - start) * RATE)) for own in pieces]
        for second, blocks in enumerate(zip(*each_track, strict=True)):
            mixed = blocks[0]
            if len(blocks) > 1:
                mixed = np.stack([sum(block[0] for block in blocks[side::2]) for side in (0, 1)])
            frame = av.AudioFrame.from_ndarray(mixed.clip(-1, 1), "fltp", LAYOUT)
            frame.sample_rate, frame.pts, frame.time_base = RATE, second * RATE, Fraction(1, RATE)
            yield frame


def _in_seconds(pieces: Iterator[tuple[float, Array]], start: float, total: int) -> Iterator[Array]:
    """Lays timed pieces out on silence, in blocks of a second."""
    place, samples = -RATE * 10**9, np.zeros((2, 0), np.float32)
    for first in range(0, total, RATE):
        block = np.zeros((2, min(RATE, total - first)), np.float32)
        last = first + block.shape[1]
        while place < last:
            reach = place + samples.shape[1]
            if (low := max(place, first)) < (high := min(reach, last)):
                block[:, low - first : high - first] = samples[:, low - place : high - place]
            if reach > last or (piece := next(pieces, None)) is None:
                break
            stamped, samples = round((piece[0] - start) * RATE), piece[1]
            place = stamped if abs(stamped - reach) > _SLACK else reach
        yield block


def _decoded(
    path: str, index: FrameIndex, track: int, start: float, end: float
) -> Generator[tuple[float, Array], None, None]:
    with open_container(path) as container, suppress(av.FFmpegError):  # It may be cut off.
        stream = cast(AudioStream, container.streams[track])
        resampler, form = av.AudioResampler(), None
        for time, packet in _timed_packets(container, index, stream, start, end):
            with suppress(av.FFmpegError):  # A damaged packet leaves a gap.
                for frame in packet.decode():
                    # Broadcasts change between stereo and 5.1, and a resampler takes one form.
                    if form != (form := (frame.format.name, frame.layout.name, frame.sample_rate)):
                        resampler = av.AudioResampler("fltp", LAYOUT, RATE)
                    if parts := [each.to_ndarray() for each in resampler.resample(frame)]:
                        yield time, np.hstack(parts)
                    time += frame.samples / frame.sample_rate


def _timed_packets(
    container: InputContainer, index: FrameIndex, stream: AudioStream, start: float, end: float
) -> Iterator[tuple[float, av.Packet[AudioStream]]]:
    """Reads only around the stretch, wherever in the file that lies."""
    positions = index.landmarks[:, 1]
    before, first, after = (
        bisect_right(index.keyframes, time, key=index.times.item) - 1
        for time in (start - _INTERLEAVING, start, end + _INTERLEAVING)
    )
    limit = positions[after + 1] if after + 1 < len(positions) else math.inf
    offsets = index.offsets[max(first, 0) :][:1]
    may_jump = Flags.ts_discont in Flags(container.format.flags)
    with suppress(av.FFmpegError):
        if may_jump and before > 0:  # There a timestamp may come twice, and a position cannot.
            container.seek(int(positions[before]), unsupported_byte_offset=True)
        elif not may_jump and start > _RUN_UP:
            container.seek(int((start - offsets[0] - _RUN_UP) * av.time_base))
    tick = float(stream.time_base or 1)
    time = max(float(index.times[index.keyframes[max(before, 0)]]), 0)
    for packet in container.demux(stream, container.streams[index.stream]):
        if packet.stream_index == index.stream and 0 <= limit < (packet.pos or 0):
            return
        if packet.stream_index != stream.index or not packet.size:
            continue
        if may_jump and packet.pos is not None:
            following = int(np.searchsorted(positions, packet.pos))
            offsets = index.offsets[max(following - 2, 0) : following + 1]
        if packet.pts is not None:  # Near a join, it is on the clock that lets it follow on.
            times = packet.pts * tick + offsets
            time = float(times[np.abs(times - time).argmin()])
        if start - _RUN_UP <= time < end:
            yield time, cast("av.Packet[AudioStream]", packet)
        time += (packet.duration or 0) * tick
