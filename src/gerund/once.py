"""Loading something on first use, from any thread."""

from collections.abc import Callable
from functools import cache
from threading import Lock
from typing import TypeVar

Value = TypeVar("Value")


def once(load: Callable[[], Value]) -> Callable[[], Value]:
    """`functools.cache` alone would let each thread that arrives meanwhile load it too."""
    cached, lock = cache(load), Lock()

    def get() -> Value:
        with lock:
            return cached()

    return get
