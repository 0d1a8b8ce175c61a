"""A colour for each action."""

from collections.abc import Sequence
from itertools import cycle
from typing import TypeAlias

Colour: TypeAlias = tuple[int, int, int]

# The first seven are Okabe and Ito's, which the colour-blind can tell apart.
_COLOURS = (
    (0, 114, 178),
    (230, 159, 0),
    (0, 158, 115),
    (204, 121, 167),
    (86, 180, 233),
    (213, 94, 0),
    (200, 190, 40),
    (120, 80, 190),
    (140, 100, 60),
    (120, 130, 140),
)


def colours_of(actions: Sequence[str]) -> dict[str, Colour]:
    return dict(zip(actions, cycle(_COLOURS), strict=False))
