"""From the spans of one video to their descriptions: stored ones, and new ones on every core."""

import math
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from queue import SimpleQueue
from threading import Event, Semaphore
from typing import TypeAlias

from gerund.job import Row, Wanted
from gerund.models.engine import cores, workers
from gerund.shelf import Shelf
from gerund.store import SpanDescription
from gerund.video.sampling import Span
from gerund.video.source import Source
from gerund.watching import Describer, Follower, Watcher

_Calls: TypeAlias = list[Future[None]]

_LONGEST_PASS = 24  # spans; each pass starts by decoding up to its first one from a keyframe


class Crew:
    """Two pools: passes that decode some spans, and the model calls that they hand pictures to.

    A pass waits only while the models have their fill, which bounds the pictures in memory.
    """

    def __init__(self, describers: Sequence[Describer]) -> None:
        watchers = [each for each in describers if isinstance(each, Watcher)]
        self.calls_at_once = max([workers(), *(each.calls_at_once for each in watchers)])
        self._passes_at_once = min(cores(), self.calls_at_once)
        self._decoders = ThreadPoolExecutor(self._passes_at_once, "gerund-span")
        self._models = ThreadPoolExecutor(self.calls_at_once, "gerund-model")
        self._room = Semaphore(2 * self.calls_at_once)

    @property
    def pools(self) -> list[ThreadPoolExecutor]:
        return [self._decoders, self._models]

    def rows(
        self, source: Source, shelf: Shelf, wanted: Wanted
    ) -> Generator[tuple[Span, Row], None, None]:
        """In order, each as soon as it is done. No work on the source outlives the generator."""
        spans = [*wanted]
        # As many passes as a whole number of rounds, so that no core is left to finish alone.
        rounds = math.ceil(len(spans) / self._passes_at_once / _LONGEST_PASS)
        size = math.ceil(len(spans) / self._passes_at_once / rounds)
        started: deque[_Pass] = deque()
        try:
            for first in range(0, len(spans), size):
                rows = {s: shelf.row(wanted[s], s) for s in spans[first : first + size]}
                lacking = {s: row for s, row in rows.items() if len(row) < len(wanted[s])}
                if not (lacking or started):
                    yield from rows.items()
                    continue
                started.append(_Pass(rows, set(lacking)))
                started[-1].start(self._decoders, self._calls(source, shelf, wanted, lacking))
                if len(started) > self._passes_at_once:
                    yield from started[0].finished()
                    started.popleft()
            for each in started:
                yield from each.finished()
        finally:
            for each in started:
                each.stop.set()
            for each in started:
                each.wait()

    def _calls(
        self, source: Source, shelf: Shelf, wanted: Wanted, rows: dict[Span, Row]
    ) -> Generator[_Calls, None, None]:
        """For each span in turn, start the calls that fill in what it lacks, from one decoding."""
        missing = {s: [d for d in wanted[s] if d.key not in row] for s, row in rows.items()}
        watchers = {s: [d for d in own if isinstance(d, Watcher)] for s, own in missing.items()}
        views = {span: [each.view(span) for each in own] for span, own in watchers.items() if own}

        def fill(span: Span, describer: Describer, given: SpanDescription) -> None:
            array = None if given.array is None else describer.describe(given.array)
            rows[span][describer.key] = made = SpanDescription(array, given.is_damaged)
            shelf.put(describer, span, made)
            for each in missing[span]:
                if isinstance(each, Follower) and each.basis.key == describer.key:
                    fill(span, each, made)

        def start(span: Span, describer: Describer, given: SpanDescription) -> Future[None]:
            self._room.acquire()
            try:
                call = self._models.submit(fill, span, describer, given)
            except BaseException:
                self._room.release()
                raise
            call.add_done_callback(lambda _: self._room.release())
            return call

        with closing(source.shoot(views)) as shots:
            for span, row in rows.items():
                followers = (d for d in missing[span] if isinstance(d, Follower))
                jobs: list[tuple[Describer, SpanDescription]]
                jobs = [(each, row[each.basis.key]) for each in followers if each.basis.key in row]
                if span in views:
                    seen = (SpanDescription(s.pictures, s.is_damaged) for s in next(shots))
                    jobs += zip(watchers[span], seen, strict=True)
                yield [start(span, *job) for job in jobs]


class _Pass:
    """Some spans in a row, of which one thread decodes those that are not stored."""

    def __init__(self, rows: dict[Span, Row], lacking: set[Span]) -> None:
        self._rows, self._lacking, self.stop = rows, lacking, Event()
        self._jobs: _Calls = []
        self._news: SimpleQueue[_Calls] = SimpleQueue()

    def start(self, pool: ThreadPoolExecutor, calls: Generator[_Calls, None, None]) -> None:
        def decode() -> None:
            with closing(calls):
                while not self.stop.is_set() and (of_a_span := next(calls, None)) is not None:
                    self._jobs += of_a_span
                    self._news.put(of_a_span)

        if self._lacking:
            self._jobs.insert(0, job := pool.submit(decode))
            job.add_done_callback(lambda ended: self._news.put([ended]))

    def finished(self) -> Iterator[tuple[Span, Row]]:
        for span, row in self._rows.items():
            for call in self._news.get() if span in self._lacking else ():
                call.result()
            yield span, row
        self.wait()

    def wait(self) -> None:
        """The decoding comes first, so no call is added once it has been waited for."""
        for job in self._jobs:
            if not job.cancel():
                with suppress(Exception):  # Whoever wants its rows is told by `finished`.
                    job.result()
