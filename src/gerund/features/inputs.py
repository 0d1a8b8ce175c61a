"""Videos as callers give them: files, folders, bytes, file objects, arrays and clips."""

import math
import operator
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from gerund.errors import UsageError, VideoError, cause
from gerund.features.cache import RemoteCache
from gerund.files import File
from gerund.io.activitynet import files_sharing_ids
from gerund.types import Clip
from gerund.video.discovery import Unreadable, find_videos
from gerund.video.memory import Data, FrameArray, Frames, TempVideo, is_data, name_of
from gerund.video.source import Stream
from gerund.video.time_range import TimeRange, range_between, seconds_of

Video: TypeAlias = File | Data | Frames | Clip | Unreadable
"""The last is for a command that has searched the folders already."""
Videos: TypeAlias = File | Data | Clip | Iterable[Video]


@dataclass(frozen=True, slots=True)
class VideoInput:
    """One input of the pipeline. It travels with its features, so every result knows its clip."""

    source: str | TempVideo | FrameArray | Stream
    name: str | None
    """What the results call it."""
    time_range: TimeRange | None = None
    id: str | int | None = None
    start: float | None = None
    end: float | None = None
    """These three are its `Clip`'s, as the results repeat them."""
    error: str | None = None
    """It is set where the input is known to be unreadable. The source is then never opened."""
    cache: RemoteCache | None = None
    """On a cluster, it takes the place of the store."""

    @property
    def is_file(self) -> bool:
        """Nothing is ever stored of frames that the caller decoded."""
        return isinstance(self.source, str | TempVideo)

    @classmethod
    def of(cls, path: str) -> "VideoInput":
        return cls(path, path)


def read_inputs(
    videos: Videos, fps: float, captioned: Collection[str] = (), allows_clips: bool = True
) -> Iterator[VideoInput]:
    """`captioned` are the ids in the files of captions. Two videos must not share one."""
    if not 0 < fps < math.inf:
        raise UsageError(f"fps must be a positive number, not {fps!r}")
    if getattr(videos, "ndim", None) == 4:
        raise UsageError("this array is one video; put it in a list")
    if hasattr(videos, "columns"):  # Going through a table gives the names of its columns.
        raise UsageError("give a table's column of paths, or a Clip for each of its rows")
    is_one = isinstance(videos, str | os.PathLike | Clip) or is_data(videos)
    given: Any = [videos] if is_one else videos
    found = _found(given, fps, allows_clips)
    return _without_shared_ids([*found], set(captioned)) if captioned else found


def refuse_folder(video: Video, method_for_many: str) -> None:
    if isinstance(video, str | os.PathLike) and os.path.isdir(video):
        raise VideoError(f"{os.fspath(video)} is a folder; give it to {method_for_many}")


def raise_if_failed(video: str | None, error: str | None) -> None:
    if error is not None:
        raise VideoError(error if video is None else f"{video}: {error}")


def _found(videos: Iterable[Video], fps: float, allows_clips: bool) -> Iterator[VideoInput]:
    for video in videos:
        if not isinstance(video, Clip):
            is_path = isinstance(video, str | os.PathLike)
            for each in find_videos(_name_of(video) or "") if is_path else [video]:
                yield _input(each, fps)
        elif allows_clips:
            yield _of_clip(video, fps)
        else:
            raise UsageError("a timeline is of a whole video; give that, and not a Clip")


def _of_clip(clip: Clip, fps: float) -> VideoInput:
    clip_id, start, end = _id_of(clip.id), None, None
    try:
        start, end = seconds_of(clip.start, "start"), seconds_of(clip.end, "end")
        time_range, video = range_between(start, end), _input(clip.video, fps)
    except VideoError as error:
        time_range, video = None, VideoInput("", _name_of(clip.video), error=str(error))
    return VideoInput(video.source, video.name, time_range, clip_id, start, end, video.error)


def _id_of(given: object) -> str | int | None:
    with suppress(TypeError):
        return operator.index(given)  # type: ignore[arg-type]
    is_gap = not isinstance(given, str) and str(given) in ("None", "nan", "<NA>")
    return None if is_gap else str(given)


def _input(video: Any, fps: float) -> VideoInput:
    """A file object is read now, since its owner may close it once the next is asked for."""
    name = _name_of(video)
    if isinstance(video, Unreadable):
        return VideoInput("", name, error=video.error)
    if isinstance(video, str | os.PathLike):
        return VideoInput(name or "", name)
    try:
        return VideoInput(TempVideo(video) if is_data(video) else FrameArray(video, fps), name)
    except (VideoError, OSError) as error:
        return VideoInput("", name, error=cause(error))


def _name_of(video: object) -> str | None:
    if isinstance(video, str | os.PathLike):
        return os.fsdecode(video)
    if isinstance(video, Unreadable):
        return video.video
    return name_of(video) if is_data(video) else None


def _without_shared_ids(found: list[VideoInput], ids: set[str]) -> Iterator[VideoInput]:
    names = dict.fromkeys(each.name for each in found if each.error is None)
    problems = files_sharing_ids(filter(None, names), ids)
    for each in found:
        problem = None if each.error else problems.get(each.name or "")
        yield replace(each, error=problem) if problem else each
