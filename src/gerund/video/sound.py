"""A stretch of a file's sound, on the clock of its pictures."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain, tee

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.format import Flags

from gerund.vectors import Array
from gerund.video.clock import steady_times

RATE, LAYOUT = 48_000, "stereo"

_RUN_UP = 1.0  # seconds; most codecs need the packets before the first one that is wanted
_LONGEST_GAP = 10.0
_SLACK = RATE // 20  # Timestamps are rounded, so a smaller gap is none.


def sound_stream(container: InputContainer) -> AudioStream | None:
    best = container.streams.best("audio")
    streams = sorted(container.streams.audio, key=lambda each: each is not best)
    return next((each for each in streams if each.codec_context is not None), None)


def sound_between(
    container: InputContainer, stream: AudioStream, origin: float, start: float, end: float
) -> Iterator[av.AudioFrame]:
    """Numbered from 0 at `start`. `origin` is the file's own timestamp at time 0."""
    done, total = 0, round((end - start) * RATE)
    for time, samples in _decoded(container, stream, origin, start, end):
        ahead = round((time - start) * RATE) - done
        if abs(ahead) > _SLACK or not done:
            samples = np.pad(samples, ((0, 0), (ahead, 0))) if ahead > 0 else samples[:, -ahead:]
        if (samples := samples[:, : total - done]).size:
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples), "fltp", LAYOUT)
            frame.sample_rate, frame.pts, frame.time_base = RATE, done, Fraction(1, RATE)
            done += frame.samples
            yield frame


def _decoded(
    container: InputContainer, stream: AudioStream, origin: float, start: float, end: float
) -> Iterator[tuple[float, Array]]:
    # Where the file's own clock may jump, only reading from the start finds the place.
    if start > _RUN_UP and Flags.ts_discont not in Flags(container.format.flags):
        with suppress(av.FFmpegError):
            container.seek(int((origin + start - _RUN_UP) * av.time_base))
    tick, resampler = float(stream.time_base or 1), av.AudioResampler("fltp", LAYOUT, RATE)
    with suppress(av.FFmpegError, StopIteration):  # A cut-off file has as much as it has.
        packets = (each for each in container.demux(stream) if each.size)
        first = next(packets)
        packets, again = tee(chain([first], packets))  # type: ignore[assignment]
        stamps = (
            (np.nan if p.pts is None else p.pts * tick, (p.duration or 0) * tick, False)
            for p in again
        )
        offset = (first.pts or 0) * tick - origin
        for packet, time in zip(packets, steady_times(stamps, _LONGEST_GAP), strict=True):
            if time + offset >= end:
                return
            if time + offset >= start - _RUN_UP and (parts := _samples(packet, resampler)):
                yield time + offset, np.hstack(parts)


def _samples(packet: av.Packet[AudioStream], resampler: av.AudioResampler) -> list[Array]:
    """None for a damaged packet, or one in another layout than the first."""
    with suppress(av.FFmpegError, ValueError):
        return [
            part.to_ndarray() for frame in packet.decode() for part in resampler.resample(frame)
        ]
    return []
