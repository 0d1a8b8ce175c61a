"""The things that move in a span: where each one is, how fast it is, and how it is cropped."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gerund.features import flow
from gerund.features.extractor import VideoFeatures, View, WindowFeatures
from gerund.features.tracks import OUTLIERS, RATE, SIDE, least_crop
from gerund.linalg import Array, Floats
from gerund.video.sampling import INSTANT, MIN_SIDE, Box, Crop, Region, Span

MOST_SUBJECTS = 2

_KEY = "subject"
_LEAST_SHARE = 0.25  # of the main subject's motion, for another to be looked at
_FAINT = 0.15  # of a subject's usual motion, below which a step tells little of where it is
_PARTIAL = 0.6  # of its usual size
_STRAY = 0.1  # of its steps
_NEARBY = 0.25  # seconds
_SHORTEST_TRAVEL, _LONGEST_TRAVEL = 0.3, 1.5  # seconds between the two places that give a speed
_STAYS, _LEAVES = 0.6, 1.2  # its own heights. Swinging a limb shifts its centre by less.
_SMALLEST = 0.04  # of the picture's height
_EDGES = ("left", "top", "right", "bottom")


class Subject(NamedTuple):
    """What is kept of a span that a fixed camera saw. Where nothing moved, all its sizes are 0."""

    x: float = 0
    y: float = 0
    width: float = 0
    height: float = 0
    """These four hold its motion, in pixels of the whole picture."""
    travel: float = 0
    """How fast it crosses the picture, in its own heights a second."""
    speed: float = 0
    """How fast its parts move, likewise. It is 0 if the video has too few frames a second."""
    abruptness: float = 0
    """From 1 for a smooth motion up to 5 for one that is new in every frame, or 0 likewise."""
    growth: float = 0
    """The logarithm of its size at the end over its size at the start."""
    ends_naturally: bool = True
    starts_naturally: bool = False

    @property
    def box(self) -> Region | None:
        return Region(*map(int, self[:4])) if self.width else None

    def as_array(self) -> Floats:
        return np.array(self, np.float32)


def subject_key(view: View) -> tuple[str, View]:
    return _KEY, view


def flow_key(view: View) -> tuple[str, View]:
    return "flow", view


def flow_of(steps: Array) -> Floats:
    return flow.summary(steps["flow"][np.argsort(steps["time"], kind="stable")])


def subject_count(window: WindowFeatures, view: View) -> int:
    """How many views of a window there are. With no subject there is one, the whole picture."""
    others = (subject_key(view._replace(subject=number)) for number in range(1, MOST_SUBJECTS))
    return 1 + sum(key in window for key in others)


def subjects_in(video: VideoFeatures) -> dict[Span, Subject]:
    """For each of its spans that a fixed camera saw."""
    found = video.under(subject_key(video.view))
    return {span: Subject._make(array.tolist()) for span, array in found.items()}


def grouped(steps: Array) -> list[Array]:
    """The steps of each subject, the busiest first. Parts of two windows that touch are one."""
    groups: list[Array] = []
    for part in np.unique(steps["part"]):
        own = steps[steps["part"] == part]
        is_joined = [_goes_on(each, own) for each in groups]
        joined = [each for each, goes_on in zip(groups, is_joined, strict=True) if goes_on]
        groups = [each for each, goes_on in zip(groups, is_joined, strict=True) if not goes_on]
        groups.append(np.concatenate([*joined, own]))
    groups.sort(key=lambda each: -each["area"].sum())
    least = _LEAST_SHARE * groups[0]["area"].sum() if groups else 0
    return [_clear(each) for each in groups[:MOST_SUBJECTS] if each["area"].sum() >= least]


def _goes_on(earlier: Array, later: Array) -> bool:
    one, other = _bounds(earlier), _bounds(later)
    return bool((np.maximum(one[:2], other[:2]) < np.minimum(one[2:], other[2:])).all())


def _clear(steps: Array) -> Array:
    return np.asarray(steps[steps["area"] >= _FAINT * np.quantile(steps["area"], 0.9)])


def _bounds(steps: Array) -> Array:
    left, top, right, bottom = (steps[name] for name in _EDGES)
    return np.array([left.min(), top.min(), right.max(), bottom.max()], np.float64)


def measured(steps: Array, size: tuple[int, int], region: Region | None) -> Subject:
    """`size` is that of the region, if there is one."""
    cores = np.array([np.median(steps[b] - steps[a]) for a, b in (_EDGES[::2], _EDGES[1::2])])
    # Each edge was rounded outwards to a track's pixel.
    extents = (cores - 1 / SIDE).clip(min=0) * size / (1 - 2 * OUTLIERS)
    corners = _usual_bounds(steps).reshape(2, 2) * size
    # The box gets back what the outliers held, and is large enough to be given as a region.
    sides = np.minimum(np.maximum(np.ptp(corners, axis=0) + 2 * OUTLIERS * extents, MIN_SIDE), size)
    start = (corners.mean(axis=0) - sides.round() / 2).clip(0, size - sides.round()).round()
    (x, y), (across, down) = start + (region[:2] if region else 0), sides.round()
    height = max(float(extents[1]), _SMALLEST * size[1])
    change, gradient, near, far = (steps[n].sum() for n in ("change", "gradient", "near", "far"))
    speed = change / gradient * size[1] / SIDE / height if gradient else 0
    abruptness = near / far if far else 0
    travel, growth = _travel(steps, size, height), _growth(steps)
    return Subject(x, y, across, down, travel, speed, abruptness, growth)


def _usual_bounds(steps: Array) -> Array:
    """Without the few steps in which a shadow or a passer-by stretched them."""
    shares = (_STRAY, _STRAY, 1 - _STRAY, 1 - _STRAY)
    return np.array([np.quantile(steps[n], share) for n, share in zip(_EDGES, shares, strict=True)])


def _growth(steps: Array) -> float:
    heights = (steps["bottom"] - steps["top"])[np.argsort(steps["time"], kind="stable")]
    third = max(len(heights) // 3, 1)
    first, last = (max(np.median(each), _SMALLEST) for each in (heights[:third], heights[-third:]))
    return float(np.log(last / first))


def _travel(steps: Array, size: tuple[int, int], height: float) -> float:
    centres = np.column_stack([steps["x"], steps["y"]]) * size / height
    seconds = steps["time"] - steps["time"][:, np.newaxis]
    first, last = np.nonzero((seconds >= _SHORTEST_TRAVEL) & (seconds <= _LONGEST_TRAVEL))
    if not len(first):
        return 0
    velocity = np.median((centres[last] - centres[first]) / seconds[first, last, None], axis=0)
    reach = np.hypot(*np.ptp(np.quantile(centres, [0.05, 0.95], axis=0), axis=0))
    return float(np.hypot(*velocity) * np.interp(reach, [_STAYS, _LEAVES], [0, 1]))


def moments_in(span: Span, shares: Sequence[float]) -> list[float]:
    """They are moments at which a track of this span has a frame, so those need not be decoded."""
    steps = max(round(RATE * span.seconds), 1)
    start = span.start_ms / 1000 + INSTANT
    return [start + round(share * steps) * (span.seconds / steps) for share in shares]


def crops_of(
    steps: Array, size: tuple[int, int], moments: Sequence[float], margin: float
) -> tuple[Crop, ...]:
    """Each follows the subject, with a margin around it. It is square where the picture allows."""
    # A step in which only a foot moved would cut the rest of the subject off.
    extents = np.maximum(
        (steps["right"] - steps["left"]) * size[0], (steps["bottom"] - steps["top"]) * size[1]
    )
    steps, crops = steps[extents >= _PARTIAL * np.quantile(extents, 0.75)], []
    for moment in moments:
        distances = np.abs(steps["time"] - moment)
        corners = _bounds(steps[distances <= distances.min() + _NEARBY]).reshape(2, 2) * size
        sides = np.minimum(max(margin * np.ptp(corners, axis=0).max(), least_crop(size)), size)
        start = (corners.mean(axis=0) - sides / 2).clip(0, size - sides)
        edges = (np.array([start, start + sides]) / size).round(3)
        crops.append(Crop(moment, Box(*edges.ravel().tolist())))
    return tuple(crops)
