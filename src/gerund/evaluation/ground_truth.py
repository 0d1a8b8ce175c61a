"""The videos to be scored and the classes to choose from, paired up by name."""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from gerund.actions.action_list import ActionList, Actions, action_list
from gerund.actions.matching import NONE, means_none, places_by_letters
from gerund.actions.words import as_words, letters_of, without_numbering
from gerund.errors import UsageError
from gerund.evaluation.datasets import Dataset
from gerund.evaluation.lists import read_list
from gerund.evaluation.sources import Labelled, from_captions, from_folders, from_list
from gerund.job import Footage
from gerund.messages import listed, notice


@dataclass(frozen=True)
class GroundTruth:
    actions: ActionList
    videos: list[Labelled]
    labels: list[int]
    """For each video, the place of its action, or `NONE`."""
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
    videos = _distinct(_labelled(source, lists, dataset, known, captioned, language))
    written = list(dict.fromkeys(video.label for video in videos if video.label))
    allows_none |= offered is None and any(map(means_none, written))
    offered = offered or _own_actions(written, language, allows_none)
    places = dict(zip(written, _places(written, offered), strict=True))
    if allows_none:
        others = [label for label, at in places.items() if at is None]
        places |= dict.fromkeys(others, NONE)
        if named := [label for label in others if not means_none(label)]:
            notice(f'labels that match no class, and count as "none": {listed(named, 10)}')
    elif len(offered.names) == 1:
        raise UsageError(f"{offered.names[0]!r} is the only class; add others, or use --as-label")
    if strays := Counter(each.label for each in videos if places.get(each.label, 0) is None):
        names = [f"{name} ({count:,})" for name, count in strays.items()]
        notice(f"labels that match no class, whose videos are left out: {listed(names)}")
    if blank := [each.video for each in videos if not each.label]:
        notice(f"videos with no label, which are left out: {listed(blank, 5)}")
    kept = [(each, at) for each in videos if (at := places.get(each.label)) is not None]
    if all(at == NONE for _, at in kept):
        raise UsageError(
            f"no video has one of the classes as its label, such as {offered.names[0]!r}; "
            "put the videos in a folder for each class, or give a --list"
        )
    unlabelled = [each for each in videos if places.get(each.label) is None]
    return GroundTruth(offered, [each for each, _ in kept], [at for _, at in kept], unlabelled)


def _labelled(
    source: str | None,
    lists: Sequence[str],
    dataset: Dataset | None,
    known: Collection[str],
    captioned: Collection[str],
    language: str,
) -> list[Labelled]:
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
    firsts: dict[Footage, Labelled] = {}
    for each in videos:
        first = firsts.setdefault(each.footage, each)
        if first.label != each.label and letters_of(first.label) != letters_of(each.label):
            raise UsageError(
                f"{each.name} is listed as {first.label!r} and as {each.label!r}; keep one"
            )
    return list(firsts.values())


def _own_actions(labels: list[str], language: str, allows_none: bool) -> ActionList:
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


def _places(labels: list[str], actions: ActionList) -> list[int | None]:
    """By the same words, else by the same letters, else without a number such as `01_`."""
    by_words = {as_words(name): at for at, name in enumerate(actions.names)}
    owners = places_by_letters(actions)
    by_letters = {letters: places.pop() for letters, places in owners.items() if len(places) == 1}
    bare = without_numbering([as_words(label) for label in labels])
    return [
        by_words.get(
            as_words(label), by_letters.get(letters_of(label), by_letters.get(letters_of(b)))
        )
        for label, b in zip(labels, bare, strict=True)
    ]
