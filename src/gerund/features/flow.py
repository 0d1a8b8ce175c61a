"""Optical flow in a subject's box, by Lucas and Kanade's method, summed up in a few cells.

It describes the motion itself, with no model and no words, for examples to learn from.
"""

import math

import numpy as np

from gerund.linalg import Array, Floats

_ROWS, _COLUMNS = 5, 3
SHAPE = (4, _ROWS, _COLUMNS)
"""Of one histogram: the flow to the right, to the left, down and up, in each cell of the box."""
WIDTH = 4 * math.prod(SHAPE)
"""Of a summary."""

_SIDE, _LEVELS = 30, 2  # Twice as many pixels, or another level, tell actions apart no better.
_DAMPING = 10.0  # A patch with less contrast than this, in squared grey levels, tells little.


def histograms(before: Array, after: Array, boxes: Array, pixel_aspect: float) -> Floats:
    """One for each pair of grey frames, in heights of its box: left, top, right and bottom."""
    shares = (np.arange(_SIDE, dtype=np.float32) + 0.5) / _SIDE
    left, top, right, bottom = boxes.astype(np.float32).T[..., np.newaxis]
    rows = (top + shares * (bottom - top) - 0.5)[:, :, np.newaxis]
    columns = (left + shares * (right - left) - 0.5)[:, np.newaxis]
    across, down = flow(_sampled(before, rows, columns), _sampled(after, rows, columns)) / _SIDE
    across *= (pixel_aspect * (right - left) / (bottom - top))[..., np.newaxis]
    parts = np.stack([across, -across, down, -down], axis=1).clip(min=0)
    cells = parts.reshape(len(boxes), 4, _ROWS, _SIDE // _ROWS, _COLUMNS, _SIDE // _COLUMNS)
    return np.asarray(cells.mean(axis=(3, 5)), np.float32)


def summary(in_order: Array) -> Floats:
    """Of each cell over time: its mean, its spread, its mean step, and how it falls off.

    A motion and its mirror image have the same summary.
    """
    if in_order[:, 1].sum() > in_order[:, 0].sum():
        in_order = in_order[:, [1, 0, 2, 3], :, ::-1]
    # The root keeps a slow limb from drowning beside a fast one.
    rows, half = np.sqrt(in_order.reshape(len(in_order), -1)), max(len(in_order) // 2, 1)
    steps = np.abs(np.diff(rows, axis=0)).sum(axis=0) / max(len(rows) - 1, 1)
    fall = rows[:half].mean(axis=0) - rows[-half:].mean(axis=0)
    # The spread and the step vary about half as much between videos as the others do.
    parts = rows.mean(axis=0), 2 * rows.std(axis=0), 2 * steps, fall
    return np.concatenate(parts, dtype=np.float32)


def flow(before: Array, after: Array, levels: int = _LEVELS) -> Floats:
    """2 x pairs x height x width: how far each pixel goes across, and how far down."""
    found = np.zeros((2, *before.shape), np.float32)
    if levels > 1:  # Gradients reach only a pixel or two, so long ways are found in small frames.
        coarse = flow(_halved(before), _halved(after), levels - 1)
        found = _smoothed(2 * coarse.repeat(2, axis=2).repeat(2, axis=3))
        rows, columns = np.indices(before.shape[1:], np.float32)
        after = _sampled(after, rows + found[1], columns + found[0])
    (y, x), change = np.gradient((before + after) / 2, axis=(1, 2)), after - before
    xx, xy, yy, xt, yt = _smoothed(
        _smoothed(np.stack([x * x, x * y, y * y, x * change, y * change]))
    )
    xx, yy = xx + _DAMPING, yy + _DAMPING
    step = np.stack([xy * yt - yy * xt, xy * xt - xx * yt]) / (xx * yy - xy * xy)
    return np.asarray(found + step, np.float32)


def _sampled(frames: Array, rows: Array, columns: Array) -> Floats:
    """Bilinear. Beyond an edge the picture goes on as it is there."""
    count, height, width = frames.shape
    rows, columns = rows.clip(0, height - 1.001), columns.clip(0, width - 1.001)
    down, across = rows % 1, columns % 1
    first = np.arange(count, dtype=np.int32)[:, np.newaxis, np.newaxis] * (height * width)
    first = first + rows.astype(np.int32) * width + columns.astype(np.int32)
    a, b, c, d = (frames.take(first + each).astype(np.float32) for each in (0, 1, width, width + 1))
    upper, lower = a + across * (b - a), c + across * (d - c)
    return np.asarray(upper + down * (lower - upper), np.float32)


def _halved(frames: Array) -> Array:
    rows = frames[:, ::2] + frames[:, 1::2]
    return np.asarray((rows[:, :, ::2] + rows[:, :, 1::2]) / 4)


def _smoothed(frames: Array) -> Array:
    """The mean of each pixel and its eight neighbours."""
    padded = np.pad(frames, [(0, 0)] * (frames.ndim - 2) + [(1, 1)] * 2, mode="edge")
    rows = padded[..., :-2, :] + padded[..., 1:-1, :] + padded[..., 2:, :]
    return np.asarray((rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) / 9)
