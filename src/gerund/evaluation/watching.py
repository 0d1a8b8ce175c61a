"""Summarising the labelled videos, and counting those that could not be."""

from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from gerund import pipeline
from gerund.ensemble import Ensemble, as_columns
from gerund.errors import UsageError
from gerund.evaluation.ground_truth import GroundTruth
from gerund.evaluation.outcome import Counts, Skipped
from gerund.evaluation.scoring import Summarised
from gerund.evaluation.sources import Labelled
from gerund.messages import listed, notice, progress
from gerund.observers.activitynet import rival_files
from gerund.observers.caption_file import CaptionFile, captioned_in
from gerund.video.discovery import Unreadable


@dataclass(frozen=True)
class Seen:
    videos: list[Labelled]
    """Those that every method could summarise, so that all are scored on the same."""
    pools: list[Summarised]
    """One for each method."""
    counts: Counts
    skipped: list[Skipped]


def watch(
    truth: GroundTruth, classes: Collection[int], ensembles: Sequence[Ensemble], use_store: bool
) -> Seen:
    wanted = [(v, at) for v, at in zip(truth.videos, truth.labels, strict=True) if at in classes]
    labels = {each: label for each, label in wanted if each.is_found}
    missing = [each for each, _ in wanted if not each.is_found]
    _tell_of(missing, is_all=not labels)
    files = [*{each.name: each for e in ensembles for each in e.setup.caption_files}.values()]
    paths = dict.fromkeys(each.video for each in labels)
    if files and (rivals := rival_files(paths, set(captioned_in(files)))):
        raise UsageError(next(iter(rivals.values())))
    errors: dict[Labelled, str] = {}
    found = [_summarise(each, labels, errors, use_store) for each in ensembles]
    videos = [video for video in labels if video not in errors]
    _tell_of_gaps(files, [each.video for each in videos])
    scored = np.array([labels[video] for video in videos], np.int16)
    pools = [Summarised(scored, as_columns([rows[v] for v in videos])) for rows in found]
    skipped = [
        *(Skipped(each.name, error, True) for each, error in errors.items()),
        *(Skipped(each.name, "it was not found", not each.may_be_missing) for each in missing),
        *(Skipped(each.name, _why_unlabelled(each), False) for each in truth.unlabelled),
    ]
    counts = Counts(len(wanted), len(labels), len(errors), len(videos), len(truth.unlabelled))
    return Seen(videos, pools, counts, skipped)


def _summarise(
    ensemble: Ensemble, videos: Collection[Labelled], errors: dict[Labelled, str], use_store: bool
) -> dict[Labelled, dict[str, Any]]:
    job = ensemble.labelling_job(use_store)
    left, summaries = [video for video in videos if video not in errors], {}
    with closing(pipeline.describe((each.footage for each in left), job)) as results:
        bar = progress(results, "Watching", "videos", len(left))
        for result, video in zip(bar, left, strict=True):
            if isinstance(result, Unreadable):
                errors[video] = result.error
                notice(f"{video.name}: {result.error}")
                continue
            summaries[video] = result.summaries
            if result.extent and result.extent.warning:
                notice(f"{video.name}: warning: {result.extent.warning}")
    return summaries


def _tell_of(missing: Sequence[Labelled], is_all: bool) -> None:
    if is_all and missing:
        raise UsageError(
            f"none of the {len(missing):,} listed videos was found, such as {missing[0].video}"
        )
    if unexpected := [each.video for each in missing if not each.may_be_missing]:
        notice(f"listed but not found: {listed(unexpected, 20)}")


def _tell_of_gaps(files: Sequence[CaptionFile], videos: Sequence[str]) -> None:
    for file in files:
        if lacking := [video for video in videos if not file.said_of(video)]:
            notice(f"{file.name} lacks {listed(lacking, 3)}; the other observers stand in")


def _why_unlabelled(video: Labelled) -> str:
    return f"its label {video.label!r} matches no class" if video.label else "it has no label"
