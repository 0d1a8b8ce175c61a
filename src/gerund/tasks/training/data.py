"""The training data: pairs of a caption and the per-second features of the time that it covers."""

import math
import os
import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import IO

import numpy as np

from gerund.errors import UsageError
from gerund.features.extractor import FrameExtractor, VideoFeatures
from gerund.features.inputs import VideoInput
from gerund.features.pipeline import Failed, Pipeline, Request, WindowBatch
from gerund.files import File, Files, distinct_paths
from gerund.io.activitynet import Event, files_sharing_ids, id_of, read_events
from gerund.linalg import Array
from gerund.messages import notice, progress
from gerund.video.discovery import videos_in
from gerund.video.sampling import label_spans

_HELD_OUT_SHARE = 0.1

MAX_SECONDS = 256
"""A longer event is shown this many of its seconds, spread evenly."""


@dataclass(frozen=True)
class Captioned:
    id: str
    path: str
    events: list[Event]


def read_corpus(
    videos: Files, annotations: File, validation: File | None, seed: int
) -> tuple[list[Captioned], list[Captioned]]:
    """For training and for validation. No video is in both."""
    paths = _paths(videos)
    training = _matched(annotations, paths)
    if validation is None:
        if len(training) < 2:
            raise UsageError("training needs at least 2 videos, since one is held out to check it")
        count = max(round(_HELD_OUT_SHARE * len(training)), 1)
        checking = random.Random(seed).sample(training, count)
    else:
        checking = _matched(validation, paths)
    held_out = {each.id for each in checking}
    rest = [each for each in training if each.id not in held_out]
    if not rest:
        raise UsageError(f"every video of {annotations} is in {validation} too, so none is left")
    if validation is not None and len(rest) < len(training):
        notice(f"{len(training) - len(rest):,} videos are in both files; they only validate")
    return rest, checking


def _paths(videos: Files) -> list[str]:
    paths = []
    for given in distinct_paths(videos):
        if not os.path.exists(given):
            raise UsageError(f"{given}: no such file or folder")
        paths += videos_in(given)
    return paths


def _matched(file: File, paths: Sequence[str]) -> list[Captioned]:
    events = read_events(file)
    if problems := files_sharing_ids(paths, events):
        raise UsageError(f"{file}: {next(iter(problems.values()))}")
    found: Mapping[str | None, str] = {id_of(path, events): path for path in reversed(paths)}
    matched = [Captioned(id_, found[id_], events[id_]) for id_ in sorted(events) if id_ in found]
    if not matched:
        raise UsageError(
            f"none of the {len(events):,} videos in {file} was found; a video's stem must be its "
            f"id, as in {next(iter(events))}.mp4"
        )
    notice(f"{file}: found {len(matched):,} of its {len(events):,} videos")
    return matched


@dataclass(frozen=True)
class Example:
    caption: str
    features: Array


def gather_examples(
    pipeline: Pipeline, videos: Sequence[Captioned], extractor: FrameExtractor, scratch: IO[bytes]
) -> tuple[dict[str, list[Example]], list[Failed]]:
    """By video id. The features lie in `scratch`, since ActivityNet's would take gigabytes."""

    def each_second(video: VideoInput, batches: Iterator[WindowBatch]) -> tuple[Array, Array]:
        """The moments of the frames, and their features."""
        windows = {span: each for batch in batches for span, each in batch.windows.items()}
        spans = VideoFeatures(video.name, windows).by(extractor)
        moments = [each for span, features in spans.items() for each in span.moments(len(features))]
        return np.array(moments), np.concatenate([*spans.values()])

    inputs = (VideoInput.of(each.path) for each in videos)
    ranges: list[tuple[str, str, slice]] = []
    failed, written, width, stray = [], 0, 0, 0
    with closing(
        pipeline.collect(inputs, Request([extractor], label_spans), each_second)
    ) as results:
        bar = progress(results, "Watching", "videos", len(videos))
        for (result,), video in zip(bar, videos, strict=True):
            if isinstance(result, Failed):
                notice(f"{video.path}: {result.error}")
                failed.append(result)
                continue
            moments, features = result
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
