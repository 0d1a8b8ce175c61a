"""Trains until the validation loss stops falling, and resumes where an earlier run ended."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from gerund.descriptors.paper.observer_file import FORMAT_VERSION, OBSERVER_FILE, PAD, Card
from gerund.descriptors.paper.transformer import CaptionTransformer
from gerund.errors import ModelError, UsageError, cause
from gerund.files import atomic_write, converted_folder, remove_abandoned
from gerund.messages import notice, progress
from gerund.tasks.training.data import Example
from gerund.types import TrainingOptions

STATE_FILE = "training.safetensors"

_ANOTHER_FOLDER = "give --output another folder, or delete this one"

_LABEL_SMOOTHING = 0.1
_SORTED_BATCHES = 20


class CheckpointDir:
    """The folder that a training writes to. Only the same run may replace its files."""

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
        with atomic_write(self.folder / name) as partial:
            partial.write_bytes(save({key: each.cpu() for key, each in tensors.items()}, metadata))


@contextmanager
def open_checkpoint_dir(folder: Path, run: Mapping[str, object]) -> Iterator[CheckpointDir]:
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
        yield CheckpointDir(folder, run)


def learn(
    network: CaptionTransformer,
    optimiser: torch.optim.Optimizer,
    examples: Sequence[Example],
    batch_size: int,
    task: str,
) -> None:
    network.train()
    batches = _shuffled_batches(examples, batch_size)
    for batch in progress(batches, task, "batches", len(batches)):
        optimiser.zero_grad()
        loss = cross_entropy(*_predict(network, batch), label_smoothing=_LABEL_SMOOTHING)
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()


@torch.no_grad()
def mean_loss(network: CaptionTransformer, examples: Sequence[Example], batch_size: int) -> float:
    """In nats a word."""
    network.eval()
    losses = [
        cross_entropy(*_predict(network, batch), reduction="none")
        for batch in _like_with_like(examples, batch_size)
    ]
    return float(torch.cat(losses).mean())


def _shuffled_batches(examples: Sequence[Example], size: int) -> list[Sequence[Example]]:
    shuffled = [examples[i] for i in torch.randperm(len(examples)).tolist()]
    pools = _pieces(shuffled, size * _SORTED_BATCHES)
    batches = [batch for pool in pools for batch in _like_with_like(pool, size)]
    return [batches[i] for i in torch.randperm(len(batches)).tolist()]


def _like_with_like(examples: Sequence[Example], size: int) -> Iterator[Sequence[Example]]:
    """Events last from a second to minutes, so a mixed batch would be mostly padding."""
    return _pieces(sorted(examples, key=lambda each: len(each.features)), size)


def _pieces(examples: Sequence[Example], size: int) -> Iterator[Sequence[Example]]:
    return (examples[start : start + size] for start in range(0, len(examples), size))


def _predict(network: CaptionTransformer, batch: Sequence[Example]) -> tuple[Tensor, Tensor]:
    """The logits of each next word, and the right words."""
    device = next(network.parameters()).device
    seen = [torch.from_numpy(np.array(each.features, np.float32)) for each in batch]
    features = pad_sequence(seen, batch_first=True).to(device)
    is_padding = torch.arange(features.shape[1]) >= torch.tensor([[len(each)] for each in seen])
    said = [torch.tensor(network.vocabulary.encode(each.caption)) for each in batch]
    words = pad_sequence(said, batch_first=True, padding_value=PAD).to(device)
    logits = network(features, is_padding.to(device), words[:, :-1])
    is_word = words[:, 1:] != PAD
    return logits[is_word], words[:, 1:][is_word]


def is_finished(losses: Sequence[float], options: TrainingOptions) -> bool:
    since_best = len(losses) - 1 - losses.index(min(losses)) if losses else 0
    return len(losses) >= options.epochs or since_best >= options.patience


@torch.random.fork_rng(devices=[])  # The caller's random numbers go on as they would have.
def train(
    card: Card,
    training: Sequence[Example],
    validation: Sequence[Example],
    checkpoints: CheckpointDir,
    options: TrainingOptions,
    device: str,
) -> None:
    torch.manual_seed(options.seed)
    network, losses = CaptionTransformer(card).to(device), checkpoints.losses
    optimiser = torch.optim.AdamW(network.parameters(), options.learning_rate)
    if losses:
        notice(f"resuming after epoch {len(losses)}")
        checkpoints.restore(network, optimiser)
    else:
        checkpoints.save_state(network, optimiser)  # From now on the folder is this run's.
    while not is_finished(losses, options):
        epoch = len(losses) + 1
        # Each epoch has its own seed, so that a resumed run gives the same weights.
        torch.manual_seed(options.seed * 100_003 + epoch)
        learn(network, optimiser, training, options.batch_size, f"Epoch {epoch}")
        loss = mean_loss(network, validation, options.batch_size)
        if not math.isfinite(loss):
            raise ModelError(f"training diverged in epoch {epoch}; use a lower --learning-rate")
        if is_best := loss < min(losses, default=math.inf):
            record = card.training | {"epoch": epoch, "validation_loss": loss}
            checkpoints.save_observer(network, replace(card, training=record))
        losses.append(loss)
        checkpoints.save_state(network, optimiser)
        notice(f"epoch {epoch}: validation loss {loss:.3f}" + ", the best so far" * is_best)
