"""Runs an evaluation against time stamps: makes each method's timelines, and judges them."""

import os
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import Any, Protocol

from gerund.descriptors.custom import as_list, custom_descriptors
from gerund.errors import VideoError
from gerund.files import File, Files, distinct_paths
from gerund.io.actions import Actions
from gerund.messages import notice, progress
from gerund.results import Timeline, rounded
from gerund.scoring.methods import Method
from gerund.tasks.evaluation.events.figures import Comparison, results_of
from gerund.tasks.evaluation.events.report import EventRecord, write_report
from gerund.tasks.evaluation.events.results import Criteria, EventEvaluation
from gerund.tasks.evaluation.events.truth import (
    Annotated,
    Annotations,
    Event,
    read_annotations,
    true_events,
)
from gerund.tasks.evaluation.ground_truth import Labelled, are_no_examples, tell_of_missing
from gerund.tasks.evaluation.report_folder import check_report_folder, method_entry
from gerund.tasks.evaluation.results import Counts, Skipped
from gerund.tasks.examples import example_contents, example_names, find_examples
from gerund.tasks.session import Config, Session


class Follower(Protocol):
    """A `Recognizer`, which tasks cannot import. With it, the segments are those of `timeline`."""

    def follow(
        self, videos: list[str], *, min_duration: float | None
    ) -> Generator[object, None, None]: ...

    def close(self) -> None: ...


def evaluate_timelines(
    make_recognizer: Callable[..., Follower],
    table: File | None,
    actions: Actions | None,
    method: str | Iterable[str],
    lists: Files,
    criteria: Criteria,
    report: File | None,
    min_duration: float | None,
    options: Mapping[str, Any],
) -> EventEvaluation:
    """`options` are for `make_recognizer`, and `min_duration` for the recognizer's `follow`."""
    source, tables = None if table is None else os.fspath(table), distinct_paths(lists)
    actions = [*actions] if isinstance(actions, Iterator) else actions
    names = [method] if isinstance(method, str) else method
    with Session(Config.of(options), methods=names) as session, ExitStack() as stack:
        config = session.config
        session.check_observers_are_read()
        if report is not None:
            check_report_folder(Path(report), "events", source, actions, *tables, *config.captions)
        truth = read_annotations(source, tables, session.offered(actions), config.language)
        examples = find_examples(options.get("examples"), truth.actions)
        watched = _Watched.of(truth, example_contents(session, examples), criteria.gap)
        given = {**options, "examples": examples}  # They are looked for once, for all the methods.
        offered = truth.actions.names if actions is None and not session.detector else actions
        # All are made first, so that a wrong option costs no video's time.
        recognizers = {
            name: stack.enter_context(
                closing(make_recognizer(offered, name, **given | _read_by(each, config)))
            )
            for name, each in session.methods.items()
        }
        for name, recognizer in recognizers.items():
            watched.follow(name, recognizer, min_duration)
            recognizer.close()
        record = watched.judged(truth, criteria)
        if report is not None:
            inputs = {
                "videos": source,
                "lists": tables,
                "captions": config.captions,
                "observers": config.observers,
                "descriptions": (folder := options.get("descriptions")) and os.fspath(folder),
                "examples": example_names(examples, options.get("detector")),
            }
            methods = {n: method_entry(session.ensemble(m)) for n, m in session.methods.items()}
            write_report(record, Path(report), inputs, methods, config, min_duration)
    return record.evaluation


def _read_by(method: Method, config: Config) -> dict[str, Any]:
    """A recognizer refuses what its method would pass over, though another method may need it."""
    own = [d for d in as_list(config.descriptors) if method.has(*custom_descriptors([d]))]
    observers, captions = (config.observers, config.captions) if method.reads_captions else ((), ())
    return {"descriptors": own, "observers": observers, "captions": captions}


@dataclass
class _Watched:
    """The videos' timelines, and an account of those that are left out."""

    found: list[Annotated]
    missing: list[str]
    gap: float
    errors: dict[str, str] = field(default_factory=dict)
    events: dict[str, tuple[Event, ...]] = field(default_factory=dict)
    timelines: dict[str, dict[str, Timeline]] = field(default_factory=dict)
    """By method and video."""

    @classmethod
    def of(
        cls, truth: Annotations, examples: Collection[tuple[int, str]], gap: float
    ) -> "_Watched":
        videos = [
            *compress(truth.videos, are_no_examples([v.video for v in truth.videos], examples))
        ]
        found = [each for each in videos if each.is_found]
        missing = [each.video for each in videos if not each.is_found]
        tell_of_missing([Labelled(video, "") for video in missing], is_all=not found)
        return cls(found, missing, gap)

    def follow(self, method: str, recognizer: Follower, min_duration: float | None) -> None:
        left, own = self._left(), self.timelines.setdefault(method, {})
        paths = [each.video for each in left]
        with closing(recognizer.follow(paths, min_duration=min_duration)) as answers:
            timelines = (each for each in answers if isinstance(each, Timeline))
            counted = progress(timelines, "Watching", "videos", len(left))
            for timeline, video in zip(counted, left, strict=True):
                try:
                    self._take_truth(video, timeline)
                    own[video.video] = timeline
                except VideoError as error:
                    self.errors[video.video] = str(error)
                    notice(f"{video.video}: {error}")

    def _take_truth(self, video: Annotated, timeline: Timeline) -> None:
        """Only now is the video's length known."""
        if timeline.error is not None:
            raise VideoError(timeline.error)
        if video.video not in self.events:
            if timeline.warning:
                notice(f"{video.video}: warning: {timeline.warning}")
            self.events[video.video] = true_events(video, timeline.duration, self.gap)

    def _left(self) -> Sequence[Annotated]:
        return [each for each in self.found if each.video not in self.errors]

    def judged(self, truth: Annotations, criteria: Criteria) -> EventRecord:
        """On the videos that every method could follow, so that all are scored on the same."""
        videos, found = [each.video for each in self._left()], len(self.found)
        listed, unlabelled = found + len(self.missing), len(truth.unlabelled)
        counts = Counts(listed, found, len(self.errors), len(videos), unlabelled)
        if not videos:
            raise VideoError(f"no video could be scored. {counts}")
        skipped = (
            *(Skipped(video, error, True) for video, error in self.errors.items()),
            *(Skipped(video, "it was not found", True) for video in self.missing),
            *(Skipped(video, "it has no label", False) for video in truth.unlabelled),
        )
        events = {video: self.events[video] for video in videos}
        timelines = {name: tuple(own[v] for v in videos) for name, own in self.timelines.items()}
        seconds = rounded(sum(each.duration for each in next(iter(timelines.values()))))
        compared = {
            name: {
                video: Comparison(events[video], own[video].segments, criteria) for video in videos
            }
            for name, own in self.timelines.items()
        }
        results = tuple(
            result
            for name, own in compared.items()
            for result in results_of(name, truth.actions.names, [*own.values()], seconds, criteria)
        )
        evaluation = EventEvaluation(results, counts, skipped, criteria, seconds, events, timelines)
        return EventRecord(evaluation, compared)
