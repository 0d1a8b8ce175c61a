"""Frames that the caller decoded, as a source of pictures."""

from collections.abc import Generator, Mapping, Sequence
from typing import Any, TypeAlias

import av
import numpy as np

from gerund.errors import VideoError
from gerund.vectors import Array
from gerund.video.container import check_picture_size
from gerund.video.pictures import Framer
from gerund.video.sampling import Span, View
from gerund.video.source import Extent, Shot

Frames: TypeAlias = Array | Sequence[Any]

_PIXEL_FORMATS = {1: "gray", 3: "rgb24", 4: "rgba"}
_EXPECTED = "frames must be uint8 RGB, shaped (frames, height, width, 3)"


class FrameArray:
    """Touches only the frames that are sampled, so a memory-mapped array stays on disk."""

    def __init__(self, frames: Frames, fps: float) -> None:
        is_sequence = hasattr(frames, "__len__") and hasattr(frames, "__getitem__")
        if not is_sequence or isinstance(frames, bytes | dict) or getattr(frames, "ndim", 1) == 0:
            raise VideoError(
                f"a video is a path or an array of frames, not {type(frames).__name__}"
            )
        if len(frames) == 0:
            raise VideoError("there are no frames")
        is_one_picture = getattr(frames, "ndim", 0) == 3 and np.shape(frames)[-1] in _PIXEL_FORMATS
        self._frames: Frames = [frames] if is_one_picture else frames
        self._fps = fps

    def extent(self) -> Extent:
        return Extent(round(len(self._frames) / self._fps, 3))

    def shoot(self, wanted: Mapping[Span, Sequence[View]]) -> Generator[list[Shot], None, None]:
        return ([self._shot(span, view) for view in views] for span, views in wanted.items())

    def _shot(self, span: Span, view: View) -> Shot:
        framer = Framer(view)
        return Shot(np.stack([framer.picture(self._at(moment)) for moment in view.moments(span)]))

    def _at(self, moment: float) -> av.VideoFrame:
        frame = self._frames[min(int(moment * self._fps), len(self._frames) - 1)]
        if isinstance(frame, str):
            raise VideoError("a list of paths is several videos; give it to label_many")
        if hasattr(frame, "convert"):  # A Pillow image may hold palette indices, or CMYK.
            frame = frame.convert("RGB")
        pixels = np.asarray(frame)
        if pixels.dtype != np.uint8:
            raise VideoError(f"{_EXPECTED}, but these are {pixels.dtype}")
        if pixels.ndim != 3 or pixels.shape[2] not in _PIXEL_FORMATS or not pixels.size:
            raise VideoError(f"{_EXPECTED}, but one is shaped {pixels.shape}")
        height, width, channels = pixels.shape
        check_picture_size(width, height)
        plane = pixels.reshape(height, width) if channels == 1 else pixels
        return av.VideoFrame.from_ndarray(np.ascontiguousarray(plane), _PIXEL_FORMATS[channels])
