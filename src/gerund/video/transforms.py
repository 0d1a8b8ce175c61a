"""Turns decoded frames into the upright RGB squares that models take, and drops duplicates.

HDR is tone-mapped here (ITU-R BT.2100 and BT.2408). FFmpeg's scaler can do that too, but takes
2 s to set up in each process.
"""

import io
import struct
from dataclasses import replace

import av
import numpy as np
from av.sidedata.sidedata import Type
from av.video.reformatter import Colorspace, ColorTrc, Interpolation, VideoReformatter

from gerund.linalg import Array, Pixels
from gerund.video.sampling import FULL, Box, FrameSpec, Framing

_UNTAGGED = 2  # AVCOL_SPC_UNSPECIFIED
_SCALING = Interpolation.BILINEAR | Interpolation.FULL_CHR_H_INT | Interpolation.ACCURATE_RND
_ROUGH, _QUICK = Interpolation.POINT, Interpolation.FAST_BILINEAR
_HDR_SCALING = Interpolation.BILINEAR  # FULL_CHR_H_INT gives false 16-bit colours at some heights.

HDR_CURVES = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)

_WHITE_NITS, _HLG_PEAK_NITS, _PQ_PEAK_NITS = 203, 1000, 10_000
_KNEE = 0.75  # Light above this share of white is compressed, so that highlights keep detail.
_BT2020_LUMINANCE = np.array([0.2627, 0.6780, 0.0593], np.float32)
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)

_BLOCK = 16


class FrameTransform:
    """Keeps its scalers from frame to frame, so it is for one thread."""

    def __init__(self, spec: FrameSpec, pixel_aspect: float = 1.0) -> None:
        self._spec, self._pixel_aspect = spec, pixel_aspect
        self._scaler = VideoReformatter()
        self._of_region = spec.region and FrameTransform(replace(spec, region=None))

    def size(self, frame: av.VideoFrame) -> tuple[int, int]:
        region = self._spec.region
        return (region.width, region.height) if region else self._shown_size(frame)

    def apply(self, frame: av.VideoFrame, box: Box = FULL) -> Pixels:
        spec = self._spec
        if spec.is_grey or spec.crops:
            return self._part(frame, self._in_picture(box, frame))
        if spec.region and self._of_region:
            part = _as_sdr(spec.region.cut_from(self.unscaled(frame)), frame)
            return self._of_region.apply(av.VideoFrame.from_ndarray(np.ascontiguousarray(part)))
        side = spec.framing.side
        if spec.dense:
            rough = self._scaler.reformat(
                frame, side, side, "rgb24", interpolation=_ROUGH, threads=1
            )
            return np.array(rough.to_ndarray(), np.uint8)
        width, height = spec.framing.scaled_size(self._pixel_aspect * frame.width / frame.height)
        top, left = (height - side) // 2, (width - side) // 2
        square = self._scaled(frame, width, height)[top : top + side, left : left + side]
        return _upright(_as_sdr(square, frame), frame).copy()

    def unscaled(self, frame: av.VideoFrame) -> Array:
        """Upright and with square pixels. HDR is not tone-mapped yet."""
        whole = self._scaled(frame, round(self._pixel_aspect * frame.width), frame.height)
        return _upright(whole, frame)

    def _shown_size(self, frame: av.VideoFrame) -> tuple[int, int]:
        width, height = round(self._pixel_aspect * frame.width), frame.height
        return (height, width) if _is_turned(display_matrix(frame)) else (width, height)

    def _in_picture(self, box: Box, frame: av.VideoFrame) -> Box:
        if not (region := self._spec.region):
            return box
        region.check_fits(*(size := self._shown_size(frame)))
        corners = np.reshape(box, (2, 2)) * region[2:] + region[:2]
        return Box(*(corners / size).ravel().tolist())

    def _part(self, frame: av.VideoFrame, box: Box) -> Pixels:
        """The picture is first scaled so that the part has about the pixels that it needs."""
        from PIL import Image

        # Grey frames are many, so they are sampled quickly at twice their size and then averaged.
        side, is_grey = self._spec.framing.side, self._spec.is_grey
        shares = [box.right - box.left, box.bottom - box.top]
        across, down = shares[::-1] if _is_turned(display_matrix(frame)) else shares
        width = min(round(side * (1 + is_grey) / across), frame.width)
        height = min(round(side * (1 + is_grey) / down), frame.height)
        if is_grey:
            grey = self._scaler.reformat(
                frame, width, height, "gray", interpolation=_QUICK, threads=1
            )
            pixels = grey.to_ndarray()
        else:
            pixels = _as_sdr(self._scaled(frame, width, height), frame)
        picture = Image.fromarray(_upright(pixels, frame))
        left, top, right, bottom = np.clip(box, 0, 1) * (picture.size * 2)
        resampling = Image.Resampling.BOX if is_grey else Image.Resampling.BILINEAR
        return np.asarray(picture.resize((side, side), resampling, (left, top, right, bottom)))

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


def whole_picture(frame: av.VideoFrame, pixel_aspect: float) -> Pixels:
    """As a player shows it."""
    transform = FrameTransform(FrameSpec(1, Framing(frame.height, "squash")), pixel_aspect)
    return np.ascontiguousarray(_as_sdr(transform.unscaled(frame), frame))


def _as_sdr(pixels: Array, frame: av.VideoFrame) -> Pixels:
    is_hdr = frame.color_trc in HDR_CURVES
    return tone_map(pixels, frame.color_trc) if is_hdr else np.asarray(pixels, np.uint8)


def display_matrix(frame: av.VideoFrame) -> tuple[int, ...] | None:
    matrix = frame.side_data.get(Type.DISPLAYMATRIX)
    return None if matrix is None else struct.unpack_from("9i", bytes(matrix))


def _is_turned(matrix: tuple[int, ...] | None) -> bool:
    return matrix is not None and abs(matrix[1]) > abs(matrix[0])


def _upright(pixels: Array, frame: av.VideoFrame) -> Array:
    """Apply the display matrix, which shows (x, y) at (ax + cy, bx + dy)."""
    matrix = display_matrix(frame)
    if matrix is None:
        return pixels
    a, b, _, c, d = matrix[:5]
    if _is_turned(matrix):
        pixels, a, d = pixels.swapaxes(0, 1), c, b
    return pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]


def tone_map(rgb48: Array, curve: int) -> Pixels:
    signal = rgb48.astype(np.float32) / 65535
    nits = _pq_nits(signal) if curve == ColorTrc.SMPTE2084 else _hlg_nits(signal)
    light = np.maximum(np.einsum("hwc,dc->hwd", nits, _BT2020_TO_BT709) / _WHITE_NITS, 0)
    rolled_off = _KNEE + (1 - _KNEE) * np.tanh((light - _KNEE) / (1 - _KNEE))
    light = np.where(light > _KNEE, rolled_off, light)
    return np.asarray(np.rint(255 * light ** (1 / 2.4)), np.uint8)


def _pq_nits(signal: Array) -> Array:
    power = signal ** (1 / 78.84375)
    ratio = np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)
    return np.asarray(_PQ_PEAK_NITS * ratio ** (1 / 0.1593017578125))


def _hlg_nits(signal: Array) -> Array:
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    scene = np.where(signal <= 0.5, signal**2 / 3, bright)
    luminance = (scene * _BT2020_LUMINANCE).sum(axis=-1, keepdims=True)
    return np.asarray(_HLG_PEAK_NITS * luminance**0.2 * scene)


def distinct_frames(frames: Pixels, tolerance: float) -> Array:
    """A mask. A frame is passed over if it is within `tolerance` of the last that was not.

    That is the root mean square of the changes to its blocks, as a share of the picture's own
    contrast, so that a dark scene is treated as a bright one is.
    """
    count, rows = len(frames), frames.shape[1] // _BLOCK
    covered = frames[:, : rows * _BLOCK, : rows * _BLOCK]
    stripes = covered.reshape(count, rows, _BLOCK, -1).sum(axis=2, dtype=np.float32)
    blocks = stripes.reshape(count, rows * rows, _BLOCK, 3).sum(axis=2)
    is_new, last = np.ones(count, bool), blocks[0]
    for i in range(1, count):
        is_new[i] = np.sqrt(((blocks[i] - last) ** 2).mean()) > tolerance * last.std(axis=0).mean()
        last = blocks[i] if is_new[i] else last
    return is_new


def median_frame(frames: Pixels) -> Pixels:
    """It sorts by exchanging whole frames' pixels, which is many times quicker than `np.median`."""
    rows = [*frames]
    for step in range(len(rows)):
        for i in range(step % 2, len(rows) - 1, 2):
            rows[i : i + 2] = np.minimum(*rows[i : i + 2]), np.maximum(*rows[i : i + 2])
    return np.asarray(rows[len(rows) // 2])


def brightened(frames: Pixels, gamma: float) -> Pixels:
    levels = np.rint(255 * np.linspace(0, 1, 256) ** gamma).astype(np.uint8)
    return frames if gamma == 1 else levels[frames]


def as_jpeg(frame: Pixels, quality: int) -> bytes:
    from PIL import Image

    Image.fromarray(frame).save(jpeg := io.BytesIO(), "JPEG", quality=quality)
    return jpeg.getvalue()
