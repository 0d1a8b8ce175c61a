"""Results that wait for their turn: from a generator on another thread, or at hand already."""

import time
from collections.abc import Generator, Iterator
from concurrent.futures import Executor, Future
from contextlib import closing
from queue import SimpleQueue
from threading import Event, Semaphore
from typing import Any

_AHEAD, _PATIENCE_SECONDS = 16, 0.05


class Channel:
    """A generator that runs on another thread, a few items ahead of its reader."""

    def __init__(self, pool: Executor, items: Generator[Any, None, None], stop: Event) -> None:
        self._queue: SimpleQueue[Any] = SimpleQueue()
        self._room = Semaphore(_AHEAD)
        pool.submit(self._fill, items, stop).add_done_callback(self._queue.put)

    @property
    def has_news(self) -> bool:
        return not self._queue.empty()

    def __iter__(self) -> Iterator[Any]:
        """It raises what the generator raised."""
        while not isinstance(item := self._queue.get(), Future):
            self._room.release()
            yield item
        item.result()

    def _fill(self, items: Generator[Any, None, None], stop: Event) -> None:
        with closing(items):
            for item in items:
                while not self._room.acquire(timeout=_PATIENCE_SECONDS):
                    if stop.is_set():
                        return
                self._queue.put(item)


class Bundle:
    """Gives its items as one list. It has news once it is full, or has waited long enough."""

    def __init__(self, size: int) -> None:
        self.items: list[Any] = []
        self._size, self._deadline = size, time.monotonic() + _PATIENCE_SECONDS

    @property
    def has_news(self) -> bool:
        return len(self.items) >= self._size or time.monotonic() > self._deadline

    def __iter__(self) -> Iterator[list[Any]]:
        yield self.items
