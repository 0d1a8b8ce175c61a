"""Segments and hits as clips in a folder."""

import math
import os
import re
import tempfile
from collections.abc import Iterable
from contextlib import closing
from itertools import count
from pathlib import Path
from threading import Event

import av

from gerund.errors import GerundError, UsageError, VideoError, cause
from gerund.moments import Hit, Segment
from gerund.paths import File, composed
from gerund.replacing import replacing
from gerund.video.excerpt import write_excerpt
from gerund.video.file import VideoFile

_NAME_BYTES = 80  # for each of two parts, where file systems allow 255 in all


class Cutter:
    """Checks the folder at once, and keeps a video open for as long as its clips follow on."""

    def __init__(self, folder: File, padding: float = 0) -> None:
        if not (isinstance(padding, int | float) and 0 <= padding < math.inf):
            raise UsageError(f"the padding must be seconds from 0 up, not {padding!r}")
        self._folder, self._padding = Path(folder), float(padding)
        self._file: VideoFile | None = None
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise UsageError(f"cannot write clips to {folder}: {cause(error)}") from None

    def cut(self, moment: Segment | Hit) -> Path:
        if moment.video is None:
            raise UsageError("only a file can be cut, and these were frames")
        try:
            return self._write(self._opened(moment.video), moment)
        except VideoError as error:
            raise VideoError(f"{moment.video}: {error}") from None
        except (av.FFmpegError, OSError) as error:
            raise GerundError(f"cannot write a clip to {self._folder}: {cause(error)}") from None

    def close(self) -> None:
        if self._file is not None:
            self._file.close()

    def _opened(self, video: str) -> VideoFile:
        if self._file is None or self._file.path != video:
            self.close()
            self._file = VideoFile(video, Event())
        return self._file

    def _write(self, file: VideoFile, moment: Segment | Hit) -> Path:
        start = max(moment.start - self._padding, 0)
        end = min(moment.end + self._padding, file.extent().duration)
        if not start < end:
            raise VideoError(f"it has nothing from {moment.start:g} s to {moment.end:g} s")
        target = _claim(self._folder, _stem(moment))
        try:
            with replacing(target) as partial, partial.open("wb") as stream:
                write_excerpt(file, start, end, stream)
        except BaseException:
            target.unlink()
            raise
        return target


def cut(moments: Iterable[Segment | Hit], folder: File, *, padding: float = 0) -> list[Path]:
    """Write each as a clip, `padding` seconds longer at both ends. No file is overwritten."""
    with closing(Cutter(folder, padding)) as cutter:
        return [*map(cutter.cut, moments)]


def _stem(moment: Segment | Hit) -> str:
    minutes, seconds = divmod(int(moment.start), 60)
    parts = [
        _safe(Path(moment.video or "").stem) or "video",
        f"{minutes // 60}h{minutes % 60:02}m{seconds:02}s",
    ]
    return "_".join(filter(None, [*parts, _safe(getattr(moment, "action", ""))]))


def _safe(text: str) -> str:
    """No separator, dot or sign that means something to a shell or a file system."""
    words = re.findall(r"[^\x00-/:-@\[-^`{-\xa0\u2000-\u206f\ud800-\udfff]+", composed(text))
    return "-".join(words).encode()[:_NAME_BYTES].decode(errors="ignore")


def _claim(folder: Path, stem: str) -> Path:
    """Creates an empty file, under the first name that nothing has."""
    for number in count(1):
        target = folder / (f"{stem}.mp4" if number == 1 else f"{stem}_{number}.mp4")
        if not os.path.lexists(target):
            target.touch(exist_ok=False)
            break
    return target
