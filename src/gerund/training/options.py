"""How an observer is trained, and how it went."""

import math
from dataclasses import asdict, dataclass

from gerund.errors import UsageError

_MAX_WIDTH, _MAX_LAYERS = 2048, 24


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    epochs: int = 50
    """At most."""
    patience: int = 5
    """Training stops after this many epochs without a better validation loss."""
    batch_size: int = 32
    learning_rate: float = 3e-4
    width: int = 256
    layers: int = 2
    """Of the encoder, and of the decoder."""
    seed: int = 0

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            least = 0 if name == "seed" else 1
            if name != "learning_rate" and not (isinstance(value, int) and least <= value < 2**31):
                raise UsageError(f"{name} must be a whole number from {least} up, not {value!r}")
        if not 0 < self.learning_rate < math.inf:
            raise UsageError(f"learning_rate must be above 0, not {self.learning_rate!r}")
        if self.width % 8 or self.width > _MAX_WIDTH or self.layers > _MAX_LAYERS:
            raise UsageError(
                f"width must be a multiple of 8 up to {_MAX_WIDTH}, and layers up to {_MAX_LAYERS}"
            )


@dataclass(frozen=True)
class TrainingResult:
    observer: str
    """The folder to give to `--observer`."""
    validation_losses: tuple[float, ...]
    """After each epoch, in nats a word. The observer has the weights of the lowest."""
    unreadable: tuple[str, ...]

    @property
    def best_epoch(self) -> int:
        return self.validation_losses.index(min(self.validation_losses)) + 1
