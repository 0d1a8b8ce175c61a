"""Cuts segments and hits into clips, whose names tell their source and their start."""

import math
import re
import tempfile
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import av

from gerund.errors import GerundError, UsageError, VideoError, cause
from gerund.files import File, composed, move_to_free_name, partial_beside
from gerund.results import Hit, Segment
from gerund.video.reader import VideoFile
from gerund.video.writer import write_clip

_NAME_BYTES = 80  # for each of two parts, where file systems allow 255 in all
_START = re.compile(r"_(\d+)h(\d\d)m(\d\d)s(?=_|$)")


class Cutter:
    """Checks the folder at once, and keeps a video open for as long as its clips follow on."""

    def __init__(self, folder: File, padding: float = 0) -> None:
        if not (isinstance(padding, int | float) and 0 <= padding < math.inf):
            raise UsageError(f"the padding must be seconds from 0 up, not {padding!r}")
        self._folder, self._padding = clip_folder(folder), float(padding)
        self._file: VideoFile | None = None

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
            self._file = VideoFile(video)
        return self._file

    def _write(self, file: VideoFile, moment: Segment | Hit) -> Path:
        start = max(moment.start - self._padding, 0)
        end = min(moment.end + self._padding, file.info().duration)
        if not start < end:
            raise VideoError(f"it has nothing from {moment.start:g} s to {moment.end:g} s")
        stem = clip_stem(file.path, moment.start, getattr(moment, "action", ""))
        target = self._folder / f"{stem}.mp4"
        with partial_beside(target) as partial:
            with partial.open("wb") as stream:
                write_clip(file, start, end, stream)
            return move_to_free_name(partial, target)


def clip_folder(folder: File) -> Path:
    """Makes it, and checks that it can be written to."""
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UsageError(f"cannot write clips to {folder}: {cause(error)}") from None
    return Path(folder)


def cut(moments: Iterable[Segment | Hit], folder: File, *, padding: float = 0) -> list[Path]:
    """Write each as a clip, `padding` seconds longer at both ends. No file is overwritten."""
    with closing(Cutter(folder, padding)) as cutter:
        return [*map(cutter.cut, moments)]


def clip_stem(source: str, start: float, action: str) -> str:
    minutes, seconds = divmod(int(start), 60)
    time = f"{minutes // 60}h{minutes % 60:02}m{seconds:02}s"
    return "_".join(filter(None, [source_stem(source), time, safe_name(action)]))


def source_stem(source: str) -> str:
    return safe_name(Path(source).stem) or "video"


def origins_of(clip: str) -> dict[str, int]:
    """If it is named as a clip is: its start in its source, by the source's stem."""
    stem = composed(Path(clip).stem)
    return {
        stem[: each.start()]: 3600 * int(each[1]) + 60 * int(each[2]) + int(each[3])
        for each in _START.finditer(stem)
    }


def safe_name(text: str) -> str:
    """No separator, dot or sign that means something to a shell or a file system."""
    words = re.findall(r"[^\x00-/:-@\[-^`{-\xa0\u2000-\u206f\ud800-\udfff]+", composed(text))
    return "-".join(words).encode()[:_NAME_BYTES].decode(errors="ignore")
