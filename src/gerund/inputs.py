"""Videos as callers give them: files, folders, bytes, file objects, arrays and clips."""

import math
import operator
import os
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

from gerund.clip import Clip
from gerund.errors import UsageError, VideoError, cause
from gerund.job import Footage
from gerund.observers.activitynet import rival_files
from gerund.paths import File
from gerund.video.discovery import Unreadable, find_videos
from gerund.video.frames import FrameArray, Frames
from gerund.video.part import Part, part_between, seconds_of
from gerund.video.spool import Data, Spool, is_data, name_of

Video: TypeAlias = File | Data | Frames | Clip | Unreadable
"""The last is for a command that has searched the folders already."""
Videos: TypeAlias = File | Data | Clip | Iterable[Video]


class Tag(NamedTuple):
    """What a result repeats of its clip."""

    id: str | int | None = None
    start: float | None = None
    end: float | None = None


UNTAGGED = Tag()

_Tagged: TypeAlias = tuple[Footage | Unreadable, Tag]


class Inputs:
    """For the pipeline. Each adds to `tags`, which the results then take in the same order."""

    def __init__(self, videos: Videos, fps: float, captioned: Collection[str]) -> None:
        """`captioned` are the ids in the files of captions. Two videos must not share one."""
        if not 0 < fps < math.inf:
            raise UsageError(f"fps must be a positive number, not {fps!r}")
        if getattr(videos, "ndim", None) == 4:
            raise UsageError("this array is one video; put it in a list")
        if hasattr(videos, "columns"):  # Going through a table gives the names of its columns.
            raise UsageError("give a table's column of paths, or a Clip for each of its rows")
        is_one = isinstance(videos, str | os.PathLike | Clip) or is_data(videos)
        given: Any = [videos] if is_one else videos
        found = _found(given, fps)
        self._found = _without_rivals([*found], set(captioned)) if captioned else found
        self.tags: deque[Tag] = deque()

    def __iter__(self) -> Iterator[Footage | Unreadable]:
        for video, tag in self._found:
            self.tags.append(tag)
            yield video

    def whole(self) -> Iterator[Footage | Unreadable]:
        """For results that have no place for a tag."""
        for video, tag in self._found:
            if tag is not UNTAGGED:
                raise UsageError("a timeline is of a whole video; give that, and not a Clip")
            yield video


def refuse_folder(video: Video, method_for_many: str) -> None:
    if isinstance(video, str | os.PathLike) and os.path.isdir(video):
        raise VideoError(f"{os.fspath(video)} is a folder; give it to {method_for_many}")


def raise_if_failed(video: str | None, error: str | None) -> None:
    if error is not None:
        raise VideoError(error if video is None else f"{video}: {error}")


def _found(videos: Iterable[Video], fps: float) -> Iterator[_Tagged]:
    for video in videos:
        if isinstance(video, Clip):
            yield _of_clip(video, fps)
        else:
            is_path = isinstance(video, str | os.PathLike)
            for each in find_videos(_name_of(video) or "") if is_path else [video]:
                yield _footage(each, fps), UNTAGGED


def _of_clip(clip: Clip, fps: float) -> _Tagged:
    tag = Tag(_id_of(clip.id))
    try:
        tag = Tag(tag.id, seconds_of(clip.start, "start"), seconds_of(clip.end, "end"))
        return _footage(clip.video, fps, part_between(tag.start, tag.end)), tag
    except VideoError as error:
        return Unreadable(_name_of(clip.video), str(error)), tag


def _id_of(given: object) -> str | int | None:
    with suppress(TypeError):
        return operator.index(given)  # type: ignore[arg-type]
    is_gap = not isinstance(given, str) and str(given) in ("None", "nan", "<NA>")
    return None if is_gap else str(given)


def _footage(video: Any, fps: float, part: Part | None = None) -> Footage | Unreadable:
    """A file object is read now, since its owner may close it once the next is asked for."""
    if isinstance(video, Unreadable):
        return video
    name = _name_of(video)
    if isinstance(video, str | os.PathLike):
        return Footage(name or "", name, part)
    try:
        return Footage(Spool(video) if is_data(video) else FrameArray(video, fps), name, part)
    except (VideoError, OSError) as error:
        return Unreadable(name, cause(error))


def _name_of(video: object) -> str | None:
    if isinstance(video, str | os.PathLike):
        return os.fsdecode(video)
    if isinstance(video, Unreadable):
        return video.video
    return name_of(video) if is_data(video) else None


def _without_rivals(found: list[_Tagged], ids: set[str]) -> Iterator[_Tagged]:
    names = [each.name if isinstance(each, Footage) else None for each, _ in found]
    problems = rival_files(filter(None, dict.fromkeys(names)), ids)
    for name, (each, tag) in zip(names, found, strict=True):
        yield Unreadable(name, problems[name]) if name and name in problems else each, tag
