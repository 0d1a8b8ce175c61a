"""The videos that the server may show: those in its folder, and its uploads."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xxhash

from gerund.errors import UsageError
from gerund.folders import data_folder
from gerund.video.discovery import find_videos
from gerund.web.refusal import RefusalError
from gerund.web.uploads import Uploads


@dataclass(frozen=True)
class Entry:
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
            raise RefusalError(404, "the video is no longer in the folder")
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
    def __init__(self, folder: str | None, upload_megabytes: int) -> None:
        if folder is not None and not os.path.isdir(folder):
            problem = "it is not a folder" if os.path.exists(folder) else "no such folder"
            raise UsageError(f"{folder}: {problem}")
        self.folder = None if folder is None else Path(folder).resolve()
        self.key = _digest(str(self.folder or ""))
        self.uploads = Uploads(data_folder().resolve() / "uploads" / self.key, upload_megabytes)
        self._entries: dict[str, Entry] = {}
        self.scan()

    def scan(self) -> list[Entry]:
        self._entries = entries = {each.id: each for each in self._found()}
        return [*entries.values()]

    def known(self) -> list[Entry]:
        """As of the last scan."""
        return [*self._entries.values()]

    def entry(self, video: str) -> Entry:
        if (entry := self._entries.get(video)) is None:
            entry = next((each for each in self.scan() if each.id == video), None)
        if entry is None:
            raise RefusalError(404, "there is no such video")
        return entry

    def uploaded(self, file: Path) -> Entry:
        return Entry(self.uploads.folder, str(file.relative_to(self.uploads.folder)), True)

    def _found(self) -> Iterator[Entry]:
        entries = [*map(self.uploaded, self.uploads.files())]
        if root := self.folder:
            found = (
                each for each in find_videos(str(root), self._may_enter) if isinstance(each, str)
            )
            entries += (Entry(root, os.path.relpath(each, root), False) for each in found)
        for entry in entries:
            with suppress(RefusalError):
                entry.path()
                yield entry

    def _may_enter(self, folder: str) -> bool:
        """What a link within the folder leads to is listed under its own name."""
        return not os.path.islink(folder) and Path(folder) != self.uploads.folder.parent


def _digest(text: str) -> str:
    return xxhash.xxh3_128_hexdigest(os.fsencode(text))[:20]
