"""Measures from pixels alone whether the camera is fixed and, if it is, what moves where.

The work is done on small grey frames, ten a second. A pixel moves if it changes from one frame to
the next, and is also unlike the median picture and unlike its neighbours there. So a camera that
shakes by a pixel, and the noise of a codec along edges, are no motion.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gerund.features import flow
from gerund.features.extractor import FrameExtractor
from gerund.linalg import Array, Floats, Pixels
from gerund.video.sampling import FrameSpec, Framing, Span
from gerund.video.source import FrameBatch
from gerund.video.transforms import brightened, median_frame

RATE = 10
SIDE = 96
OUTLIERS = 0.03
"""The share of a subject's pixels that lies beyond each edge. With more, crops cut people off."""

_MEDIAN_FRAMES = 7
_LEAST_CHANGE, _NOISE_RATIO = 12, 7  # of 255, or so many times the median change
# A camera counts as moving where this share of the picture is unlike the median one, on average.
_UNLIKE, _MOVING_SHARE, _CUT_SHARE = 16, 0.25, 0.5
_DARK, _DIM, _LIFTED = 0.12, 0.2, 0.35  # mean brightness
_BLURRED, _LAG = 5, 5  # pixels, and frames
_SLOWEST_STEP = 0.21  # seconds between frames, beyond which speeds cannot be measured
_BLOCKS = 12
_DIGIT_AREA = 12  # pixels
_NEARBY, _FLOW_MARGIN = 2, 1.1  # frames, and times the size of what moves in them
_HEADER = 4

MEASURES = (
    *("time", "part", "area", "x", "y", "left", "top", "right", "bottom"),
    *("change", "gradient", "near", "far"),
)
STEP = np.dtype([*((name, np.float32) for name in MEASURES), ("flow", np.float16, flow.SHAPE)])
"""How one part of the picture moved in a tenth of a second.

`time` is its middle, in seconds from the span's start. `area` counts the pixels that moved, and
`x` and `y` are their centre. The edges are of all that is unlike the median picture. These six are
shares of the picture. `change` over `gradient` is the speed of the pixels, in pixels a second.
`near` and `far` are their changes a second, over one frame and over half a second. Those four are
0 where the video has too few frames a second. `flow` is a histogram, in heights a second.
"""


class Track(NamedTuple):
    """What was measured of one span."""

    is_fixed: bool
    """Whether the camera is. That is never said of a single frame."""
    gamma: float
    """What brightens its frames. It is 1 unless they are dark."""
    size: tuple[int, int]
    blocks: Floats
    """With a fixed camera, the means of the median picture's blocks."""
    steps: Array
    """With a fixed camera, a `STEP` for each part and time in which something moved."""

    @classmethod
    def of(cls, array: Array | None) -> "Track":
        array = np.array([0, 1, 0, 0], np.float32) if array is None else array
        is_fixed, gamma, width, height = array[:_HEADER].tolist()
        blocks, steps = np.split(array[_HEADER:], [_BLOCKS**2])
        size = int(width), int(height)
        return cls(bool(is_fixed), round(gamma, 2), size, blocks, steps.copy().view(STEP))


def least_crop(size: tuple[int, int]) -> float:
    """In pixels. A smaller crop would be a blur, or a waving hand without its owner."""
    return min(max(min(size) / 3, 112), min(size))


def gamma_for(frames: Pixels) -> float:
    """It grows stronger little by little, so that two like videos are never treated unalike."""
    mean = np.clip(frames.mean() / 255, 0.02, _DIM)
    full = np.log(_LIFTED) / np.log(mean)
    return round(20 * float(np.interp(mean, [_DARK, _DIM], [full, 1]))) / 20


def is_steady(frames: Pixels) -> bool:
    """Whether most of the picture stays as it is, in a few grey frames."""
    unlike = _levelled(frames, median := median_frame(frames)) - median
    return bool((np.abs(unlike) > _UNLIKE).mean() < _MOVING_SHARE)


def are_alike(one: Pixels, other: Pixels) -> bool:
    """Whether nothing has moved between two grey frames. A clock's digit may have changed."""
    frames = brightened(both := np.stack([one, other]), gamma_for(both))
    change = np.abs(_levelled(frames[1:], frames[0]) - frames[0])
    return int((change > _LEAST_CHANGE).sum()) < _DIGIT_AREA


def _levelled(frames: Pixels, median: Pixels) -> Array:
    """Without the changes of exposure that a camera makes by itself."""
    levels = frames.astype(np.int16)
    offsets = np.median((levels - median)[:, ::6, ::6], axis=(1, 2), keepdims=True)
    return np.asarray(levels - offsets.astype(np.int16))


def _frames(span: Span) -> FrameSpec:
    steps = max(round(RATE * span.seconds), 1)
    return FrameSpec(steps + 1, Framing(SIDE, "squash"), dense=True, is_grey=True)


def _track(batch: FrameBatch) -> Floats:
    assert batch.frames is not None
    times, firsts, numbers = np.unique(batch.times, return_index=True, return_inverse=True)
    some = np.linspace(0, len(times) - 1, min(_MEDIAN_FRAMES, len(times))).round().astype(int)
    gamma = gamma_for(batch.frames[firsts[some]])
    moving = np.array([0, gamma, *batch.size], np.float32)
    if len(times) < 2 or not is_steady(sample := brightened(batch.frames[firsts[some]], gamma)):
        return moving
    median = median_frame(sample)
    levels = _levelled(frames := brightened(batch.frames[firsts], gamma), median)
    if (np.abs(np.diff(frames.astype(np.int16), axis=0)) > _UNLIKE).mean((1, 2)).max() > _CUT_SHARE:
        return moving
    changes = np.abs(np.diff(levels, axis=0))
    least = int(max(_LEAST_CHANGE, _NOISE_RATIO * np.median(changes[:, ::6, ::6])))
    around = _shifted(median.astype(np.int16))
    unlike = (levels < around.min(axis=0) - least) | (levels > around.max(axis=0) + least)
    unlike = unlike[1:] | unlike[:-1]
    motion = _Motion(times, levels, unlike, unlike & (changes > least))
    # Each tenth of a second takes the change that ends the frame which is then on screen.
    pairs, steps = numbers[:-1].clip(max=len(times) - 2), []
    for part, cell in enumerate(_apart(motion.moved.sum(axis=0), batch.size)):
        own = _with_flow(_steps(motion, cell), motion, batch.size)[pairs]
        own["time"], own["part"] = (np.arange(len(pairs)) + 0.5) / RATE, part
        steps.append(own[own["area"] > 0].view(np.float32))
    blocks = median.reshape(_BLOCKS, -1, _BLOCKS, SIDE // _BLOCKS).mean(axis=(1, 3)).ravel()
    return np.concatenate([[1], moving[1:], blocks, *steps], dtype=np.float32)


TRACK = FrameExtractor("track2", _frames, _track, takes_batch=True)


def _shifted(picture: Array) -> Array:
    """It and its eight neighbours."""
    padded = np.pad(picture, 1, mode="edge")
    return np.stack([padded[y : y + SIDE, x : x + SIDE] for y in range(3) for x in range(3)])


class _Motion(NamedTuple):
    times: Array
    levels: Array
    """These two are of each frame, and the masks are of each pair of frames."""
    unlike: Array
    moved: Array


def _apart(counts: Array, size: tuple[int, int]) -> Iterator[tuple[slice, slice]]:
    """Divides the picture at every empty stripe that is wider than what moves beside it is high."""
    waiting, scales = [(slice(0, SIDE), slice(0, SIDE))], np.array(size[::-1]) / SIDE
    while waiting and counts.any():
        cell = waiting.pop()
        for axis in (1, 0):
            profile = counts[cell].sum(axis=1 - axis)
            filled = np.flatnonzero(profile > OUTLIERS * profile.max()) + cell[axis].start
            if len(filled) < 2:
                continue
            gap = int(np.diff(filled).argmax())
            middle, halves = (filled[gap] + filled[gap + 1] + 1) // 2, [[*cell], [*cell]]
            halves[0][axis] = slice(cell[axis].start, middle)
            halves[1][axis] = slice(middle, cell[axis].stop)
            heights = (np.ptp(_extent(counts[y, x].sum(axis=1))) * scales[0] for y, x in halves)
            width = (filled[gap + 1] - filled[gap] - 1) * scales[axis]
            if width > max(*heights, least_crop(size) / 2):
                waiting += [(y, x) for y, x in halves]
                break
        else:
            yield cell


def _extent(profiles: Array) -> Array:
    """Along the last axis, where the mass starts and ends."""
    sums = profiles.cumsum(axis=-1)
    total = sums[..., -1:]
    edges = (sums <= OUTLIERS * total).sum(-1), (sums < (1 - OUTLIERS) * total).sum(-1) + 1
    return np.array(edges)


def _steps(motion: _Motion, cell: tuple[slice, slice]) -> Array:
    """A `STEP` for each pair of frames."""
    times, (y, x) = motion.times, cell
    levels, unlike, moved = (each[:, y, x] for each in motion[1:])
    steps, pairs = np.zeros(len(moved), STEP), np.arange(len(moved))
    steps["area"] = area = moved.sum(axis=(1, 2))
    for axis, own, names in ((1, x, ("x", "left", "right")), (2, y, ("y", "top", "bottom"))):
        places = np.arange(own.start, own.stop) + 0.5
        centres = (moved.sum(axis=axis) * places).sum(axis=1) / area.clip(min=1)
        edges = _extent(unlike.sum(axis=axis)) + own.start
        for name, values in zip(names, (centres, *edges), strict=True):
            steps[name] = values / SIDE
    if np.median(seconds := np.diff(times)) > _SLOWEST_STEP or len(times) <= _LAG:
        return steps
    # Blurring lets the gradients reach as far as a pixel may go between two frames.
    pair, row, column = np.nonzero(moved)
    blurred, row, column = _blurred(motion.levels), row + y.start + 1, column + x.start + 1

    def around(down: int, across: int) -> Array:
        return np.stack([blurred[pair + later, row + down, column + across] for later in (0, 1)])

    slopes = (around(0, 1) - around(0, -1)).sum(axis=0), (around(1, 0) - around(-1, 0)).sum(axis=0)
    changes = np.abs(np.diff(around(0, 0), axis=0)[0])
    steps["change"] = np.bincount(pair, changes, len(steps)) / seconds / _BLURRED**2
    steps["gradient"] = np.bincount(pair, np.hypot(*slopes) / 4, len(steps)) / _BLURRED**2
    seen, first = levels[:, unlike.any(axis=0)], (pairs - _LAG // 2).clip(0, len(times) - 1 - _LAG)
    steps["near"] = np.abs(np.diff(seen, axis=0)).sum(axis=1) / seconds
    lagged = np.abs(seen[first + _LAG] - seen[first]).sum(axis=1)
    steps["far"] = lagged / (times[first + _LAG] - times[first])
    return steps


def _with_flow(steps: Array, motion: _Motion, size: tuple[int, int]) -> Array:
    """Its box also holds the steps just before and after, or it would jump from limb to limb."""
    if len(pairs := np.flatnonzero(steps["area"])):
        edges = SIDE * np.column_stack(
            [steps[n][pairs] for n in ("left", "top", "right", "bottom")]
        )
        is_near = (np.abs(pairs - pairs[:, np.newaxis]) <= _NEARBY)[..., np.newaxis]
        first = np.where(is_near, edges[:, :2], SIDE).min(axis=1)
        last = np.where(is_near, edges[:, 2:], 0).max(axis=1)
        middles, reach = (first + last) / 2, _FLOW_MARGIN * (last - first) / 2
        boxes, levels = np.hstack([middles - reach, middles + reach]), motion.levels
        found = flow.histograms(levels[pairs], levels[pairs + 1], boxes, size[0] / size[1])
        steps["flow"][pairs] = found / np.diff(motion.times)[pairs].reshape(-1, 1, 1, 1)
    return steps


def _blurred(levels: Array) -> Array:
    """Sums over squares. The result has one more pixel at each edge."""
    reach, side = _BLURRED // 2 + 1, SIDE + 2
    padded = np.pad(levels, ((0, 0), (reach, reach), (reach, reach)), mode="edge")
    rows = sum(padded[:, i : i + side] for i in range(_BLURRED))
    return np.asarray(sum(np.asarray(rows)[:, :, i : i + side] for i in range(_BLURRED)))
