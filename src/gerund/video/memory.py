"""Videos that the caller holds in memory: arrays of frames, bytes and file objects."""

import io
import os
import shutil
import weakref
from collections.abc import Generator, Sequence
from tempfile import mkstemp
from typing import IO, Any, TypeAlias

import av
import numpy as np

from gerund.errors import VideoError
from gerund.linalg import Array
from gerund.video.container import check_frame_size
from gerund.video.sampling import FrameSpec, Span
from gerund.video.source import FrameBatch, FrameSpecs, VideoInfo
from gerund.video.transforms import FrameTransform

Frames: TypeAlias = Array | Sequence[Any]

_PIXEL_FORMATS = {1: "gray", 3: "rgb24", 4: "rgba"}
_EXPECTED = "frames must be uint8 RGB, shaped (frames, height, width, 3)"

Data: TypeAlias = bytes | bytearray | memoryview | IO[bytes]


class FrameArray:
    """The caller's frames as a source. Only sampled ones are touched, so a memmap stays on disk."""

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

    def info(self) -> VideoInfo:
        return VideoInfo(round(len(self._frames) / self._fps, 3))

    def read_frames(self, wanted: FrameSpecs) -> Generator[list[FrameBatch], None, None]:
        return ([self._batch(span, spec) for spec in specs] for span, specs in wanted.items())

    def _batch(self, span: Span, spec: FrameSpec) -> FrameBatch:
        transform, last = FrameTransform(spec), len(self._frames) - 1
        numbers = [min(int(moment * self._fps), last) for moment in spec.moments(span)]
        frames = []
        for number, box in zip(numbers, spec.boxes(), strict=True):
            frames.append(transform.apply(frame := self._frame(number), box))
        times = [number / self._fps for number in numbers]
        return FrameBatch(np.stack(frames), False, times, transform.size(frame))

    def _frame(self, number: int) -> av.VideoFrame:
        frame = self._frames[number]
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
        check_frame_size(width, height)
        plane = pixels.reshape(height, width) if channels == 1 else pixels
        return av.VideoFrame.from_ndarray(np.ascontiguousarray(plane), _PIXEL_FORMATS[channels])


def is_data(video: object) -> bool:
    return isinstance(video, bytes | bytearray | memoryview) or hasattr(video, "read")


def name_of(data: Any) -> str | None:
    name = getattr(data, "name", None)
    return os.fspath(name) if isinstance(name, str | os.PathLike) else None


class TempVideo:
    """Bytes or a file object, copied to a private file that lasts as long as this object."""

    def __init__(self, data: Any) -> None:
        stream = data if hasattr(data, "read") else io.BytesIO(data)
        if getattr(stream, "closed", False):
            raise VideoError("the file object is closed")
        if isinstance(stream.read(0), str):
            raise VideoError('the file object gives text; open it with "rb"')
        descriptor, self.path = mkstemp(prefix="gerund-")
        weakref.finalize(self, os.unlink, self.path)
        with open(descriptor, "wb") as copy:
            if _can_seek(stream):
                stream.seek(0)
            shutil.copyfileobj(stream, copy)


def _can_seek(stream: Any) -> bool:
    try:
        return bool(stream.seekable())
    except AttributeError:  # Also from within, for a member of a tar file that is streamed.
        return False
