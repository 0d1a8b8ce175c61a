"""How many threads the machine can run, and what they share."""

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from threading import Lock
from typing import TypeVar

from gerund.errors import UsageError

Value = TypeVar("Value")

_MOST_UNASKED = 16  # Each holds a decoder and a model's activations.


def once(load: Callable[[], Value]) -> Callable[[], Value]:
    """`functools.cache` alone would let each thread that arrives meanwhile load it too."""
    cached, lock = cache(load), Lock()

    def get() -> Value:
        with lock:
            return cached()

    return get


@contextmanager
def all_cores() -> Iterator[ThreadPoolExecutor]:
    """A pool that drops its queue on the way out, so that Ctrl-C does not wait for it."""
    pool = ThreadPoolExecutor(workers())
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def workers() -> int:
    """How many decoders, and how many model calls, run at once on a CPU."""
    return _chosen_cores() or min(cores(), _MOST_UNASKED)


def cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    visible = (len(affinity(0)) if affinity else os.cpu_count()) or 1
    return _chosen_cores() or math.ceil(min(visible, cpu_quota()))


@cache
def cpu_quota(
    groups: Path = Path("/proc/self/cgroup"), root: Path = Path("/sys/fs/cgroup")
) -> float:
    """The cores' worth of time that Linux allows. A container still sees all of its host's."""
    quotas = [math.inf]
    with suppress(OSError):
        for line in groups.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
            own = Path(name.lstrip("/"))
            for group in (own, *own.parents):  # A limit on any group above holds too.
                with suppress(OSError, ValueError):
                    folder = root / controllers / group
                    quota, period = " ".join((folder / each).read_text() for each in files).split()
                    quotas += [int(quota) / int(period)] * (int(quota) > 0)
    return min(quotas)


def _chosen_cores() -> int | None:
    chosen = os.environ.get("GERUND_CORES", "").strip()
    if chosen and not (chosen.isdecimal() and 0 < int(chosen) <= 1024):
        raise UsageError(f"GERUND_CORES must be a whole number from 1 to 1024, not {chosen!r}")
    return int(chosen) if chosen else None
