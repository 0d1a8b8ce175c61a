"""A user's example clips: finding them, and watching them."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from gerund import pipeline
from gerund.actions.action_list import ActionList
from gerund.actions.matching import NONE, Matcher, means_none
from gerund.ensemble import Ensemble, Jury, Summaries, as_columns, some_of
from gerund.errors import UsageError
from gerund.messages import listed, notice, progress
from gerund.paths import File, Files, distinct_paths
from gerund.text_files import blamed_on
from gerund.vectors import Array
from gerund.video.discovery import Unreadable, find_videos, is_hidden, names_a_video, videos_in

MAX_EXAMPLES = 2000

GivenExamples: TypeAlias = File | Mapping[str, Files] | Mapping[str | None, Files]


class StandIns(NamedTuple):
    places: list[int]
    jury: Jury
    """Fitted to those actions alone, as their examples describe them."""


@dataclass(frozen=True)
class Examples:
    labels: Array
    """The place of each one's action, or `NONE`."""
    summaries: Summaries
    stand_ins: StandIns | None = None

    def only(self, actions: Sequence[int]) -> "Examples":
        """For a shorter list of actions, given by their places in rising order."""
        kept = np.flatnonzero(np.isin(self.labels, [*actions, NONE]))
        labels = self.labels[kept]
        return Examples(
            np.where(labels == NONE, NONE, np.searchsorted(actions, labels)),
            some_of(self.summaries, kept.tolist()),
        )


def find_examples(given: GivenExamples | None, actions: ActionList) -> dict[str, int]:
    """For each clip, the place of its action, or `NONE`."""
    if given is None:
        return {}
    found = (
        _in_mapping(given, actions) if isinstance(given, Mapping) else _in_folder(given, actions)
    )
    labels: dict[str, int] = {}
    for video, label in found:
        if labels.setdefault(video, label) != label:
            raise UsageError(f"{video} is an example of two answers; keep one")
        if len(labels) > MAX_EXAMPLES:
            raise UsageError(f"there are more examples than the limit of {MAX_EXAMPLES:,}")
    return labels


def watch_examples(
    labels: Mapping[str, int], ensemble: Ensemble, use_store: bool
) -> Examples | None:
    if not labels:
        return None
    job, rows = ensemble.labelling_job(use_store), []
    with closing(pipeline.describe(labels, job)) as results:
        for result in progress(results, "Watching the examples", "videos", len(labels)):
            if isinstance(result, Unreadable):
                raise UsageError(f"the example {result.video} cannot be read: {result.error}")
            if result.extent and result.extent.warning:
                notice(f"{result.video}: warning: {result.extent.warning}")
            rows.append(result.summaries)
    return Examples(np.array([*labels.values()]), as_columns(rows))


def _in_mapping(
    given: Mapping[str, Files] | Mapping[str | None, Files], actions: ActionList
) -> Iterator[tuple[str, int]]:
    matcher = Matcher(actions)
    for name, paths in given.items():
        label = NONE if name is None else matcher.place(name, repr(name))
        if label is None:
            raise UsageError(f"there are examples of {name!r}, which is not among the actions")
        yield from ((video, label) for path in distinct_paths(paths) for video in videos_in(path))


def _in_folder(folder: File, actions: ActionList) -> Iterator[tuple[str, int]]:
    with blamed_on(folder):
        entries = sorted(each for each in Path(folder).iterdir() if not is_hidden(each.name))
    matcher, labels, strays = Matcher(actions), {}, []
    for entry in entries:
        if not entry.is_dir():
            strays += [entry.name] * names_a_video(entry.name)
        elif (label := matcher.place(entry.name, entry)) is not None or means_none(entry.name):
            labels[os.fspath(entry)] = NONE if label is None else label
        else:
            strays.append(entry.name)
    empty = [path for path in labels if isinstance(next(find_videos(path)), Unreadable)]
    if len(empty) == len(labels):
        raise UsageError(
            f"{folder} has no folder of videos that is named after an action, as "
            f"{Path(folder, actions.words[0])} would be"
            + f"; it holds {listed(strays, 5)}"
            * bool(strays)
        )
    if strays:
        notice(f"in {folder}, these belong to no action and are left out: {listed(strays, 10)}")
    if empty:
        notice(f"folders of examples with no video: {listed(empty, 10)}")
    for path, label in labels.items():
        if path not in empty:
            yield from ((video, label) for video in videos_in(path))
