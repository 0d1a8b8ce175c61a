"""Divides a fixed camera's time into spans whose boundaries follow the motion.

A burst of motion is a span of its own, so that the models see a short event whole. Steady motion
and stillness are divided evenly, into spans of about a window.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gerund.features.tracks import RATE
from gerund.linalg import Array
from gerund.video.sampling import WINDOW_MS

_LEAST_AREA = 3  # pixels of a track's frame
_BURST = 0.6  # of its peak, at which it ends
_STANDS_OUT = 3  # times the median motion
# These are in steps.
_WINDOW, _SHORTEST, _PAUSE, _SMOOTHED = RATE * WINDOW_MS // 1000, RATE, RATE // 2, 7


class Proposal(NamedTuple):
    """A range of steps."""

    start: int
    end: int
    has_motion: bool
    ends_naturally: bool
    """Whether the motion changes at its end. Otherwise something longer was divided there."""

    @property
    def is_too_young(self) -> bool:
        """Whether it must wait for more steps, if it is the last. A motion is then seen whole."""
        length = self.end - self.start
        if not self.has_motion:
            return length < _PAUSE
        return length <= _SHORTEST + _PAUSE * (not self.ends_naturally)


def propose(areas: Array, follows_stillness: bool = False) -> list[Proposal]:
    """From the area that moved in each step to proposals that tile them all.

    What comes after them is not known. So the last may be too short to be looked at yet.
    """
    steady = _without_flicker(areas)
    level, is_active = _smoothed(steady), _activity(steady, follows_stillness)
    edges = {0, len(areas), *(np.flatnonzero(np.diff(is_active)) + 1).tolist()}
    for start, end in _runs(is_active):
        edges |= {start + edge for edge in _burst_edges(level[start:end])}
    proposals = []
    for start, end in pairwise(sorted(edges)):
        count = max(round((end - start) / _WINDOW), 1)
        cuts = (start + (end - start) * part // count for part in range(count + 1))
        proposals += [Proposal(a, b, bool(is_active[a]), b == end) for a, b in pairwise(cuts)]
    # Of the last, only a burst that has died down is known to have ended.
    last = level[proposals[-1].start :]
    has_ended = bool(is_active[-1] and last[-1] < _BURST * last.max())
    return [*proposals[:-1], proposals[-1]._replace(ends_naturally=has_ended)]


def changes_between(before: Array, after: Array) -> bool:
    """Whether the motion rises or falls as it does at the edge of a burst."""
    sides = _without_flicker(before)[-_SHORTEST:], _without_flicker(after)[:_SHORTEST]
    low, high = sorted(each.mean() for each in sides)
    return bool(high >= _LEAST_AREA and low < _BURST * high)


def has_motion(areas: Array) -> bool:
    return bool(_activity(_without_flicker(areas)).any())


def has_event(areas: Array) -> bool:
    """Whether some moment moves far more than most do, so that the whole would dilute it."""
    level = _smoothed(_without_flicker(areas))
    return has_motion(areas) and bool(level.max() > _STANDS_OUT * max(np.median(level), 1))


def _without_flicker(areas: Array) -> Array:
    """A clock's digit, a keyframe or a light switch changes the picture in a single step."""
    padded = np.pad(areas, 1, mode="reflect")
    return np.asarray(np.median([padded[:-2], areas, padded[2:]], axis=0))


def _smoothed(areas: Array) -> Array:
    padded = np.pad(areas, _SMOOTHED // 2, mode="edge")
    return np.convolve(padded, np.ones(_SMOOTHED) / _SMOOTHED, "valid")


def _runs(mask: Array) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return [*zip(edges[::2], edges[1::2], strict=True)]


def _activity(areas: Array, follows_stillness: bool = False) -> Array:
    """A mask with no run that is too short to look at, and with no pause that is surely brief."""
    is_active = np.asarray(areas >= _LEAST_AREA)
    for start, end in _runs(is_active):
        is_active[slice(*_widened(start, end, len(areas)))] = True
    for start, end in _runs(~is_active) if is_active.any() else ():
        may_be_longer = end == len(areas) or (follows_stillness and not start)
        is_active[start:end] = end - start < _PAUSE and not may_be_longer
    return is_active


def _widened(start: int, end: int, length: int) -> tuple[int, int]:
    if end - start >= _SHORTEST:
        return start, end
    start = max(min((start + end - _SHORTEST) // 2, length - _SHORTEST), 0)
    return start, min(start + _SHORTEST, length)


def _burst_edges(level: Array) -> list[int]:
    """Those of the highest peaks first. None leaves a sliver beside another or beside an end."""
    edges, is_taken = [0, len(level)], np.zeros(len(level), bool)
    for peak in np.argsort(-level, kind="stable").tolist():
        if is_taken[peak]:
            continue
        low = np.flatnonzero(level < _BURST * level[peak])
        start, end = low[low < peak].max(initial=-1) + 1, low[low > peak].min(initial=len(level))
        if not is_taken[start:end].any():
            for edge in _widened(int(start), int(end), len(level)):
                edges += [edge] * all(abs(edge - other) >= _PAUSE for other in edges)
        is_taken[start:end] = True
    return edges
