"""A video file as a source of pictures."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from threading import Event, Lock

import av

from gerund.errors import VideoError, cause
from gerund.video.container import footage_streams, open_container
from gerund.video.decoder import Decoder
from gerund.video.identity import Stamp, content_hash
from gerund.video.index import FrameIndex, scan
from gerund.video.sampling import Span, View
from gerund.video.shooting import shoot
from gerund.video.source import Extent, Shot

_LONG_FRAMES = 5000
_QUICKLY_HASHED_BYTES = 50_000_000


class VideoFile:
    """Opens the file only when it has to, so a stored video costs one `stat`."""

    def __init__(self, path: str, stop: Event) -> None:
        self.path, self.stamp = path, Stamp.of(path)
        self.is_settled = self.stamp.is_settled()
        self._stop, self._lock = stop, Lock()
        self._content: str | None = None
        self._scanned: FrameIndex | None = None
        self._idle_decoder: Decoder | None = None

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
        if Stamp.of(self.path) != self.stamp:
            raise VideoError("the file changed while it was read; try again once it is complete")

    def extent(self) -> Extent:
        return self.index().extent

    def shoot(self, wanted: Mapping[Span, Sequence[View]]) -> Generator[list[Shot], None, None]:
        """From one pass, so that neighbouring spans do not each start from their keyframe."""
        with self._decoder() as decoder:
            yield from shoot(decoder, self.index(), wanted)

    def play(self, start: float, end: float) -> Generator[tuple[float, av.VideoFrame], None, None]:
        """Frames with their times, from that on screen at `start` to before that at `end`."""
        with self._decoder() as decoder:
            yield from decoder.play(*self.index().frames_between(start, end))

    def close(self) -> None:
        with self._lock:
            if self._idle_decoder is not None:
                self._idle_decoder.close()
            self._idle_decoder = None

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
            raise VideoError(f"its pictures cannot be converted: {cause(error)}") from None
        finally:
            is_long = len(self.index().times) >= _LONG_FRAMES
            with self._lock:
                if is_long and self._idle_decoder is None:
                    self._idle_decoder = decoder
                else:
                    decoder.close()
