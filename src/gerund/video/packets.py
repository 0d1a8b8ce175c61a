"""Decodes frames from the packets that a stream holds, and copies some of them to a clip."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import takewhile
from threading import Lock
from time import thread_time
from typing import Any, BinaryIO, NamedTuple, cast

import av
import numpy as np
from av.video.codeccontext import VideoCodecContext
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from gerund.errors import VideoError
from gerund.linalg import Pixels
from gerund.video.container import MAX_PIXELS
from gerund.video.decoder import Decoded
from gerund.video.index import DEFAULT_RATE, FrameIndex, choosable_frames
from gerund.video.reader import MOST_HELD_PIXELS, FramePlan
from gerund.video.sampling import FrameSpec
from gerund.video.source import FrameBatch, FrameSpecs, VideoInfo
from gerund.video.transforms import FrameTransform, whole_picture
from gerund.video.writer import write_frames

_HELD_SECONDS = 1.6  # of the window before, which may still be looked at
_COST_MEMORY = 0.01  # the weight of the latest packet
_NEAR_SECONDS = 0.1
_PLAYABLE = ("h264", "hevc")
_TICK = Fraction(1, 90_000)


class TimedPacket(NamedTuple):
    packet: av.Packet[Any]
    number: int
    """Its place in decoding order, from the stream's first keyframe on."""
    time: float
    decode_time: float
    """Every frame that is shown before this has been sent."""
    is_keyframe: bool
    arrival: float
    """On the monotonic clock."""


@dataclass(frozen=True)
class Packets:
    """Those that a stream held at one moment."""

    all: list[TimedPacket]
    has_show_times: bool

    def __getitem__(self, number: int) -> TimedPacket | None:
        place = number - self.all[0].number
        return self.all[place] if 0 <= place < len(self.all) else None

    def index(self, pixels: int) -> FrameIndex:
        """Its frames' numbers count from the first of these packets."""
        choosable = choosable_frames(self._times, self._keyframes)
        first, info, none = self.all[0].time, VideoInfo(self.all[-1].time), np.zeros(0, np.int64)
        return FrameIndex(
            *(0, self._times, first, self.has_show_times, self._keyframes, none, choosable),
            *(info, np.zeros(0), pixels, None),
        )

    def keyframe_before(self, wanted: TimedPacket) -> int:
        group = np.searchsorted(self._keyframes, wanted.number - self.all[0].number, "right") - 1
        return self.all[int(self._keyframes[group])].number

    @cached_property
    def _times(self) -> Any:
        return np.array([each.time for each in self.all])

    @cached_property
    def _keyframes(self) -> Any:
        return np.flatnonzero([each.is_keyframe or not i for i, each in enumerate(self.all)])


class _Cursor:
    """A decoder that goes on from where it stopped, if that is on the way to the next frame."""

    def __init__(self, video: VideoStream) -> None:
        given = video.codec_context
        self._codec = codec = cast(VideoCodecContext, av.CodecContext.create(given.name, "r"))
        codec.extradata, codec.width, codec.height = given.extradata, given.width, given.height
        if given.pix_fmt:
            codec.pix_fmt = given.pix_fmt
        codec.thread_count, codec.options = 1, {"max_pixels": str(MAX_PIXELS)}
        self._next, self._shown, self._is_damaged = -1, -1, False
        self._ready: list[tuple[float, av.VideoFrame]] = []
        self.time = -math.inf
        """Of the last frame that it gave."""
        self.cost, self._count = 0.0, 0

    def frame(self, packets: Packets, wanted: TimedPacket) -> Decoded | None:
        """The one that is on screen at that packet's time."""
        keyframe = packets.keyframe_before(wanted)
        if wanted.time < self.time or self._next < keyframe:
            self._codec.flush_buffers()
            self._next, self._shown, self._ready = keyframe, keyframe - 1, []
        while not (self._ready and self._ready[-1][0] >= wanted.time) and self._next >= 0:
            self._ready = [*self._ready[-1:], *self._decode(packets)]
        self.time = wanted.time
        shown = [frame for time, frame in self._ready if time <= wanted.time]
        return Decoded(wanted.number, shown[-1], self._is_damaged) if shown else None

    def _decode(self, packets: Packets) -> Iterator[tuple[float, av.VideoFrame]]:
        """Past the last packet the codec is drained, and must then start at a keyframe."""
        given = packets[self._next]
        self._next = self._next + 1 if given else -1
        self._is_damaged &= not (given and given.is_keyframe)
        began, self._count = thread_time(), self._count + 1
        try:
            frames = self._codec.decode(given.packet if given else None)
        except av.FFmpegError:
            self._is_damaged = True
            return
        self.cost += (thread_time() - began - self.cost) * max(1 / self._count, _COST_MEMORY)
        for frame in frames:
            is_numbered = packets.has_show_times and frame.pts is not None
            self._shown = cast(int, frame.pts) if is_numbered else self._shown + 1
            self._is_damaged |= frame.is_corrupt
            if own := packets[self._shown]:
                yield own.time, frame


class PacketDecoder:
    """One decoder runs forward and decodes each packet once. Another serves to look back."""

    def __init__(self, video: VideoStream, keeps_size: bool, size: tuple[int, int] | None) -> None:
        self._codec, self._lock = video.codec_context, Lock()
        self._keeps_size, self._first_size = keeps_size, size
        self._forward, self._back = _Cursor(video), _Cursor(video)
        self._ahead: dict[int, tuple[float, Decoded]] = {}
        self._held: dict[int, tuple[float, Decoded]] = {}
        self._still: av.VideoFrame | None = None
        self._start = 0.0
        self._pixel_aspect, self._scaler = float(video.sample_aspect_ratio or 1), VideoReformatter()
        self.size: tuple[int, int] | None = None
        self.given = 0
        """How many frames it has handed out."""

    @property
    def cost(self) -> float:
        """The processor's seconds for a packet."""
        return self._forward.cost

    def transform(self, spec: FrameSpec) -> FrameTransform:
        return FrameTransform(spec, self._pixel_aspect)

    def go_to(self, start: float) -> None:
        """A window begins, so frames that were decoded for earlier ones are let go."""
        with self._lock:
            self._start, self._still = start, None
            self._ahead = {n: own for n, own in self._ahead.items() if own[0] >= start}
            self._held = {n: own for n, own in self._held.items() if start - own[0] < _HELD_SECONDS}

    def freeze(self, still: av.VideoFrame) -> None:
        """It stands for every frame of this window."""
        self._still = still

    def decode_ahead(self, packets: Packets, end: float) -> None:
        """Uses the wait for the window's end, so that its answer comes sooner."""
        end = min(end, packets.all[-1].decode_time)
        with self._lock:
            first = max(self._forward.time, self._start)
            coming = (each for each in packets.all if first < each.time <= end)
            for each in sorted(coming, key=lambda each: each.time):
                if len(self._ahead.keys() | self._held.keys()) >= self._room:
                    return
                if found := self._decoded(self._forward, packets, each):
                    self._ahead[each.number] = each.time, found

    def keyframe(self, packets: Packets, wanted: TimedPacket) -> av.VideoFrame | None:
        with self._lock:
            found = self._decoded(self._back, Packets([wanted], packets.has_show_times), wanted)
        return found.frame if found else None

    def read_frames(self, packets: Packets, wanted: FrameSpecs) -> Iterator[list[FrameBatch]]:
        index, first = packets.index(self._codec.width * self._codec.height), packets.all[0].number
        plan = FramePlan(index, wanted)
        # The close-ups are cut from the frames of the track, which are therefore held.
        tracked = plan.numbers_of(lambda spec: spec.is_grey)

        def decoded() -> Iterator[Decoded]:
            for number in sorted(plan.numbers, key=index.times.item):
                with self._lock:
                    found = self._frame(packets, packets.all[number], number in tracked)
                if found:
                    self.given += 1
                    yield found._replace(number=found.number - first)

        return plan.batches(decoded(), self._pixel_aspect)

    def picture(self, packets: Packets, moment: float) -> Pixels:
        """A held frame is taken if one is near."""
        with self._lock:
            held = [(abs(time - moment), number) for number, (time, _) in self._held.items()]
            distance, number = min(held, default=(math.inf, -1))
            nearest = min(packets.all, key=lambda each: abs(each.time - moment))
            wanted = packets[number] if distance < _NEAR_SECONDS else nearest
            if not (found := self._frame(packets, wanted or nearest, is_held=False)):
                raise VideoError("its pictures cannot be decoded")
            return whole_picture(found.frame, self._pixel_aspect)

    @property
    def _room(self) -> int:
        """How many frames may be in memory."""
        return max(MOST_HELD_PIXELS // math.prod(self.size or (1, 1)), 1)

    def _frame(self, packets: Packets, wanted: TimedPacket, is_held: bool) -> Decoded | None:
        if self._still and (is_held or wanted.time >= self._start):
            return Decoded(wanted.number, self._still, False)
        if wanted.number in self._held:
            return self._held[wanted.number][1]
        cursor = self._forward if wanted.time >= self._forward.time else self._back
        known = self._ahead.get(wanted.number)
        found = known[1] if known else self._decoded(cursor, packets, wanted)
        if found and is_held:
            self._held[wanted.number] = wanted.time, found
            self._held = dict([*self._held.items()][-self._room :])
        return found

    def _decoded(self, cursor: _Cursor, packets: Packets, wanted: TimedPacket) -> Decoded | None:
        if not (found := cursor.frame(packets, wanted)):
            return None
        size = found.frame.width, found.frame.height
        self.size = size if wanted.time >= self._start else self.size
        self._first_size = self._first_size or size
        if self._keeps_size and size != self._first_size:
            return found._replace(frame=self._scaler.reformat(found.frame, *self._first_size))
        return found


def write_packets(
    video: VideoStream, packets: Packets, start: float, end: float, target: BinaryIO
) -> None:
    """An MP4 from the keyframe before `start`. Where players know the codec, nothing is encoded."""
    first = packets[packets.keyframe_before(min(packets.all, key=lambda p: abs(p.time - start)))]
    assert first
    later = (p for p in packets.all if p.number >= first.number and p.time >= first.time)
    chosen = [*takewhile(lambda each: each.time <= end, later)]
    if not chosen:
        raise VideoError("its pictures are no longer at hand")
    if video.codec_context.name in _PLAYABLE:
        _copy(video, chosen, target)
        return
    cursor, rate = _Cursor(video), video.guessed_rate or DEFAULT_RATE
    ordered = sorted(chosen, key=lambda each: each.time)
    frames = ((p.time, found.frame) for p in ordered if (found := cursor.frame(packets, p)))
    write_frames(video, Fraction(rate.numerator, rate.denominator), frames, end, target)


def _copy(video: VideoStream, chosen: Sequence[TimedPacket], target: BinaryIO) -> None:
    times = [round((each.time - chosen[0].time) / _TICK) for each in chosen]
    # A stream's own decoding times may be missing or wrong, so they are worked out.
    lead = max(early - own for early, own in zip(sorted(times), times, strict=True))
    with av.open(target, "w", "mp4") as output:
        stream, latest = output.add_stream_from_template(video), -math.inf
        if video.codec_context.name == "hevc":
            with suppress(AttributeError):
                stream.codec_context.codec_tag = "hvc1"  # Apple's players refuse the other one.
        for each, shown, early in zip(chosen, times, sorted(times), strict=True):
            copy = av.Packet(bytes(each.packet))
            copy.dts = latest = int(max(early - lead, latest + 1))
            copy.pts, copy.time_base = max(shown, latest), _TICK
            copy.is_keyframe, copy.stream = each.is_keyframe, stream
            output.mux(copy)
