"""Choosing the frames for each view of some spans, and handing them out as they are decoded."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from gerund.vectors import Pixels
from gerund.video.decoder import Decoder
from gerund.video.index import FrameIndex
from gerund.video.pictures import Framer
from gerund.video.sampling import INSTANT, Span, View
from gerund.video.source import Shot

_COSTLY_PIXELS = 500_000  # From about here, decoding up to a frame costs more than the models.
_THRIFTY_PARTS = 8


@dataclass
class _Take:
    """One view of one span, while its frames come in."""

    view: View
    numbers: list[int]
    pictures: dict[int, Pixels] = field(default_factory=dict)
    is_damaged: bool = False

    def is_over(self, index: FrameIndex, latest: int) -> bool:
        """Groups are decoded in order, so a frame of an earlier one will not come any more."""
        lacking = max((n for n in self.numbers if n not in self.pictures), default=None)
        return lacking is None or index.group_of(lacking) < index.group_of(latest)

    def shot(self) -> Shot:
        """The nearest picture stands in for one that could not be decoded."""
        pictures = self.pictures
        is_damaged = self.is_damaged or len(pictures) < len(set(self.numbers))
        if not pictures:
            return Shot(None, is_damaged)
        nearest = (
            number if number in pictures else min(pictures, key=lambda other: abs(other - number))
            for number in self.numbers
        )
        return Shot(np.stack([pictures[number] for number in nearest]), is_damaged)


def shoot(
    decoder: Decoder, index: FrameIndex, wanted: Mapping[Span, Sequence[View]]
) -> Iterator[list[Shot]]:
    waiting = deque(
        [_Take(view, _choose(index, span, view)) for view in views]
        for span, views in wanted.items()
    )
    takers: dict[int, list[_Take]] = {}
    for take in (take for takes in waiting for take in takes):
        for number in set(take.numbers):
            takers.setdefault(number, []).append(take)
    framers = {view: Framer(view, decoder.pixel_aspect) for own in wanted.values() for view in own}
    for number, frame, is_damaged in decoder.frames(set(takers)):
        for take in takers.pop(number, ()):
            take.pictures[number] = framers[take.view].picture(frame)
            take.is_damaged |= is_damaged
        while waiting and all(each.is_over(index, number) for each in waiting[0]):
            yield [each.shot() for each in waiting.popleft()]
    yield from ([each.shot() for each in takes] for takes in waiting)


def _choose(index: FrameIndex, span: Span, view: View) -> list[int]:
    moments = view.moments(span)
    if span.end_ms / 1000 <= index.first_time:
        return []
    if view.keyframes_only:
        keyframes = index.keyframes_in(span.start_ms / 1000, span.end_ms / 1000)
        if not keyframes and not span.start_ms:  # An edit list hides the first one.
            keyframes = [index.frame_near(0, 0)]
        nearest = (min(keyframes, key=lambda key: abs(index.times[key] - at)) for at in moments)
        return [*nearest] if keyframes else []
    if view.is_thrifty and index.pixels >= _COSTLY_PIXELS:
        return _cheapest(index, moments, span.tolerance(view.frames, _THRIFTY_PARTS))
    tolerance = 0 if view.is_glimpse else span.tolerance(view.frames)
    return [index.frame_near(moment, tolerance) for moment in moments]


def _cheapest(index: FrameIndex, moments: Sequence[float], tolerance: float) -> list[int]:
    """Decoding runs from a keyframe to the last frame wanted after it, so that is taken early."""
    numbers = [index.frame_near(moment, tolerance) for moment in moments]
    for group, slot in {index.group_of(number): at for at, number in enumerate(numbers)}.items():
        if numbers[slot] != index.keyframes[group]:
            numbers[slot] = index.frame_near(moments[slot] - tolerance + INSTANT, 0)
    return numbers
