"""The likeliest run of states, given out while the evidence still comes in."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gerund.vectors import Array


class Stay(NamedTuple):
    state: int
    start: float
    end: float
    chance: float
    """The mean over its time."""


@dataclass(eq=False)
class _Link:
    stay: Stay | None
    before: "_Link | None"
    depth: int


class Viterbi:
    """Every change of state costs the same. A stay is given out once all paths agree on it."""

    def __init__(self, states: int) -> None:
        self._given = _Link(None, None, 0)
        self._scores, self._starts, self._sums = np.zeros((3, states))
        self._pasts = np.full(states, self._given, object)
        self._now = 0.0

    def step(self, end: float, gains: Array, chances: Array, cost: float) -> None:
        """Goes on to `end`. `cost` is that of a change at the start of this step."""
        best = int(self._scores.argmax())
        changing = self._scores < self._scores[best] - cost
        if changing.any():
            self._pasts[changing] = self._ended(best)
            self._scores[changing] = self._scores[best] - cost
            self._starts[changing], self._sums[changing] = self._now, 0
        self._scores += gains
        self._sums += chances * (end - self._now)
        self._now = end

    def settled(self) -> list[Stay]:
        links = set(self._pasts)
        while len(links) > 1:
            links.remove(latest := max(links, key=lambda link: link.depth))
            links.add(latest.before)
        return self._give(links.pop())

    def next_stay(self) -> tuple[float, float]:
        """When the first stay that is not given out starts, and the soonest that it may end."""
        soonest = self._now
        for link in set(self._pasts):
            while link is not self._given:
                soonest, link = min(soonest, link.stay.end), link.before
        return self._given.stay.end if self._given.stay else 0, soonest

    def finish(self) -> list[Stay]:
        return self._give(self._ended(int(self._scores.argmax()))) if self._now else []

    def _ended(self, state: int) -> _Link:
        start, past = float(self._starts[state]), self._pasts[state]
        stay = Stay(state, start, self._now, float(self._sums[state]) / (self._now - start))
        return _Link(stay, past, past.depth + 1)

    def _give(self, last: _Link) -> list[Stay]:
        stays, link = [], last
        while link is not self._given and link.stay and link.before:
            stays.append(link.stay)
            link = link.before
        self._given, last.before = last, None
        return stays[::-1]
