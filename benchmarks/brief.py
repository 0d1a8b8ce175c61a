"""How often `label` names an action that `timeline` finds, where it fills a part of a video."""

import logging
from collections.abc import Iterable, Iterator
from itertools import cycle, islice
from pathlib import Path
from random import Random

import av
import clip_sets
import numpy as np
from clip_sets import SETS, print_heading, print_row

import gerund

RATE, EVENT_SECONDS = 10, 2.5


def main() -> None:
    parser = clip_sets.arguments(__doc__)
    parser.add_argument("backgrounds", type=Path, nargs="+", help="folders of other footage")
    parser.add_argument("--videos", type=int, default=30, help="of each length")
    options = parser.parse_args()
    logging.getLogger("gerund").setLevel(logging.ERROR)
    sets = [clip_sets.load(options.data, name) for name in SETS[:2]]
    clips = [pair for each in sets for pair in zip(each.videos, each.labels, strict=True)]
    others = sorted(file for folder in options.backgrounds for file in folder.rglob("*.mp4"))

    print_heading("Videos", "`timeline` finds it", "`label` names it, of those")
    for seconds in (8, 14, 20, 60):
        videos = spliced(clips, others, seconds, Random(seconds))
        print_row(f"{seconds} s", *agreement(islice(videos, options.videos)))
    print_row("The clips as they are", *agreement(clips))


def spliced(
    clips: list[tuple[Path, str]], others: list[Path], seconds: int, random: Random
) -> Iterator[tuple[list[np.ndarray], str]]:
    while True:
        (clip, action), count = random.choice(clips), int(EVENT_SECONDS * RATE)
        frames = frames_of(random.choice(others), seconds * RATE)
        start = random.randrange(len(frames) - count)
        frames[start : start + count] = frames_of(clip, count)
        yield frames, action


def frames_of(video: Path, count: int) -> list[np.ndarray]:
    """Its start, repeated if it is too short."""
    frames: list[np.ndarray] = []
    with av.open(str(video)) as container:
        rate = container.streams.video[0].guessed_rate
        for number, frame in enumerate(container.decode(video=0), 1):
            while len(frames) < min(count, number * RATE / rate):
                frames.append(frame.reformat(320, 240, "rgb24").to_ndarray())
    return [*islice(cycle(frames), count)]


def agreement(videos: Iterable[tuple[Path | list[np.ndarray], str]]) -> tuple[str, int]:
    first, named, total = gerund.Recognizer("walking"), [], 0
    for video, action in videos:
        recognizer, total = first.with_actions([action]), total + 1
        if recognizer.timeline(video, fps=RATE):
            named.append(recognizer.label(video, fps=RATE).action == action)
    return f"{len(named)} of {total}", sum(named)


if __name__ == "__main__":
    main()
