"""Long videos with known segments, made from the labelled clips."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import groupby
from pathlib import Path
from random import Random
from typing import NamedTuple

import av
import numpy as np

RATE, WIDTH, HEIGHT = 25, 480, 360


class Clip(NamedTuple):
    video: Path
    label: str


class Part(NamedTuple):
    action: str
    start: float
    end: float


class Joined(NamedTuple):
    video: Path
    offered: list[str]
    parts: list[Part]
    """Of the offered actions."""


def pictures_of(video: Path, width: int = WIDTH, height: int = HEIGHT) -> list[np.ndarray]:
    with av.open(video) as container:
        rate = float(container.streams.video[0].average_rate or RATE)
        frames = [*container.decode(video=0)]
    places = np.arange(0, len(frames), rate / RATE).astype(int).clip(max=len(frames) - 1)
    return [frames[at].to_ndarray(width=width, height=height, format="rgb24") for at in places]


def write(
    pictures: Iterable[np.ndarray], file: Path, rate: Fraction | int = RATE, crf: int = 20
) -> Path:
    """A file that is there already is kept, and so its descriptions are stored."""
    if not file.exists():
        partial = file.with_name(f"partial-{file.name}")
        with av.open(partial, "w") as output:
            for number, picture in enumerate(pictures):
                if not number:
                    stream = output.add_stream(
                        "libx264", rate, {"preset": "veryfast", "crf": f"{crf}"}
                    )
                    stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
                frame = av.VideoFrame.from_ndarray(picture)
                frame.pts, frame.time_base = number, 1 / Fraction(rate)
                output.mux(stream.encode(frame))
            output.mux(stream.encode())
        partial.rename(file)
    return file


def encoded_again(video: Path, file: Path, is_reversed: bool = False) -> Path:
    """At CRF 21. H.264 wants even sides, so an odd one loses its last pixel."""
    with av.open(video) as container:
        rate = container.streams.video[0].average_rate
        pictures = (
            frame.to_ndarray(format="rgb24")[: frame.height & ~1, : frame.width & ~1]
            for frame in container.decode(video=0)
        )
        return write(reversed([*pictures]) if is_reversed else pictures, file, rate, crf=21)


def join(clips: Sequence[Clip], offered: list[str], file: Path) -> Joined:
    write((picture for each in clips for picture in pictures_of(each.video)), file)
    lengths = [len(pictures_of(each.video, 16, 16)) / RATE for each in clips]
    parts, now = [], 0.0
    for label, run in groupby(zip(clips, lengths, strict=True), lambda pair: pair[0].label):
        start, now = now, now + sum(length for _, length in run)
        parts += [Part(label, start, now)] * (label in offered)
    return Joined(file, offered, parts)


def random_film(clips: Sequence[Clip], seed: int, folder: Path, shown: int = 12) -> Joined:
    """Ten actions are offered. Half as many clips show others as show those."""
    random = Random(seed)
    offered = random.sample(sorted({each.label for each in clips}), 10)
    chosen = random.sample([each for each in clips if each.label in offered], shown)
    chosen += random.sample([each for each in clips if each.label not in offered], shown // 2)
    random.shuffle(chosen)
    return join(chosen, offered, folder / f"film-{seed}.mp4")


def in_a_scene(
    scene: np.ndarray, clip: Clip, start: float, seconds: float, box: Sequence[int]
) -> Iterator[np.ndarray]:
    """The clip fades in and out within a box, so that there is no cut. The whole lasts 15 s."""
    x, y, width, height = box
    pictures = pictures_of(clip.video, width, height)
    for number in range(15 * RATE):
        since = number / RATE - start
        share, picture = np.clip(min(since, seconds - since) / 0.3, 0, 1), scene.copy()
        inset = pictures[max(round(since * RATE), 0) % len(pictures)]
        part = picture[y : y + height, x : x + width]
        if share:
            part[:] = share * inset + (1 - share) * part
        yield picture


def with_a_swaying_patch(still: Path, x: int, y: int, side: int = 70) -> Iterator[np.ndarray]:
    """The patch is the picture's own middle, so it is never blank."""
    (picture, *_) = pictures_of(still, WIDTH, HEIGHT)
    top, left = (HEIGHT - side) // 2, (WIDTH - side) // 2
    for number in range(2 * RATE):
        frame, by = picture.copy(), round(10 * np.sin(number / 3))
        swayed = np.roll(picture, (by, by), (0, 1))[top:, left:]
        frame[y : y + side, x : x + side] = swayed[:side, :side]
        yield frame
