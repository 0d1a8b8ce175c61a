"""Following videos from start to end, and telling of each segment as soon as it is settled."""

import math
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, TypeAlias

from gerund import pipeline
from gerund.changes import Cuts
from gerund.errors import UsageError
from gerund.job import Input, Job, Stretch
from gerund.judging.judge import Judge
from gerund.judging.rule import Rule
from gerund.judging.segmenting import COSTS, USUAL_MIN_DURATION, Segmenter, Window
from gerund.judging.viterbi import Stay
from gerund.messages import meter
from gerund.moments import Second, Segment, Timeline
from gerund.video.discovery import Unreadable
from gerund.video.region import Region
from gerund.video.sampling import View, windows
from gerund.watching import Summariser

News: TypeAlias = Segment | Second | Timeline

_CUTS = "*cuts"


@dataclass(frozen=True)
class Timeliner:
    judge: Judge
    rule: Rule
    use_store: bool
    min_duration: float | None
    region: Region | None
    per_second: bool

    def __post_init__(self) -> None:
        least = self.min_duration
        if least is not None and not (isinstance(least, int | float) and 0 <= least < math.inf):
            raise UsageError(f"the minimum duration must be seconds from 0 up, not {least!r}")

    def follow(self, videos: Iterable[Input]) -> Generator[News, None, None]:
        summarisers: dict[str, Summariser[Any]] = {**self.judge.jury.descriptors, _CUTS: Cuts()}
        job = Job(summarisers, windows, self.use_store, adjust=self._in_region)
        with closing(pipeline.stream(videos, job)) as stretches:
            for first in stretches:
                if isinstance(first, Unreadable):
                    yield Timeline(first.video, self._names, error=first.error)
                else:
                    yield from self._follow_one(first, stretches)

    @property
    def _names(self) -> tuple[str, ...]:
        return self.judge.jury.actions.names

    def _in_region(self, view: View) -> View:
        """A cut changes the whole picture, so cuts are looked for there."""
        return view if view.is_glimpse else replace(view, region=self.region)

    def _follow_one(self, first: Stretch, rest: Iterator[Stretch | Unreadable]) -> Iterator[News]:
        video, duration = first.video, first.extent.duration
        least = (
            min(USUAL_MIN_DURATION, duration) if self.min_duration is None else self.min_duration
        )
        segmenter = Segmenter(len(self._names), self.rule, least, COSTS)
        segments: list[Segment] = []
        seconds: list[Second] = []
        warning = error = None
        with meter("Watching", "s", math.ceil(duration)) as bar:
            for stretch in chain([first], rest):
                if isinstance(stretch, Unreadable):
                    error = stretch.error
                    break
                seen, warning = self._windows(stretch), stretch.extent.warning
                stays = segmenter.add(seen) + (segmenter.finish() if stretch.is_last else [])
                new_seconds = [*self._seconds(video, seen, duration)] if self.per_second else []
                new_segments = [self._segment(video, stay) for stay in stays]
                seconds += new_seconds
                segments += new_segments
                yield from new_seconds
                yield from new_segments
                bar.update(stretch.spans[-1].end_ms // 1000 - bar.n)
                if stretch.is_last:
                    break
        segments.sort(key=lambda segment: segment.start)
        yield Timeline(video, self._names, (*segments,), duration, (*seconds,), warning, error)

    def _windows(self, stretch: Stretch) -> list[Window]:
        found = {span: Window(span, (), None) for span in stretch.spans}
        if stretch.seen:
            verdicts = self.judge.hear(stretch.summaries)
            chances = (
                verdicts.each if self.rule.is_multi_label else self.rule.answers(verdicts).chances
            )
            seen = map(Window, stretch.seen, stretch.summaries[_CUTS], chances)
            found |= {window.span: window for window in seen}
        return [*found.values()]

    def _segment(self, video: str | None, stay: Stay) -> Segment:
        return Segment(video, self._names[stay.state], stay.start, stay.end, round(stay.chance, 4))

    def _seconds(
        self, video: str | None, seen: Sequence[Window], duration: float
    ) -> Iterator[Second]:
        """Each has the chances of the window in which it starts."""
        for span, _, chances in seen:
            rounded = [0.0] * len(self._names) if chances is None else chances.round(4).tolist()
            scores = dict(zip(self._names, rounded, strict=True))
            for start in range(math.ceil(span.start_ms / 1000), math.ceil(span.end_ms / 1000)):
                yield Second(video, float(start), min(start + 1.0, duration), scores)
