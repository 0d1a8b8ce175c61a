"""Joining the pictures of many threads' calls into batches, since one clip leaves a GPU idle."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

import numpy as np

from gerund.vectors import Array, Floats


class PaddedRun(Protocol):
    def __call__(self, items: Array, /, *, size: int) -> list[Floats]:
        """Pads them to `size`. A GPU picks its kernels by shape, and each rounds in its own way."""


class Batcher:
    """It never waits for a batch to fill: one holds what came while the last was running."""

    def __init__(self, run: PaddedRun, size: int, out_of_memory: type[Exception]) -> None:
        self._run, self._size, self._out_of_memory = run, size, out_of_memory
        self._waiting: deque[tuple[Array, Future[Floats]]] = deque()
        self._driver = ThreadPoolExecutor(1, "gerund-batch")

    def __call__(self, *inputs: Array) -> list[Floats]:
        calls: list[tuple[Array, Future[Floats]]] = [(item, Future()) for item in inputs[0]]
        self._waiting.extend(calls)
        self._driver.submit(self._drain)
        return [np.stack([answer.result() for _, answer in calls])]

    def _drain(self) -> None:
        while self._waiting:
            calls = [self._waiting.popleft() for _ in range(min(self._size, len(self._waiting)))]
            try:
                (outputs,) = self._run(np.stack([item for item, _ in calls]), size=self._size)
            except Exception as error:
                if isinstance(error, self._out_of_memory) and self._size > 1:
                    self._size //= 2
                    self._waiting.extendleft(reversed(calls))
                else:
                    for _, answer in calls:
                        answer.set_exception(error)
            else:
                for (_, answer), output in zip(calls, outputs, strict=True):
                    answer.set_result(output)
