"""Turning the paths that users give into video files."""

import mimetypes
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from gerund.errors import UsageError, cause
from gerund.messages import listed, notice

_EXTENSIONS = (
    "264 265 360 3g2 3gp 3gpp asf av1 avi dav divx dv dvr-ms f4v flv gif h264 h265 hevc insv ismv "
    "ivf m1v m2p m2t m2ts m2v m4v mk3d mkv mod mov mp4 mpe mpeg mpg mpv mts mxf obu ogm ogv osv qt "
    "rm rmvb tod trp ts vob vro webm wmv wtv xvid y4m"
)
VIDEO_SUFFIXES = tuple(f".{extension}" for extension in _EXTENSIONS.split())
# What cameras and programs leave beside footage, and `mimetypes` does not know.
_COMPANIONS = (
    "aae arw bdm bup cpi cr2 cr3 db dng flac gpx idx ifo ini insp jsonl lnk log lrf lrv m4a md mpl "
    "nef nfo npy npz ogg otio parquet raf safetensors sqlite3 sub thm toml webp xlsx xmp yaml yml"
)
# The bins, snapshots and thumbnails of Windows, macOS, Synology, QNAP, NetApp and Buffalo.
_SYSTEM_FOLDER = re.compile(
    r"[#@$~](recycle(\.bin)?|snapshots?|snapsht|recently-snapshot|eadir|__thumb|transcode|sharebin"
    r"|sharesnap|synoresource|tmp|gmt-[\d.-]+)|recycle[rd]|trashbox|__macosx|lost\+found"
    r"|system volume information|network trash folder|temporary items|backups\.backupdb",
    re.IGNORECASE,
)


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
    found_any = False
    strangers: dict[str, str] = {}
    for found in _walk(path, may_enter, visited=set()):
        if isinstance(found, Unreadable) or names_a_video(found):
            found_any = True
            yield found
        elif _may_be_video(ending := os.path.splitext(found)[1].lower()):
            strangers.setdefault(ending, found)
    if strangers:
        _tell_of(*strangers.values())
    if not found_any:
        yield Unreadable(path, "the folder holds no video files")


def videos_in(path: str) -> list[str]:
    """For a job that must have them all, so that a folder which cannot be listed stops it."""
    videos = []
    for found in find_videos(path):
        if isinstance(found, Unreadable):
            raise UsageError(f"{found.video}: {found.error}")
        videos.append(found)
    return videos


def is_hidden(name: str) -> bool:
    return name.startswith(".") or bool(_SYSTEM_FOLDER.fullmatch(name))


def names_a_video(name: str) -> bool:
    return name.lower().endswith(VIDEO_SUFFIXES)


def has_video(cells: list[str]) -> bool:
    return any(map(names_a_video, cells))


@lru_cache
def _may_be_video(ending: str) -> bool:
    kind = mimetypes.guess_type(f"file{ending}")[0] or "video/"
    return kind.startswith("video/") and ending[1:] not in _COMPANIONS.split()


@lru_cache  # so that a folder which is listed again says nothing again
def _tell_of(*examples: str) -> None:
    notice(
        f"passed over files with an ending that is not known as a video's, such as "
        f"{listed(examples, 5)}; name such a file itself to have it read"
    )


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
            yield path
        elif may_enter(path) and os.path.realpath(path) not in visited:
            yield from _walk(path, may_enter, visited)


def _natural_order(name: str) -> tuple[str, str]:
    """`clip2` comes before `clip10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name
