"""From the spans of one video to their descriptions: stored ones, and new ones on every core."""

import math
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from queue import SimpleQueue
from threading import Event
from typing import TypeAlias

from gerund.models.engine import workers
from gerund.shelf import Shelf
from gerund.store import SpanDescription
from gerund.vectors import Array
from gerund.video.sampling import Span
from gerund.video.source import Source
from gerund.watching import Describer, Follower, Watcher

Row: TypeAlias = dict[str, SpanDescription]
"""Of one span, by describer's key."""

_LONGEST_PASS = 24  # spans; each pass starts by decoding up to its first one from a keyframe


class Crew:
    """Two pools, the first waiting only on the second: passes over some spans, and model calls.

    A pass holds one span's pictures until they are described, so its pool's size bounds memory.
    """

    def __init__(self, describers: Sequence[Describer]) -> None:
        self.describers, self._passes_at_once = describers, workers() + 1
        self._decoders = ThreadPoolExecutor(self._passes_at_once, "gerund-span")
        self._models = ThreadPoolExecutor(workers(), "gerund-model")

    @property
    def pools(self) -> list[ThreadPoolExecutor]:
        return [self._decoders, self._models]

    def rows(
        self, source: Source, shelf: Shelf, spans: Sequence[Span]
    ) -> Generator[tuple[Span, Row], None, None]:
        """In order, each as soon as it is done. No work on the source outlives the generator."""
        # As many passes as a whole number of rounds, so that no core is left to finish alone.
        rounds = math.ceil(len(spans) / self._passes_at_once / _LONGEST_PASS)
        size, stop = math.ceil(len(spans) / self._passes_at_once / rounds), Event()
        started: deque[_Pass] = deque()
        try:
            for first in range(0, len(spans), size):
                rows = {s: shelf.row(self.describers, s) for s in spans[first : first + size]}
                started.append(self._start(source, shelf, rows, stop))
                if len(started) > self._passes_at_once:
                    yield from started[0].finished()
                    started.popleft()
            for each in started:
                yield from each.finished()
        finally:
            stop.set()
            for each in started:
                each.wait()

    def _start(self, source: Source, shelf: Shelf, rows: dict[Span, Row], stop: Event) -> "_Pass":
        lacking = {span: row for span, row in rows.items() if len(row) < len(self.describers)}
        started = _Pass(rows, set(lacking))
        if lacking:
            job = self._decoders.submit(self._describe, source, shelf, lacking, started, stop)
            started.follow(job)
        return started

    def _describe(
        self, source: Source, shelf: Shelf, rows: dict[Span, Row], told: "_Pass", stop: Event
    ) -> None:
        """Fill in what the rows lack, from one decoding."""

        def fill(span: Span, describers: Sequence[Describer], given: list[SpanDescription]) -> None:
            pairs = zip(describers, given, strict=True)
            calls = [self._models.submit(_apply, each.describe, own) for each, own in pairs]
            for describer, call in zip(describers, calls, strict=True):
                rows[span][describer.key] = call.result()
                shelf.put(describer, span, rows[span][describer.key])

        missing = {s: [d for d in self.describers if d.key not in row] for s, row in rows.items()}
        watchers = {s: [d for d in own if isinstance(d, Watcher)] for s, own in missing.items()}
        views = {span: [each.view(span) for each in own] for span, own in watchers.items() if own}
        with closing(source.shoot(views)) as shots:
            for span, row in rows.items():
                if stop.is_set():
                    return
                if span in views:
                    pictures = [SpanDescription(s.pictures, s.is_damaged) for s in next(shots)]
                    fill(span, watchers[span], pictures)
                followers = [each for each in missing[span] if isinstance(each, Follower)]
                fill(span, followers, [row[each.basis.key] for each in followers])
                told.tell()


class _Pass:
    """Some spans in a row, of which one thread describes those that are not stored."""

    def __init__(self, rows: dict[Span, Row], lacking: set[Span]) -> None:
        self._rows, self._lacking = rows, lacking
        self._job: Future[None] | None = None
        self._news: SimpleQueue[Future[None] | None] = SimpleQueue()

    def follow(self, job: Future[None]) -> None:
        self._job = job
        job.add_done_callback(self._news.put)

    def tell(self) -> None:
        """That one more span is done."""
        self._news.put(None)

    def finished(self) -> Generator[tuple[Span, Row], None, None]:
        for span, row in self._rows.items():
            if span in self._lacking and (ended := self._news.get()) is not None:
                ended.result()
            yield span, row
        self.wait()

    def wait(self) -> None:
        if self._job is not None and not self._job.cancel():
            with suppress(Exception):  # Whoever wants its rows is told by `finished`.
                self._job.result()


def _apply(describe: Callable[[Array], Array], given: SpanDescription) -> SpanDescription:
    return SpanDescription(None if given.array is None else describe(given.array), given.is_damaged)
