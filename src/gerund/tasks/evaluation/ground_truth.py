"""Finds labelled videos in class folders, lists or captions, and pairs them with the classes."""

import os
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath
from typing import NamedTuple

from gerund.errors import UsageError
from gerund.features.inputs import VideoInput
from gerund.io.actions import NONE, ActionList, Actions, Matcher, action_list, means_none
from gerund.io.activitynet import id_of, stem_of
from gerund.io.label_lists import Listed, located, read_list
from gerund.io.language import as_words, letters_of, without_numbering
from gerund.messages import listed, notice
from gerund.tasks.evaluation.datasets import Dataset
from gerund.video.discovery import videos_in
from gerund.video.identity import content_hash
from gerund.video.time_range import TimeRange

_SPLIT_FOLDERS = {"train", "training", "val", "valid", "validation", "test", "testing"}


class Labelled(NamedTuple):
    video: str
    label: str
    """As it was written. Empty where there is none."""
    is_found: bool = True
    may_be_missing: bool = False
    part: TimeRange | None = None
    times_given: int = 0

    @property
    def input(self) -> VideoInput:
        return VideoInput(self.video, self.video, self.part)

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
    for entry, found in zip(listed, located(listed, folder), strict=True):
        may_be_missing, times = entry.is_official and not found, (entry.part, entry.times_given)
        yield Labelled(found or entry.path, entry.label, bool(found), may_be_missing, *times)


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


@dataclass(frozen=True)
class GroundTruth:
    """The classes to choose from, and the videos with the class that each one shows."""

    actions: ActionList
    videos: list[Labelled]
    labels: list[int]
    """For each video, the index of its action, or `NONE`."""
    unlabelled: list[Labelled]
    """Videos with no label, or with one that is none of the actions."""


def read_ground_truth(
    source: str | None,
    lists: Sequence[str],
    dataset: Dataset | None,
    actions: Actions | None,
    captioned: Collection[str],
    language: str,
    allows_none: bool,
) -> GroundTruth:
    """`captioned` are the ids that stand in for videos where there is no source.

    With `allows_none`, a video whose label is no action counts as showing none of them. That
    also holds where the labels are the classes, and one of them is such as "none".
    """
    actions = dataset.classes if actions is None and dataset else actions
    offered = None if actions is None else action_list(actions, language)
    known = set(map(letters_of, offered.words)) if offered else set()
    videos = _distinct(read_labelled(source, lists, language, dataset, known, captioned))
    written = list(dict.fromkeys(video.label for video in videos if video.label))
    allows_none |= offered is None and any(map(means_none, written))
    offered = offered or own_actions(written, language, allows_none)
    indices = action_indices(written, offered)
    if allows_none:
        others = [label for label, i in indices.items() if i is None]
        indices |= dict.fromkeys(others, NONE)
        if named := [label for label in others if not means_none(label)]:
            notice(f'labels that match no class, and count as "none": {listed(named, 10)}')
    elif len(offered.names) == 1:
        raise UsageError(f"{offered.names[0]!r} is the only class; add others, or use --as-label")
    if strays := Counter(each.label for each in videos if indices.get(each.label, 0) is None):
        names = [f"{name} ({count:,})" for name, count in strays.items()]
        notice(f"labels that match no class, whose videos are left out: {listed(names)}")
    if blank := [each.video for each in videos if not each.label]:
        notice(f"videos with no label, which are left out: {listed(blank, 5)}")
    kept = [(each, i) for each in videos if (i := indices.get(each.label)) is not None]
    if all(i == NONE for _, i in kept):
        raise UsageError(
            f"no video has one of the classes as its label, such as {offered.names[0]!r}; "
            "put the videos in a folder for each class, or give a --list"
        )
    unlabelled = [each for each in videos if indices.get(each.label) is None]
    return GroundTruth(offered, [each for each, _ in kept], [i for _, i in kept], unlabelled)


def read_labelled(
    source: str | None,
    lists: Sequence[str],
    language: str,
    dataset: Dataset | None = None,
    known: Collection[str] = (),
    captioned: Collection[str] = (),
) -> list[Labelled]:
    """Every row of the lists, or every video of the folder, in order."""
    if source is not None and not os.path.isdir(source):
        if lists and os.path.exists(source):
            raise UsageError(f"{source} is no folder; with --list, name the folder of the videos")
        lists, source = [source], None
    if source is None and captioned:
        entries = [entry for file in lists for entry in read_list(file, language)]
        return from_captions(captioned, entries, dataset)
    if lists:
        return [
            video
            for file in lists
            for video in from_list(
                read_list(file, language), source or os.path.dirname(file) or "."
            )
        ]
    if source is None:
        raise UsageError("name a folder of class folders, or a CSV file of videos and labels")
    return from_folders(source, known, dataset)


def _distinct(videos: list[Labelled]) -> list[Labelled]:
    firsts: dict[VideoInput, Labelled] = {}
    for each in videos:
        first = firsts.setdefault(each.input, each)
        if first.label != each.label and letters_of(first.label) != letters_of(each.label):
            raise UsageError(
                f"{each.name} is listed as {first.label!r} and as {each.label!r}; keep one"
            )
    return list(firsts.values())


def own_actions(labels: list[str], language: str, allows_none: bool) -> ActionList:
    """`Surfing` and `surfing` are one class."""
    labels = [each for each in labels if not (allows_none and means_none(each))]
    if numbers := [each for each in labels if not any(map(str.isalpha, each))]:
        raise UsageError(f"the label {numbers[0]!r} names no action; labels must be words")
    names = sorted({letters_of(each): each for each in reversed(labels)}.values(), key=as_words)
    if len(names) < (1 if allows_none else 2):
        raise UsageError(
            f"found {f'only the class {names[0]!r}' if names else 'no class folders'}; put the "
            "videos in a folder for each class, or name the classes with --actions or --dataset"
        )
    return action_list(names, language)


def action_indices(labels: list[str], actions: ActionList) -> dict[str, int | None]:
    """A label may also have a number in front, such as `01_`."""
    matcher, bare = Matcher(actions), without_numbering([as_words(label) for label in labels])
    found = (matcher.matches(a) or matcher.matches(b) for a, b in zip(labels, bare, strict=True))
    pairs = zip(labels, found, strict=True)
    return {label: each[0] if len(each) == 1 else None for label, each in pairs}


def tell_of_missing(missing: Sequence[Labelled], is_all: bool) -> None:
    if is_all and missing:
        raise UsageError(
            f"none of the {len(missing):,} listed videos was found, such as {missing[0].video}"
        )
    if unexpected := [each.video for each in missing if not each.may_be_missing]:
        notice(f"listed but not found: {listed(unexpected, 20)}")


def are_no_examples(videos: Sequence[str], examples: Collection[tuple[int, str]]) -> list[bool]:
    """By size and hash, since examples are often copies."""
    hashes: dict[int, set[str]] = {}
    for size, content in examples:
        hashes.setdefault(size, set()).add(content)

    def is_new(video: str) -> bool:
        with suppress(OSError):
            same_size = hashes.get(os.path.getsize(video))
            return not (same_size and content_hash(video) in same_size)
        return True

    kept = [not examples or is_new(video) for video in videos]
    if not any(kept):
        raise UsageError("every video is also an example, which leaves nothing to test on")
    if not all(kept):
        notice(f"videos that are also examples, and are left out: {kept.count(False):,}")
    return kept
