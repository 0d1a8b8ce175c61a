"""Pictures and pieces of videos, in forms that every browser shows."""

import io
import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import lru_cache

from gerund.errors import VideoError
from gerund.video.identity import Stamp
from gerund.video.reader import VideoFile
from gerund.video.sampling import FrameSpec, Framing, Span, whole_span
from gerund.video.source import VideoInfo
from gerund.video.transforms import as_jpeg
from gerund.video.writer import write_clip
from gerund.web.library import ApiError

PIECE_SECONDS = 10

_THUMBNAIL = FrameSpec(1, Framing(320, "crop"), snap_to_keyframes=True)
_THUMBNAIL_MS = 2000


class Media:
    def __init__(self) -> None:
        # A file's table of frames takes a reading of all of it.
        self._files = lru_cache(16)(lambda path, _: VideoFile(path))

    def info(self, path: str) -> VideoInfo:
        with self._opened(path) as file:
            return file.info()

    def thumbnail(self, path: str, moment: float | None) -> bytes:
        """A JPEG of the square at the centre, by default halfway through."""
        with self._opened(path) as file:
            (span,) = whole_span(file.info().duration)
            if moment is not None:
                start = min(round(1000 * moment), span.end_ms - 1)
                span = Span(start, min(start + _THUMBNAIL_MS, span.end_ms))
            if (frame := file.thumbnail(span, _THUMBNAIL)) is None:
                raise VideoError("its pictures cannot be decoded")
        return as_jpeg(frame, 82)

    def piece(self, path: str, number: int) -> bytes:
        """An MP4 of a few seconds, so that any point of any length plays at once."""
        with self._opened(path) as file:
            duration = file.info().duration
            if number >= (count := piece_count(duration)):
                raise ApiError(404, f"the video has {count:,} pieces, from 0")
            end = duration if number + 1 == count else (number + 1) * PIECE_SECONDS
            write_clip(file, number * PIECE_SECONDS, end, mp4 := io.BytesIO(), is_preview=True)
        return mp4.getvalue()

    @contextmanager
    def _opened(self, path: str) -> Iterator[VideoFile]:
        with closing(self._files(path, Stamp.of(path))) as file:
            yield file


def piece_count(duration: float) -> int:
    """The last takes in a rest of under a second."""
    return max(math.ceil((duration - 1) / PIECE_SECONDS), 1)
