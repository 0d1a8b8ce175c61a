"""From videos to summaries: decoded once, described on every core, stored, and in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from threading import Event
from typing import Any, TypeAlias

from gerund.errors import VideoError, cause
from gerund.models.engine import workers
from gerund.shelf import Shelf, shelf_for
from gerund.store import SpanDescription, Store
from gerund.vectors import Array
from gerund.video.discovery import Unreadable
from gerund.video.file import VideoFile
from gerund.video.frames import FrameArray
from gerund.video.sampling import Span
from gerund.video.source import Extent, Source
from gerund.watching import Describer, Description, Follower, Summariser, Watched, Watcher

Input: TypeAlias = str | FrameArray | Unreadable
Plan: TypeAlias = Callable[[float], list[Span]]
"""From a video's duration to the spans that are described."""

_Row: TypeAlias = dict[str, SpanDescription]
"""Of one span, by describer's key."""


@dataclass(frozen=True)
class Job:
    summarisers: Mapping[str, Summariser[Any]]
    plan: Plan
    use_store: bool
    extras: Mapping[str, Summariser[Any]] = field(default_factory=dict)
    """Nice to have: no video fails for the lack of one."""


@dataclass(frozen=True)
class Described:
    video: str | None
    extent: Extent | None
    """None where the video itself was not needed."""
    summaries: dict[str, Any]
    """By the job's names. None for an extra that could not be had."""


def describe(videos: Iterable[Input], job: Job) -> Generator[Described | Unreadable, None, None]:
    """One result an input, in order. Reads only a few inputs ahead, so memory stays flat."""
    pending: deque[Future[Described | Unreadable]] = deque()
    with closing(_Run(job)) as run:
        for video in videos:
            pending.append(run.submit(video))
            while pending and (pending[0].done() or len(pending) >= run.lookahead):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


class _Run:
    """Three pools, each waiting only on the next: videos, then their spans, then model calls.

    A span holds its pictures until they are described, so the span pool's size bounds memory.
    """

    def __init__(self, job: Job) -> None:
        self._job = job
        self._describers = _distinct_describers([*job.summarisers.values(), *job.extras.values()])
        self._needs_video = any(each.describers for each in job.summarisers.values())
        self._store = Store() if job.use_store else None
        self._stop = Event()
        self._videos = ThreadPoolExecutor(workers() + 2, "gerund-video")
        self._spans = ThreadPoolExecutor(workers() + 1, "gerund-span")
        self._models = ThreadPoolExecutor(workers(), "gerund-model")
        self.lookahead = 8 * workers()

    def submit(self, video: Input) -> Future[Described | Unreadable]:
        return self._videos.submit(self._summarise, video)

    def close(self) -> None:
        self._stop.set()
        pools = (self._videos, self._spans, self._models)
        for pool in pools:
            pool.shutdown(wait=False, cancel_futures=True)
        for pool in pools:
            pool.shutdown()
        if self._store is not None:
            self._store.close()

    def _summarise(self, video: Input) -> Described | Unreadable:
        if isinstance(video, Unreadable):
            return video
        path = video if isinstance(video, str) else None
        try:
            extent, descriptions = self._watch(video)
            watched = Watched(path, descriptions, None if path is None else self._store)
            summaries = {n: each.summarise(watched) for n, each in self._job.summarisers.items()}
        except (VideoError, OSError) as error:
            return Unreadable(path, cause(error))
        extras = {name: _if_possible(each, watched) for name, each in self._job.extras.items()}
        return Described(path, extent, summaries | extras)

    def _watch(self, video: str | FrameArray) -> tuple[Extent | None, dict[str, Description]]:
        if not self._describers:
            return None, {}
        try:
            if not isinstance(video, str):
                return self._describe_source(video, Shelf())
            with closing(VideoFile(video, self._stop)) as file:
                return self._describe_source(file, shelf_for(file, self._store, self._stop))
        except (VideoError, OSError):
            if self._needs_video:
                raise
            return None, {}

    def _describe_source(
        self, source: Source, shelf: Shelf
    ) -> tuple[Extent, dict[str, Description]]:
        extent = shelf.extent(source)
        rows = {span: shelf.row(self._describers, span) for span in self._job.plan(extent.duration)}
        jobs = [
            self._spans.submit(self._describe_span, source, shelf, span, row)
            for span, row in rows.items()
            if len(row) < len(self._describers)
        ]
        for job in jobs:
            job.exception()  # Even after a failure, none may outlive the open file.
        for job in jobs:
            job.result()
        descriptions = {each.key: _column(rows, each.key) for each in self._describers}
        return Extent(extent.duration, extent.warning or _damage(rows)), descriptions

    def _describe_span(self, source: Source, shelf: Shelf, span: Span, row: _Row) -> None:
        """Fill in what the row lacks, from one decoding."""

        def fill(describers: Sequence[Describer], inputs: list[SpanDescription]) -> None:
            pairs = list(zip(describers, inputs, strict=True))
            calls = [self._models.submit(_apply, each.describe, given) for each, given in pairs]
            for describer, call in zip(describers, calls, strict=True):
                row[describer.key] = call.result()
                shelf.put(describer, span, row[describer.key])

        missing = [each for each in self._describers if each.key not in row]
        if watchers := [each for each in missing if isinstance(each, Watcher)]:
            shots = source.shoot(span, [each.view(span) for each in watchers])
            fill(watchers, [SpanDescription(shot.pictures, shot.is_damaged) for shot in shots])
        followers = [each for each in missing if isinstance(each, Follower)]
        fill(followers, [row[each.basis.key] for each in followers])


def _distinct_describers(summarisers: Iterable[Summariser[Any]]) -> list[Describer]:
    asked = [describer for each in summarisers for describer in each.describers]
    bases = [each.basis for each in asked if isinstance(each, Follower)]
    return list({each.key: each for each in [*asked, *bases]}.values())


def _apply(describe: Callable[[Array], Array], given: SpanDescription) -> SpanDescription:
    return SpanDescription(None if given.array is None else describe(given.array), given.is_damaged)


def _if_possible(summariser: Summariser[Any], video: Watched) -> Any | None:
    try:
        return summariser.summarise(video)
    except VideoError:
        return None


def _column(rows: dict[Span, _Row], key: str) -> Description:
    return {span: array for span, row in rows.items() if (array := row[key].array) is not None}


def _damage(rows: dict[Span, _Row]) -> str | None:
    damaged = [span for span, row in rows.items() if any(each.is_damaged for each in row.values())]
    if not damaged:
        return None
    start, end = damaged[0].start_ms / 1000, damaged[-1].end_ms / 1000
    return f"some pictures between {start:.1f} s and {end:.1f} s are damaged"
