"""HDR pictures as an ordinary screen shows them (ITU-R BT.2100 and BT.2408).

FFmpeg's scaler can do this too, but takes 2 s to set up in each process.
"""

import numpy as np
from av.video.reformatter import ColorTrc

from gerund.vectors import Array, Pixels

HDR_CURVES = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)

_WHITE_NITS, _HLG_PEAK_NITS, _PQ_PEAK_NITS = 203, 1000, 10_000
_KNEE = 0.75  # Light above this share of white is compressed, so that highlights keep detail.
_BT2020_LUMINANCE = np.array([0.2627, 0.6780, 0.0593], np.float32)
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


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
