"""Where labelled videos come from: class folders, lists, or the ids in files of captions."""

import os
from collections.abc import Collection, Iterator, Sequence
from functools import cache, partial
from pathlib import PurePath, PurePosixPath
from typing import NamedTuple

from gerund.actions.words import letters_of
from gerund.errors import UsageError
from gerund.evaluation.datasets import Dataset
from gerund.evaluation.lists import Listed
from gerund.job import Footage
from gerund.observers.activitynet import id_of, stem_of
from gerund.paths import composed
from gerund.video.discovery import find_videos, videos_in
from gerund.video.part import Part

_SPLIT_FOLDERS = {"train", "training", "val", "valid", "validation", "test", "testing"}


class Labelled(NamedTuple):
    video: str
    label: str
    """As it was written. Empty where there is none."""
    is_found: bool = True
    may_be_missing: bool = False
    part: Part | None = None

    @property
    def footage(self) -> Footage:
        return Footage(self.video, self.video, self.part)

    @property
    def name(self) -> str:
        return f"{self.video} ({self.part})" if self.part else self.video


def from_folders(folder: str, classes: Collection[str], dataset: Dataset | None) -> list[Labelled]:
    """`classes` are the letters of the known ones. With none, the folders are the classes."""
    videos = videos_in(folder)
    parents = dict.fromkeys(map(os.path.dirname, videos))
    trails = {parent: PurePath(parent).relative_to(folder).parts for parent in parents}
    depth = _class_depth(list(trails.values()))
    labels = {}
    for parent, trail in trails.items():
        guess = trail[depth] if depth < len(trail) else ""
        names = (guess, *reversed(trail)) if trail else (os.path.basename(os.path.abspath(folder)),)
        labels[parent] = next((name for name in names if letters_of(name) in classes), guess)
    return [
        Labelled(video, (dataset and dataset.label_in(stem_of(video))) or labels[parent])
        for video, parent in zip(videos, map(os.path.dirname, videos), strict=True)
    ]


def _class_depth(trails: list[tuple[str, ...]]) -> int:
    """Below a lone folder that wraps the rest, and below folders such as train and test."""
    depth = 0
    while True:
        names = {trail[depth].lower() for trail in trails if len(trail) > depth}
        has_more = any(len(trail) > depth + 1 for trail in trails)
        if not (has_more and (len(names) == 1 or names <= _SPLIT_FOLDERS)):
            return depth
        depth += 1


def from_list(listed: Sequence[Listed], folder: str) -> Iterator[Labelled]:
    by_stem = cache(partial(_videos_by_stem, folder))  # Only if some file is not where it is said.
    for entry in listed:
        path = os.path.normpath(os.path.join(folder, entry.path))
        if os.path.isfile(path):
            yield Labelled(path, entry.label, part=entry.part)
            continue
        found = _search(entry, by_stem())
        yield Labelled(found or entry.path, entry.label, bool(found), entry.is_official, entry.part)


def _videos_by_stem(folder: str) -> dict[str, list[str]]:
    by_stem: dict[str, list[str]] = {}
    for video in find_videos(folder):
        if isinstance(video, str):
            by_stem.setdefault(composed(stem_of(video)), []).append(video)
    return by_stem


def _search(entry: Listed, by_stem: dict[str, list[str]]) -> str | None:
    """For a file that lies deeper than the list says, or has another ending."""
    stem, trail = composed(stem_of(entry.path)), PurePosixPath(composed(entry.path)).parent.parts
    videos = by_stem.get(stem) or by_stem.get(entry.other_stem or "") or []
    placed = [v for v in videos if PurePath(composed(v)).parts[-1 - len(trail) : -1] == trail]
    videos = (placed or videos) if entry.is_official else placed
    if len(set(map(os.path.dirname, videos))) > 1:
        raise UsageError(
            f"{entry.path} could be {videos[0]} or {videos[-1]}; give its folder in the list, "
            "or evaluate a folder that holds only one"
        )
    return os.path.normpath(videos[0]) if videos else None


def from_captions(
    ids: Collection[str], listed: Sequence[Listed], dataset: Dataset | None
) -> list[Labelled]:
    if listed:
        found = [id_of(each.path, ids) or id_of(each.other_stem or "", ids) for each in listed]
        return [
            Labelled(video or each.path, each.label, bool(video), each.is_official, each.part)
            for video, each in zip(found, listed, strict=True)
        ]
    if dataset is None or dataset.name != "ucf101":
        raise UsageError("only the ids of --dataset ucf101 hold their labels; give a --list")
    return [Labelled(video, dataset.label_in(stem_of(video)) or "") for video in sorted(ids)]
