"""What a descriptor from outside the package must have."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

if TYPE_CHECKING:
    from gerund.vectors import Floats, Pixels


@runtime_checkable
class Descriptor(Protocol):
    """One more term for a method's sum.

    It may also have any of these, which are False otherwise:
        crop: Frames are the square at the centre, and not the whole picture pressed into one.
        gives_probabilities: Its scores are from 0 up, and not logits.
        is_thread_safe: `describe` may be called from several threads at once.
    """

    name: str
    """What a method calls it: lower-case letters, digits, `-` and `_`."""
    version: Any
    """A number or a text. Change it whenever `describe` changes, or old descriptions are used."""
    frames: int
    """How many it sees of a span, evenly spaced."""
    size: int
    """Their side in pixels."""

    def describe(self, frames: "Pixels") -> Any:
        """From RGB shaped (frames, size, size, 3) to one vector, or to one for each frame."""

    def fit(self, actions: Sequence[str]) -> "Callable[[Floats], Any]":
        """A function from videos' mean vectors, a row each, to a videos x actions matrix."""
