"""The interface that both engines have."""

import math
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Protocol

from gerund.errors import UsageError
from gerund.models.model import Model, Tower
from gerund.vectors import Array, Floats

_MOST_UNASKED = 16  # Each holds a decoder and a model's activations.


class Network(Protocol):
    def __call__(self, *inputs: Array) -> list[Floats]:
        """From a batch to a tower's outputs. Several threads may call it at once."""


class Engine(Protocol):
    device: str
    calls_at_once: int
    """How many threads it takes to keep a picture tower busy."""

    def precision(self, model: Model) -> str:
        """How it rounds and what it leaves out. Part of every stored key."""

    def prepare(self, model: Model, needed: str = "") -> Path:
        """Download and convert as needed. The files that match `needed` are checked for damage."""

    def load(self, model: Model, tower: Tower) -> Network: ...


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
