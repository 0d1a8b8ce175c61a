"""Finds when each frame is shown and where decoding can start, without decoding."""

from __future__ import annotations

import math
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from threading import Event
from typing import Any, NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition
from av.video.stream import VideoStream
from numpy.typing import NDArray

from gerund.errors import VideoError
from gerund.linalg import Array
from gerund.video.container import falls_short, footage_streams, pixels_of, promised_seconds
from gerund.video.sampling import FRAME_SECONDS, INSTANT
from gerund.video.source import VideoInfo

_FARTHEST = 10.0  # seconds by which a frame may be out of order, or sound may pause unremarked

DEFAULT_RATE = 25
# XviD writes such packets, which hold no picture, and marks them as keyframes.
_PLACEHOLDER_BYTES = 8
# A longer pause between pictures is a broken timestamp, unless the sound goes on through it.
BROADCAST_GAP, _FILE_GAP = 60.0, 3600.0
_LEAST_LEAD = 1.0  # seconds of sound before the first picture that are more than a codec's delay
_STANDARD_RATES = (10, 12, 15, 20, 24, 25, 30, 48, 50, 60, 90, 100, 120, 240)


def steady_times(
    packets: Iterable[tuple[float, float, bool]], is_pause: Callable[[float, float], bool]
) -> Iterator[float]:
    """The time of each (timestamp, duration, may be reordered), given in decoding order.

    A missing timestamp (NaN) follows on from the pictures before it. So does one that jumps back,
    as where recordings were joined, or forward over two timestamps between which is no pause.
    """
    offset, latest, end = math.nan, -math.inf, 0.0
    for stamp, duration, reordered in packets:
        time = stamp + offset
        is_behind = not time > (latest - _FARTHEST if reordered else latest)
        if is_behind or (time > end + _FARTHEST and not is_pause(end - offset, stamp)):
            time = end
            if not math.isnan(stamp):
                offset = end - stamp
        if time > latest:
            latest, end = time, time + duration
        yield time


def without_spikes(stamps: Array) -> Array:
    """A timestamp that is far ahead of both its neighbours is damaged, and counts as missing."""
    is_spike = np.zeros(len(stamps), bool)
    is_spike[1:-1] = stamps[1:-1] > np.maximum(stamps[:-2], stamps[2:]) + _FARTHEST
    return np.where(is_spike, np.nan, stamps)


class SoundRuns:
    """The stretches of a file's own timestamps in which it has sound."""

    def __init__(self) -> None:
        self._runs: dict[int, list[list[float]]] = {}

    def add(self, stream: int, stamp: float) -> None:
        runs = self._runs.setdefault(stream, [])
        if runs and runs[-1][1] <= stamp <= runs[-1][1] + _FARTHEST:
            runs[-1][1] = stamp
        else:
            runs.append([stamp, stamp])

    @property
    def first(self) -> float:
        return min((runs[0][0] for runs in self._runs.values()), default=math.inf)

    def cover(self, start: float, end: float) -> bool:
        runs = (run for own in self._runs.values() for run in own)
        return any(a <= start + _FARTHEST and end - _FARTHEST <= b for a, b in runs)


class Landmark(NamedTuple):
    """Enough of a packet to seek to it, and to know it again."""

    timestamp: int
    position: int
    size: int

    @classmethod
    def of(cls, packet: av.Packet[Any]) -> Landmark:
        return cls(_timestamp(packet), -1 if packet.pos is None else packet.pos, packet.size)


def _timestamp(packet: av.Packet[Any]) -> int:
    return (packet.dts if packet.pts is None else packet.pts) or 0


@dataclass(frozen=True)
class FrameIndex:
    """One stream's frames. A frame's number is its packet's place in decoding order."""

    stream: int
    times: NDArray[np.float64]
    """Seconds by frame number. What an edit list hides comes before `first_time`."""
    first_time: float
    """Of the first frame. It is 0 unless the sound starts well before."""
    has_show_times: bool
    """False where the file has decoding times only. The nth frame shown then has the nth time."""
    keyframes: NDArray[np.intp]
    landmarks: NDArray[np.int64]
    """A `Landmark` for each keyframe."""
    choosable: NDArray[np.intp]
    """By time, the frames that are shown and need nothing from before the keyframe they follow."""
    info: VideoInfo
    offsets: NDArray[np.float64]
    """For each keyframe, what turns the file's own timestamps around it into times."""
    pixels: int
    stated_rate: Fraction | None

    @cached_property
    def rate(self) -> Fraction:
        """The usual frames a second. A browser's recording states 1000, and others state none."""
        steps = np.diff(np.unique(self.times))
        if not len(steps):
            return self.stated_rate or Fraction(DEFAULT_RATE)
        middle = np.sort(steps)[len(steps) // 2]
        measured = 1 / steps[(steps > middle / 1.5) & (steps < middle * 1.5)].mean()
        standard = Fraction(min(_STANDARD_RATES, key=lambda rate: abs(rate - measured)))
        near = (r for r in (self.stated_rate, standard) if r and abs(r / measured - 1) < 0.05)
        return next(near, Fraction(measured).limit_denominator(100) or Fraction(1))

    def frame_near(self, moment: float, tolerance: float) -> int:
        """A keyframe within `tolerance`, since it decodes alone, or else the frame on screen."""
        i = bisect_right(self.choosable, moment, key=self.times.item)
        on_screen = int(self.choosable[max(i - 1, 0)])
        group = self.group_of(on_screen)
        keys = map(int, self.keyframes[group : group + 2])
        nearby = [key for key in keys if self.times[key] >= self.first_time]
        keyframe = min(nearby, key=lambda key: abs(self.times[key] - moment), default=on_screen)
        return keyframe if abs(self.times[keyframe] - moment) < tolerance else on_screen

    def keyframes_in(self, start: float, end: float) -> list[int]:
        first, last = (bisect_left(self.keyframes, t, key=self.times.item) for t in (start, end))
        return [*map(int, self.keyframes[first:last])]

    def frames_between(self, start: float, end: float) -> tuple[int, set[int]]:
        """The group to decode from, and the frames, less one that has only just begun at `end`."""
        shown = self.times[self.times >= self.first_time]
        first, last = (
            shown[shown <= max(t, self.first_time) + INSTANT].max() for t in (start, end)
        )
        has_last = end + INSTANT >= self.info.duration or end - last > FRAME_SECONDS
        before = (self.times <= last) if has_last or first == last else (self.times < last)
        numbers = np.flatnonzero((self.times >= first) & before)
        return self.group_of(self.frame_near(first, 0)), {*numbers.tolist()}

    def group_of(self, frame: int) -> int:
        """Which of the keyframes this frame follows."""
        return int(np.searchsorted(self.keyframes, frame, "right")) - 1


class _Track:
    """What the packets of one stream say, kept compact for videos of many hours."""

    def __init__(self, stream: VideoStream) -> None:
        self.stream = stream
        self.pts, self.dts, self.durations = array("d"), array("d"), array("f")
        self.hidden, self.keyframes, self.landmarks = array("b"), array("q"), array("q")
        self.has_keyframe = self.has_false_keyframe = self.ends_midway = False

    def add(self, packet: av.Packet[Any]) -> None:
        is_keyframe = packet.is_keyframe and packet.size > _PLACEHOLDER_BYTES
        self.has_false_keyframe |= is_keyframe != packet.is_keyframe
        if is_keyframe and not self.has_keyframe:
            # A recording that starts between keyframes has no pictures until the first one.
            self.hidden = array("b", [True]) * len(self.hidden)
            self.has_keyframe = True
        if is_keyframe or not self.pts:
            self.keyframes.append(len(self.pts))
            self.landmarks.extend(Landmark.of(packet))
        self.pts.append(math.nan if packet.pts is None else packet.pts)
        self.dts.append(math.nan if packet.dts is None else packet.dts)
        self.durations.append(packet.duration or 0)
        self.hidden.append(packet.is_discard)
        self.ends_midway = packet.is_corrupt

    def preference(self) -> tuple[bool, bool, int]:
        is_default = bool(self.stream.disposition & Disposition.default)
        return len(self.pts) > 1, is_default, pixels_of(self.stream)


def scan(container: InputContainer, stop: Event) -> FrameIndex:
    """Read every packet once. Headers are only hints, so the length is measured."""
    tracks = {stream.index: _Track(stream) for stream in footage_streams(container)}
    ends = [0] * len(container.streams)
    ticks = {each.index: float(each.time_base or 1) for each in container.streams.audio}
    broke_off, sound = False, SoundRuns()
    try:
        for packet in container.demux():
            if stop.is_set():
                raise CancelledError
            stream = packet.stream_index
            ends[stream] = max(ends[stream], _timestamp(packet) + (packet.duration or 0))
            if packet.size and stream in tracks:
                tracks[stream].add(packet)
            elif stream in ticks and packet.pts is not None and not packet.is_discard:
                sound.add(stream, packet.pts * ticks[stream])
    except av.FFmpegError:
        broke_off = True
    track = max((each for each in tracks.values() if each.pts), key=_Track.preference, default=None)
    if track is None or all(track.hidden):
        raise VideoError("it holds no pictures; the file may have been cut off")
    promised = promised_seconds(container, track.stream)
    is_cut = broke_off or track.ends_midway or falls_short(container, track.stream, ends)
    return _index(container, track, sound, is_cut, promised)


def _index(
    container: InputContainer, track: _Track, sound: SoundRuns, is_cut: bool, promised: float
) -> FrameIndex:
    has_show_times = container.format.name != "avi" and not np.isnan(track.pts).any()
    tick = float(track.stream.time_base or 1)
    stamps = without_spikes(np.asarray(track.pts if has_show_times else track.dts) * tick)
    durations = np.asarray(track.durations, np.float64) * tick
    rate = track.stream.guessed_rate
    durations[durations <= 0] = 1 / (rate or DEFAULT_RATE)
    keyframes = np.asarray(track.keyframes, np.intp)
    reordered = np.full(len(stamps), has_show_times)
    reordered[keyframes] = False
    gap = BROADCAST_GAP if Flags.ts_discont in Flags(container.format.flags) else _FILE_GAP
    packets = zip(stamps.data, durations.data, map(bool, reordered.data), strict=True)
    steady = steady_times(packets, lambda start, end: end - start <= gap or sound.cover(start, end))
    times = np.fromiter(steady, np.float64, len(stamps))

    choosable = choosable_frames(times, keyframes)
    choosable = choosable[~np.asarray(track.hidden, bool)[choosable]]
    if not len(choosable):
        raise VideoError("none of its pictures can be decoded")
    first_stamp = stamps[choosable[0]]
    has_lead = _LEAST_LEAD < first_stamp - sound.first <= _FILE_GAP and sound.cover(
        sound.first, first_stamp
    )
    first_time = round(float(first_stamp - sound.first), 3) if has_lead else 0.0
    times = times - times[choosable[0]] + first_time
    duration = round(float(times[choosable[-1]] + durations[choosable[-1]]), 3)

    warning = None
    if is_cut:
        of_promised = f" of {promised:.1f} s" if promised > duration + 0.1 else ""
        warning = (
            f"the file is cut off or damaged; only {duration:.1f} s{of_promised} could be read"
        )
    landmarks = np.asarray(track.landmarks).reshape(-1, len(Landmark._fields))
    return FrameIndex(
        track.stream.index,
        times,
        first_time,
        has_show_times,
        keyframes,
        landmarks,
        choosable,
        VideoInfo(duration, warning, was_misread=track.has_false_keyframe),
        _offsets(times[keyframes] - stamps[keyframes]),
        pixels_of(track.stream),
        Fraction(rate.numerator, rate.denominator) if rate else None,
    )


def choosable_frames(times: NDArray[np.float64], keyframes: NDArray[np.intp]) -> NDArray[np.intp]:
    """By time, those that need nothing from before the keyframe they follow."""
    keyframe_times = np.repeat(times[keyframes], np.diff(keyframes, append=len(times)))
    numbers = np.flatnonzero(times >= keyframe_times)
    return numbers[np.argsort(times[numbers], kind="stable")]


def _offsets(known: NDArray[np.float64]) -> NDArray[np.float64]:
    """A keyframe without a timestamp has the offset of the one before."""
    latest = np.maximum.accumulate(np.where(np.isnan(known), 0, np.arange(len(known))))
    return np.nan_to_num(known[latest])
