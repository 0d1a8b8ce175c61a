"""What is done with each video of a run, on whichever thread it is given."""

from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from functools import lru_cache
from itertools import islice
from threading import Event, Lock
from typing import Any, NamedTuple

from gerund.describing import Crew
from gerund.errors import VideoError
from gerund.job import Described, Findings, Footage, Job, Row, Stretch, Wanted
from gerund.shelf import Shelf, file_findings, shelf_for, stored_footage, turn_at
from gerund.store import Store
from gerund.video.discovery import Unreadable
from gerund.video.file import VideoFile
from gerund.video.frames import FrameArray
from gerund.video.identity import Stamp
from gerund.video.sampling import Span
from gerund.video.source import Extent
from gerund.watching import Description, Summariser, Watched, each_span

STRETCH_SPANS = 8

_FILES_KEPT = 64


class _Opened(NamedTuple):
    source: VideoFile | FrameArray
    extent: Extent
    spans: list[Span]
    shelf: Shelf


class Shift:
    def __init__(self, job: Job) -> None:
        self._job, self._crew, self.stop = job, Crew(job.describers), Event()
        self.calls_at_once = self._crew.calls_at_once
        self._shares_done: dict[int, float] = {}
        self._needs_video = any(each.describers for each in job.summarisers.values())
        self._store = Store() if job.use_store else None
        # The parts of one file share its hash and its table of frames, which each take a reading.
        stop, self._choosing = self.stop, Lock()
        self._shared_file = lru_cache(_FILES_KEPT)(lambda path, _: VideoFile(path, stop))

    def end(self, callers: Executor) -> None:
        """`callers` is the pool whose threads work on it."""
        self.stop.set()
        pools = (callers, *self._crew.pools)
        for pool in pools:
            pool.shutdown(wait=False, cancel_futures=True)
        for pool in pools:
            pool.shutdown()
        if self._store is not None:
            self._store.close()

    def if_at_hand(self, video: Footage | Unreadable) -> Described | Unreadable | None:
        """For the caller's thread, so it reads no video and runs no model."""
        if isinstance(video, Unreadable):
            return video
        if self._job.is_light:
            with suppress(VideoError, OSError):  # `whole` meets it again, and reports it.
                if known := self._known(video):
                    return self._described(video, *known)
        return None

    def share_done(self, video: Footage | Unreadable) -> float:
        return self._shares_done.get(id(video), 0)

    def whole(self, video: Footage) -> Iterator[Described]:
        extent: Extent | None = None
        rows: Mapping[Span, Row] = {}
        if self._job.describers:
            with suppress(*(() if self._needs_video else (VideoError, OSError))):
                extent, rows = (video.findings and self._known(video)) or self._seen(video)
        yield self._described(video, extent, rows)

    def findings(self, video: Footage) -> Iterator[Findings]:
        with self._open(video) as opened:
            file = opened.source
            assert isinstance(file, VideoFile)
            content, rows = file.content(), dict[Span, Row]()
            self._gather(video, opened, rows)
            file.check_unchanged()
            found = Findings(file.stamp, file.is_settled, content, file.extent(), rows)
        yield found

    def stretches(self, video: Footage) -> Iterator[Stretch]:
        damaged: list[Span] = []
        is_seen = False
        with ExitStack() as stack:
            opened = stack.enter_context(self._open(video))
            wanted = dict.fromkeys(opened.spans, self._job.describers)
            coming = stack.enter_context(
                closing(self._crew.rows(opened.source, opened.shelf, wanted))
            )
            while rows := dict(islice(coming, STRETCH_SPANS)):
                watched, is_last = self._watched(video, rows), opened.spans[-1] in rows
                seen, summaries = each_span(self._job.summarisers, watched, rows)
                damaged += _damaged(rows)
                is_seen |= bool(seen)
                if is_last and not is_seen:
                    for each in self._job.summarisers.values():
                        each.summarise(watched.only(opened.spans[-1]))  # One raises the cause.
                extent = opened.extent.with_damage(damaged)
                yield Stretch(
                    video.name, opened.shelf.content, extent, [*rows], seen, summaries, is_last
                )

    def _known(self, video: Footage) -> tuple[Extent, Mapping[Span, Row]] | None:
        job = self._job
        if found := video.findings:
            file_findings(str(video.source), found, job.describers, self._store)
            extent, spans = video.planned(found.extent, job.plan)
            return extent, job.gather(spans, lambda wanted: {s: found.rows[s] for s in wanted})
        return stored_footage(video, job, self._store) if self._store else None

    def _seen(self, video: Footage) -> tuple[Extent, Mapping[Span, Row]]:
        with turn_at(video) if self._store else nullcontext(), self._open(video) as opened:
            return opened.extent, self._gather(video, opened, {})

    def _gather(
        self, video: Footage, opened: _Opened, described: dict[Span, Row]
    ) -> dict[Span, Row]:
        """`described` gains every row that is made on the way."""

        def rows_of(wanted: Wanted) -> dict[Span, Row]:
            with closing(self._crew.rows(opened.source, opened.shelf, wanted)) as rows:
                for count, (span, row) in enumerate(rows):
                    described[span], self._shares_done[id(video)] = row, count / len(wanted)
            return {span: described[span] for span in wanted}

        try:
            return self._job.gather(opened.spans, rows_of)
        finally:
            self._shares_done.pop(id(video), None)

    def _described(
        self, video: Footage, extent: Extent | None, rows: Mapping[Span, Row]
    ) -> Described:
        watched = self._watched(video, rows)
        summaries = {name: each.summarise(watched) for name, each in self._job.summarisers.items()}
        extras = {name: _if_possible(each, watched) for name, each in self._job.extras.items()}
        told = extent and extent.with_damage(_damaged(rows))
        seen = sum(span.end_ms - span.start_ms for span in rows) / 1000
        return Described(video.name, told, summaries | extras, seen)

    @contextmanager
    def _open(self, video: Footage) -> Iterator[_Opened]:
        with ExitStack() as stack:
            source, shelf = self._source(video), Shelf()
            if isinstance(source, VideoFile):
                stack.enter_context(closing(source))
                shelf = shelf_for(source, self._store, is_lasting=isinstance(video.source, str))
            extent, spans = video.planned(shelf.extent(source), self._job.plan)
            yield _Opened(source, extent, spans, shelf)

    def _source(self, video: Footage) -> VideoFile | FrameArray:
        if isinstance(video.source, FrameArray):
            return video.source
        path = video.source if isinstance(video.source, str) else video.source.path
        if video.part is None:
            return VideoFile(path, self.stop)
        stamp = Stamp.of(path)
        with self._choosing:
            return self._shared_file(path, stamp)

    def _watched(self, video: Footage, rows: Mapping[Span, Row]) -> Watched:
        descriptions = {each.key: _column(rows, each.key) for each in self._job.describers}
        store = None if isinstance(video.source, FrameArray) else self._store
        return Watched(video.name, descriptions, store, video.part.span if video.part else None)


def _if_possible(summariser: Summariser[Any], video: Watched) -> Any | None:
    try:
        return summariser.summarise(video)
    except VideoError:
        return None


def _column(rows: Mapping[Span, Row], key: str) -> Description:
    found = ((span, row[key].array) for span, row in rows.items() if key in row)
    return {span: array for span, array in found if array is not None}


def _damaged(rows: Mapping[Span, Row]) -> list[Span]:
    return [span for span, row in rows.items() if any(each.is_damaged for each in row.values())]
