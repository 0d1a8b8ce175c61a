"""The shape in which a model wants its pictures."""

from dataclasses import dataclass
from typing import Literal

_MAX_ASPECT = 8.0  # Scaling a one-pixel strip by its short side would take gigabytes.


@dataclass(frozen=True)
class Framing:
    side: int
    fit: Literal["squash", "crop"]
    """The whole picture pressed into the square, or the square at its centre."""

    def scaled_size(self, aspect: float) -> tuple[int, int]:
        """The width and height to scale a picture to, before its centre is taken."""
        if self.fit == "squash":
            return self.side, self.side
        longer = round(self.side * min(max(aspect, 1 / aspect), _MAX_ASPECT))
        longer += (longer - self.side) % 2  # Equal margins, whichever way it is then turned.
        return (longer, self.side) if aspect >= 1 else (self.side, longer)
