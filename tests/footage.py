"""Small videos, written with PyAV, whose pictures say which way is up and what time it is."""

from fractions import Fraction
from itertools import accumulate, pairwise, starmap

import av
import numpy as np

from gerund.features.extractor import FrameExtractor, VideoFeatures
from gerund.store import Features
from gerund.video.reader import VideoFile
from gerund.video.sampling import FrameSpec, Framing, Span, label_spans

RATE = 25
BITS = 12
WIDTH, HEIGHT = 192, 96
RED, GREEN = (170, 50, 50), (50, 150, 50)
COLOURS = {"red": (220, 30, 30), "green": (30, 220, 30), "blue": (30, 30, 220)}
WHOLE = Framing(96, "squash")


def card(number):
    """Red at the top left, green at the top right, and below them the number in binary."""
    picture = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    picture[: HEIGHT // 2, : WIDTH // 2], picture[: HEIGHT // 2, WIDTH // 2 :] = RED, GREEN
    bits = (number >> np.arange(BITS)) & 1
    picture[HEIGHT // 2 :] = np.repeat(bits * 200 + 20, WIDTH // BITS)[None, :, None]
    return picture


def cards(count):
    return (card(number) for number in range(count))


def number_on(picture):
    side = len(picture)
    bars = picture[side * 3 // 4, side // BITS // 2 :: side // BITS].mean(axis=-1)
    return int((bars > 120) @ (1 << np.arange(BITS)))


def top_colours(picture):
    side = len(picture)
    return picture[side // 4, [side // 4, side * 3 // 4]].astype(int)


def plain(colour, count=10):
    return np.full((count, 48, 64, 3), COLOURS[colour], np.uint8)


def write(
    path,
    pictures,
    codec="libx264",
    *,
    pix_fmt="yuv420p",
    rate=RATE,
    ticks=None,
    options=None,
    container_format=None,
    container_options=None,
    setup=None,
    convert=None,
    sound_seconds=0,
):
    """`ticks` gives each picture's timestamp in frames, and `setup` may adjust the stream."""
    with av.open(str(path), "w", container_format, container_options=container_options) as output:
        sound = output.add_stream("aac", 8000, layout="mono") if sound_seconds else None
        stream = None
        for number, picture in enumerate(pictures):
            if stream is None:
                stream = add_video(output, codec, picture, pix_fmt, rate, options)
                if setup:
                    setup(stream)
            frame = convert(picture) if convert else av.VideoFrame.from_ndarray(picture.copy())
            frame.pts, frame.time_base = ticks[number] if ticks else number, 1 / Fraction(rate)
            output.mux(stream.encode(frame))
        if stream is not None:
            output.mux(stream.encode())
        if sound:
            silence = np.zeros((1, 8000 * sound_seconds), np.float32)
            frame = av.AudioFrame.from_ndarray(silence, "fltp", "mono")
            frame.sample_rate, frame.pts = 8000, 0
            output.mux(sound.encode(frame) + sound.encode())
    return path


def add_video(output, codec, picture, pix_fmt="yuv420p", rate=RATE, options=None):
    defaults = {
        "libx264": {"g": "40", "sc_threshold": "0", "crf": "15"},
        "libx265": {"g": "40", "x265-params": "log-level=none"},
    }
    stream = output.add_stream(codec, rate, defaults.get(codec, {"g": "40"}) | (options or {}))
    stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
    stream.codec_context.pix_fmt = pix_fmt
    if codec not in defaults:
        stream.codec_context.bit_rate = 1_000_000
    return stream


def sequence(*parts):
    """Pictures from pairs of a colour, or "black", and a count."""
    return np.concatenate(
        [
            plain(colour, count) if colour in COLOURS else 0 * plain("red", count)
            for colour, count in parts
        ]
    )


def room(seconds, *walks, grey=200):
    """A fixed camera's pictures of 480 x 240, in which blocks of 50 x 80 go from left to right.

    A walk is a colour, its first and last second, and its first and last x. It keeps to y = 100.
    """
    pictures = np.full((round(RATE * seconds), 240, 480, 3), grey, np.uint8)
    for colour, start, end, first, last in walks:
        numbers = range(round(RATE * start), round(RATE * end))
        for number, x in zip(
            numbers, np.linspace(first, last, len(numbers), dtype=int), strict=True
        ):
            pictures[number, 100:180, x : x + 50] = COLOURS[colour]
    return pictures


def look(path, frames=8, framing=WHOLE):
    """A file's extent, and the shot of each span that `label` would look at."""
    file = VideoFile(str(path))
    try:
        info = file.info()
        specs = [FrameSpec(frames, framing)]
        return info, [
            shot for (shot,) in file.read_frames(dict.fromkeys(label_spans(info.duration), specs))
        ]
    finally:
        file.close()


EXTRACTOR = FrameExtractor("key", None, None)


def features_of(arrays):
    """A video in which `EXTRACTOR` gave one of the arrays for each span, a row a second."""
    windows = ({EXTRACTOR.feature_key: Features(each, False)} for each in arrays)
    spans = starmap(Span, pairwise(accumulate((1000 * len(each) for each in arrays), initial=0)))
    return VideoFeatures(None, dict(zip(spans, windows, strict=True)))
