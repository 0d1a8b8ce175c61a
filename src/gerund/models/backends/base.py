"""The interface that both engines have."""

from pathlib import Path
from typing import Protocol

from gerund.linalg import Array, Floats
from gerund.models.spec import Model, Tower


class Network(Protocol):
    def __call__(self, *inputs: Array) -> list[Floats]:
        """From a batch to a tower's outputs. Several threads may call it at once."""


class Engine(Protocol):
    """Runs the towers of models on one device. OpenVINO and PyTorch each provide one."""

    device: str
    calls_at_once: int
    """How many threads it takes to keep a frame tower busy."""

    def precision(self, model: Model) -> str:
        """How it rounds and what it leaves out. Part of every stored key."""

    def prepare(self, model: Model, needed: str = "") -> Path:
        """Download and convert as needed. The files that match `needed` are checked for damage."""

    def load(self, model: Model, tower: Tower) -> Network: ...

    def free_memory(self) -> None:
        """Forgets the towers that the process keeps loaded for whoever asks next."""
