"""A stream as a source of frames. It keeps the last packets, and decodes them on demand.

Reading costs almost nothing, so a camera never waits for the models. Frames are chosen by the rules
for a file, so a replayed file gives the same ones.
"""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager
from itertools import dropwhile, tee
from threading import Condition, Event, Thread
from typing import Any, BinaryIO, NamedTuple

import av
import numpy as np
from av.stream import Discard
from av.video.stream import VideoStream

from gerund.linalg import Pixels
from gerund.video.address import failure
from gerund.video.container import footage_streams, pixels_of
from gerund.video.index import BROADCAST_GAP, DEFAULT_RATE, steady_times
from gerund.video.live import PATIENCE, Feed
from gerund.video.packets import PacketDecoder, Packets, TimedPacket, write_packets
from gerund.video.quiet import Comparison, DecodingLoad, KeyframeCheck
from gerund.video.sampling import INSTANT, WINDOW_MS, Span, window, window_count
from gerund.video.source import FrameBatch, FrameSpecs, VideoInfo

MOST_LAG = 5.0
"""Seconds by which a window may be overdue. Beyond that, the newest one takes its place."""

_READ_AHEAD = 10.0  # seconds, of a feed that waits until it is read
_MOST_BYTES, _MOST_SECONDS = 500_000_000, 600
_POLL_SECONDS, _NEARBY_SECONDS = 0.2, 5
_MOST_BLANK = 4  # windows in a row of which nothing can be decoded
_WINDOW = WINDOW_MS / 1000


class StreamOptions(NamedTuple):
    history: float
    """Seconds before the current window that stay within reach."""
    load: DecodingLoad
    comparison: Comparison
    """While the load is high, this tells which windows need not be decoded."""
    keeps_size: bool = False
    size: tuple[int, int] | None = None
    """With `keeps_size`, all frames are scaled to this, or else to the size of the first."""
    on_stall: Callable[[], None] = lambda: None
    """It is called while a feed that is not live has been silent for long."""


class PacketStream:
    """One connection. A thread of its own opens and reads it, since either may block for long."""

    def __init__(
        self, opening: AbstractContextManager[Feed], options: StreamOptions, stop: Event
    ) -> None:
        self.error: str | None = None
        """Why it ended, unless it came to its end."""
        self.skipped = 0.0
        """The seconds that were passed over to keep up."""
        self.is_live, self._is_replay = True, False
        self._options, self._stop, self._closed = options, stop, Event()
        self._packets: deque[TimedPacket] = deque()
        self._changed, self._is_over = Condition(), False
        self._bytes, self._has_show_times = 0, True
        self._duration = self._reached = self._wanted = 0.0
        self._began = self._heard = time.monotonic()
        self._origin: float | None = None
        Thread(target=self._read, args=[opening], name="gerund-stream", daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self._options.load.forget(self)

    def info(self) -> VideoInfo:
        return VideoInfo(round(self._duration, 3))

    @property
    def size(self) -> tuple[int, int] | None:
        """Of the latest frame, as it is coded."""
        return self._decoder.size

    def windows(self) -> Generator[Span, None, None]:
        """Each as soon as its frames have come. They are the windows of the same file."""
        number = blank = 0
        while blank < _MOST_BLANK and self._wait_for((number + 1) * _WINDOW):
            if self._lag((number + 1) * _WINDOW) > MOST_LAG:
                newest = max(number, math.floor(self._newest_due() / _WINDOW) - 1)
                self.skipped, number = self.skipped + (newest - number) * _WINDOW, newest
                self._go_to(number * _WINDOW)
            if self._is_over and number + 1 >= window_count(self._duration):
                break
            self._spare_decoding(number * _WINDOW)
            given = self._decoder.given
            yield Span(number * WINDOW_MS, (number + 1) * WINDOW_MS)
            number, blank = number + 1, blank + 1 if self._decoder.given == given else 0
            self._go_to(number * _WINDOW)
        if not self._packets or self._stop.is_set():
            return
        if blank < _MOST_BLANK:
            yield from (
                window(n, self._duration) for n in range(number, window_count(self._duration))
            )
        if blank == _MOST_BLANK or not self._decoder.given:
            self.error = "its pictures cannot be decoded"

    def reaches(self, end_ms: int) -> bool:
        return self._wait_for(end_ms / 1000) or round(1000 * self._duration) >= end_ms

    def read_frames(self, wanted: FrameSpecs) -> Generator[list[FrameBatch], None, None]:
        yield from self._decoder.read_frames(self._at_hand(), wanted)

    def picture(self, position: float) -> Pixels:
        return self._decoder.picture(self._at_hand(), position)

    def write_clip(self, start: float, end: float, target: BinaryIO) -> None:
        write_packets(self._video, self._at_hand(), start, end, target)

    def _at_hand(self) -> Packets:
        with self._changed:
            return Packets([*self._packets], self._has_show_times)

    def wall_time(self, position: float) -> float:
        """In seconds since 1970. The packet that came soonest tells, since none comes early."""
        if self._origin is not None:
            return self._origin + position
        packets = self._at_hand().all
        first = min(max(position, packets[0].decode_time), packets[-1].decode_time)
        near = (each for each in packets if 0 <= each.decode_time - first <= _NEARBY_SECONDS)
        earliest = min((each.arrival - each.decode_time for each in near), default=None)
        offset = packets[-1].arrival - packets[-1].decode_time if earliest is None else earliest
        return position + offset + time.time() - time.monotonic()

    def _wait_for(self, end: float) -> bool:
        """Whether the frames up to there have come. A replay reads on, to see if it soon ends."""
        asked, complete = time.monotonic(), math.inf
        while not self._stop.is_set():
            with self._changed:
                now = time.monotonic()
                lead = self._packets[-1].decode_time - end - INSTANT if self._packets else 0
                complete = min(complete, now) if lead > 0 else complete
                is_paced = not self._is_replay and now - complete >= _POLL_SECONDS
                if self._is_over or lead > _WINDOW / 2 or (lead > 0 and (self.is_live or is_paced)):
                    return lead > 0
                self._reached = max(self._reached, end)
                self._wanted = end + INSTANT + (lead > 0) * _WINDOW / 2
                self._changed.notify_all()
                self._changed.wait(_POLL_SECONDS)
                self._is_replay &= now - asked < _WINDOW / 2  # It has caught up with a live one.
            if self._packets and not self._is_sparing:
                self._decoder.decode_ahead(self._at_hand(), end)
            if time.monotonic() - self._heard > PATIENCE:
                if self.is_live and self._packets:
                    self._end("it sends no more pictures")
                else:
                    self._options.on_stall()
        return False

    @property
    def _is_sparing(self) -> bool:
        return self.is_live and self._options.load.is_high

    def _spare_decoding(self, start: float) -> None:
        """A quiet window waits for the keyframe after it. One with a change never waits."""
        packets = self._at_hand()
        if self.is_live:
            seconds = max(packets.all[-1].time - packets.all[0].time, 1)
            self._options.load.note(self, self._decoder.cost * len(packets.all) / seconds)
        while self._is_sparing:
            is_known, still = self._check(packets, start, start + _WINDOW)
            if is_known and still:
                self._decoder.freeze(still)
            if is_known or not self._wait_for(packets.all[-1].decode_time):
                return
            packets = self._at_hand()

    def _lag(self, position: float) -> float:
        """Seconds since it came or, if it came sooner than in real time, since it would have."""
        with self._changed:
            if self._is_replay or (self._is_over and not self.is_live):
                return 0
            due = next(each.arrival for each in self._packets if each.decode_time > position)
        return time.monotonic() - (due if self.is_live else max(due, self._began + position))

    def _newest_due(self) -> float:
        with self._changed:
            newest = self._packets[-1].decode_time - INSTANT
        return newest if self.is_live else min(newest, time.monotonic() - self._began)

    def _go_to(self, position: float) -> None:
        """Drops the groups of packets that end before the history begins."""
        with self._changed:
            oldest = position - self._options.history
            starts = (i for i, p in enumerate(self._packets) if p.is_keyframe and p.time <= oldest)
            self._drop(max(starts, default=0))
            self._reached = position + _WINDOW
            self._changed.notify_all()
        self._decoder.go_to(position)

    def _drop(self, count: int) -> None:
        for _ in range(count):
            self._bytes -= self._packets.popleft().packet.size

    def _end(self, error: str | None) -> None:
        with self._changed:
            if not self._is_over:
                self._is_over, self.error = True, error
            self._changed.notify_all()

    def _read(self, opening: AbstractContextManager[Feed]) -> None:
        try:
            with opening as feed:
                try:
                    self._keep_packets(feed)
                    self._end(None if self._packets else "it holds no pictures")
                except Exception as error:
                    self._end(_why(error))
                self._closed.wait()  # A clip copies the settings of the open stream.
        except Exception as error:
            self._end(_why(error))

    def _keep_packets(self, feed: Feed) -> None:
        self._video = video = max(footage_streams(feed.container), key=pixels_of)
        for other in feed.container.streams:
            other.discard = Discard.default if other.index == video.index else Discard.all
        self._decoder = PacketDecoder(video, self._options.keeps_size, self._options.size)
        self._check = KeyframeCheck(self._decoder, self._options.comparison)
        self.is_live, self._origin, self._began = feed.is_live, feed.origin, time.monotonic()
        for each, duration in _timed(feed, video):
            with self._changed:
                if self._is_over or self._closed.is_set():
                    return
                if not each.number:
                    self._has_show_times = each.packet.pts is not None and not feed.is_untimed
                each.packet.pts, each.packet.dts = each.number, None  # The frame inherits it.
                self._packets.append(each)
                self._bytes, self._heard = self._bytes + each.packet.size, each.arrival
                self._duration = max(self._duration, each.time + duration)
                while len(self._packets) > 1 and (
                    self._bytes > _MOST_BYTES or each.time - self._packets[0].time > _MOST_SECONDS
                ):
                    self._drop(1)
                if each.decode_time > self._wanted:
                    self._changed.notify_all()
                while self._is_far_ahead(each) and not self._closed.is_set():
                    self._is_replay = self._origin is None  # A growing file stays a live one.
                    self._changed.wait(_POLL_SECONDS)
                    self._heard = time.monotonic()

    def _is_far_ahead(self, latest: TimedPacket) -> bool:
        """Only what has outrun the clock waits, so a pipe from a camera is never held up."""
        is_full = self._bytes > _MOST_BYTES / 2
        clock = 0 if self._is_replay else time.monotonic() - self._began
        lead = latest.decode_time - max(self._reached, clock)
        return not self.is_live and lead > (_WINDOW / 2 + INSTANT if is_full else _READ_AHEAD)


def _timed(feed: Feed, video: VideoStream) -> Iterator[tuple[TimedPacket, float]]:
    """From the first keyframe on, each packet with its duration."""
    tick, usual = float(video.time_base or 1), float(1 / (video.guessed_rate or DEFAULT_RATE))
    filled = (each for each in feed.container.demux(video) if each.size)
    packets, again = tee(dropwhile(lambda each: not each.is_keyframe, filled))

    def duration(packet: av.Packet[Any]) -> float:
        return (packet.duration or 0) * tick or usual

    def stamped(packet: av.Packet[Any]) -> tuple[float, float, bool]:
        if feed.is_untimed:
            return time.monotonic(), INSTANT, False
        stamp = math.nan if packet.pts is None else packet.pts * tick
        return stamp, duration(packet), packet.pts is not None and not packet.is_keyframe

    times = steady_times(map(stamped, again), lambda start, end: end - start <= BROADCAST_GAP)
    for number, (packet, shown) in enumerate(zip(packets, times, strict=True)):
        is_known = packet.pts is not None and packet.dts is not None
        delay = np.clip((packet.pts - packet.dts) * tick, 0, _WINDOW) if is_known else 0  # type: ignore[operator]
        timed = TimedPacket(
            packet, number, shown, shown - float(delay), packet.is_keyframe, time.monotonic()
        )
        yield timed, duration(packet)


def _why(error: Exception) -> str:
    if isinstance(error, av.ExitError | TimeoutError):
        return "it does not answer"
    if isinstance(error, av.InvalidDataError | av.ArgumentError | av.EOFError):
        return "what it sends is not video in a format that can be streamed"
    return failure(error)
