"""Follows videos from start to end, and tells of each segment as soon as it is settled."""

import math
from bisect import bisect_right
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby
from typing import TypeAlias

import numpy as np

from gerund.errors import UsageError
from gerund.features.extractor import View
from gerund.features.inputs import VideoInput
from gerund.features.pipeline import Failed, Pipeline, WindowBatch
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


class _Places:
    """Where the subjects were, so that a segment gets its box once it is settled."""

    def __init__(self) -> None:
        self._windows: list[tuple[Span, list[Region | None], Array]] = []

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
        within = self._windows[first:last]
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

    def follow(
        self, pipeline: Pipeline, videos: Iterable[VideoInput]
    ) -> Generator[TimelineEvent, None, None]:
        descriptors, view = self.classifier.fitted.descriptors, View(self.region)
        request = window_request(descriptors, view)
        found = pipeline.stream(videos, request, partial(pool_windows, descriptors, view))
        with closing(found):
            for batches in map(iter, found):
                if isinstance(first := next(batches), Failed):
                    yield Timeline(first.input.name, self._names, error=first.error)
                else:
                    yield from self._follow_one(first[0], chain([first], batches))

    @property
    def _names(self) -> tuple[str, ...]:
        return self.classifier.fitted.actions.names

    def _follow_one(
        self, batch: WindowBatch, batches: Iterable[tuple[WindowBatch, PooledWindows] | Failed]
    ) -> Iterator[TimelineEvent]:
        """`batch` is the first. The length of a stream grows with each of the others."""
        video, usual = batch.input.name, min(USUAL_MIN_DURATION, batch.info.duration)
        least = usual if self.min_duration is None else self.min_duration
        segmenter = Segmenter(len(self._names), self.rule, least, COSTS)
        shifter = _Shifter(self.classifier.boundary_shifts, least, self.rule.is_multi_label)
        segments: list[Segment] = []
        seconds: list[Second] = []
        error, places = None, _Places()
        with meter("Watching", "s", math.ceil(batch.info.duration)) as bar:
            for each in batches:
                if isinstance(each, Failed):
                    error = each.error
                    break
                batch, pooled = each
                probs, is_from_scene = self._probs(pooled)
                seen = {each.span: each for each in windows_of(pooled, probs, self.rule)}
                scored = [seen.get(span) or Window(span, (), None) for span in batch.windows]
                places.add(pooled, probs, is_from_scene)
                runs = segmenter.add(scored) + (segmenter.finish() if batch.is_last else [])
                new_seconds = [*self._seconds(batch, scored)] if self.per_second else []
                marked = (shifter.shifted(run, batch.info.duration) for run in runs)
                boxes = map(places.box, runs)
                new_segments = [*map(partial(self._segment, video), marked, boxes)]
                seconds += new_seconds
                segments += new_segments
                yield from new_seconds
                yield from new_segments
                bar.update(max(batch.windows).end_ms // 1000 - bar.n)
        segments.sort(key=lambda segment: segment.start)
        duration, warning = batch.info.duration, batch.info.warning
        yield Timeline(video, self._names, (*segments,), duration, (*seconds,), warning, error)

    def _probs(self, windows: PooledWindows) -> tuple[Array, Array]:
        """With whether each came from the scene."""
        if not windows.spans:
            return np.zeros((0, len(self._names))), np.zeros((0, len(self._names)), bool)
        predicted, rule = self.classifier.predict_proba(windows.pooled), self.rule
        probs = predicted.multilabel_probs if rule.is_multi_label else rule.answers(predicted).probs
        return probs, predicted.is_from_scene

    def _segment(self, video: str | None, run: StateRun, box: Region | None) -> Segment:
        action, score = self._names[run.state], round(run.prob, 4)
        return Segment(video, action, run.start, run.end, score, box)

    def _seconds(self, batch: WindowBatch, scored: Sequence[Window]) -> Iterator[Second]:
        """Each has the probabilities of the window in which it starts."""
        for span, _, probs in scored:
            rounded = [0.0] * len(self._names) if probs is None else probs.round(4).tolist()
            scores = dict(zip(self._names, rounded, strict=True))
            for start in range(math.ceil(span.start_ms / 1000), math.ceil(span.end_ms / 1000)):
                yield Second(
                    batch.input.name, float(start), min(start + 1.0, batch.info.duration), scores
                )
