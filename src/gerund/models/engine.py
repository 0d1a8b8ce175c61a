"""The interface that both engines have."""

import os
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

    def prepare(self, model: Model) -> Path:
        """Download and convert as needed. Returns a folder that holds the tokenizer."""

    def load(self, model: Model, tower: Tower) -> Network: ...


def workers() -> int:
    """How many decoders, and how many model calls, run at once on a CPU."""
    return _chosen_cores() or min(cores(), _MOST_UNASKED)


def cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return _chosen_cores() or (len(affinity(0)) if affinity else os.cpu_count()) or 1


def _chosen_cores() -> int | None:
    chosen = os.environ.get("GERUND_CORES", "").strip()
    if chosen and not (chosen.isdecimal() and 0 < int(chosen) <= 1024):
        raise UsageError(f"GERUND_CORES must be a whole number from 1 to 1024, not {chosen!r}")
    return int(chosen) if chosen else None
