"""Follows videos from start to end, and tells of each segment as soon as it is settled."""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice
from typing import TypeAlias

import numpy as np

from gerund.errors import UsageError
from gerund.features.extractor import View
from gerund.features.inputs import VideoInput
from gerund.features.pipeline import Failed, Pipeline, Request, WindowBatch
from gerund.linalg import Array
from gerund.messages import meter
from gerund.results import Second, Segment, Timeline
from gerund.scoring.classifier import Classifier
from gerund.scoring.decision import (
    COSTS,
    USUAL_MIN_DURATION,
    DecisionRule,
    Segmenter,
    StateRun,
    Window,
    windows_of,
)
from gerund.scoring.pooling import PooledWindows, pool_windows, window_request
from gerund.video.sampling import Region, Span, enclosing

TimelineEvent: TypeAlias = Segment | Second | Timeline

_MOST_PLACES = 1500  # windows, or about an hour, so that memory stays flat on a stream


class _Places:
    """Where the subjects were, so that a segment gets its box once it is settled."""

    def __init__(self) -> None:
        self._windows: deque[tuple[Span, list[Region | None], Array]] = deque(maxlen=_MOST_PLACES)

    def add(self, pooled: PooledWindows, probs: Array, is_from_scene: Array) -> None:
        for span, group in groupby(range(len(probs)), pooled.spans.__getitem__):
            rows = [*group]
            boxes = [pooled.pooled.boxes[row] for row in rows]
            if any(boxes):  # It is noted which one shows each action best, or that the scene does.
                best = probs[rows].argmax(axis=0).astype(np.int8)
                best[is_from_scene[rows][best, np.arange(len(best))]] = -1
                self._windows.append((span, [*boxes, None], best))

    def box(self, run: StateRun) -> Region | None:
        first, last = (
            bisect_right(self._windows, 2000 * time, key=lambda window: sum(window[0]))
            for time in (run.start, run.end)
        )
        within = islice(self._windows, first, last)
        return enclosing(boxes[best[run.state]] for _, boxes, best in within)


class _Shifter:
    """Moves boundaries to where a user's timed examples have theirs."""

    def __init__(self, shifts: Mapping[int, Array], least: float, may_overlap: bool) -> None:
        self._shifts, self._least, self._may_overlap = shifts, least, may_overlap
        self._reached: dict[int | None, float] = {}

    def shifted(self, run: StateRun, duration: float) -> StateRun:
        """It stays in the video and behind the last one, and does not shrink below the minimum."""
        if not self._shifts:
            return run
        start, end = np.add((run.start, run.end), self._shifts.get(run.state, 0)).tolist()
        lane, length = run.state if self._may_overlap else None, run.end - run.start
        length = max(end - start, self._least, length / 2)
        start = max(min((start + end - length) / 2, duration - length), self._reached.get(lane, 0))
        self._reached[lane] = end = min(start + length, duration)
        return run._replace(start=round(start, 3), end=round(end, 3))


@dataclass(frozen=True)
class TimelineBuilder:
    """Scores each window as it leaves the pipeline, and joins the windows into segments."""

    classifier: Classifier
    rule: DecisionRule
    min_duration: float | None
    region: Region | None
    per_second: bool

    def __post_init__(self) -> None:
        least = self.min_duration
        if least is not None and not (isinstance(least, int | float) and 0 <= least < math.inf):
            raise UsageError(f"the minimum duration must be seconds from 0 up, not {least!r}")

    @property
    def request(self) -> Request:
        request = window_request(self.classifier.fitted.descriptors, View(self.region))
        return replace(
            request, ignores_stills=self.classifier.ignores_stills and not self.rule.is_forced
        )

    @property
    def names(self) -> tuple[str, ...]:
        return self.classifier.fitted.actions.names

    def pool(
        self, video: VideoInput, batches: Iterator[WindowBatch]
    ) -> Iterator[tuple[WindowBatch, PooledWindows]]:
        return pool_windows(self.classifier.fitted.descriptors, View(self.region), video, batches)

    def follow(
        self, pipeline: Pipeline, videos: Iterable[VideoInput]
    ) -> Generator[TimelineEvent, None, None]:
        with closing(pipeline.stream(videos, self.request, self.pool)) as found:
            for batches in map(iter, found):
                if isinstance(first := next(batches), Failed):
                    yield Timeline(first.input.name, self.names, error=first.error)
                else:
                    yield from self._follow_one(first[0], chain([first], batches))

    def _follow_one(
        self, batch: WindowBatch, batches: Iterable[tuple[WindowBatch, PooledWindows] | Failed]
    ) -> Iterator[TimelineEvent]:
        """`batch` is the first."""
        finder, error = SegmentFinder(self, batch), None
        segments: list[Segment] = []
        seconds: list[Second] = []
        with meter("Watching", "s", math.ceil(batch.info.duration)) as bar:
            for each in batches:
                if isinstance(each, Failed):
                    error = each.error
                    break
                batch, pooled = each
                scored, new_segments = finder.add(batch, pooled)
                new_segments += finder.finish() if batch.is_last else []
                new_seconds = [*self._seconds(batch, scored)] if self.per_second else []
                seconds += new_seconds
                segments += new_segments
                yield from new_seconds
                yield from new_segments
                bar.update(max(batch.windows).end_ms // 1000 - bar.n)
        segments.sort(key=lambda segment: segment.start)
        video, duration, warning = batch.input.name, batch.info.duration, batch.info.warning
        yield Timeline(video, self.names, (*segments,), duration, (*seconds,), warning, error)

    def _seconds(self, batch: WindowBatch, scored: Sequence[Window]) -> Iterator[Second]:
        """Each has the probabilities of the window in which it starts."""
        for span, _, probs in scored:
            rounded = [0.0] * len(self.names) if probs is None else probs.round(4).tolist()
            scores = dict(zip(self.names, rounded, strict=True))
            for start in range(math.ceil(span.start_ms / 1000), math.ceil(span.end_ms / 1000)):
                yield Second(
                    batch.input.name, float(start), min(start + 1.0, batch.info.duration), scores
                )


class SegmentFinder:
    """Scores the windows of one file or stream as they come, and joins them into segments."""

    def __init__(self, builder: TimelineBuilder, first: WindowBatch) -> None:
        self._builder, self._video, self._duration = builder, first.input.name, first.info.duration
        usual, rule = min(USUAL_MIN_DURATION, self._duration), builder.rule
        least = usual if builder.min_duration is None else builder.min_duration
        self._segmenter = Segmenter(len(builder.names), rule, least, COSTS)
        self._shifter = _Shifter(builder.classifier.boundary_shifts, least, rule.is_multi_label)
        self._places = _Places()

    def add(self, batch: WindowBatch, pooled: PooledWindows) -> tuple[list[Window], list[Segment]]:
        """The batch's windows with their scores, and the segments that are now settled."""
        probs, is_from_scene = self._probs(pooled)
        seen = {each.span: each for each in windows_of(pooled, probs, self._builder.rule)}
        scored = [seen.get(span) or Window(span, (), None) for span in batch.windows]
        self._places.add(pooled, probs, is_from_scene)
        self._duration = batch.info.duration
        return scored, self._settled(self._segmenter.add(scored))

    def begun(self) -> tuple[list[Segment], float]:
        """Those that are certain but may go on, and up to when no other one can start."""
        runs, decided = self._segmenter.begun()
        return [self._segment(run, self._places.box(run)) for run in runs], decided

    def finish(self) -> list[Segment]:
        return self._settled(self._segmenter.finish())

    def _settled(self, runs: Sequence[StateRun]) -> list[Segment]:
        marked = (self._shifter.shifted(run, self._duration) for run in runs)
        return [*map(self._segment, marked, map(self._places.box, runs))]

    def _probs(self, windows: PooledWindows) -> tuple[Array, Array]:
        """With whether each came from the scene."""
        if not windows.spans:
            shape = 0, len(self._builder.names)
            return np.zeros(shape), np.zeros(shape, bool)
        predicted, rule = self._builder.classifier.predict_proba(windows.pooled), self._builder.rule
        probs = predicted.multilabel_probs if rule.is_multi_label else rule.answers(predicted).probs
        return probs, predicted.is_from_scene

    def _segment(self, run: StateRun, box: Region | None) -> Segment:
        action, score = self._builder.names[run.state], round(run.prob, 4)
        return Segment(self._video, action, run.start, run.end, score, box)
