"""Finds a user's examples, extracts their features, and fits a classifier with them."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gerund.errors import UsageError, VideoError
from gerund.features.cache import StoredCache
from gerund.features.extractor import WHOLE
from gerund.features.inputs import VideoInput
from gerund.features.pipeline import Failed
from gerund.files import File
from gerund.io.actions import NONE, ActionList, Matcher, means_none
from gerund.io.clips import origins_of, source_stem
from gerund.io.label_lists import located, read_list
from gerund.io.text import blamed_on
from gerund.messages import listed, notice, progress
from gerund.scoring.classifier import Classifier
from gerund.scoring.ensemble import Ensemble, FittedEnsemble
from gerund.scoring.examples import Examples, StandIns
from gerund.scoring.open_set import OpenSetReader
from gerund.scoring.pooling import Pooled, pool_windows, window_request
from gerund.tasks.session import Session
from gerund.types import Clip, Settings
from gerund.video.discovery import Unreadable, find_videos, is_hidden, names_a_video, videos_in
from gerund.video.reader import VideoFile
from gerund.video.sampling import WINDOW_MS, Span
from gerund.video.time_range import TimeRange, range_between, seconds_of

MAX_EXAMPLES = 5000
MAX_WINDOWS = 6000
"""Past so many clips and windows in all, only some of the commonest answer's are kept."""

OfOneAnswer: TypeAlias = File | Clip | Iterable[File | Clip]
GivenExamples: TypeAlias = File | Mapping[str, OfOneAnswer] | Mapping[str | None, OfOneAnswer]

_PHRASES, _HOPELESS = 4, 0.25
_FEWEST = 3  # examples; one or two may be odd clips of a good name
_AROUND_MS = 2 * WINDOW_MS
_ALL_OF_IT = TimeRange(0, math.inf)


class Mark(NamedTuple):
    """A video, or a part of one, that is given as an example."""

    video: str
    part: TimeRange | None = None
    is_event: bool = False
    """Whether the action starts and ends with the part. Just outside it there is then none."""

    def __str__(self) -> str:
        return f"{self.video} ({self.part})" if self.part else self.video


class Row(NamedTuple):
    """A clip or a window that is learned from."""

    mark: Mark
    span: Span | None
    label: int
    pooled: Pooled
    overhang: tuple[float, float] = (math.nan, math.nan)


class Marks(dict[Mark, int]):
    """Examples that have been found. Each has the index of its action, or `NONE`."""


def find_examples(given: GivenExamples | Marks | None, actions: ActionList) -> Marks:
    if given is None:
        return Marks()
    if isinstance(given, Marks):
        return given
    if isinstance(given, Mapping):
        found = _in_mapping(given, actions)
    else:
        found = (_in_table if os.path.isfile(given) else _in_folder)(given, actions)
    labels = Marks()
    for mark, label in found:
        if labels.setdefault(mark, label) != label:
            raise UsageError(f"{mark} is an example of two answers; keep one")
        if len(labels) > MAX_EXAMPLES:
            raise UsageError(f"there are more examples than the limit of {MAX_EXAMPLES:,}")
    return labels


def _in_mapping(given: Mapping[Any, Any], actions: ActionList) -> Iterator[tuple[Mark, int]]:
    matcher = Matcher(actions)
    for name, own in given.items():
        label = NONE if name is None else matcher.index(name, repr(name))
        if label is None:
            raise UsageError(f"there are examples of {name!r}, which is not among the actions")
        for each in [own] if isinstance(own, str | os.PathLike | Clip) else own:
            clip = each if isinstance(each, Clip) else Clip(each)
            if not isinstance(clip.video, str | os.PathLike):
                raise UsageError(f"an example of {name!r} is no file; save it as one first")
            try:
                part = range_between(seconds_of(clip.start, "start"), seconds_of(clip.end, "end"))
            except VideoError as error:
                raise UsageError(f"the example {os.fspath(clip.video)}: {error}") from None
            yield from ((Mark(video, part), label) for video in videos_in(os.fspath(clip.video)))


def _in_table(table: File, actions: ActionList) -> Iterator[tuple[Mark, int]]:
    if names_a_video(os.fspath(table)):
        raise UsageError(f"{table} is one video; give a folder with a folder for each action")
    rows, matcher, strays = read_list(table, actions.language), Matcher(actions), []
    has_times, is_any_used = any(row.times_given for row in rows), False
    for row, video in zip(rows, located(rows, os.path.dirname(table) or "."), strict=True):
        if (label := matcher.index(row.label, table)) is None and not means_none(row.label):
            strays.append(row.label or "(no action)")
            continue
        if video is None:
            raise UsageError(f"{table} lists the example {row.path}, which is not there")
        if row.times_given == 1:
            raise UsageError(f"{table}: a row of {row.path} has only one of its start and its end")
        # Beside events, a video of nothing is wanted as a timeline sees it.
        part = row.part or (_ALL_OF_IT if has_times and label is None else None)
        is_any_used = True
        yield (
            Mark(video, part, bool(row.part and label is not None)),
            NONE if label is None else label,
        )
    if not is_any_used:
        raise UsageError(
            f"no row of {table} has one of the actions; it has {listed(sorted({*strays}), 5)}"
        )
    if strays:
        notice(f"in {table}, rows of these are left out: {listed([*dict.fromkeys(strays)], 10)}")


def _in_folder(folder: File, actions: ActionList) -> Iterator[tuple[Mark, int]]:
    with blamed_on(folder):
        entries = sorted(each for each in Path(folder).iterdir() if not is_hidden(each.name))
    matcher, labels, strays = Matcher(actions), {}, []
    for entry in entries:
        if not entry.is_dir():
            strays += [entry.name] * names_a_video(entry.name)
        elif (label := matcher.index(entry.name, entry)) is not None or means_none(entry.name):
            labels[os.fspath(entry)] = NONE if label is None else label
        else:
            strays.append(entry.name)
    empty = [path for path in labels if isinstance(next(find_videos(path)), Unreadable)]
    if len(empty) == len(labels):
        raise UsageError(
            f"{folder} has no folder of videos that is named after an action, as "
            f"{Path(folder, actions.words[0])} would be"
            + (f"; it holds {listed(strays, 5)}" if strays else "")
        )
    if strays:
        notice(f"in {folder}, these belong to no action and are left out: {listed(strays, 10)}")
    if empty:
        notice(f"folders of examples with no video: {listed(empty, 10)}")
    for path, label in labels.items():
        if path not in empty:
            yield from ((Mark(video), label) for video in videos_in(path))


def pool_examples(
    session: Session, ensemble: Ensemble, marks: Mapping[Mark, int]
) -> Examples | None:
    """With those of the session's detector."""
    return examples_of(session, example_rows(session, ensemble, marks))


def examples_of(session: Session, rows: Sequence[Row]) -> Examples | None:
    """Those of the session's detector come last."""
    parts = [session.detector.examples] if session.detector else []
    if rows:
        names, labels = rows[0].pooled.values, np.array([row.label for row in rows])
        values = {name: [row.pooled.values[name][0] for row in rows] for name in names}
        sources, overhangs = _sources([r.mark.video for r in rows]), [r.overhang for r in rows]
        parts.insert(0, Examples(labels, Pooled(values), sources, np.array(overhangs)))
    return Examples.joined(parts) if parts else None


def example_rows(session: Session, ensemble: Ensemble, marks: Mapping[Mark, int]) -> list[Row]:
    whole = {mark: label for mark, label in marks.items() if not mark.part}
    parts = {mark: label for mark, label in marks.items() if mark.part}
    rows = [*_of_clips(session, ensemble, whole)] if whole else []
    return _thinned(rows + ([*_of_parts(session, ensemble, parts)] if parts else []))


def _of_clips(session: Session, ensemble: Ensemble, marks: Mapping[Mark, int]) -> Iterator[Row]:
    """A video of no action shows none in any of its windows. An action may fill only some."""
    pooler, inputs = ensemble.pooler(), (VideoInput.of(mark.video) for mark in marks)
    with closing(session.pool_each(inputs, pooler)) as results:
        counted = progress(results, "Watching the examples", "videos", len(marks))
        for each, (mark, label) in zip(counted, marks.items(), strict=True):
            if isinstance(each, Failed) and pooler.view.region:
                # A clip that the region does not fit in is from another camera, or is cropped.
                (each,) = session.pool_each([each.input], replace(pooler, view=WHOLE))
            if isinstance(each, Failed):
                raise UsageError(f"the example {mark} cannot be read: {each.error}")
            if each.warning:
                notice(f"{mark}: warning: {each.warning}")
            yield Row(mark, None, label, Pooled.of([each]))
            for i, span in enumerate(each.windows.spans if each.windows and label == NONE else ()):
                assert each.windows
                yield Row(mark, span, label, each.windows.pooled.take([i]))


def _of_parts(session: Session, ensemble: Ensemble, marks: Mapping[Mark, int]) -> Iterator[Row]:
    """The very windows that a timeline has there. The rest of the video is not read."""
    stretches = [*_stretches(marks)]
    inputs = (VideoInput(own[0].video, own[0].video, part) for part, own in stretches)
    stage = partial(pool_windows, ensemble.descriptors, ensemble.view)
    request = window_request(ensemble.descriptors, ensemble.view)
    with closing(session.pipeline.stream(inputs, request, stage)) as results:
        counted = progress(results, "Watching the examples", "parts", len(stretches))
        for batches, (_, own) in zip(counted, stretches, strict=True):
            seen: list[tuple[Span, Pooled]] = []
            for each in batches:
                if isinstance(each, Failed):
                    raise UsageError(f"the example {own[0]} cannot be read: {each.error}")
                seen += [(span, each[1].pooled.take([i])) for i, span in enumerate(each[1].spans)]
            yield from _labelled(seen, {mark: marks[mark] for mark in own})


def _stretches(marks: Iterable[Mark]) -> Iterator[tuple[TimeRange, list[Mark]]]:
    """Those to read, with their marks. They start on a timeline's windows, and do not overlap."""
    found: list[tuple[int, int, list[Mark]]] = []
    for mark in sorted(marks, key=lambda each: (each.video, _span_of(each))):
        start, end = _span_of(mark)
        start = max(start - _AROUND_MS, 0) // WINDOW_MS * WINDOW_MS
        end = math.ceil((end + _AROUND_MS) / WINDOW_MS) * WINDOW_MS
        if found and found[-1][2][0].video == mark.video and start <= found[-1][1]:
            start, last_end, earlier = found.pop()
            earlier.append(mark)
            found.append((start, max(end, last_end), earlier))
        else:
            found.append((start, end, [mark]))
    yield from ((TimeRange(start / 1000, end / 1000), own) for start, end, own in found)


def _span_of(mark: Mark) -> Span:
    return (mark.part or _ALL_OF_IT).span


def _labelled(seen: list[tuple[Span, Pooled]], marks: Mapping[Mark, int]) -> Iterator[Row]:
    """A window is of a part if they share half of either. One that shares less is of nothing."""
    starts, ends = np.array([span for span, _ in seen]).T
    is_first_subject = np.diff(starts, prepend=-1) > 0
    is_left = np.ones(len(seen), bool)
    for mark, label in sorted(marks.items(), key=lambda pair: pair[1] == NONE):
        start, end = _span_of(mark)
        shared = (np.minimum(ends, end) - np.maximum(starts, start)).clip(min=0)
        if not shared.any():
            raise UsageError(
                f"the example {mark} lies past the video's end; times are seconds from its start"
            )
        shares = shared / np.minimum(ends - starts, end - start)
        is_own = (shares >= min(shares.max(), 0.5)) & (
            is_left if label == NONE else is_first_subject
        )
        rows = [Row(mark, seen[i][0], label, seen[i][1]) for i in np.flatnonzero(is_own)]
        if mark.is_event and rows:
            overhang = start - starts[is_own].min(), min(end, ends.max()) - ends[is_own].max()
            rows[0] = rows[0]._replace(overhang=(overhang[0] / 1000, overhang[1] / 1000))
        yield from rows
        is_left &= ~is_own if label == NONE else shared == 0
    for mark in (each for each in marks if each.is_event):
        start, end = _span_of(mark)
        is_near = is_left & (ends > start - _AROUND_MS) & (starts < end + _AROUND_MS)
        yield from (Row(mark, seen[i][0], NONE, seen[i][1]) for i in np.flatnonzero(is_near))
        is_left &= ~is_near


def _thinned(rows: list[Row]) -> list[Row]:
    """The commonest answers give way, evenly over their time."""
    labels = np.array([row.label for row in rows])
    counts = np.unique(labels, return_counts=True)[1]
    if len(rows) <= MAX_WINDOWS:
        return rows
    most = max(n for n in range(1, MAX_WINDOWS + 1) if np.minimum(counts, n).sum() <= MAX_WINDOWS)
    kept = (np.flatnonzero(labels == label) for label in np.unique(labels))
    some = (own[np.arange(min(len(own), most)) * len(own) // min(len(own), most)] for own in kept)
    return [rows[i] for i in np.sort(np.concatenate([*some]))]


def _sources(videos: Sequence[str]) -> np.ndarray:
    """Clips that gerund cut from one video share their number with each other, and with it."""
    origins = {video: next(iter(origins_of(video)), None) for video in dict.fromkeys(videos)}
    cut_from = {*origins.values()}
    names = {
        video: origin
        or (stem if (stem := source_stem(video)) in cut_from else os.path.realpath(video))
        for video, origin in origins.items()
    }
    return np.asarray(np.unique([names[video] for video in videos], return_inverse=True)[1])


def example_contents(session: Session, marks: Iterable[Mark]) -> set[tuple[int, str]]:
    """The size and hash of each video that is learned from, also by the session's detector."""
    found = set(session.detector.contents if session.detector else ())
    with closing(session.store):
        for video in {mark.video for mark in marks}:
            with (
                suppress(VideoError, OSError),
                closing(VideoFile(video)) as file,
            ):  # Watching says why.
                known = StoredCache.known(session.store, file) if session.config.cache else None
                found.add((file.stamp.size, known.content if known else file.content()))
    return found


def example_names(marks: Iterable[Mark], detector: File | None) -> list[str]:
    """As a report lists them."""
    return [*map(str, marks), *([] if detector is None else [os.fspath(detector)])]


def fit_with_examples(
    ensemble: Ensemble, actions: ActionList, settings: Settings, examples: Examples | None
) -> tuple[FittedEnsemble, Examples | None]:
    """A name that gets hardly any of its examples is helped by the phrases that suit them.

    Corrections are the very clips that a good name got wrong, so the name itself is never changed.
    """
    fitted, phrases = ensemble.fit(actions, settings), {}
    if examples is None or not ensemble.method.open_set_members:
        return fitted, examples
    for action in sorted(set(examples.labels.tolist()) - {NONE}):
        if len(indices := np.flatnonzero(examples.labels == action).tolist()) >= _FEWEST:
            own = examples.pooled.take(indices)
            alone = Classifier(ensemble.fit(actions.only([action]), settings))
            if np.median(alone.predict_proba(own).presence) < _HOPELESS:
                phrases[action] = tuple(OpenSetReader(fitted).strongest_negatives(own, _PHRASES))
    if not phrases:
        return fitted, examples
    helper = ensemble.fit(
        replace(actions.only([*phrases]), sentences=(*phrases.values(),)), settings
    )
    return fitted, replace(examples, stand_ins=StandIns([*phrases], helper))
