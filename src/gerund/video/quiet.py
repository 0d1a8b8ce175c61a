"""Tells from keyframes alone that a window is quiet, where decoding all would cost too much."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import av

from gerund.linalg import Pixels
from gerund.messages import notice
from gerund.threads import cores
from gerund.video.packets import PacketDecoder, Packets, TimedPacket
from gerund.video.sampling import FrameSpec

_LONGEST_GROUP = 4.1  # seconds between keyframes. Waiting for a later one would delay an alert.
_DECODING_SHARE = 1 / 3  # of the cores, which leaves the rest to the models


class DecodingLoad:
    """The cores that it would take to decode every live stream whole."""

    def __init__(self) -> None:
        self._cores: dict[object, float] = {}
        self._limit, self._is_told = _DECODING_SHARE * cores(), False

    def note(self, stream: object, share: float) -> None:
        self._cores[stream] = share
        if self.is_high and not self._is_told:
            self._is_told = True
            notice("with so many cameras, quiet ones are checked only at their keyframes")

    def forget(self, stream: object) -> None:
        self._cores.pop(stream, None)

    @property
    def is_high(self) -> bool:
        return sum([*self._cores.values()]) > self._limit


class Comparison(NamedTuple):
    spec: FrameSpec
    """The shape in which two keyframes are compared."""
    are_alike: Callable[[Pixels, Pixels], bool]


class Verdict(NamedTuple):
    is_known: bool
    still: av.VideoFrame | None = None
    """If the window is quiet, the frame that stands for all of it."""


class KeyframeCheck:
    """A window is quiet if the keyframes from before its start to after its end are all alike."""

    def __init__(self, decoder: PacketDecoder, comparison: Comparison) -> None:
        self._decoder, self._comparison = decoder, comparison
        self._transform = decoder.transform(comparison.spec)
        self._known: dict[int, tuple[av.VideoFrame, Pixels] | None] = {}

    def __call__(self, packets: Packets, start: float, end: float) -> Verdict:
        keyframes = [each for each in packets.all if each.is_keyframe]
        first = max((each.time for each in keyframes if each.time <= start), default=math.inf)
        last = min((each.time for each in keyframes if each.time >= end), default=math.inf)
        if not (around := [each for each in keyframes if first <= each.time <= last]):
            return Verdict(is_known=True)
        times = [each.time for each in around] + [packets.all[-1].time] * math.isinf(last)
        if any(later - earlier > _LONGEST_GROUP for earlier, later in pairwise(times)):
            return Verdict(is_known=True)
        self._known = {each.number: self._picture(packets, each) for each in around}
        pictures = [*self._known.values()]
        for one, other in pairwise(pictures):
            if not (one and other and self._comparison.are_alike(one[1], other[1])):
                return Verdict(is_known=True)
        return Verdict(last < math.inf, pictures[0] and pictures[0][0])

    def _picture(
        self, packets: Packets, keyframe: TimedPacket
    ) -> tuple[av.VideoFrame, Pixels] | None:
        if keyframe.number in self._known:
            return self._known[keyframe.number]
        frame = self._decoder.keyframe(packets, keyframe)
        return frame and (frame, self._transform.apply(frame))
