"""From videos to descriptions: decoded once, described on every core, stored, and in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from threading import Event
from typing import TypeAlias

from gerund.descriptors.descriptor import Description, Descriptor
from gerund.errors import VideoError, cause
from gerund.models.engine import workers
from gerund.store import SpanDescription, Store
from gerund.video.discovery import Unreadable
from gerund.video.file import VideoFile
from gerund.video.frames import FrameArray
from gerund.video.identity import content_hash
from gerund.video.sampling import READER_VERSION, Span
from gerund.video.source import Extent, Shot, Source

Input: TypeAlias = str | FrameArray | Unreadable
Plan: TypeAlias = Callable[[float], list[Span]]
"""From a video's duration to the spans that are described."""

_QUICKLY_HASHED_BYTES = 50_000_000


@dataclass(frozen=True)
class Described:
    video: str | None
    duration: float
    warning: str | None
    descriptions: list[Description]
    """One for each descriptor."""


def describe(
    videos: Iterable[Input], descriptors: Sequence[Descriptor], plan: Plan, use_store: bool
) -> Generator[Described | Unreadable, None, None]:
    """One result an input, in order. Reads only a few inputs ahead, so memory stays flat."""
    pending: deque[Future[Described | Unreadable]] = deque()
    with closing(_Run(descriptors, plan, use_store)) as run:
        for video in videos:
            pending.append(run.submit(video))
            while pending and (pending[0].done() or len(pending) >= run.lookahead):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


class _Shelf:
    """The store's entries for one file, or nothing for a video that is not stored."""

    def __init__(self, entry: tuple[Store, VideoFile, str] | None = None) -> None:
        self._entry = entry

    def extent(self, source: Source) -> Extent:
        if self._entry is None:
            return source.extent()
        store, file, video = self._entry
        extent = store.extent(video)
        if extent is None:
            extent = source.extent()
            file.check_unchanged()
            store.put_extent(video, extent)
        return extent

    def get(self, descriptor: Descriptor, span: Span) -> SpanDescription | None:
        if self._entry is None:
            return None
        store, _, video = self._entry
        return store.description(video, _key(descriptor, span), span)

    def put(self, descriptor: Descriptor, span: Span, description: SpanDescription) -> None:
        if self._entry is not None:
            store, file, video = self._entry
            file.check_unchanged()  # Or new pictures would be filed under the old content's hash.
            store.put_description(video, _key(descriptor, span), span, description)


def _key(descriptor: Descriptor, span: Span) -> str:
    view = descriptor.view(span)
    return (
        f"{descriptor.key}/{view.frames}x{view.framing.side}-{view.framing.fit}/r{READER_VERSION}"
    )


class _Run:
    """Three pools, each waiting only on the next: videos, then their spans, then model calls.

    A span holds its pictures until they are described, so the span pool's size bounds memory.
    """

    def __init__(self, descriptors: Sequence[Descriptor], plan: Plan, use_store: bool) -> None:
        self._descriptors, self._plan = descriptors, plan
        self._store = Store() if use_store else None
        self._stop = Event()
        self._videos = ThreadPoolExecutor(workers() + 2, "gerund-video")
        self._spans = ThreadPoolExecutor(workers() + 1, "gerund-span")
        self._models = ThreadPoolExecutor(workers(), "gerund-model")
        self.lookahead = 8 * workers()

    def submit(self, video: Input) -> Future[Described | Unreadable]:
        return self._videos.submit(self._describe_input, video)

    def close(self) -> None:
        self._stop.set()
        pools = (self._videos, self._spans, self._models)
        for pool in pools:
            pool.shutdown(wait=False, cancel_futures=True)
        for pool in pools:
            pool.shutdown()
        if self._store is not None:
            self._store.close()

    def _describe_input(self, video: Input) -> Described | Unreadable:
        if isinstance(video, Unreadable):
            return video
        name = video if isinstance(video, str) else None
        try:
            if not isinstance(video, str):
                return self._describe_source(None, video, _Shelf())
            with closing(VideoFile(video, self._stop)) as file:
                return self._describe_source(name, file, self._shelf_for(file))
        except (VideoError, OSError) as error:
            return Unreadable(name, cause(error))

    def _shelf_for(self, file: VideoFile) -> _Shelf:
        if self._store is None:
            return _Shelf()
        video = self._store.video_at(file.path, file.stamp)
        if video is None:
            if file.stamp.size > _QUICKLY_HASHED_BYTES:
                file.check_header()
            is_settled = file.stamp.is_settled()
            video = content_hash(file.path, self._stop)
            file.check_unchanged()
            if is_settled:
                self._store.put_file(file.path, file.stamp, video)
        return _Shelf((self._store, file, video))

    def _describe_source(self, name: str | None, source: Source, shelf: _Shelf) -> Described:
        extent = shelf.extent(source)
        spans = self._plan(extent.duration)
        found = [{each: shelf.get(each, span) for each in self._descriptors} for span in spans]
        jobs = [
            self._spans.submit(self._describe_span, source, shelf, span, row)
            for span, row in zip(spans, found, strict=True)
            if None in row.values()
        ]
        for job in jobs:
            job.exception()  # Even after a failure, none may outlive the open file.
        for job in jobs:
            job.result()
        return _assemble(name, extent, spans, found)

    def _describe_span(
        self,
        source: Source,
        shelf: _Shelf,
        span: Span,
        row: dict[Descriptor, SpanDescription | None],
    ) -> None:
        """Fill in what the row lacks, from one decoding."""
        missing = [descriptor for descriptor, found in row.items() if found is None]
        shots = source.shoot(span, [descriptor.view(span) for descriptor in missing])
        calls = [
            self._models.submit(_describe_shot, descriptor, shot)
            for descriptor, shot in zip(missing, shots, strict=True)
        ]
        for descriptor, call in zip(missing, calls, strict=True):
            row[descriptor] = description = call.result()
            shelf.put(descriptor, span, description)


def _describe_shot(descriptor: Descriptor, shot: Shot) -> SpanDescription:
    array = None if shot.pictures is None else descriptor.describe(shot.pictures)
    return SpanDescription(array, shot.is_damaged)


def _assemble(
    name: str | None,
    extent: Extent,
    spans: list[Span],
    rows: list[dict[Descriptor, SpanDescription | None]],
) -> Described:
    table = [[each for each in row.values() if each] for row in rows]
    descriptions: list[Description] = [
        [each.array for each in column if each.array is not None]
        for column in zip(*table, strict=True)
    ]
    if not all(descriptions):
        raise VideoError("its pictures cannot be decoded; the file is damaged or encrypted")
    damaged = [s for s, row in zip(spans, table, strict=True) if any(d.is_damaged for d in row)]
    warning = extent.warning
    if damaged and not warning:
        start, end = damaged[0].start_ms / 1000, damaged[-1].end_ms / 1000
        warning = f"some pictures between {start:.1f} s and {end:.1f} s are damaged"
    return Described(name, extent.duration, warning, descriptions)
