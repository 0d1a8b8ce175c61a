"""The most promising moments so far. Its size is fixed, however many videos there are."""

import heapq
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gerund.searching.catalogue import Page
from gerund.vectors import Array, Floats

_DROP = 0.25  # of its peak's lead over the background, at which a moment ends
_LONGEST = 12  # windows


class Moment(NamedTuple):
    peak: float
    video: str
    first: int
    last: int
    """Windows, both included."""
    duration: float
    """Of the video."""
    vector: Floats
    """The sum over its windows."""


class Shortlist:
    def __init__(self, query: Floats, size: int, most_of_a_video: int) -> None:
        self._query, self._size, self._most_of_a_video = query, size, most_of_a_video
        self.moments: list[Moment] = []

    def consider(self, video: str, duration: float, pages: Iterable[Page]) -> None:
        """If reading the pages fails, nothing of the video is kept."""
        found: list[Moment] = []
        for page in pages:
            for peak, first, last in peaks(
                page.logits(self._query), self._floor, self._most_of_a_video
            ):
                vector = page.vectors(slice(first, last + 1)).sum(axis=0)
                found.append(
                    Moment(peak, video, page.first + first, page.first + last, duration, vector)
                )
            found = heapq.nlargest(self._most_of_a_video, found, key=_merit)
        if found:
            self.moments = sorted([*self.moments, *found], key=_merit, reverse=True)[: self._size]

    @property
    def _floor(self) -> float:
        return self.moments[-1].peak if len(self.moments) == self._size else -np.inf


def peaks(logits: Array, floor: float, count: int) -> list[tuple[float, int, int]]:
    """The highest first, each with its first and last window.

    The two windows on either side are no peaks of their own, nor is the rest of a long plateau.
    """
    found: list[tuple[float, int, int]] = []
    left = logits.copy()
    while len(found) < count and (peak := float(left[at := int(left.argmax())])) > floor:
        low, high = _run_around(at, left >= peak - _DROP * abs(peak))
        first = max(low, min(at - _LONGEST // 2, high + 1 - _LONGEST))
        found.append((peak, first, min(high, first + _LONGEST - 1)))
        left[max(low - 2, 0) : high + 3] = -np.inf
    return found


def _run_around(at: int, is_inside: Array) -> tuple[int, int]:
    outside = np.flatnonzero(~is_inside)
    return int(outside[outside < at].max(initial=-1)) + 1, int(
        outside[outside > at].min(initial=len(is_inside))
    ) - 1


def _merit(moment: Moment) -> tuple[float, str, int]:
    return moment.peak, moment.video, -moment.first
