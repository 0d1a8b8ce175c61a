"""Whether a model has been trained on the classes under test."""

from collections.abc import Sequence
from functools import cache

from gerund.actions.words import letters_of
from gerund.evaluation.datasets import Dataset, datasets
from gerund.models.model import Model

_KINETICS = "kinetics400"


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
