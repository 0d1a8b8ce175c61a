"""Pairs of a caption and the per-second features of the stretch that it is about."""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import IO

import numpy as np

from gerund import pipeline
from gerund.job import Job
from gerund.messages import notice, progress
from gerund.observers.activitynet import Event
from gerund.training.corpus import Captioned
from gerund.vectors import Array
from gerund.video.discovery import Unreadable
from gerund.video.sampling import label_spans
from gerund.watching import Watched, Watcher

MAX_SECONDS = 256
"""A longer event is shown this many of its seconds, spread evenly."""


@dataclass(frozen=True)
class Example:
    caption: str
    features: Array


class _EachSecond:
    def __init__(self, watcher: Watcher) -> None:
        self.describers = [watcher]

    def summarise(self, video: Watched) -> tuple[Array, Array]:
        """The moments of the frames, and their features."""
        spans = video.by(self.describers[0])
        moments = [at for span, features in spans.items() for at in span.moments(len(features))]
        return np.array(moments), np.concatenate([*spans.values()])


def gather_examples(
    videos: Sequence[Captioned], watcher: Watcher, scratch: IO[bytes], use_store: bool
) -> tuple[dict[str, list[Example]], list[Unreadable]]:
    """By video id. The features lie in `scratch`, since ActivityNet's would take gigabytes."""
    job = Job({"seconds": _EachSecond(watcher)}, label_spans, use_store)
    ranges: list[tuple[str, str, slice]] = []
    failed, written, width, stray = [], 0, 0, 0
    with closing(pipeline.describe((each.path for each in videos), job)) as results:
        bar = progress(results, "Watching", "videos", len(videos))
        for result, video in zip(bar, videos, strict=True):
            if isinstance(result, Unreadable):
                notice(f"{result.video}: {result.error}")
                failed.append(result)
                continue
            moments, features = result.summaries["seconds"]
            for event in video.events:
                if rows := rows_of(event, moments):
                    step = math.ceil(len(rows) / MAX_SECONDS)
                    placed = slice(written + rows.start, written + rows.stop, step)
                    ranges.append((video.id, event.text, placed))
                else:
                    stray += 1
            scratch.write(features.astype(np.float16).tobytes())
            written, width = written + len(features), features.shape[1]
    if stray:
        notice(f"left out {stray:,} captions whose times are reversed or outside their video")
    scratch.flush()
    examples: dict[str, list[Example]] = {}
    if ranges:
        table = np.memmap(scratch, np.float16, "r", shape=(written, width))
        for video_id, text, placed in ranges:
            examples.setdefault(video_id, []).append(Example(text, table[placed]))
    return examples, failed


def rows_of(event: Event, moments: Array) -> range:
    """The frames within the event or, if it falls between two, the nearer one."""
    if event.start is None or event.end is None:
        return range(len(moments))
    if event.end < event.start:
        return range(0)
    within = range(moments.searchsorted(event.start), moments.searchsorted(event.end, "right"))
    if within:
        return within
    distances = np.abs(moments - (event.start + event.end) / 2)
    nearest = int(distances.argmin())
    is_near = event.start - 1 <= moments[nearest] <= event.end + 1
    return range(nearest, nearest + is_near)
