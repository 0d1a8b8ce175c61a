"""The folder that a training writes to. Its files are replaced whole, and only by the same run."""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

import torch
from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from gerund.errors import UsageError, cause
from gerund.folders import converted_folder
from gerund.observers.observer_file import FORMAT_VERSION, OBSERVER_FILE, Card
from gerund.replacing import remove_abandoned, replacing

STATE_FILE = "training.safetensors"

_ANOTHER_FOLDER = "give --output another folder, or delete this one"


class Workshop:
    def __init__(self, folder: Path, run: Mapping[str, object]) -> None:
        """`run` is all that the weights depend on."""
        self.folder, self._run = folder, dict(run)
        self.losses: list[float] = []
        if (folder / STATE_FILE).exists():
            self._read_progress()
        elif (folder / OBSERVER_FILE).exists():
            raise UsageError(f"{folder} holds an observer already; {_ANOTHER_FOLDER}")

    def restore(self, network: torch.nn.Module, optimiser: torch.optim.Optimizer) -> None:
        moments: dict[int, dict[str, Tensor]] = {}
        weights: dict[str, Tensor] = {}
        for key, tensor in load_file(self.folder / STATE_FILE).items():
            owner, _, name = key.partition("/")
            target = weights if owner == "network" else moments.setdefault(int(owner), {})
            target[name] = tensor.clone()  # The file is replaced while these are in use.
        network.load_state_dict(weights)
        optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})

    def save_state(self, network: torch.nn.Module, optimiser: torch.optim.Optimizer) -> None:
        parts = {"network": network.state_dict(), **optimiser.state_dict()["state"]}
        tensors = {f"{owner}/{n}": each for owner in parts for n, each in parts[owner].items()}
        progress = {"format": FORMAT_VERSION, "run": self._run, "losses": self.losses}
        self._write(STATE_FILE, tensors, {"gerund-training": json.dumps(progress)})

    def save_observer(self, network: torch.nn.Module, card: Card) -> None:
        self._write(OBSERVER_FILE, network.state_dict(), card.as_metadata())

    def _read_progress(self) -> None:
        file = self.folder / STATE_FILE
        try:
            with safe_open(file, "numpy") as opened:
                progress = json.loads(opened.metadata()["gerund-training"])
            version, run, self.losses = progress["format"], progress["run"], progress["losses"]
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            raise UsageError(f"cannot resume from {file}: {cause(error)}") from None
        if version > FORMAT_VERSION:
            raise UsageError(f"a newer gerund wrote {file}; upgrade to resume from it")
        if changed := [name for name, value in self._run.items() if run.get(name) != value]:
            raise UsageError(
                f"{self.folder} holds a training with other {', '.join(changed)}; {_ANOTHER_FOLDER}"
            )
        if self.losses and not (self.folder / OBSERVER_FILE).exists():
            raise UsageError(f"{self.folder} has lost its {OBSERVER_FILE}; {_ANOTHER_FOLDER}")

    def _write(self, name: str, tensors: Mapping[str, Tensor], metadata: dict[str, str]) -> None:
        remove_abandoned(self.folder / name)
        with replacing(self.folder / name) as partial:
            partial.write_bytes(save({key: each.cpu() for key, each in tensors.items()}, metadata))


@contextmanager
def open_workshop(folder: Path, run: Mapping[str, object]) -> Iterator[Workshop]:
    if folder.resolve().is_relative_to(converted_folder().resolve()):
        raise UsageError(f"{folder} is in gerund's cache, which may be cleared; choose another")
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / ".lock", blocking=False))
        except Timeout:
            raise UsageError(f"another training is writing to {folder}") from None
        except OSError as error:
            raise UsageError(f"cannot write to {folder}: {cause(error)}") from None
        yield Workshop(folder, run)
