"""The data sets whose classes are built in, and whether a model was trained on those classes."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from gerund.errors import unknown
from gerund.io.language import letters_of
from gerund.models.spec import Model

_TITLES = {"ucf101": "UCF-101", "hmdb51": "HMDB-51", "kinetics400": "Kinetics-400"}
_SUBSET_SIZES = {"ucf101": (50, 20), "hmdb51": (), "kinetics400": (100, 25)}
_UCF_ID = re.compile(r"v_([A-Za-z]+)_g\d+_c\d+")

_KINETICS = "kinetics400"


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


def may_know_actions(model: Model) -> bool:
    """A video model from outside the registry has most likely learned from labelled actions."""
    return bool(model.labelled_data) or model.kind == "video-text"


def was_taught(model: Model, words: Sequence[str], dataset: Dataset | None) -> list[bool | None]:
    """For each class. None where its name does not tell."""
    if model.labelled_data != (_KINETICS,):
        return [None] * len(words)
    known = _overlap_of(dataset) if dataset else {}
    return [known.get(each, _any_overlap().get(each)) for each in map(letters_of, words)]


def _overlap_of(dataset: Dataset) -> dict[str, bool]:
    """With Kinetics-400, as the authors of TruZe judged it."""
    return {letters_of(name): name not in dataset.truze for name in dataset.classes}


@cache
def _any_overlap() -> dict[str, bool]:
    """Outside a data set, a name may show that a class was taught but not that it was not."""
    overlaps = (pair for dataset in datasets().values() for pair in _overlap_of(dataset).items())
    return {letters: True for letters, is_taught in overlaps if is_taught}
