"""Pairs true events with the segments of one video's timeline, by their overlap in time."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol


class Timed(Protocol):
    """An action and its seconds, as a `Segment` and a true `Event` have them."""

    @property
    def action(self) -> str: ...
    @property
    def start(self) -> float: ...
    @property
    def end(self) -> float: ...


class Pair(NamedTuple):
    """A true event and a segment, each by its index."""

    event: int
    segment: int
    iou: float


def iou(one: Timed, other: Timed) -> float:
    """The time that they share, over the time that either covers."""
    shared = min(one.end, other.end) - max(one.start, other.start)
    if shared <= 0:
        return 0.0
    # Rounded, or an overlap of exactly a half could fall short of 0.5.
    return round(shared / (max(one.end, other.end) - min(one.start, other.start)), 9)


def touching(events: Sequence[Timed], segments: Sequence[Timed]) -> list[Pair]:
    """Every pair of one action that shares any time, the best overlap first."""
    return sorted(_sweep(events, segments), key=lambda pair: (-pair.iou, pair))


def _sweep(*sides: Sequence[Timed]) -> Iterator[Pair]:
    """It goes through time once, since a day of footage has too many pairs to try them all."""
    starts = [(each.start, side, i) for side, own in enumerate(sides) for i, each in enumerate(own)]
    begun: dict[tuple[str, int], list[int]] = {}
    for start, side, i in sorted(starts):
        own, others = sides[side][i], sides[1 - side]
        ongoing = begun.setdefault((own.action, 1 - side), [])
        ongoing[:] = [j for j in ongoing if others[j].end > start]
        for j in ongoing:
            if overlap := iou(own, others[j]):
                yield Pair(j, i, overlap) if side else Pair(i, j, overlap)
        begun.setdefault((own.action, side), []).append(i)


def match_events(events: Sequence[Timed], segments: Sequence[Timed], min_iou: float) -> list[Pair]:
    """Pairs of one action with at least this IoU, in which nothing appears twice.

    There are as many as there can be. The best overlaps are taken first, and one is given up only
    where that makes room for another pair.
    """
    pairs = [pair for pair in touching(events, segments) if pair.iou >= min_iou]
    matching, taken = _Matching(pairs), set()
    for pair in pairs:
        if pair.event not in matching.by_event and pair.segment not in taken:
            matching.by_event[pair.event] = pair
            taken.add(pair.segment)
    for segment in range(len(segments)):
        if segment not in taken:
            matching.add(segment)
    return sorted(matching.by_event.values())


def adds_a_match(events: Sequence[Timed], segments: Sequence[Timed], min_iou: float) -> list[bool]:
    """For each segment, whether there is one match more with it than with only those before it.

    For segments in falling order of score, this counts the matches at every threshold at once.
    """
    matching = _Matching([pair for pair in touching(events, segments) if pair.iou >= min_iou])
    return [matching.add(segment) for segment in range(len(segments))]


class _Matching:
    """A bipartite matching that grows along augmenting paths."""

    def __init__(self, allowed: Sequence[Pair]) -> None:
        self.by_event: dict[int, Pair] = {}
        self._choices: dict[int, list[Pair]] = {}
        for pair in allowed:
            self._choices.setdefault(pair.segment, []).append(pair)

    def add(self, segment: int) -> bool:
        """Whether the segment gets an event. Matched ones may move to others to make room."""
        displaced_by: dict[int, Pair] = {}
        waiting = deque([segment])
        while waiting:
            for pair in self._choices.get(waiting.popleft(), ()):
                if (held := self.by_event.get(pair.event)) is None:
                    step: Pair | None = pair
                    while step is not None:
                        self.by_event[step.event] = step
                        step = displaced_by.get(step.segment)
                    return True
                if held.segment not in displaced_by:
                    displaced_by[held.segment] = pair
                    waiting.append(held.segment)
        return False
