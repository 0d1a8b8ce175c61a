"""A part of the picture that alone is looked at."""

from collections.abc import Sequence
from typing import NamedTuple

from gerund.errors import UsageError, VideoError
from gerund.vectors import Array

MIN_SIDE = 16


class Region(NamedTuple):
    """In pixels of the picture as a player shows it, from its top left corner."""

    x: int
    y: int
    width: int
    height: int

    def __str__(self) -> str:
        return ",".join(map(str, self))

    def cut_from(self, picture: Array) -> Array:
        height, width = picture.shape[:2]
        if self.x + self.width > width or self.y + self.height > height:
            raise VideoError(
                f"the region {self} does not fit in its pictures of {width} x {height}"
            )
        return picture[self.y : self.y + self.height, self.x : self.x + self.width]


def region_of(given: str | Sequence[int]) -> Region:
    form = "x,y,width,height in whole pixels, as in 600,200,400,300"
    numbers = [
        str(each).strip() for each in (given.split(",") if isinstance(given, str) else given)
    ]
    if len(numbers) != 4 or not all(each.isdecimal() and len(each) < 10 for each in numbers):
        raise UsageError(f"the region must be {form}, not {given!r}")
    region = Region(*map(int, numbers))
    if min(region.width, region.height) < MIN_SIDE:
        raise UsageError(
            f"the region {region} is under {MIN_SIDE} pixels wide or high; give {form}"
        )
    return region
