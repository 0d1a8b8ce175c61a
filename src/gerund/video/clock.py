"""A video's own clock: from 0, and never running back."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from gerund.vectors import Array

_FARTHEST = 10.0  # seconds by which a frame may be out of order, or sound may pause unremarked


def steady_times(
    packets: Iterable[tuple[float, float, bool]], is_pause: Callable[[float, float], bool]
) -> Iterator[float]:
    """The time of each (timestamp, duration, may be reordered), given in decoding order.

    A missing timestamp (NaN) follows on from the pictures before it. So does one that jumps back,
    as where recordings were joined, or forward over two timestamps between which is no pause.
    """
    offset, latest, end = math.nan, -math.inf, 0.0
    for stamp, duration, reordered in packets:
        time = stamp + offset
        is_behind = not time > (latest - _FARTHEST if reordered else latest)
        if is_behind or (time > end + _FARTHEST and not is_pause(end - offset, stamp)):
            time = end
            if not math.isnan(stamp):
                offset = end - stamp
        if time > latest:
            latest, end = time, time + duration
        yield time


def without_spikes(stamps: Array) -> Array:
    """A timestamp that is far ahead of both its neighbours is damaged, and counts as missing."""
    is_spike = np.zeros(len(stamps), bool)
    is_spike[1:-1] = stamps[1:-1] > np.maximum(stamps[:-2], stamps[2:]) + _FARTHEST
    return np.where(is_spike, np.nan, stamps)


class SoundRuns:
    """The stretches of a file's own timestamps in which it has sound."""

    def __init__(self) -> None:
        self._runs: dict[int, list[list[float]]] = {}

    def add(self, stream: int, stamp: float) -> None:
        runs = self._runs.setdefault(stream, [])
        if runs and runs[-1][1] <= stamp <= runs[-1][1] + _FARTHEST:
            runs[-1][1] = stamp
        else:
            runs.append([stamp, stamp])

    @property
    def first(self) -> float:
        return min((runs[0][0] for runs in self._runs.values()), default=math.inf)

    def cover(self, start: float, end: float) -> bool:
        runs = (run for own in self._runs.values() for run in own)
        return any(a <= start + _FARTHEST and end - _FARTHEST <= b for a, b in runs)
