"""From a decoded frame to the upright RGB square that a model takes."""

import struct
from dataclasses import replace

import av
import numpy as np
from av.sidedata.sidedata import Type
from av.video.reformatter import Colorspace, Interpolation, VideoReformatter

from gerund.vectors import Array, Pixels
from gerund.video.hdr import HDR_CURVES, tone_map
from gerund.video.sampling import View

_UNTAGGED = 2  # AVCOL_SPC_UNSPECIFIED
_SCALING = Interpolation.BILINEAR | Interpolation.FULL_CHR_H_INT | Interpolation.ACCURATE_RND
_ROUGH = Interpolation.POINT
_HDR_SCALING = Interpolation.BILINEAR  # FULL_CHR_H_INT gives false 16-bit colours at some heights.


class Framer:
    """Keeps its scalers from frame to frame, so it is for one thread."""

    def __init__(self, view: View, pixel_aspect: float = 1.0) -> None:
        self._view, self._pixel_aspect = view, pixel_aspect
        self._scaler = VideoReformatter()
        self._of_region = view.region and Framer(replace(view, region=None))

    def picture(self, frame: av.VideoFrame) -> Pixels:
        view = self._view
        if view.region and self._of_region:
            whole = self._scaled(frame, round(self._pixel_aspect * frame.width), frame.height)
            part = _as_sdr(view.region.cut_from(_upright(whole, frame)), frame)
            return self._of_region.picture(av.VideoFrame.from_ndarray(np.ascontiguousarray(part)))
        side = view.framing.side
        if view.is_glimpse:
            rough = self._scaler.reformat(
                frame, side, side, "rgb24", interpolation=_ROUGH, threads=1
            )
            return np.array(rough.to_ndarray(), np.uint8)
        width, height = view.framing.scaled_size(self._pixel_aspect * frame.width / frame.height)
        top, left = (height - side) // 2, (width - side) // 2
        square = self._scaled(frame, width, height)[top : top + side, left : left + side]
        return _upright(_as_sdr(square, frame), frame).copy()

    def _scaled(self, frame: av.VideoFrame, width: int, height: int) -> Array:
        is_hdr = frame.color_trc in HDR_CURVES
        # Players take untagged HD for BT.709, and the scaler would take it for BT.601.
        is_untagged_hd = frame.colorspace == _UNTAGGED and min(frame.width, frame.height) >= 720
        return self._scaler.reformat(
            frame,
            width,
            height,
            "rgb48le" if is_hdr else "rgb24",
            src_colorspace=Colorspace.ITU709 if is_untagged_hd else None,
            interpolation=_HDR_SCALING if is_hdr else _SCALING,
            threads=1,
        ).to_ndarray()


def _as_sdr(pixels: Array, frame: av.VideoFrame) -> Pixels:
    is_hdr = frame.color_trc in HDR_CURVES
    return tone_map(pixels, frame.color_trc) if is_hdr else np.asarray(pixels, np.uint8)


def display_matrix(frame: av.VideoFrame) -> tuple[int, ...] | None:
    matrix = frame.side_data.get(Type.DISPLAYMATRIX)
    return None if matrix is None else struct.unpack_from("9i", bytes(matrix))


def _upright(pixels: Array, frame: av.VideoFrame) -> Array:
    """Apply the display matrix, which shows (x, y) at (ax + cy, bx + dy)."""
    matrix = display_matrix(frame)
    if matrix is None:
        return pixels
    a, b, _, c, d = matrix[:5]
    if abs(b) > abs(a):
        pixels, a, d = pixels.swapaxes(0, 1), c, b
    return pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
