"""A video file as a source of pictures."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import Event, Lock

import av
import numpy as np

from gerund.errors import VideoError, cause
from gerund.vectors import Pixels
from gerund.video.container import footage_streams, open_container
from gerund.video.decoder import Decoder
from gerund.video.identity import Stamp
from gerund.video.index import FrameIndex, scan
from gerund.video.pictures import Framer
from gerund.video.sampling import Span, View
from gerund.video.source import Extent, Shot


class VideoFile:
    """Opens the file only when it has to, so a stored video costs one `stat`."""

    def __init__(self, path: str, stop: Event) -> None:
        self.path, self.stamp = path, Stamp.of(path)
        self._stop, self._lock = stop, Lock()
        self._scanned: FrameIndex | None = None
        self._idle_decoders: list[Decoder] = []

    def check_header(self) -> None:
        """Refuse what is no video, or is past a limit, before all of it is read."""
        with open_container(self.path) as container:
            footage_streams(container)

    def check_unchanged(self) -> None:
        if Stamp.of(self.path) != self.stamp:
            raise VideoError("the file changed while it was read; try again once it is complete")

    def extent(self) -> Extent:
        return self._index().extent

    def shoot(self, span: Span, views: Sequence[View]) -> list[Shot]:
        chosen = [self._choose(span, view.frames) for view in views]
        pictures: list[dict[int, Pixels]] = [{} for _ in views]
        intact = set()
        with self._decoder() as decoder:
            framers = [Framer(view.framing, decoder.pixel_aspect) for view in views]
            for number, frame, is_damaged in decoder.frames(set().union(*chosen)):
                if not is_damaged:
                    intact.add(number)
                for numbers, framer, framed in zip(chosen, framers, pictures, strict=True):
                    if number in numbers:
                        framed[number] = framer.picture(frame)
        return [
            Shot(_in_order(numbers, framed), is_damaged=not intact.issuperset(numbers))
            for numbers, framed in zip(chosen, pictures, strict=True)
        ]

    def close(self) -> None:
        with self._lock:
            while self._idle_decoders:
                self._idle_decoders.pop().close()

    def _choose(self, span: Span, count: int) -> list[int]:
        """One frame from each of `count` equal slots."""
        tolerance = span.tolerance(count)
        return [self._index().frame_near(moment, tolerance) for moment in span.moments(count)]

    def _index(self) -> FrameIndex:
        with self._lock:
            if self._scanned is None:
                with open_container(self.path) as container:
                    self._scanned = scan(container, self._stop)
            return self._scanned

    @contextmanager
    def _decoder(self) -> Iterator[Decoder]:
        """Reuse an open decoder, since opening a long file reads its whole table of frames."""
        with self._lock:
            idle = self._idle_decoders.pop() if self._idle_decoders else None
        decoder = idle or Decoder(self.path, self._index(), self._stop)
        try:
            yield decoder
        except av.FFmpegError as error:
            raise VideoError(f"its pictures cannot be converted: {cause(error)}") from None
        finally:
            with self._lock:
                self._idle_decoders.append(decoder)


def _in_order(numbers: list[int], pictures: dict[int, Pixels]) -> Pixels | None:
    """The nearest picture stands in for one that could not be decoded."""
    if not pictures:
        return None
    nearest = (min(pictures, key=lambda other: abs(other - number)) for number in numbers)
    return np.stack([pictures[number] for number in nearest])
