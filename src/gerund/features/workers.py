"""The pipeline's threads: those that decode and run the models, and those that work ahead."""

import math
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import closing, suppress
from contextvars import copy_context
from queue import Empty, SimpleQueue
from threading import Condition, Event, Semaphore, Thread
from typing import Any, Generic, TypeAlias, TypeVar

from gerund.errors import UsageError
from gerund.features.cache import VideoCache, stored_key
from gerund.features.extractor import (
    DerivedExtractor,
    Extractor,
    FrameExtractor,
    Wanted,
    WindowFeatures,
    Windows,
)
from gerund.linalg import Array
from gerund.store import Features
from gerund.threads import cores, workers
from gerund.video.sampling import Span
from gerund.video.source import FrameBatch, Source

Item = TypeVar("Item")
_Calls: TypeAlias = list[Future[None]]

_LONGEST_PASS = 24  # spans; each pass starts by decoding up to its first one from a keyframe

_AHEAD, _POLL_SECONDS = 16, 0.2
_PATIENCE_SECONDS = 0.03
_CLOSED = "the recognizer was closed before it had finished these videos"


class WorkerPool:
    """Two pools of threads: one decodes spans, and the other runs the models on their frames.

    A decoder waits only while the models have their fill, which bounds the frames in memory.
    """

    def __init__(self, extractors: Sequence[Extractor]) -> None:
        of_frames = [each for each in extractors if isinstance(each, FrameExtractor)]
        self.calls_at_once = max([workers(), *(each.calls_at_once for each in of_frames)])
        self._passes_at_once = min(cores(), self.calls_at_once)
        self._decoders = ThreadPoolExecutor(self._passes_at_once, "gerund-span")
        self._models = ThreadPoolExecutor(self.calls_at_once, "gerund-model")
        self._room = Semaphore(2 * self.calls_at_once)

    @property
    def pools(self) -> list[ThreadPoolExecutor]:
        return [self._decoders, self._models]

    def extract(self, source: Source, cache: VideoCache, wanted: Wanted) -> Windows:
        """Each span's features in order, as soon as they are found in the cache or computed.

        No work on the source outlives the generator.
        """
        spans = [*wanted]
        # As many passes as a whole number of rounds, so that no core is left to finish alone.
        rounds = math.ceil(len(spans) / self._passes_at_once / _LONGEST_PASS)
        size = math.ceil(len(spans) / self._passes_at_once / rounds)
        started: deque[_Pass] = deque()
        try:
            for first in range(0, len(spans), size):
                windows = {s: cache.window(wanted[s], s) for s in spans[first : first + size]}
                lacking = {s: own for s, own in windows.items() if len(own) < len(wanted[s])}
                if not (lacking or started):
                    yield from windows.items()
                    continue
                started.append(_Pass(windows, set(lacking)))
                started[-1].start(self._decoders, self._calls(source, cache, wanted, lacking))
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
        self, source: Source, cache: VideoCache, wanted: Wanted, windows: dict[Span, WindowFeatures]
    ) -> Generator[_Calls, None, None]:
        """For each span in turn, start the calls that fill in what it lacks, from one decoding."""
        missing = {s: [e for e in wanted[s] if e.feature_key not in windows[s]] for s in windows}
        of_frames = {s: [e for e in missing[s] if isinstance(e, FrameExtractor)] for s in windows}
        derived = {s: [e for e in missing[s] if isinstance(e, DerivedExtractor)] for s in windows}
        specs = {s: [e.frame_spec(s) for e in own] for s, own in of_frames.items() if own}

        def fill(span: Span, extractor: Extractor, given: Features | FrameBatch) -> None:
            array = _extracted(extractor, given)
            windows[span][extractor.feature_key] = made = Features(array, given.is_damaged)
            cache.put(stored_key(extractor, span), span, made)
            for each in derived[span]:
                if each.basis.feature_key == extractor.feature_key:
                    fill(span, each, made)

        def start(span: Span, extractor: Extractor, given: Features | FrameBatch) -> Future[None]:
            self._room.acquire()
            try:
                call = self._models.submit(fill, span, extractor, given)
            except BaseException:
                self._room.release()
                raise
            call.add_done_callback(lambda _: self._room.release())
            return call

        with closing(source.read_frames(specs)) as batches:
            for span, window in windows.items():
                jobs: list[tuple[Extractor, Features | FrameBatch]]
                jobs = [
                    (d, basis) for d in derived[span] if (basis := window.get(d.basis.feature_key))
                ]
                if span in specs:
                    jobs += zip(of_frames[span], next(batches), strict=True)
                yield [start(span, *job) for job in jobs]


def _extracted(extractor: Extractor, given: Features | FrameBatch) -> Array | None:
    if (array := given.array if isinstance(given, Features) else given.frames) is None:
        return None
    takes_batch = isinstance(extractor, FrameExtractor) and extractor.takes_batch
    extract: Callable[[Any], Array] = extractor.extract
    return extract(given if takes_batch else array)


class _Pass:
    """Some spans in a row, of which one thread decodes those that are not stored."""

    def __init__(self, windows: dict[Span, WindowFeatures], lacking: set[Span]) -> None:
        self._windows, self._lacking, self.stop = windows, lacking, Event()
        self._jobs: _Calls = []
        self._started: SimpleQueue[_Calls] = SimpleQueue()

    def start(self, pool: ThreadPoolExecutor, calls: Generator[_Calls, None, None]) -> None:
        def decode() -> None:
            with closing(calls):
                while not self.stop.is_set() and (of_a_span := next(calls, None)) is not None:
                    self._jobs += of_a_span
                    self._started.put(of_a_span)

        if self._lacking:
            self._jobs.insert(0, job := pool.submit(decode))
            job.add_done_callback(lambda ended: self._started.put([ended]))

    def finished(self) -> Iterator[tuple[Span, WindowFeatures]]:
        for span, window in self._windows.items():
            for call in self._started.get() if span in self._lacking else ():
                call.result()
            yield span, window
        self.wait()

    def wait(self) -> None:
        """The decoding comes first, so no call is added once it has been waited for."""
        for job in self._jobs:
            if not job.cancel():
                with suppress(Exception):  # Whoever wants its features is told by `finished`.
                    job.result()


class Prefetcher(Generic[Item]):
    """Runs a generator on another thread, a few items ahead of its reader."""

    def __init__(
        self,
        pool: Executor,
        items: Generator[Item, None, None],
        stop: Event,
        on_wait: Callable[[], None],
    ) -> None:
        """`on_wait` is called on the reader's thread, a few times a second while it waits."""
        self._queue: SimpleQueue[Any] = SimpleQueue()
        self._room, self._stop, self._on_wait = Semaphore(_AHEAD), stop, on_wait
        pool.submit(self._fill, items).add_done_callback(self._queue.put)

    def __iter__(self) -> Iterator[Item]:
        """It raises what the generator raised."""
        while not isinstance(item := self._next(), Future):
            self._room.release()
            yield item
        if self._stop.is_set():
            raise UsageError(_CLOSED)
        item.result()

    def _next(self) -> Any:
        while True:
            try:
                return self._queue.get(timeout=_POLL_SECONDS)
            except Empty:
                pass
            self._on_wait()

    def _fill(self, items: Generator[Item, None, None]) -> None:
        with closing(items):
            for item in items:
                while not self._room.acquire(timeout=_PATIENCE_SECONDS):
                    if self._stop.is_set():
                        return
                self._queue.put(item)


class InputQueue:
    """Takes prefetchers and finished results from an iterator, on a thread of its own.

    The iterator may wait for the very answers that are under way, so the reader never waits for it.
    """

    def __init__(self, most_ahead: int) -> None:
        self._most_ahead, self._bundle_size = most_ahead, 1
        self._waiting: deque[Prefetcher[Any] | list[Any]] = deque()
        self._changed, self._is_over = Condition(), False
        self._error: BaseException | None = None
        self._thread: Thread | None = None

    def read(self, entries: Iterable[Any], bundle_size: int = 1) -> Iterator[Iterable[Any]]:
        """Each prefetcher, and finished results in lists. The iterator's error comes last."""
        self._bundle_size = bundle_size
        self._thread = Thread(
            target=copy_context().run, args=[self._fill, entries], name="gerund-input", daemon=True
        )
        self._thread.start()
        while entry := self._take():
            yield entry
        if self._error is not None:
            raise self._error

    def close(self) -> None:
        self._end(UsageError(_CLOSED))
        if self._thread:
            self._thread.join(_POLL_SECONDS)  # It may be held up for good in the iterator.

    def _take(self) -> Prefetcher[Any] | list[Any] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._is_over)
            # Finished results are scored sooner together, so a bundle waits a moment for more.
            self._changed.wait_for(
                lambda: self._is_over or len(self._waiting) > 1 or not self._has_open_bundle(),
                _PATIENCE_SECONDS,
            )
            self._changed.notify_all()
            return self._waiting.popleft() if self._waiting else None

    def _fill(self, entries: Iterable[Any]) -> None:
        try:
            for entry in entries:
                with self._changed:
                    self._add(entry)
                    self._changed.wait_for(lambda: self._is_over or self._has_room())
                    if self._is_over:
                        return
        except BaseException as error:
            self._end(error)
        else:
            self._end(None)

    def _add(self, entry: Any) -> None:
        is_new = isinstance(entry, Prefetcher) or not self._has_open_bundle()
        if is_new:
            self._waiting.append(entry if isinstance(entry, Prefetcher) else [])
        if isinstance(last := self._waiting[-1], list):
            last.append(entry)
        if is_new or not self._has_open_bundle():
            self._changed.notify_all()

    def _has_open_bundle(self) -> bool:
        last = self._waiting[-1] if self._waiting else None
        return isinstance(last, list) and len(last) < self._bundle_size

    def _has_room(self) -> bool:
        if not self._waiting or self._has_open_bundle():
            return True
        return isinstance(self._waiting[-1], Prefetcher) and len(self._waiting) < self._most_ahead

    def _end(self, error: BaseException | None) -> None:
        with self._changed:
            if not self._is_over:
                self._is_over, self._error = True, error
            self._changed.notify_all()
