"""Reads a video file: chooses the frames of each span, and hands them out as they are decoded."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from threading import Event, Lock

import av
import numpy as np

from gerund.errors import VideoError, cause
from gerund.linalg import Pixels
from gerund.video.container import footage_streams, open_container
from gerund.video.decoder import Decoded, Decoder
from gerund.video.identity import Stamp, content_hash
from gerund.video.index import FrameIndex, scan
from gerund.video.sampling import INSTANT, Box, FrameSpec, Span
from gerund.video.source import FrameBatch, FrameSpecs, VideoInfo
from gerund.video.transforms import FrameTransform, whole_picture

_LONG_FRAMES, _TRANSFORMS_KEPT = 5000, 16
_QUICKLY_HASHED_BYTES = 50_000_000
MOST_HELD_PIXELS = 60_000_000

_COSTLY_PIXELS = 500_000  # From about here, decoding up to a frame costs more than the models.
_SNAPPING_PARTS = 8


class VideoFile:
    """A file as a source of frames. It is opened only when needed: a stored one costs a `stat`."""

    def __init__(self, path: str, stop: Event | None = None) -> None:
        self.path, self.stamp = path, Stamp.of(path)
        self.is_settled = self.stamp.is_settled()
        self._stop, self._lock = stop or Event(), Lock()
        self._content: str | None = None
        self._scanned: FrameIndex | None = None
        self._idle_decoder: Decoder | None = None
        self._held: dict[int, Decoded] = {}
        self._pixel_aspect = 1.0

    def content(self) -> str:
        """Its hash. What is no video, or is past a limit, is refused before all of it is read."""
        with self._lock:
            if self._content is None:
                if self.stamp.size > _QUICKLY_HASHED_BYTES:
                    with open_container(self.path) as container:
                        footage_streams(container)
                content = content_hash(self.path, self._stop)
                self.check_unchanged()
                self._content = content
            return self._content

    def check_unchanged(self) -> None:
        self.stamp.check_current(self.path)

    def info(self) -> VideoInfo:
        return self.index().info

    def read_frames(self, wanted: FrameSpecs) -> Generator[list[FrameBatch], None, None]:
        """From one pass, so that neighbouring spans do not each start from their keyframe."""
        index, held = self.index(), self._held
        plan = FramePlan(index, wanted)
        later = ((s, each) for s, own in wanted.items() for spec in own for each in spec.held)
        numbers, ahead = (
            plan.numbers,
            {n for span, spec in later for n in _choose(index, span, spec)},
        )
        ahead = ahead if len(ahead | numbers) * index.pixels <= MOST_HELD_PIXELS else set()
        try:
            if numbers <= held.keys():
                frames = (held[number] for number in sorted(numbers))
                yield from plan.batches(frames, self._pixel_aspect)
                return
            with self._decoder() as decoder:
                decoded, self._pixel_aspect = decoder.frames(numbers | ahead), decoder.pixel_aspect
                if ahead:
                    self._held = held = {each.number: each for each in decoded}
                yield from plan.batches(held.values() if ahead else decoded, self._pixel_aspect)
        except av.FFmpegError as error:
            raise unconvertible(error) from None

    def thumbnail(self, span: Span, spec: FrameSpec) -> Pixels | None:
        """The span's frames side by side. It is None where none can be decoded."""
        ((batch,),) = self.read_frames({span: [spec]})
        return None if batch.frames is None else np.hstack([*batch.frames])

    def picture(self, moment: float) -> Pixels:
        with self._decoder() as decoder:
            for found in decoder.frames({self.index().frame_near(moment, 0)}):
                return whole_picture(found.frame, decoder.pixel_aspect)
        raise VideoError("its pictures cannot be decoded")

    def play(self, start: float, end: float) -> Generator[tuple[float, av.VideoFrame], None, None]:
        """Frames with their times, from that on screen at `start` to before that at `end`."""
        with self._decoder() as decoder:
            yield from decoder.play(*self.index().frames_between(start, end))

    def close(self) -> None:
        with self._lock:
            if self._idle_decoder is not None:
                self._idle_decoder.close()
            self._idle_decoder, self._held = None, {}

    def index(self) -> FrameIndex:
        with self._lock:
            if self._scanned is None:
                with open_container(self.path) as container:
                    self._scanned = scan(container, self._stop)
            return self._scanned

    @contextmanager
    def _decoder(self) -> Iterator[Decoder]:
        """One of a long file is kept open, since opening reads its whole table of frames.

        No more are, since many videos may be waiting for the models.
        """
        with self._lock:
            idle, self._idle_decoder = self._idle_decoder, None
        decoder = idle or Decoder(self.path, self.index(), self._stop)
        try:
            yield decoder
        except av.FFmpegError as error:
            raise unconvertible(error) from None
        finally:
            is_long = len(self.index().times) >= _LONG_FRAMES
            with self._lock:
                if is_long and self._idle_decoder is None:
                    self._idle_decoder = decoder
                else:
                    decoder.close()


def unconvertible(error: av.FFmpegError) -> VideoError:
    return VideoError(f"its pictures cannot be converted: {cause(error)}")


@dataclass
class _PendingBatch:
    """The frames of one span for one spec, while they come in."""

    spec: FrameSpec
    numbers: list[int]
    frames: dict[int, Pixels] = field(default_factory=dict)
    is_damaged: bool = False
    size: tuple[int, int] = (0, 0)
    last: tuple[av.VideoFrame, Box, Pixels] | None = None
    """One frame may stand for many, and is then converted once."""

    def is_over(self, index: FrameIndex, latest: int) -> bool:
        """Groups are decoded in order, so a frame of an earlier one will not come any more."""
        lacking = max((n for n in self.numbers if n not in self.frames), default=None)
        return lacking is None or index.group_of(lacking) < index.group_of(latest)

    def batch(self, index: FrameIndex) -> FrameBatch:
        """The nearest frame stands in for one that could not be decoded."""
        frames = self.frames
        is_damaged = self.is_damaged or len(frames) < len(set(self.numbers))
        if not frames:
            return FrameBatch(None, is_damaged)
        nearest = [
            number if number in frames else min(frames, key=lambda other: abs(other - number))
            for number in self.numbers
        ]
        stacked = np.stack([frames[number] for number in nearest])
        return FrameBatch(stacked, is_damaged, index.times[nearest].tolist(), self.size)


class FramePlan:
    """The frames that some spans need, and the batches that they make once they are decoded."""

    def __init__(self, index: FrameIndex, wanted: FrameSpecs) -> None:
        self._index = index
        self._waiting = deque(
            [_PendingBatch(spec, _choose(index, span, spec)) for spec in specs]
            for span, specs in wanted.items()
        )
        self.numbers = self.numbers_of(lambda _: True)

    def numbers_of(self, is_meant: Callable[[FrameSpec], bool]) -> set[int]:
        meant = (each for own in self._waiting for each in own if is_meant(each.spec))
        return {number for each in meant for number in each.numbers}

    def batches(
        self, decoded: Iterable[Decoded], pixel_aspect: float
    ) -> Iterator[list[FrameBatch]]:
        index, waiting = self._index, self._waiting
        needing: dict[int, list[tuple[_PendingBatch, Box]]] = {}
        for pending in (pending for of_a_span in waiting for pending in of_a_span):
            boxes = dict(zip(pending.numbers, pending.spec.boxes(), strict=False))
            for number, box in boxes.items():
                needing.setdefault(number, []).append((pending, box))
        make = partial(FrameTransform, pixel_aspect=pixel_aspect)
        transform_for = lru_cache(_TRANSFORMS_KEPT)(make)
        for number, frame, is_damaged in decoded:
            for pending, box in needing.pop(number, ()):
                transform = transform_for(pending.spec)
                pending.size = pending.size if pending.frames else transform.size(frame)
                if pending.last is None or pending.last[0] is not frame or pending.last[1] != box:
                    pending.last = frame, box, transform.apply(frame, box)
                pending.frames[number] = pending.last[2]
                pending.is_damaged |= is_damaged
            while waiting and all(each.is_over(index, number) for each in waiting[0]):
                yield [each.batch(index) for each in waiting.popleft()]
        yield from ([each.batch(index) for each in of_a_span] for of_a_span in waiting)


def _choose(index: FrameIndex, span: Span, spec: FrameSpec) -> list[int]:
    moments = spec.moments(span)
    if span.end_ms / 1000 <= index.first_time:
        return []
    if spec.keyframes_only:
        keyframes = index.keyframes_in(span.start_ms / 1000, span.end_ms / 1000)
        if not keyframes and not span.start_ms:  # An edit list hides the first one.
            keyframes = [index.frame_near(0, 0)]
        nearest = (min(keyframes, key=lambda key: abs(index.times[key] - at)) for at in moments)
        return [*nearest] if keyframes else []
    if spec.snap_to_keyframes and index.pixels >= _COSTLY_PIXELS:
        return _cheapest(index, moments, span.tolerance(spec.frames, _SNAPPING_PARTS))
    tolerance = 0 if spec.dense or spec.crops else span.tolerance(spec.frames)
    return [index.frame_near(moment, tolerance) for moment in moments]


def _cheapest(index: FrameIndex, moments: Sequence[float], tolerance: float) -> list[int]:
    """Decoding runs from a keyframe to the last frame wanted after it, so that is taken early."""
    numbers = [index.frame_near(moment, tolerance) for moment in moments]
    for group, slot in {index.group_of(number): at for at, number in enumerate(numbers)}.items():
        if numbers[slot] != index.keyframes[group]:
            numbers[slot] = index.frame_near(moments[slot] - tolerance + INSTANT, 0)
    return numbers
