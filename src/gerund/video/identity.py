"""Telling whether two files, or one file at two times, hold the same video."""

import os
import stat
import time
from concurrent.futures import CancelledError
from threading import Event
from typing import NamedTuple

import xxhash

from gerund.errors import VideoError
from gerund.files import File

# FAT keeps times to 2 s, so an edit that soon after a write may leave them as they were.
SETTLING_SECONDS = 2.0


class Stamp(NamedTuple):
    """What the file system says of a file. Any write changes it."""

    size: int
    modified_ns: int
    changed_ns: int  # also moves when a tool restores the modification time after an edit

    @classmethod
    def of(cls, path: str) -> "Stamp":
        if "\0" in path:
            raise VideoError("the name holds a NUL character")
        try:
            status = os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            hint = (
                "; download it first, or give a camera to `gerund watch`" if "://" in path else ""
            )
            raise VideoError(f"no such file or folder{hint}") from None
        except UnicodeEncodeError:
            raise VideoError("the name cannot be spelled in this system's locale") from None
        if stat.S_ISDIR(status.st_mode):
            raise VideoError("it is a folder, where one video is expected")
        if not stat.S_ISREG(status.st_mode):
            raise VideoError("not a regular file; save the video to a file first")
        if status.st_size == 0:
            raise VideoError("the file is empty")
        return cls(status.st_size, _in_64_bits(status.st_mtime_ns), _in_64_bits(status.st_ctime_ns))

    def check_current(self, path: str) -> None:
        if Stamp.of(path) != self:
            raise VideoError("the file changed while it was read; try again once it is complete")

    def is_settled(self) -> bool:
        ages = (time.time() - moment / 1e9 for moment in (self.modified_ns, self.changed_ns))
        return all(abs(age) > SETTLING_SECONDS for age in ages)


def _in_64_bits(nanoseconds: int) -> int:
    """A date before 1678 or after 2262 wraps round, since the store has no wider integer."""
    return (nanoseconds + 2**63) % 2**64 - 2**63


def content_hash(path: File, stop: Event | None = None) -> str:
    digest = xxhash.xxh3_128()
    with open(path, "rb", buffering=0) as file:
        while block := file.read(1 << 20):
            if stop and stop.is_set():
                raise CancelledError
            digest.update(block)
    return digest.hexdigest()
