"""Threads that work ahead of their reader: on the inputs, and on each input's results."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import closing
from contextvars import copy_context
from queue import Empty, SimpleQueue
from threading import Condition, Event, Semaphore, Thread
from typing import Any

_AHEAD, _POLL_SECONDS = 16, 0.2
_PATIENCE_SECONDS = 0.03


class Channel:
    """A generator that runs on another thread, a few items ahead of its reader."""

    def __init__(
        self,
        pool: Executor,
        items: Generator[Any, None, None],
        stop: Event,
        on_wait: Callable[[], None],
    ) -> None:
        """`on_wait` is called on the reader's thread, a few times a second while it waits."""
        self._queue: SimpleQueue[Any] = SimpleQueue()
        self._room, self._on_wait = Semaphore(_AHEAD), on_wait
        pool.submit(self._fill, items, stop).add_done_callback(self._queue.put)

    def __iter__(self) -> Iterator[Any]:
        """It raises what the generator raised."""
        while not isinstance(item := self._next(), Future):
            self._room.release()
            yield item
        item.result()

    def _next(self) -> Any:
        while True:
            try:
                return self._queue.get(timeout=_POLL_SECONDS)
            except Empty:
                pass
            self._on_wait()

    def _fill(self, items: Generator[Any, None, None], stop: Event) -> None:
        with closing(items):
            for item in items:
                while not self._room.acquire(timeout=_PATIENCE_SECONDS):
                    if stop.is_set():
                        return
                self._queue.put(item)


class Feed:
    """Takes channels and finished results from an iterator, on a thread of its own.

    The iterator may wait for the very answers that are under way, so the reader never waits for it.
    """

    def __init__(self, entries: Iterable[Any], most_ahead: int, bundle_size: int) -> None:
        self._most_ahead, self._bundle_size = most_ahead, bundle_size
        self._waiting: deque[Channel | list[Any]] = deque()
        self._changed, self._is_over = Condition(), False
        self._error: BaseException | None = None
        self._thread = Thread(
            target=copy_context().run, args=[self._fill, entries], name="gerund-input", daemon=True
        )
        self._thread.start()

    def __iter__(self) -> Iterator[Any]:
        """The channels' items, and lists of finished results. The iterator's error comes last."""
        while entry := self._take():
            yield from entry if isinstance(entry, Channel) else [entry]
        if self._error is not None:
            raise self._error

    def close(self) -> None:
        self._end()
        self._thread.join(_POLL_SECONDS)  # It may be held up for good in the iterator.

    def _take(self) -> Channel | list[Any] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._is_over)
            # Finished results are judged sooner together, so a bundle waits a moment for more.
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
            self._error = error
        finally:
            self._end()

    def _add(self, entry: Any) -> None:
        is_new = isinstance(entry, Channel) or not self._has_open_bundle()
        if is_new:
            self._waiting.append(entry if isinstance(entry, Channel) else [])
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
        return isinstance(self._waiting[-1], Channel) and len(self._waiting) < self._most_ahead

    def _end(self) -> None:
        with self._changed:
            self._is_over = True
            self._changed.notify_all()
