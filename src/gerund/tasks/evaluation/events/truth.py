"""Reads a table of time stamps, and makes each video's true events from its rows."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from gerund.errors import UsageError, VideoError
from gerund.io.actions import ActionList, Actions, action_list, means_none
from gerund.io.label_lists import read_list
from gerund.messages import listed, notice
from gerund.tasks.evaluation.ground_truth import (
    Labelled,
    action_indices,
    own_actions,
    read_labelled,
)
from gerund.video.time_range import END_SLACK


@dataclass(frozen=True, slots=True)
class Event:
    """A range of time in which an action truly happens."""

    action: str
    start: float
    end: float


@dataclass(frozen=True)
class Annotated:
    """A video, and all that the table says happens in it."""

    video: str
    is_found: bool
    bouts: tuple[Event, ...]
    """One for each row with an offered action, named as it is offered."""


@dataclass(frozen=True)
class Annotations:
    actions: ActionList
    videos: list[Annotated]
    unlabelled: list[str]
    """Videos whose rows name no action, not even "none"."""


def has_times(source: str | None, lists: Sequence[str], language: str) -> bool:
    """Whether any row has a time. A pipe is not looked into, since it can be read only once."""
    tables = filter(os.path.isfile, lists or [source or ""])
    return any(row.times_given for table in tables for row in read_list(table, language))


def read_annotations(
    source: str | None, lists: Sequence[str], actions: Actions | None, language: str
) -> Annotations:
    """`source` is the table or, with `lists`, the folder of the videos."""
    if not lists and (source is None or os.path.isdir(source)):
        raise UsageError("events need a CSV file with the columns path, action, start and end")
    rows = read_labelled(source, lists, language)
    written = [*dict.fromkeys(row.label for row in rows if row.label)]
    if actions is None and all(map(means_none, written)):
        raise UsageError("no row names an action; say what to look for with --actions")
    offered = (
        own_actions(written, language, True) if actions is None else action_list(actions, language)
    )
    indices = action_indices(written, offered)
    names = {label: offered.names[i] for label, i in indices.items() if i is not None}
    by_file: dict[str, list[Labelled]] = {}
    for row in rows:
        by_file.setdefault(os.path.realpath(row.video), []).append(row)
    videos, unlabelled = [], []
    for own in by_file.values():
        _check_rows(own, names)
        if any(row.label for row in own):
            videos.append(Annotated(own[0].video, own[0].is_found, _bouts(own, names)))
        else:
            unlabelled.append(own[0].video)
    if not videos:
        raise UsageError("no row names an action, or says none")
    if unlabelled:
        notice(f"videos with no label, which are left out: {listed(unlabelled, 5)}")
    _tell_of_names(rows, names, offered)
    _tell_of_overlaps(videos)
    return Annotations(offered, videos, unlabelled)


def _check_rows(rows: Sequence[Labelled], names: Mapping[str, str]) -> None:
    """Those of one video. A forgotten time must not turn into an event that fills the video."""
    events = [
        row for row in rows if row.label in names or (row.label and not means_none(row.label))
    ]
    for row in rows:
        if row.times_given and not row.label:
            raise UsageError(f"{row.name} has times and no action; name it, or remove the row")
    for row in events:
        if row.times_given < 2:
            raise UsageError(
                f"{row.video} has a row of {row.label!r} without a start or without an end; an "
                "event needs both. To label whole videos or parts of them, use --parts"
            )
    if events and any(row.label and not row.times_given for row in rows):
        raise UsageError(
            f"{events[0].video} is listed as showing nothing, and as showing "
            f"{events[0].label!r} from {events[0].part}; keep one"
        )


def _bouts(rows: Iterable[Labelled], names: Mapping[str, str]) -> tuple[Event, ...]:
    return tuple(
        Event(names[row.label], float(row.part.start), row.part.end)
        for row in rows
        if row.part and row.label in names
    )


def _tell_of_names(rows: Iterable[Labelled], names: Mapping[str, str], offered: ActionList) -> None:
    counts = Counter(row.label for row in rows if row.label and row.label not in names)
    if strays := [f"{label} ({n:,})" for label, n in counts.items() if not means_none(label)]:
        notice(f'rows whose action is not offered, and which count as "none": {listed(strays, 10)}')
    shown = {*names.values()}
    if absent := [name for name in offered.names if name not in shown]:
        notice(f"actions with no event, whose segments are all false alarms: {listed(absent, 10)}")


def _tell_of_overlaps(videos: Iterable[Annotated]) -> None:
    if odd := [each.video for each in videos if len(joined(each.bouts, 0)) < len(each.bouts)]:
        notice(f"rows of one action that overlap count as one event, in {listed(odd, 5)}")


def joined(bouts: Iterable[Event], gap: float) -> tuple[Event, ...]:
    """Bouts of one action become one event where they overlap, or are less than `gap` apart."""
    events: list[Event] = []
    latest: dict[str, int] = {}
    for bout in sorted(bouts, key=lambda each: (each.start, each.action)):
        i = latest.get(bout.action)
        # Rounded, or 2.3 and 3.3 would be less than a second apart.
        if i is not None and round(bout.start - events[i].end, 6) < gap:
            events[i] = replace(events[i], end=max(events[i].end, bout.end))
        else:
            latest[bout.action] = len(events)
            events.append(bout)
    return tuple(events)


def true_events(video: Annotated, duration: float, gap: float) -> tuple[Event, ...]:
    """Raises `VideoError` where a row cannot be about this video, as if it counted frames."""
    for bout in video.bouts:
        if bout.start >= duration:
            raise VideoError(
                f"{bout.action!r} starts at {bout.start:g} s, past the video's end at "
                f"{duration:g} s; times must be seconds from the start of the video"
            )
    if (last := max((bout.end for bout in video.bouts), default=0)) > duration + END_SLACK:
        notice(
            f"{video.video}: warning: an event that ends at {last:g} s is cut at the video's end, "
            f"{duration:g} s"
        )
    return joined((replace(bout, end=min(bout.end, duration)) for bout in video.bouts), gap)
