"""Opens a video file, and nothing that it points to, and tells whether it was cut off."""

import os
from collections.abc import Sequence

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from gerund.errors import VideoError, cause

MAX_PIXELS = 100_000_000

# Playlists, concat lists and image patterns lead to other files, and `tty` renders any text.
FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,gif,h264,hevc,m4v,mpegvideo,mxf,dv,ivf,obu,rm,wtv,"
    "dhav,yuv4mpegpipe"
)
_PHOTO_BRANDS = ("heic", "heix", "mif1", "avif")
_NOT_FOOTAGE = Disposition.attached_pic | Disposition.timed_thumbnails

# In other formats, FFmpeg estimates the duration from what is there.
_STATES_ITS_LENGTH = ("mov", "matroska", "flv", "asf", "mxf")


def open_container(path: str) -> InputContainer:
    options = {
        "format_whitelist": FORMATS,
        "protocol_whitelist": "file",
        "fflags": "-genpts",  # Guessed times scramble the B-frames of an AVI.
    }
    try:
        # Absolute, so that a colon is not read as a protocol. Probing decodes a frame or so.
        return av.open(
            os.path.abspath(path),
            container_options=options,
            options={"max_pixels": str(MAX_PIXELS)},
        )
    except av.FFmpegError as error:
        raise VideoError(_why_unopenable(path, error)) from None


def footage_streams(container: InputContainer) -> list[VideoStream]:
    """The streams that may be the video, without cover art."""
    if container.metadata.get("major_brand") in _PHOTO_BRANDS:
        raise VideoError("it is a photo, not a video")
    streams = [each for each in container.streams.video if not each.disposition & _NOT_FOOTAGE]
    if not streams:
        only = ", only sound" if container.streams.audio else ""
        raise VideoError(f"it has no video stream{only}")
    streams = [stream for stream in streams if stream.codec_context is not None]
    if not streams:
        raise VideoError("its video is in a codec that FFmpeg cannot decode")
    for stream in streams:
        check_frame_size(stream.codec_context.width, stream.codec_context.height)
    return streams


def pixels_of(stream: VideoStream) -> int:
    return stream.codec_context.width * stream.codec_context.height


def check_frame_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        limit = f"{MAX_PIXELS // 10**6} megapixels"
        raise VideoError(f"its pictures are {width} x {height}, over the limit of {limit}")


def _why_unopenable(path: str, error: av.FFmpegError) -> str:
    """FFmpeg says only "Invalid argument" or "Invalid data", so look at how the file begins."""
    if isinstance(error, PermissionError):
        return cause(error)
    with open(path, "rb") as file:
        head = file.read(256)
    if head[4:8] in (b"ftyp", b"mdat", b"wide"):
        return "its index (the moov box) is missing or damaged, as after an unfinished recording"
    if head.startswith(b"\0\5\26\7"):
        return "it is a macOS companion file, not a video"
    if head.startswith((b"#EXTM3U", b"ffconcat")):
        return "it is a playlist, not a video; name the videos themselves"
    if head.startswith((b"\xff\xd8\xff", b"\x89PNG")):
        return "it is a photo, not a video"
    if all(byte >= 32 or byte in b"\t\r\n" for byte in head):
        return "it is text, not a video"
    return "it is not in a known video format, or its start is damaged"


def promised_seconds(container: InputContainer, stream: VideoStream) -> float:
    name = container.format.name
    if name == "avi":  # Its duration shrinks with the file, but its frame count stays.
        return float(stream.frames * (stream.time_base or 0))
    return (container.duration or 0) / av.time_base if name.startswith(_STATES_ITS_LENGTH) else 0


def falls_short(container: InputContainer, stream: VideoStream, ends: Sequence[int]) -> bool:
    """`ends` has the timestamp that each stream reached, since sound may outlast the frames."""
    if container.format.name.startswith("mov"):
        # Its table of frames is exact, and a timecode's one packet reaches the end regardless.
        entries, size = stream.index_entries, container.size
        return bool(entries and size) and entries[-1].pos + entries[-1].size > (size or 0)
    reached = max(float(ends[each.index] * (each.time_base or 0)) for each in container.streams)
    promised = promised_seconds(container, stream)
    return promised - reached > max(0.5, 0.01 * promised)
