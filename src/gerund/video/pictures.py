"""From a decoded frame to the upright RGB square that a model takes."""

import struct

import av
import numpy as np
from av.sidedata.sidedata import Type
from av.video.reformatter import Colorspace, Interpolation, VideoReformatter

from gerund.vectors import Pixels
from gerund.video.framing import Framing
from gerund.video.hdr import HDR_CURVES, tone_map

_UNTAGGED = 2  # AVCOL_SPC_UNSPECIFIED
_SCALING = Interpolation.BILINEAR | Interpolation.FULL_CHR_H_INT | Interpolation.ACCURATE_RND
_HDR_SCALING = Interpolation.BILINEAR  # FULL_CHR_H_INT gives false 16-bit colours at some heights.


class Framer:
    """Keeps its scaler from frame to frame, so it is for one thread."""

    def __init__(self, framing: Framing, pixel_aspect: float = 1.0) -> None:
        self._framing, self._pixel_aspect = framing, pixel_aspect
        self._scaler = VideoReformatter()

    def picture(self, frame: av.VideoFrame) -> Pixels:
        width, height = self._framing.scaled_size(self._pixel_aspect * frame.width / frame.height)
        is_hdr = frame.color_trc in HDR_CURVES
        # Players take untagged HD for BT.709, and the scaler would take it for BT.601.
        is_untagged_hd = frame.colorspace == _UNTAGGED and min(frame.width, frame.height) >= 720
        scaled = self._scaler.reformat(
            frame,
            width,
            height,
            "rgb48le" if is_hdr else "rgb24",
            src_colorspace=Colorspace.ITU709 if is_untagged_hd else None,
            interpolation=_HDR_SCALING if is_hdr else _SCALING,
            threads=1,
        ).to_ndarray()
        side = self._framing.side
        top, left = (height - side) // 2, (width - side) // 2
        square = scaled[top : top + side, left : left + side]
        pixels = tone_map(square, frame.color_trc) if is_hdr else np.asarray(square, np.uint8)
        return _upright(pixels, frame).copy()


def _upright(pixels: Pixels, frame: av.VideoFrame) -> Pixels:
    """Apply the display matrix, which shows (x, y) at (ax + cy, bx + dy)."""
    matrix = frame.side_data.get(Type.DISPLAYMATRIX)
    if matrix is None:
        return pixels
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    if abs(b) > abs(a):
        pixels, a, d = pixels.swapaxes(0, 1), c, b
    return pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
