"""From videos to summaries: decoded once, described on every core, stored, and in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from threading import Event
from typing import Any, NamedTuple, TypeAlias

from gerund.channel import Bundle, Channel
from gerund.describing import Crew, Row
from gerund.errors import VideoError, cause
from gerund.models.engine import workers
from gerund.shelf import Shelf, known_video, shelf_for, stored_row
from gerund.store import Store
from gerund.video.discovery import Unreadable
from gerund.video.file import VideoFile
from gerund.video.frames import FrameArray
from gerund.video.sampling import Span, View
from gerund.video.source import Extent
from gerund.watching import (
    Describer,
    Description,
    Follower,
    Summariser,
    Watched,
    each_span,
)

Input: TypeAlias = str | FrameArray | Unreadable
Plan: TypeAlias = Callable[[float], list[Span]]
"""From a video's duration to the spans that are described."""

STRETCH_SPANS = 8


@dataclass(frozen=True)
class Job:
    summarisers: Mapping[str, Summariser[Any]]
    plan: Plan
    use_store: bool
    extras: Mapping[str, Summariser[Any]] = field(default_factory=dict)
    """Nice to have: no video fails for the lack of one."""
    adjust: Callable[[View], View] = lambda view: view
    """What is looked at in place of each describer's own view."""
    is_light: bool = False
    """Whether summaries take less time than handing a stored video to another thread does."""

    @property
    def describers(self) -> list[Describer]:
        summarisers = [*self.summarisers.values(), *self.extras.values()]
        asked = [describer for each in summarisers for describer in each.describers]
        bases = [each.basis for each in asked if isinstance(each, Follower)]
        return [*{each.key: each.adjusted(self.adjust) for each in [*asked, *bases]}.values()]


@dataclass(frozen=True)
class Described:
    video: str | None
    extent: Extent | None
    """None where the video itself was not needed."""
    summaries: dict[str, Any]
    """By the job's names. None for an extra that could not be had."""


@dataclass(frozen=True)
class Stretch:
    """Some spans in a row, each summarised on its own."""

    video: str | None
    content: str | None
    """The hash that the video is stored under, if it is."""
    extent: Extent
    """Its warning tells of the damage so far."""
    spans: list[Span]
    seen: list[Span]
    """Those of them that have summaries."""
    summaries: dict[str, list[Any]]
    is_last: bool


def describe(videos: Iterable[Input], job: Job) -> Generator[Described | Unreadable, None, None]:
    """One result an input, in order. Reads only a few inputs ahead, so memory stays flat."""
    with closing(describe_in_bundles(videos, job, 1)) as bundles:
        yield from chain.from_iterable(bundles)


def describe_in_bundles(
    videos: Iterable[Input], job: Job, size: int
) -> Generator[list[Described | Unreadable], None, None]:
    """The same, with up to `size` stored videos in a row given together."""
    with closing(_in_order(videos, job, size)) as results:
        yield from (each if isinstance(each, list) else [each] for each in results)


def stream(videos: Iterable[Input], job: Job) -> Generator[Stretch | Unreadable, None, None]:
    """Each video's stretches in order. `Unreadable` takes the place of the rest of them."""
    return _in_order(videos, job, bundle_size=None)


def _in_order(
    videos: Iterable[Input], job: Job, bundle_size: int | None
) -> Generator[Any, None, None]:
    """Whole videos or, without a size for their bundles, stretches."""
    pending: deque[Channel | Bundle] = deque()
    with closing(_Run(job, is_streamed=bundle_size is None)) as run:
        for video in videos:
            if bundle_size and (stored := run.if_stored(video)):
                last = pending[-1] if pending else None
                if not isinstance(last, Bundle) or last.has_news:
                    pending.append(last := Bundle(bundle_size))
                last.items.append(stored)
            else:
                pending.append(run.start(video))
            while pending and (pending[0].has_news or len(pending) >= run.most_ahead):
                yield from pending.popleft()
        while pending:
            yield from pending.popleft()


class _Opened(NamedTuple):
    content: str | None
    extent: Extent
    spans: list[Span]
    rows: Iterator[tuple[Span, Row]]


class _Run:
    """A pool of threads that each see one video through, and wait only on the crew."""

    def __init__(self, job: Job, is_streamed: bool) -> None:
        self._job, self._crew, self._stop = job, Crew(job.describers), Event()
        self._needs_video = any(each.describers for each in job.summarisers.values())
        self._store = Store() if job.use_store else None
        self._work = self._stretches if is_streamed else self._whole
        # A streamed video has spans enough to fill a GPU's batches, where a whole one may have one.
        at_once = 2 + (workers() if is_streamed else self._crew.calls_at_once)
        self._videos = ThreadPoolExecutor(at_once, "gerund-video")
        self.most_ahead = at_once + 6 * workers()

    def start(self, video: Input) -> Channel:
        def results() -> Generator[Any, None, None]:
            try:
                yield from [video] if isinstance(video, Unreadable) else self._work(video)
            except (VideoError, OSError) as error:
                yield Unreadable(_path_of(video), cause(error))

        return Channel(self._videos, results(), self._stop)

    def close(self) -> None:
        self._stop.set()
        pools = (self._videos, *self._crew.pools)
        for pool in pools:
            pool.shutdown(wait=False, cancel_futures=True)
        for pool in pools:
            pool.shutdown()
        if self._store is not None:
            self._store.close()

    def if_stored(self, video: Input) -> Described | None:
        """On the caller's thread, so it reads no video and runs no model."""
        if self._store is None or not (self._job.is_light and isinstance(video, str)):
            return None
        with suppress(VideoError, OSError):  # `_whole` meets it again, and reports it.
            if known := known_video(video, self._store):
                content, extent = known
                describers, spans = self._crew.describers, self._job.plan(extent.duration)
                rows = {span: stored_row(self._store, content, describers, span) for span in spans}
                if all(len(row) == len(describers) for row in rows.values()):
                    return self._described(video, extent, rows)
        return None

    def _whole(self, video: str | FrameArray) -> Iterator[Described]:
        extent, rows = None, {}
        if self._crew.describers:
            optional = () if self._needs_video else (VideoError, OSError)
            with suppress(*optional), self._open(video) as opened:
                rows, extent = dict(opened.rows), opened.extent
        yield self._described(video, extent, rows)

    def _described(
        self, video: str | FrameArray, extent: Extent | None, rows: Mapping[Span, Row]
    ) -> Described:
        watched = self._watched(video, rows)
        summaries = {name: each.summarise(watched) for name, each in self._job.summarisers.items()}
        extras = {name: _if_possible(each, watched) for name, each in self._job.extras.items()}
        told = extent and _with_damage(extent, _damaged(rows))
        return Described(watched.path, told, summaries | extras)

    def _stretches(self, video: str | FrameArray) -> Iterator[Stretch]:
        damaged: list[Span] = []
        is_seen = False
        with self._open(video) as opened:
            while rows := dict(islice(opened.rows, STRETCH_SPANS)):
                watched, is_last = self._watched(video, rows), opened.spans[-1] in rows
                seen, summaries = each_span(self._job.summarisers, watched, rows)
                damaged += _damaged(rows)
                is_seen |= bool(seen)
                if is_last and not is_seen:
                    for each in self._job.summarisers.values():
                        each.summarise(watched.only(opened.spans[-1]))  # One raises the cause.
                extent = _with_damage(opened.extent, damaged)
                yield Stretch(
                    watched.path, opened.content, extent, [*rows], seen, summaries, is_last
                )

    @contextmanager
    def _open(self, video: str | FrameArray) -> Iterator[_Opened]:
        with ExitStack() as stack:
            source: VideoFile | FrameArray
            if isinstance(video, str):
                source = stack.enter_context(closing(VideoFile(video, self._stop)))
                shelf = shelf_for(source, self._store, self._stop)
            else:
                source, shelf = video, Shelf()
            extent = shelf.extent(source)
            spans = self._job.plan(extent.duration)
            rows = stack.enter_context(closing(self._crew.rows(source, shelf, spans)))
            yield _Opened(shelf.content, extent, spans, rows)

    def _watched(self, video: str | FrameArray, rows: Mapping[Span, Row]) -> Watched:
        path = _path_of(video)
        descriptions = {each.key: _column(rows, each.key) for each in self._crew.describers}
        return Watched(path, descriptions, None if path is None else self._store)


def _path_of(video: Input) -> str | None:
    return video if isinstance(video, str) else None


def _if_possible(summariser: Summariser[Any], video: Watched) -> Any | None:
    try:
        return summariser.summarise(video)
    except VideoError:
        return None


def _column(rows: Mapping[Span, Row], key: str) -> Description:
    return {span: array for span, row in rows.items() if (array := row[key].array) is not None}


def _damaged(rows: Mapping[Span, Row]) -> list[Span]:
    return [span for span, row in rows.items() if any(each.is_damaged for each in row.values())]


def _with_damage(extent: Extent, damaged: list[Span]) -> Extent:
    if extent.warning or not damaged:
        return extent
    start, end = damaged[0].start_ms / 1000, damaged[-1].end_ms / 1000
    return replace(
        extent, warning=f"some pictures between {start:.1f} s and {end:.1f} s are damaged"
    )
