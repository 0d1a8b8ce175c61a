"""Measures from pixels alone how the picture changes: its cuts, and whether a clip is even."""

import math

import numpy as np

from gerund.features.extractor import FrameExtractor
from gerund.features.tracks import gamma_for, is_steady
from gerund.linalg import Array, Pixels
from gerund.video.sampling import FrameSpec, Framing, Span
from gerund.video.transforms import brightened

_DENSE_RATE, _SIDE, _BLOCK = 30, 64, 4
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_LEAST_CHANGE = 12  # of 255, in the mean over the picture
_LEAST_RATIO = 3  # to the usual change nearby, which is large where the camera moves
_SPARSE_SECONDS, _FEWEST_SPARSE = 2, 4
_NEW_COLOURS = 0.3  # the share of a picture's colours that, once replaced, makes it another scene


def _dense_frames(span: Span) -> FrameSpec:
    steps = max(round(_DENSE_RATE * span.seconds), 1)
    return FrameSpec(steps + 1, Framing(_SIDE, "squash"), dense=True)


def _block_means(frames: Pixels) -> Array:
    """Blocks are averaged, so that noise is no change."""
    blocks = frames.reshape(-1, _SIDE // _BLOCK, _BLOCK, _SIDE // _BLOCK, _BLOCK, 3)
    return np.asarray(blocks.sum(axis=2, dtype=np.int16).sum(axis=3, dtype=np.int16) / _BLOCK**2)


def _changes(frames: Pixels) -> Array:
    """From each frame to the next."""
    steps = np.abs(np.diff(_block_means(frames), axis=0))
    return np.asarray(steps.mean(axis=(1, 2, 3)), np.float16)


def _sparse_frames(span: Span) -> FrameSpec:
    count = max(math.ceil(span.seconds / _SPARSE_SECONDS), _FEWEST_SPARSE)
    return FrameSpec(count, Framing(_SIDE, "squash"), snap_to_keyframes=True)


def _unevenness(frames: Pixels) -> Array:
    """The largest change of colours from one picture to the next, and how far the oddest picture
    is from the median one, as a multiple of the usual distance. Then what `steadiness` gives.
    """
    # Each pixel is shared between its nearest colours, so that a change of light moves little.
    levels = frames[:, ::2, ::2].reshape(len(frames), -1, 3, 1) * np.float32(3 / 255)
    red, green, blue = np.moveaxis((1 - np.abs(levels - np.arange(4))).clip(min=0), 2, 0)
    colours = np.einsum("npr,npg,npb->nrgb", red, green, blue) / levels.shape[1]
    replaced = np.abs(np.diff(colours, axis=0)).sum(axis=(1, 2, 3)) / 2
    blocks = _block_means(frames)
    distances = np.sqrt(((blocks - np.median(blocks, axis=0)) ** 2).mean(axis=(1, 2, 3)))
    oddness, greys = (
        distances.max() / (np.median(distances) + 1),
        (frames * _LUMA).sum(axis=-1).astype(np.uint8),
    )
    gamma = gamma_for(greys)
    return np.array(
        [replaced.max(), oddness, is_steady(brightened(greys, gamma)), gamma], np.float16
    )


# A cut changes the whole picture, so it is looked for there and never in a region.
CHANGES = FrameExtractor("changes1", _dense_frames, _changes, has_fixed_view=True)
UNEVENNESS = FrameExtractor("unevenness2", _sparse_frames, _unevenness, has_fixed_view=True)


def is_even(unevenness: Array | None) -> bool:
    """Whether a clip keeps to one scene, in which no moment stands out."""
    if unevenness is None:
        return True
    replaced, oddness, *_ = unevenness
    return bool(replaced <= _NEW_COLOURS and oddness <= _LEAST_RATIO)


def steadiness(unevenness: Array | None) -> tuple[bool, float]:
    """Whether a clip's camera may be fixed, and the gamma that brightens it."""
    if unevenness is None:
        return False, 1
    return bool(unevenness[2]), round(20 * float(unevenness[3])) / 20


def cuts_in(span: Span, changes: Array) -> list[float]:
    """The first moments at which a new shot is on screen."""
    if changes.max() < _LEAST_CHANGE:
        return []
    is_cut = changes >= max(_LEAST_CHANGE, _LEAST_RATIO * np.quantile(np.float32(changes), 0.85))
    steps = np.flatnonzero(is_cut) + 1
    return [
        round(span.start_ms / 1000 + step * span.seconds / len(changes), 3)
        for step in steps.tolist()
    ]
