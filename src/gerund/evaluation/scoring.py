"""Scoring summarised videos among a choice of classes, as `label` would."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from gerund.ensemble import Jury
from gerund.evaluation.metrics import NO_ANSWER, Run, ranked
from gerund.fusion import add_up
from gerund.vectors import Array

Members: TypeAlias = tuple[str, ...]
"""The descriptors that are added up: all of a method's, or some."""

_CELLS_AT_ONCE = 500_000  # of the videos x actions matrix, which bounds memory


@dataclass(frozen=True)
class Summarised:
    labels: Array
    summaries: Mapping[str, Sequence[Any]]
    """By descriptor, one for each label."""


def score_run(
    jury: Jury, classes: Sequence[int], pool: Summarised, sums: Sequence[Members]
) -> dict[Members, Run]:
    """`jury` is fitted to `classes`, which are in rising order. Other videos sit the run out."""
    videos = np.flatnonzero(np.isin(pool.labels, classes)).astype(np.int32)
    labels = pool.labels[videos]
    columns = np.searchsorted(classes, labels)
    pieces: dict[Members, list[tuple[Array, Array, Array]]] = {members: [] for members in sums}
    step = max(_CELLS_AT_ONCE // max(len(classes), 250), 1)
    for start in range(0, len(videos), step):
        places = videos[start : start + step].tolist()
        votes = jury.votes({n: [each[at] for at in places] for n, each in pool.summaries.items()})
        for members, found in pieces.items():
            scores = add_up([votes[name] for name in members]).scores
            found.append(ranked(scores, columns[start : start + step]))
    by_column = np.array([*classes, NO_ANSWER], np.int16)
    runs = {}
    for members, found in pieces.items():
        answers, scores, ranks = map(np.concatenate, zip(*found, strict=True))
        runs[members] = Run(
            classes,
            videos,
            labels,
            by_column[answers],
            scores.astype(np.float32),
            ranks.astype(np.int16),
        )
    return runs
