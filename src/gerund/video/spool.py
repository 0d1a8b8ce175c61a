"""A video that was given as bytes or as a file object, as a file that FFmpeg can seek in."""

import io
import os
import shutil
import weakref
from tempfile import mkstemp
from typing import IO, Any, TypeAlias

from gerund.errors import VideoError

Data: TypeAlias = bytes | bytearray | memoryview | IO[bytes]


def is_data(video: object) -> bool:
    return isinstance(video, bytes | bytearray | memoryview) or hasattr(video, "read")


def name_of(data: Any) -> str | None:
    name = getattr(data, "name", None)
    return os.fspath(name) if isinstance(name, str | os.PathLike) else None


class Spool:
    """The file is private, and lasts as long as this object."""

    def __init__(self, data: Any) -> None:
        stream = data if hasattr(data, "read") else io.BytesIO(data)
        if getattr(stream, "closed", False):
            raise VideoError("the file object is closed")
        if isinstance(stream.read(0), str):
            raise VideoError('the file object gives text; open it with "rb"')
        descriptor, self.path = mkstemp(prefix="gerund-")
        weakref.finalize(self, os.unlink, self.path)
        with open(descriptor, "wb") as copy:
            if _can_seek(stream):
                stream.seek(0)
            shutil.copyfileobj(stream, copy)


def _can_seek(stream: Any) -> bool:
    try:
        return bool(stream.seekable())
    except AttributeError:  # Also from within, for a member of a tar file that is streamed.
        return False
