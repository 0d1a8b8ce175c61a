"""The numbers behind the page's two charts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gerund.evaluation.metrics import Run, wilson


class Cell(NamedTuple):
    column: int
    times: int
    share: float


@dataclass(frozen=True)
class MatrixRow:
    label: int
    cells: list[Cell]
    """The largest first."""


@dataclass(frozen=True)
class Matrix:
    """Only the classes that are a label or an answer, and only the cells that are not empty."""

    columns: list[int]
    rows: list[MatrixRow]


def matrix_of(counts: Counter[tuple[int, int]]) -> Matrix:
    totals: Counter[int] = Counter()
    for (label, _), count in counts.items():
        totals[label] += count
    labels = sorted(totals)
    # The classes with videos come first, so that the right answers stay on the diagonal.
    columns = [*labels, *sorted({answer for _, answer in counts} - {*labels})]
    places = {each: at for at, each in enumerate(columns)}
    rows = {label: MatrixRow(label, []) for label in labels}
    for (label, answer), count in counts.most_common():
        rows[label].cells.append(Cell(places[answer], count, count / totals[label]))
    return Matrix(columns, list(rows.values()))


class Box(NamedTuple):
    """A class's accuracy: its quartiles over runs or, for one run, its 95% interval."""

    lowest: float
    low: float
    middle: float
    high: float
    highest: float
    runs: int
    videos: int


def boxes_of(runs: Sequence[Run]) -> dict[int, Box]:
    tallies: dict[int, list[tuple[int, int]]] = {}
    for run in runs:
        for label, tally in run.by_class().items():
            tallies.setdefault(label, []).append(tally)
    boxes = {}
    for label, own in sorted(tallies.items()):
        shares, videos = [right / total for right, total in own], own[0][1]
        lowest, low, middle, high, highest = np.percentile(shares, [0, 25, 50, 75, 100]).tolist()
        if len(runs) == 1:
            lowest, highest = wilson(middle, videos)
        boxes[label] = Box(lowest, low, middle, high, highest, len(own), videos)
    return boxes
