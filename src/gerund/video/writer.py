"""Writes a part of a video as an MP4 file, with its sound on the clock of its frames.

It is encoded anew, so that it can start on any frame.
"""

from __future__ import annotations

import heapq
import math
from bisect import bisect_right
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from fractions import Fraction
from itertools import chain, groupby
from typing import BinaryIO, cast

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer, OutputContainer
from av.filter import Graph
from av.format import Flags
from av.video.frame import PictureType
from av.video.reformatter import ColorRange, VideoReformatter
from av.video.stream import VideoStream

from gerund.errors import VideoError
from gerund.linalg import Array
from gerund.video.container import open_container
from gerund.video.index import FrameIndex
from gerund.video.reader import VideoFile
from gerund.video.sampling import FRAME_SECONDS
from gerund.video.transforms import HDR_CURVES, display_matrix, tone_map

_TICK = Fraction(1, 120_000)  # Whole for the usual rates, also those of NTSC.
_RGB, _BT601 = 0, 6  # AVCOL_SPC_RGB and AVCOL_SPC_SMPTE170M
_PREVIEW_SIDE = 540

RATE, LAYOUT = 48_000, "stereo"

_RUN_UP = 1.0  # seconds; most codecs need the packets before the first one that is wanted
_INTERLEAVING = 12.0  # seconds; FFmpeg lets sound and pictures lie up to 10 apart in a file
_SLACK = RATE // 20  # Timestamps are rounded, so a smaller gap is none.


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
            original = cast(VideoStream, source.streams[index.stream])
            video = _add_video_stream(output, original, index.rate, first[1], is_preview)
            retimed = _retimed(_progressive(chain([first], frames)), video, start, end)
            timed = [((frame, video) for frame in retimed)]
            if predictions := sound_tracks(source):
                track = output.add_stream("aac", RATE, layout=LAYOUT)
                samples = sound_between(file.path, index, predictions, start, end)
                timed.append((frame, track) for frame in samples)  # type: ignore[misc]
            for frame, stream in heapq.merge(*timed, key=lambda pair: pair[0].time or 0):
                output.mux(stream.encode(frame))
            for stream in output.streams:  # type: ignore[assignment]
                output.mux(stream.encode())


def write_frames(
    source: VideoStream,
    rate: Fraction,
    frames: Iterator[tuple[float, av.VideoFrame]],
    end: float,
    target: BinaryIO,
) -> None:
    """A silent preview of frames that are decoded already."""
    if (first := next(frames, None)) is None:
        raise VideoError("its pictures cannot be decoded")
    with av.open(target, "w", "mp4") as output:
        video = _add_video_stream(output, source, rate, first[1], is_preview=True)
        for frame in chain(_retimed(chain([first], frames), video, first[0], end), [None]):
            output.mux(video.encode(frame))


def _add_video_stream(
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


def sound_tracks(container: InputContainer) -> list[int]:
    """The main one, or all the mono tracks over which a camera has spread its channels."""
    best = container.streams.best("audio")
    streams = sorted(container.streams.audio, key=lambda each: each is not best)
    streams = [each for each in streams if each.codec_context is not None]
    if not streams or streams[0].codec_context.channels != 1:
        return [each.index for each in streams[:1]]
    return sorted(
        s.index
        for s in streams
        if s.codec_context.channels == 1 and s.language == streams[0].language
    )


def sound_between(
    path: str, index: FrameIndex, tracks: list[int], start: float, end: float
) -> Generator[av.AudioFrame, None, None]:
    """Numbered from 0 at `start`, and silent where the file is. Tracks alternate left and right."""
    with ExitStack() as stack:
        pieces = (
            stack.enter_context(closing(_decoded(path, index, t, start, end))) for t in tracks
        )
        each_track = [_in_seconds(own, start, round((end - start) * RATE)) for own in pieces]
        for second, blocks in enumerate(zip(*each_track, strict=True)):
            mixed = blocks[0]
            if len(blocks) > 1:
                mixed = np.stack([sum(block[0] for block in blocks[side::2]) for side in (0, 1)])
            frame = av.AudioFrame.from_ndarray(mixed.clip(-1, 1), "fltp", LAYOUT)
            frame.sample_rate, frame.pts, frame.time_base = RATE, second * RATE, Fraction(1, RATE)
            yield frame


def _in_seconds(pieces: Iterator[tuple[float, Array]], start: float, total: int) -> Iterator[Array]:
    """Lays timed pieces out on silence, in blocks of a second."""
    place, samples = -RATE * 10**9, np.zeros((2, 0), np.float32)
    for first in range(0, total, RATE):
        block = np.zeros((2, min(RATE, total - first)), np.float32)
        last = first + block.shape[1]
        while place < last:
            reach = place + samples.shape[1]
            if (low := max(place, first)) < (high := min(reach, last)):
                block[:, low - first : high - first] = samples[:, low - place : high - place]
            if reach > last or (piece := next(pieces, None)) is None:
                break
            stamped, samples = round((piece[0] - start) * RATE), piece[1]
            place = stamped if abs(stamped - reach) > _SLACK else reach
        yield block


def _decoded(
    path: str, index: FrameIndex, track: int, start: float, end: float
) -> Generator[tuple[float, Array], None, None]:
    with open_container(path) as container, suppress(av.FFmpegError):  # It may be cut off.
        stream = cast(AudioStream, container.streams[track])
        resampler, form = av.AudioResampler(), None
        for time, packet in _timed_packets(container, index, stream, start, end):
            with suppress(av.FFmpegError):  # A damaged packet leaves a gap.
                for frame in packet.decode():
                    # Broadcasts change between stereo and 5.1, and a resampler takes one form.
                    if form != (form := (frame.format.name, frame.layout.name, frame.sample_rate)):
                        resampler = av.AudioResampler("fltp", LAYOUT, RATE)
                    if parts := [each.to_ndarray() for each in resampler.resample(frame)]:
                        yield time, np.hstack(parts)
                    time += frame.samples / frame.sample_rate


def _timed_packets(
    container: InputContainer, index: FrameIndex, stream: AudioStream, start: float, end: float
) -> Iterator[tuple[float, av.Packet[AudioStream]]]:
    """Reads only around the stretch, wherever in the file that lies."""
    positions = index.landmarks[:, 1]
    before, first, after = (
        bisect_right(index.keyframes, time, key=index.times.item) - 1
        for time in (start - _INTERLEAVING, start, end + _INTERLEAVING)
    )
    limit = positions[after + 1] if after + 1 < len(positions) else math.inf
    offsets = index.offsets[max(first, 0) :][:1]
    may_jump = Flags.ts_discont in Flags(container.format.flags)
    with suppress(av.FFmpegError):
        if may_jump and before > 0:  # There a timestamp may come twice, and a position cannot.
            container.seek(int(positions[before]), unsupported_byte_offset=True)
        elif not may_jump and start > _RUN_UP:
            container.seek(int((start - offsets[0] - _RUN_UP) * av.time_base))
    tick = float(stream.time_base or 1)
    time = max(float(index.times[index.keyframes[max(before, 0)]]), 0)
    for packet in container.demux(stream, container.streams[index.stream]):
        if packet.stream_index == index.stream and 0 <= limit < (packet.pos or 0):
            return
        if packet.stream_index != stream.index or not packet.size:
            continue
        if may_jump and packet.pos is not None:
            following = int(np.searchsorted(positions, packet.pos))
            offsets = index.offsets[max(following - 2, 0) : following + 1]
        if packet.pts is not None:  # Near a join, it is on the clock that lets it follow on.
            times = packet.pts * tick + offsets
            time = float(times[np.abs(times - time).argmin()])
        if start - _RUN_UP <= time < end:
            yield time, cast("av.Packet[AudioStream]", packet)
        time += (packet.duration or 0) * tick
