"""The snapshots and clips of events, in a folder whose size is capped."""

import re
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from threading import Lock
from typing import BinaryIO, Protocol

import av

from gerund.errors import GerundError, cause
from gerund.files import File, atomic_write, remove
from gerund.io.clips import clip_folder, safe_name
from gerund.linalg import Pixels
from gerund.messages import notice
from gerund.results import Event
from gerund.video.live import age_of
from gerund.video.reader import VideoFile
from gerund.video.transforms import as_jpeg
from gerund.video.writer import write_clip

CLIP_SECONDS = 30.0
"""How much of an event its clip holds at most."""

_AFTER, _INTO = (
    2.0,
    1.25,
)  # seconds that a clip goes on, and by which a snapshot may follow the start
_QUALITY, _ABANDONED_SECONDS = 85, 600
_OWN_PARTIAL = re.compile(r"\.\d{8}-\d{6}_")
_OWN_NAME = re.compile(r"\d{8}-\d{6}_.*_[0-9a-f]{16}\.(jpg|mp4)")


class Footage(Protocol):
    """The video that is being watched. Positions are seconds from its start."""

    def wall_time(self, position: float) -> float: ...

    def picture(self, position: float) -> Pixels: ...

    def write_clip(self, start: float, end: float, target: BinaryIO) -> None: ...


class FileFootage:
    """A complete file, whose recording is taken to have ended when it was last written."""

    def __init__(self, file: VideoFile, duration: float) -> None:
        self._file, self._duration = file, duration

    def wall_time(self, position: float) -> float:
        return max(self._file.stamp.modified_ns / 1e9 - self._duration, 0) + position

    def picture(self, position: float) -> Pixels:
        return self._file.picture(position)

    def write_clip(self, start: float, end: float, target: BinaryIO) -> None:
        write_clip(self._file, start, min(end, self._duration), target)


class Recordings:
    """It deletes the oldest of its own files, which it knows by their names, and no others."""

    def __init__(self, folder: File, gigabytes: float, before: float) -> None:
        self.folder, self.before = clip_folder(folder).absolute(), before
        self._most_bytes, self._lock = gigabytes * 1e9, Lock()
        own = (each for each in self.folder.iterdir() if _OWN_NAME.fullmatch(each.name))
        found = sorted((each.stat().st_mtime, each, each.stat().st_size) for each in own)
        self._files = deque((path, size) for _, path, size in found)
        self._bytes = sum(size for _, size in self._files)
        self._last_problem = ""
        for each in self.folder.glob(".*.partial"):  # what a crash left
            with suppress(OSError):
                if _OWN_PARTIAL.match(each.name) and age_of(str(each)) > _ABANDONED_SECONDS:
                    remove(each)
        self._make_room()

    def snapshot(self, event: Event, footage: Footage, end: float) -> str | None:
        def write(target: BinaryIO) -> None:
            moment = event.start + min((end - event.start) / 2, _INTO)
            target.write(as_jpeg(footage.picture(moment), _QUALITY))

        return self._keep(event, "jpg", write)

    def clip(self, event: Event, footage: Footage, end: float) -> str | None:
        start, end = (
            max(event.start - self.before, 0),
            min(end + _AFTER, event.start + CLIP_SECONDS),
        )
        return self._keep(event, "mp4", lambda target: footage.write_clip(start, end, target))

    def _keep(self, event: Event, ending: str, write: Callable[[BinaryIO], object]) -> str | None:
        """An event is told even if its file cannot be written."""
        parts = f"{event.start_time:%Y%m%d-%H%M%S}", *map(safe_name, (event.source, event.action))
        target = self.folder / f"{'_'.join(parts)}_{event.id}.{ending}"
        try:
            with atomic_write(target) as partial:
                with partial.open("wb") as stream:
                    write(stream)
                if (size := partial.stat().st_size) > self._most_bytes:
                    raise GerundError("it alone is over the folder's cap")
                with self._lock:
                    self._files.append((target, size))
                    self._bytes += size
                    self._make_room()
        except (GerundError, OSError, av.FFmpegError) as error:
            if self._last_problem != (problem := cause(error)):
                self._last_problem = problem
                notice(f"cannot keep a snapshot or a clip in {self.folder}: {problem}")
            return None
        return str(target)

    def _make_room(self) -> None:
        while self._bytes > self._most_bytes:
            path, size = self._files.popleft()
            self._bytes -= size
            remove(path)
