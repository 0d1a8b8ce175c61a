"""A video's own clock: from 0, and never running back."""

import math
from collections.abc import Iterable, Iterator


def steady_times(
    packets: Iterable[tuple[float, float, bool]], longest_gap: float
) -> Iterator[float]:
    """The time of each (timestamp, duration, may be reordered), given in decoding order.

    A missing timestamp (NaN) follows on from the pictures before it. So does one that jumps back,
    as where recordings were joined, or forward by more than `longest_gap`.
    """
    offset, latest, end = math.nan, -math.inf, 0.0
    for stamp, duration, reordered in packets:
        time = stamp + offset
        earliest = latest - longest_gap if reordered else latest
        if not earliest < time <= end + longest_gap:
            time = end
            if not math.isnan(stamp):
                offset = end - stamp
        if time > latest:
            latest, end = time, time + duration
        yield time
