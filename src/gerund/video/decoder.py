"""Decoding chosen frames, and as few others as the codec allows."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from itertools import groupby
from threading import Event
from typing import Any, NamedTuple, cast

import av
from av.stream import Discard
from av.video.stream import VideoStream

from gerund.video.container import MAX_PIXELS, check_frame_size, open_container
from gerund.video.index import FrameIndex, Landmark

_SEEK_DISTANCE = 250  # packets; nearer ones are reached sooner by reading on
_MAX_REORDERING = 16
_PROGRESSIVE = 1  # AV_FIELD_PROGRESSIVE


class Decoded(NamedTuple):
    number: int
    frame: av.VideoFrame
    is_damaged: bool


class Decoder:
    """One open file, for one thread at a time.

    Every frame is decoded from the keyframe that it follows, so its pixels do not depend on which
    other frames are asked for.
    """

    def __init__(self, path: str, index: FrameIndex, stop: Event) -> None:
        self._path, self._index, self._stop = path, index, stop
        self._can_seek, self._next_number = True, 0
        self._open()
        self.pixel_aspect = float(self._stream.sample_aspect_ratio or 1)

    def close(self) -> None:
        self._container.close()

    def frames(self, numbers: set[int]) -> Iterator[Decoded]:
        """Those of the frames that can be decoded."""
        for group, members in groupby(sorted(numbers), self._index.group_of):
            wanted = set(members)
            for decoded in self._take(wanted, group):
                wanted = wanted - {decoded.number}
                yield decoded
            if wanted and group > 0:
                # With intra refresh, a "keyframe" gives no picture until a sweep later.
                yield from self._take(wanted, group - 1)

    def play(self, group: int, numbers: set[int]) -> Iterator[tuple[float, av.VideoFrame]]:
        """Straight through from a keyframe, so that open groups keep their leading frames."""
        earliest = min(numbers, key=self._index.times.item)
        if group > 0 and all(number != earliest for number, _ in self._decode(group, {earliest})):
            group -= 1  # as in `frames`
        for number, frame in self._decode(group, numbers):
            if number in numbers:
                yield float(self._index.times[number]), frame

    def _take(self, numbers: set[int], group: int) -> Iterator[Decoded]:
        """The frame that is on screen at each one's time, decoding from the given keyframe."""
        times, on_screen = self._index.times, None
        waiting = sorted(numbers, key=times.item)
        self._is_damaged = False
        for number, frame in self._decode(group, numbers):
            self._is_damaged |= frame.is_corrupt
            if on_screen is None and frame.key_frame:
                on_screen = frame  # It stands in for the frames that lead it in an open group.
            while waiting and times[waiting[0]] <= times[number]:
                wanted = waiting.pop(0)
                shown = frame if times[wanted] == times[number] else on_screen
                if shown is not None:
                    yield Decoded(wanted, shown, self._is_damaged)
            if not waiting:
                return
            on_screen = frame
        if on_screen is not None:
            yield from (Decoded(wanted, on_screen, self._is_damaged) for wanted in waiting)

    def _decode(self, group: int, wanted: set[int]) -> Iterator[tuple[int, av.VideoFrame]]:
        """Numbered frames in the order shown, from a keyframe to the last wanted one."""
        index, shown = self._index, int(self._index.keyframes[group]) - 1
        for number, packet in self._packets_for(group, max(wanted)):
            codec = self._stream.codec_context
            if packet is not None:
                packet.pts, packet.dts = number, None  # The frame inherits its packet's number.
            skip = self._skips_unreferenced and number not in wanted
            codec.skip_frame = "NONREF" if skip else "DEFAULT"
            try:
                frames = codec.decode(packet)
            except av.FFmpegError:
                self._is_damaged = True
                continue
            for frame in frames:
                check_frame_size(frame.width, frame.height)
                if index.has_show_times and frame.pts is not None:
                    shown = frame.pts
                elif packet is None:
                    shown += 1
                else:
                    shown = max(shown + 1, number - codec.reorder_depth)
                yield min(shown, len(index.times) - 1), frame

    def _packets_for(self, group: int, last: int) -> Iterator[tuple[int, av.Packet[Any] | None]]:
        """The packets from a keyframe until frame `last` is known, then None to drain the codec."""
        index = self._index
        first = int(index.keyframes[group])
        if not index.has_show_times and last != first:
            following = index.keyframes[index.group_of(last) + 1 :][:1]
            last = min([last + _MAX_REORDERING, *(following - 1).tolist()])
        packet = self._go_to(group)
        self._stream.codec_context.flush_buffers()
        while packet is not None:
            yield self._next_number - 1, packet
            packet = self._read() if self._next_number <= last else None
        yield last, None

    def _go_to(self, group: int) -> av.Packet[Any] | None:
        """The packet of a keyframe."""
        target = int(self._index.keyframes[group])
        if not 0 <= target - self._next_number <= _SEEK_DISTANCE:
            if self._can_seek and group > 0:
                if (packet := self._seek(group)) is not None:
                    self._next_number = target + 1
                    return packet
                self._can_seek = False
                self._reopen()
            elif target < self._next_number:
                self._reopen()
        while (packet := self._read()) is not None and self._next_number <= target:
            self._pass_over(packet)
        return packet

    def _seek(self, group: int) -> av.Packet[Any] | None:
        """Some formats land late, so aim one keyframe early, and check the landing."""
        aim, goal = (
            Landmark(*row) for row in self._index.landmarks[group - 1 : group + 1].tolist()
        )
        try:
            self._container.seek(aim.timestamp, stream=self._stream)
        except av.FFmpegError:
            return None
        self._packets = self._container.demux(self._stream)
        while (packet := self._read()) is not None:
            here = Landmark.of(packet)
            if here.position >= goal.position:
                return packet if here == goal and goal.position >= 0 else None
            self._pass_over(packet)
        return None

    def _pass_over(self, packet: av.Packet[Any]) -> None:
        """The frames after a skipped packet may still need the settings that it carries."""
        if packet.has_sidedata("new_extradata") or packet.has_sidedata("palette"):
            with suppress(av.FFmpegError):
                self._stream.codec_context.flush_buffers()
                self._stream.codec_context.decode(packet)

    def _read(self) -> av.Packet[Any] | None:
        if self._stop.is_set():
            raise CancelledError
        self._next_number += 1
        try:
            return next((packet for packet in self._packets if packet.size), None)
        except av.FFmpegError:
            return None

    def _open(self) -> None:
        self._container = open_container(self._path)
        self._stream = cast(VideoStream, self._container.streams[self._index.stream])
        for other in self._container.streams:
            if other.index != self._stream.index:
                other.discard = Discard.all
        codec = self._stream.codec_context
        codec.thread_count = 1  # The pipeline runs a decoder on each core.
        codec.options = {"max_pixels": str(MAX_PIXELS)}
        # In HEVC a higher layer may use an "unreferenced" frame, and a field is half a picture.
        self._skips_unreferenced = (
            self._index.has_show_times
            and codec.name == "h264"
            and codec.field_order == _PROGRESSIVE
        )
        self._packets = self._container.demux(self._stream)
        self._next_number = 0

    def _reopen(self) -> None:
        self.close()
        self._open()
