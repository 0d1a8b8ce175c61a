"""What callers give to gerund: clips, descriptors of their own, and settings."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from gerund.errors import UsageError

if TYPE_CHECKING:
    from gerund.linalg import Floats, Pixels


_MAX_WIDTH, _MAX_LAYERS = 2048, 24


@dataclass(frozen=True, slots=True)
class Clip:
    """A video with an id, or a part of one. It gives one `Prediction`, which repeats them."""

    video: Any
    """A file's path, its bytes, a binary file object, or an array of frames."""
    id: str | int | None = None
    start: float | str | None = None
    """Seconds, or a time such as "1:02.5". None for the video's own start."""
    end: float | str | None = None


@dataclass(frozen=True, slots=True)
class Source:
    """Something to watch, with settings that take the place of the recognizer's own."""

    address: str | os.PathLike[str] = field(repr=False)
    """A stream's address, `webcam`, `-`, a file or a folder."""
    name: str | None = None
    actions: Any = None
    """As `Recognizer` takes them."""
    region: str | Sequence[int] | None = None
    detector: str | os.PathLike[str] | None = None


@runtime_checkable
class Descriptor(Protocol):
    """One more term for a method's sum.

    It may also declare any of these, which are False unless another default is named:
        crop: Frames are the square at the centre, and not the whole picture pressed into one.
        gives_probabilities: Its scores are from 0 up, and not logits.
        is_thread_safe: `describe` may be called from several threads at once.
        can_search: Its score for one action means something by itself. True by default.
        needs_motion: Keyframes alone are of no use to it. True if it sees several frames.
    """

    name: str
    """What a method calls it: lower-case letters, digits, `-` and `_`."""
    version: Any
    """A number or a text. Change it whenever `describe` changes, or old features are used."""
    frames: int
    """How many it sees of a span, evenly spaced."""
    size: int
    """Their side in pixels."""

    def describe(self, frames: "Pixels") -> Any:
        """From RGB shaped (frames, size, size, 3) to one vector, or to one for each frame."""

    def fit(self, actions: Sequence[str]) -> "Callable[[Floats], Any]":
        """A function from videos' mean vectors, a row each, to a videos x actions matrix."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The numbers that `objects` and `sentences` leave to be chosen. A count of 0 keeps all."""

    objects_per_video: int = 100
    """Eq. 5: how many of a video's likeliest objects count."""
    actions_per_video: int = 10
    """Eq. 6: how many actions keep the probability that the captions give them."""
    objects_per_action: int = 20
    """Eq. 7: how many of an action's nearest objects count."""
    sentences_per_action: int = 22
    """How many sentences of an action's description are kept."""
    seed: int = 0
    """For the first weights of the sentence classifier."""

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not isinstance(value, int) or value < 0:
                raise UsageError(f"{name} must be a whole number from 0 up, not {value!r}")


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
