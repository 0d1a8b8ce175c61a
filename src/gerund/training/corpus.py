"""Which videos and captions an observer learns from, and which it is checked on."""

import os
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gerund.errors import UsageError
from gerund.messages import notice
from gerund.observers.activitynet import Event, id_of, read_events, rival_files
from gerund.paths import File, Files, distinct_paths
from gerund.video.discovery import videos_in

_HELD_OUT_SHARE = 0.1


@dataclass(frozen=True)
class Captioned:
    id: str
    path: str
    events: list[Event]


def read_corpus(
    videos: Files, annotations: File, validation: File | None, seed: int
) -> tuple[list[Captioned], list[Captioned]]:
    """For training and for validation. No video is in both."""
    paths = _paths(videos)
    training = _matched(annotations, paths)
    if validation is None:
        if len(training) < 2:
            raise UsageError("training needs at least 2 videos, since one is held out to check it")
        count = max(round(_HELD_OUT_SHARE * len(training)), 1)
        checking = random.Random(seed).sample(training, count)
    else:
        checking = _matched(validation, paths)
    held_out = {each.id for each in checking}
    rest = [each for each in training if each.id not in held_out]
    if not rest:
        raise UsageError(f"every video of {annotations} is in {validation} too, so none is left")
    if validation is not None and len(rest) < len(training):
        notice(f"{len(training) - len(rest):,} videos are in both files; they only validate")
    return rest, checking


def _paths(videos: Files) -> list[str]:
    paths = []
    for given in distinct_paths(videos):
        if not os.path.exists(given):
            raise UsageError(f"{given}: no such file or folder")
        paths += videos_in(given)
    return paths


def _matched(file: File, paths: Sequence[str]) -> list[Captioned]:
    events = read_events(file)
    if problems := rival_files(paths, events):
        raise UsageError(f"{file}: {next(iter(problems.values()))}")
    found: Mapping[str | None, str] = {id_of(path, events): path for path in reversed(paths)}
    matched = [Captioned(id_, found[id_], events[id_]) for id_ in sorted(events) if id_ in found]
    if not matched:
        raise UsageError(
            f"none of the {len(events):,} videos in {file} was found; a video's stem must be its "
            f"id, as in {next(iter(events))}.mp4"
        )
    notice(f"{file}: found {len(matched):,} of its {len(events):,} videos")
    return matched
