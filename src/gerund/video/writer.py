"""A part of a video as an MP4 file. It is encoded anew, so that it can start on any frame."""

import heapq
import math
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from fractions import Fraction
from itertools import chain, groupby
from typing import BinaryIO, cast

import av
from av.container import OutputContainer
from av.filter import Graph
from av.video.frame import PictureType
from av.video.reformatter import ColorRange, VideoReformatter
from av.video.stream import VideoStream

from gerund.errors import VideoError
from gerund.video import audio
from gerund.video.container import open_container
from gerund.video.reader import VideoFile
from gerund.video.sampling import FRAME_SECONDS
from gerund.video.transforms import HDR_CURVES, display_matrix, tone_map

_TICK = Fraction(1, 120_000)  # Whole for the usual rates, also those of NTSC.
_RGB, _BT601 = 0, 6  # AVCOL_SPC_RGB and AVCOL_SPC_SMPTE170M
_PREVIEW_SIDE = 540


def write_clip(
    file: VideoFile, start: float, end: float, target: BinaryIO, is_preview: bool = False
) -> None:
    """A preview is small, quickly made and never HDR, so that any browser plays it."""
    index = file.index()
    with closing(file.play(start, end)) as frames, open_container(file.path) as source:
        if (first := next(frames, None)) is None:
            raise VideoError(f"its pictures from {start:.1f} s on cannot be decoded")
        start = first[0] if abs(start - first[0]) < FRAME_SECONDS else start
        first = start, first[1]
        with av.open(target, "w", "mp4") as output:
            pictures = _add_pictures(
                output,
                cast(VideoStream, source.streams[index.stream]),
                index.rate,
                first[1],
                is_preview,
            )
            timed = [
                (
                    (frame, pictures)
                    for frame in _retimed(
                        _progressive(chain([first], frames)), pictures, start, end
                    )
                )
            ]
            if predictions := audio.sound_tracks(source):
                track = output.add_stream("aac", audio.RATE, layout=audio.LAYOUT)
                samples = audio.sound_between(file.path, index, predictions, start, end)
                timed.append((frame, track) for frame in samples)  # type: ignore[misc]
            for frame, stream in heapq.merge(*timed, key=lambda pair: pair[0].time or 0):
                output.mux(stream.encode(frame))
            for stream in output.streams:  # type: ignore[assignment]
                output.mux(stream.encode())


def _add_pictures(
    output: OutputContainer,
    source: VideoStream,
    rate: Fraction,
    frame: av.VideoFrame,
    is_preview: bool,
) -> VideoStream:
    """H.264, which plays everywhere, or HEVC for HDR, which needs 10 bits.

    With B-frames, a file of variable rate would state too short a length.
    """
    is_hdr = frame.color_trc in HDR_CURVES
    if is_hdr and not is_preview:
        options = {"crf": "20", "preset": "veryfast", "x265-params": "log-level=none:bframes=0"}
        stream = output.add_stream("libx265", rate, options, pix_fmt="yuv420p10le")
        stream.codec_context.codec_tag = "hvc1"  # Apple's players refuse the other one.
    else:
        options = {"crf": "18", "preset": "veryfast", "bf": "0"}
        options |= {"crf": "23", "preset": "ultrafast", "g": "25"} if is_preview else {}
        stream = output.add_stream("libx264", rate, options, pix_fmt="yuv420p")
    codec = stream.codec_context
    scale = min(_PREVIEW_SIDE / min(frame.width, frame.height), 1) if is_preview else 1
    codec.width, codec.height = (2 * math.ceil(scale * s / 2) for s in (frame.width, frame.height))
    stream.time_base = codec.time_base = _TICK
    codec.sample_aspect_ratio = source.sample_aspect_ratio or Fraction(1)
    codec.color_range = ColorRange.MPEG
    if is_hdr and is_preview:
        codec.colorspace = _BT601  # which the scaler turns the mapped RGB into
    else:
        codec.color_trc, codec.color_primaries = frame.color_trc, frame.color_primaries
        if frame.colorspace != _RGB:
            codec.colorspace = frame.colorspace
    if matrix := display_matrix(frame):
        stream.set_display_matrix(matrix)
    return stream


def _progressive(
    frames: Iterable[tuple[float, av.VideoFrame]],
) -> Iterator[tuple[float, av.VideoFrame]]:
    """Interlaced frames would show combs, once they are encoded as whole pictures."""

    def form(timed: tuple[float, av.VideoFrame]) -> tuple[bool, int, int, str]:
        frame = timed[1]
        return frame.interlaced_frame, frame.width, frame.height, frame.format.name

    for (is_interlaced, width, height, pixels), run in groupby(frames, form):
        if not is_interlaced:
            yield from run
            continue
        graph, times = Graph(), deque[float]()
        source = graph.add_buffer(
            width=width, height=height, format=av.VideoFormat(pixels), time_base=_TICK
        )
        graph.link_nodes(source, graph.add("bwdif", "mode=send_frame"), graph.add("buffersink"))
        for time, frame in chain(run, [(math.nan, None)]):  # The filter holds one frame back.
            times.append(time)
            graph.vpush(frame)
            with suppress(av.BlockingIOError, av.EOFError):
                while whole := graph.vpull():
                    yield times.popleft(), whole


def _retimed(
    frames: Iterable[tuple[float, av.VideoFrame]], stream: VideoStream, start: float, end: float
) -> Iterator[av.VideoFrame]:
    codec, latest = stream.codec_context, -1
    scaler, mapper = VideoReformatter(), VideoReformatter()
    for time, frame in _lasting(frames, end - float(1 / (codec.framerate or 25))):
        if frame.color_trc in HDR_CURVES and codec.color_trc not in HDR_CURVES:
            wide = mapper.reformat(frame, codec.width, codec.height, "rgb48le").to_ndarray()
            frame = av.VideoFrame.from_ndarray(tone_map(wide, frame.color_trc))
        frame = scaler.reformat(
            frame, codec.width, codec.height, codec.pix_fmt, dst_color_range=ColorRange.MPEG
        )
        latest = max(round((time - start) / _TICK), latest + 1)
        frame.pts, frame.time_base, frame.pict_type = latest, _TICK, PictureType.NONE
        yield frame


def _lasting(
    frames: Iterable[tuple[float, av.VideoFrame]], last_time: float
) -> Iterator[tuple[float, av.VideoFrame]]:
    """At a variable rate, the last frame is repeated so that it stays for its time."""
    for time, frame in frames:
        yield time, frame
    if last_time - time > FRAME_SECONDS:
        yield last_time, frame
