"""Scoring summarised videos among a choice of classes, as `label --forced-choice` would."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from gerund.actions.matching import NONE
from gerund.ensemble import Jury, Summaries, some_of
from gerund.evaluation.metrics import Run, ranked
from gerund.judging.judge import Judge
from gerund.vectors import Array

Members: TypeAlias = tuple[str, ...]
"""The descriptors that are added up: all of a method's, or some."""

_CELLS_AT_ONCE = 500_000  # of the videos x actions matrix, which bounds memory


@dataclass(frozen=True)
class Summarised:
    labels: Array
    summaries: Summaries


def in_batches(pool: Summarised, videos: Array, columns: int) -> Iterator[tuple[Array, Summaries]]:
    step = max(_CELLS_AT_ONCE // max(columns, 250), 1)
    for start in range(0, len(videos), step):
        places = videos[start : start + step]
        yield places, some_of(pool.summaries, places.tolist())


def score_run(
    jury: Jury, classes: Sequence[int], pool: Summarised, judges: Mapping[Members, Judge]
) -> dict[Members, Run]:
    """`jury` is fitted to `classes`, which are in rising order. Other videos sit the run out."""
    videos = np.flatnonzero(np.isin(pool.labels, classes)).astype(np.int32)
    pieces: dict[Members, list[tuple[Array, Array, Array]]] = {members: [] for members in judges}
    for places, summaries in in_batches(pool, videos, len(classes)):
        votes, columns = jury.votes(summaries), np.searchsorted(classes, pool.labels[places])
        for members, found in pieces.items():
            found.append(ranked(judges[members].hear(summaries, votes).shares, columns))
    by_column, labels = np.array([*classes, NONE], np.int16), pool.labels[videos]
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
