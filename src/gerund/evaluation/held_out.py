"""Keeping the examples out of the test."""

import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from threading import Event

from gerund.errors import UsageError
from gerund.evaluation.ground_truth import GroundTruth
from gerund.messages import notice
from gerund.video.identity import content_hash


def without_examples(truth: GroundTruth, examples: Collection[str]) -> GroundTruth:
    """By content, since examples are often copies."""
    if not examples:
        return truth
    hashes: dict[int, set[str]] = {}
    for example in examples:
        with suppress(OSError):  # Watching it will say what is wrong.
            hashes.setdefault(os.path.getsize(example), set()).add(content_hash(example, Event()))

    def is_new(video: str) -> bool:
        with suppress(OSError):
            same_size = hashes.get(os.path.getsize(video))
            return not (same_size and content_hash(video, Event()) in same_size)
        return True

    kept = [is_new(each.video) for each in truth.videos]
    if not any(kept):
        raise UsageError("every video is also an example, which leaves nothing to test on")
    if not all(kept):
        notice(f"videos that are also examples, and are left out: {kept.count(False):,}")
    return replace(
        truth, videos=[*compress(truth.videos, kept)], labels=[*compress(truth.labels, kept)]
    )
