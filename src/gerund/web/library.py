"""The videos that the server may show, in its folder or uploaded, in forms that browsers play."""

import io
import math
import os
import re
import shutil
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import xxhash
from starlette.concurrency import run_in_threadpool

from gerund.errors import GerundError, UsageError, VideoError
from gerund.files import data_folder, make_data_folder
from gerund.video.discovery import find_videos
from gerund.video.identity import Stamp
from gerund.video.reader import VideoFile
from gerund.video.sampling import FrameSpec, Framing, Span, whole_span
from gerund.video.source import VideoInfo
from gerund.video.transforms import as_jpeg
from gerund.video.writer import write_clip

_LONGEST_NAME = 200  # bytes
_ABANDONED_SECONDS = 3600

PIECE_SECONDS = 10

_THUMBNAIL = FrameSpec(1, Framing(320, "crop"), snap_to_keyframes=True)
_THUMBNAIL_MS = 2000


class ApiError(GerundError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Uploads:
    """Each lies alone in a folder that is named after its content."""

    def __init__(self, folder: Path, megabytes: int) -> None:
        self.folder, self.limit = folder, megabytes * 10**6
        with suppress(OSError):  # The data folder may be one that others can read.
            folder.parent.chmod(0o700)
        for partial in folder.glob(".*.partial"):  # of a server that was killed
            if time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(partial, ignore_errors=True)

    def files(self) -> list[Path]:
        return sorted(self.folder.glob("[!.]*/*"), key=lambda file: file.name.casefold())

    def check_size(self, size: int) -> None:
        if size > self.limit:
            limit = f"{self.limit // 10**6:,} MB"
            raise ApiError(413, f"it is over the limit of {limit}; put it in the folder instead")

    async def receive(self, name: str, chunks: AsyncIterator[bytes]) -> Path:
        """Nothing is left of one that is cut off, too large or no video."""
        make_data_folder()
        self.folder.parent.mkdir(0o700, exist_ok=True)
        self.folder.mkdir(exist_ok=True)
        with TemporaryDirectory(".partial", ".", self.folder) as partial:
            with (file := Path(partial, _safe(name))).open("wb") as stream:
                async for chunk in chunks:
                    self.check_size(stream.tell() + len(chunk))
                    await run_in_threadpool(stream.write, chunk)
            return await run_in_threadpool(self._keep, file)

    def remove(self, file: Path) -> None:
        shutil.rmtree(file.parent)

    def _keep(self, file: Path) -> Path:
        with closing(VideoFile(str(file))) as video:
            video.info()
            (home := self.folder / video.content()).mkdir(exist_ok=True)
        return next(home.iterdir(), None) or file.replace(home / file.name)


def _safe(name: str) -> str:
    """A name that every file system takes, and that leads nowhere else."""
    plain = re.sub(r'[\x00-\x1f\x7f/\\:*?"<>|]', "_", name).strip(". ")
    stem, ending = os.path.splitext(plain or "video")
    return stem.encode(errors="replace")[:_LONGEST_NAME].decode(errors="ignore") + ending[:10]


@dataclass(frozen=True)
class LibraryVideo:
    """Requests name it by its id, and never by a path."""

    root: Path
    relative: str
    is_upload: bool

    @property
    def id(self) -> str:
        return _digest(f"{self.is_upload}/{self.relative}")

    @property
    def name(self) -> str:
        name = Path(self.relative).name if self.is_upload else Path(self.relative).as_posix()
        return name.encode(errors="backslashreplace").decode()

    def path(self) -> str:
        """Looked up each time, since a file may have been replaced by a link."""
        real = os.path.realpath(self.root / self.relative)
        if not (Path(real).is_relative_to(self.root) and os.path.isfile(real)):
            raise ApiError(404, "the video is no longer in the folder")
        return real

    def to_dict(self) -> dict[str, Any]:
        status = os.stat(self.path())
        return {
            "id": self.id,
            "name": self.name,
            "is_upload": self.is_upload,
            "bytes": status.st_size,
            "version": _digest(f"{self.root}/{status.st_size}/{status.st_ctime_ns}"),
        }


class Library:
    """Lists the videos in the served folder and among the uploads, and finds each by its id."""

    def __init__(self, folder: str | None, upload_megabytes: int) -> None:
        if folder is not None and not os.path.isdir(folder):
            problem = "it is not a folder" if os.path.exists(folder) else "no such folder"
            raise UsageError(f"{folder}: {problem}")
        self.folder = None if folder is None else Path(folder).resolve()
        self.key = _digest(str(self.folder or ""))
        self.uploads = Uploads(data_folder().resolve() / "uploads" / self.key, upload_megabytes)
        self._entries: dict[str, LibraryVideo] = {}
        self.scan()

    def scan(self) -> list[LibraryVideo]:
        self._entries = entries = {each.id: each for each in self._found()}
        return [*entries.values()]

    def known(self) -> list[LibraryVideo]:
        """As of the last scan."""
        return [*self._entries.values()]

    def entry(self, video: str) -> LibraryVideo:
        if (entry := self._entries.get(video)) is None:
            entry = next((each for each in self.scan() if each.id == video), None)
        if entry is None:
            raise ApiError(404, "there is no such video")
        return entry

    def uploaded(self, file: Path) -> LibraryVideo:
        return LibraryVideo(self.uploads.folder, str(file.relative_to(self.uploads.folder)), True)

    def _found(self) -> Iterator[LibraryVideo]:
        entries = [*map(self.uploaded, self.uploads.files())]
        if root := self.folder:
            found = (
                each for each in find_videos(str(root), self._may_enter) if isinstance(each, str)
            )
            entries += (LibraryVideo(root, os.path.relpath(each, root), False) for each in found)
        for entry in entries:
            with suppress(ApiError):
                entry.path()
                yield entry

    def _may_enter(self, folder: str) -> bool:
        """What a link within the folder leads to is listed under its own name."""
        return not os.path.islink(folder) and Path(folder) != self.uploads.folder.parent


def _digest(text: str) -> str:
    return xxhash.xxh3_128_hexdigest(os.fsencode(text))[:20]


class Media:
    """Makes thumbnails of videos, and pieces that every browser plays."""

    def __init__(self) -> None:
        # A file's table of frames takes a reading of all of it.
        self._files = lru_cache(16)(lambda path, _: VideoFile(path))

    def info(self, path: str) -> VideoInfo:
        with self._opened(path) as file:
            return file.info()

    def size(self, path: str) -> tuple[int, int] | None:
        """The width and height that boxes are measured in. None where nothing can be decoded."""
        with self._opened(path) as file, suppress(VideoError):
            (span,) = whole_span(file.info().duration)
            ((batch,),) = file.read_frames({span: [replace(_THUMBNAIL, keyframes_only=True)]})
            return None if batch.frames is None else batch.size
        return None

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
