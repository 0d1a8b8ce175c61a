"""Turning the paths that users give into video files."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from gerund.errors import UsageError, cause

_EXTENSIONS = (
    "264 265 3g2 3gp asf avi dav divx dv f4v flv gif h264 h265 hevc ivf m1v m2t m2ts m2v m4v mkv "
    "mod mov mp4 mpe mpeg mpg mts mxf ogv qt rm rmvb tod ts vob webm wmv wtv y4m"
)
VIDEO_SUFFIXES = tuple(f".{extension}" for extension in _EXTENSIONS.split())
_SYSTEM_FOLDERS = ("__MACOSX", "$RECYCLE.BIN", "System Volume Information", "@eaDir", "lost+found")


@dataclass(frozen=True)
class Unreadable:
    """An input that failed, which keeps its place among the results."""

    video: str | None
    error: str


def find_videos(
    path: str, may_enter: Callable[[str], bool] = lambda _: True
) -> Iterator[str | Unreadable]:
    """The path itself, or the videos below it if it is a folder, in natural order."""
    if not os.path.isdir(path):
        yield path
        return
    found = _walk(path, may_enter, visited=set())
    yield next(found, Unreadable(path, "the folder holds no video files"))
    yield from found


def videos_in(path: str) -> list[str]:
    """For a job that must have them all, so that a folder which cannot be listed stops it."""
    videos = []
    for found in find_videos(path):
        if isinstance(found, Unreadable):
            raise UsageError(f"{found.video}: {found.error}")
        videos.append(found)
    return videos


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in _SYSTEM_FOLDERS


def _walk(
    folder: str, may_enter: Callable[[str], bool], visited: set[str]
) -> Iterator[str | Unreadable]:
    visited.add(os.path.realpath(folder))  # Links may lead in a circle.
    try:
        names = sorted(os.listdir(folder), key=_natural_order)
    except OSError as error:
        yield Unreadable(folder, f"the folder cannot be listed: {cause(error)}")
        return
    for name in names:
        if is_hidden(name):
            continue
        path = os.path.join(folder, name)
        if not os.path.isdir(path):
            if name.lower().endswith(VIDEO_SUFFIXES):
                yield path
        elif may_enter(path) and os.path.realpath(path) not in visited:
            yield from _walk(path, may_enter, visited)


def _natural_order(name: str) -> tuple[str, str]:
    """`clip2` comes before `clip10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name
