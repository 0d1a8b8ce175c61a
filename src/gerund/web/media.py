"""Pictures and pieces of videos, in forms that every browser shows."""

import io
import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from threading import Event

from PIL import Image

from gerund.errors import VideoError
from gerund.video.excerpt import write_excerpt
from gerund.video.file import VideoFile
from gerund.video.framing import Framing
from gerund.video.identity import Stamp
from gerund.video.sampling import Span, View
from gerund.video.source import Extent
from gerund.web.refusal import RefusalError

PIECE_SECONDS = 10

_THUMBNAIL = View(1, Framing(320, "crop"), is_thrifty=True)
_GLANCE_MS = 2000


class Media:
    def __init__(self) -> None:
        # A file's table of frames takes a reading of all of it.
        self._files = lru_cache(16)(lambda path, _: VideoFile(path, Event()))

    def extent(self, path: str) -> Extent:
        with self._opened(path) as file:
            return file.extent()

    def thumbnail(self, path: str, moment: float | None) -> bytes:
        """A JPEG of the square at the centre, by default halfway through."""
        with self._opened(path) as file:
            span = Span(0, end := max(round(1000 * file.extent().duration), 1))
            if moment is not None:
                start = min(round(1000 * moment), end - 1)
                span = Span(start, min(start + _GLANCE_MS, end))
            ((shot,),) = file.shoot({span: [_THUMBNAIL]})
        if shot.pictures is None:
            raise VideoError("its pictures cannot be decoded")
        Image.fromarray(shot.pictures[0]).save(jpeg := io.BytesIO(), "JPEG", quality=82)
        return jpeg.getvalue()

    def piece(self, path: str, number: int) -> bytes:
        """An MP4 of a few seconds, so that any point of any length plays at once."""
        with self._opened(path) as file:
            duration = file.extent().duration
            if number >= (count := piece_count(duration)):
                raise RefusalError(404, f"the video has {count:,} pieces, from 0")
            end = duration if number + 1 == count else (number + 1) * PIECE_SECONDS
            write_excerpt(file, number * PIECE_SECONDS, end, mp4 := io.BytesIO(), is_preview=True)
        return mp4.getvalue()

    @contextmanager
    def _opened(self, path: str) -> Iterator[VideoFile]:
        with closing(self._files(path, Stamp.of(path))) as file:
            yield file


def piece_count(duration: float) -> int:
    """The last takes in a rest of under a second."""
    return max(math.ceil((duration - 1) / PIECE_SECONDS), 1)
