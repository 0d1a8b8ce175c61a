"""The data sets whose classes are built in."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from gerund.actions.words import letters_of
from gerund.errors import unknown

_TITLES = {"ucf101": "UCF-101", "hmdb51": "HMDB-51", "kinetics400": "Kinetics-400"}
_SUBSET_SIZES = {"ucf101": (50, 20), "hmdb51": (), "kinetics400": (100, 25)}
_UCF_ID = re.compile(r"v_([A-Za-z]+)_g\d+_c\d+")


@dataclass(frozen=True)
class Dataset:
    name: str
    classes: tuple[str, ...]
    truze: tuple[str, ...]
    """The test classes of TruZe (Gowda et al.): those that Kinetics-400 does not overlap."""

    @property
    def title(self) -> str:
        return _TITLES[self.name]

    @property
    def subset_sizes(self) -> tuple[int, ...]:
        """Of the random subsets in the paper's tables."""
        return _SUBSET_SIZES[self.name]

    def has_classes(self, names: Iterable[str]) -> bool:
        """These and no others."""
        return set(map(letters_of, names)) == set(map(letters_of, self.classes))

    def label_in(self, stem: str) -> str | None:
        """UCF-101's file names hold their class."""
        match = _UCF_ID.fullmatch(stem) if self.name == "ucf101" else None
        return match[1] if match else None


@cache
def datasets() -> dict[str, Dataset]:
    listed = json.loads(files(__package__).joinpath("classes.json").read_bytes())
    return {
        name: Dataset(name, tuple(each["classes"]), tuple(each["truze"]))
        for name, each in listed.items()
    }


def find_dataset(name: str) -> Dataset:
    """`UCF-101` is `ucf101`."""
    if letters_of(name) not in datasets():
        raise unknown("data set", name, datasets())
    return datasets()[letters_of(name)]
