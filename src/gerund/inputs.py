"""Videos as callers give them: files, folders and arrays."""

import math
import os
from collections.abc import Collection, Iterable, Iterator
from typing import TypeAlias

from gerund.errors import UsageError, VideoError
from gerund.observers.activitynet import rival_files
from gerund.paths import File
from gerund.pipeline import Input
from gerund.video.discovery import Unreadable, find_videos
from gerund.video.frames import FrameArray, Frames

Video: TypeAlias = File | Frames | Unreadable
"""The last is for a command that has searched the folders already."""


def inputs_of(
    videos: File | Iterable[Video], fps: float, captioned: Collection[str]
) -> Iterator[Input]:
    """`captioned` are the ids in the files of captions. Two videos must not share one."""
    if not 0 < fps < math.inf:
        raise UsageError(f"fps must be a positive number, not {fps!r}")
    if getattr(videos, "ndim", None) == 4:
        raise UsageError("this array is one video; put it in a list")
    inputs = _found([videos] if isinstance(videos, str | os.PathLike) else videos, fps)
    return _without_rivals(list(inputs), set(captioned)) if captioned else inputs


def refuse_folder(video: Video, method_for_many: str) -> None:
    if isinstance(video, str | os.PathLike) and os.path.isdir(video):
        raise VideoError(f"{os.fspath(video)} is a folder; give it to {method_for_many}")


def raise_if_failed(video: str | None, error: str | None) -> None:
    if error is not None:
        raise VideoError(error if video is None else f"{video}: {error}")


def _found(videos: Iterable[Video], fps: float) -> Iterator[Input]:
    for video in videos:
        if isinstance(video, str | os.PathLike | Unreadable):
            yield from [video] if isinstance(video, Unreadable) else find_videos(os.fspath(video))
            continue
        try:
            yield FrameArray(video, fps)
        except VideoError as error:
            yield Unreadable(None, str(error))


def _without_rivals(inputs: list[Input], ids: set[str]) -> Iterator[Input]:
    problems = rival_files((each for each in inputs if isinstance(each, str)), ids)
    for each in inputs:
        is_rival = isinstance(each, str) and each in problems
        yield Unreadable(str(each), problems[str(each)]) if is_rival else each
