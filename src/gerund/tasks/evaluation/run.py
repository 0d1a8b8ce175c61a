"""Runs an evaluation: reads the labelled videos, tries each method, and perhaps saves a report."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np

from gerund.descriptors.custom import GivenDescriptors
from gerund.errors import UsageError, VideoError
from gerund.features.pipeline import Failed
from gerund.files import File, Files, distinct_paths
from gerund.io.actions import NONE, Actions, with_descriptions
from gerund.io.activitynet import CaptionFile, captioned_in, files_sharing_ids
from gerund.messages import listed, notice, progress
from gerund.scoring.decision import rule_for
from gerund.scoring.ensemble import Ensemble
from gerund.scoring.pooling import Pooled, PooledVideo
from gerund.tasks.evaluation.datasets import find_dataset
from gerund.tasks.evaluation.ground_truth import (
    GroundTruth,
    Labelled,
    are_no_examples,
    read_ground_truth,
    tell_of_missing,
)
from gerund.tasks.evaluation.metrics import LabelledVideos
from gerund.tasks.evaluation.protocols import choose_protocols, settings_to_try, widest_of
from gerund.tasks.evaluation.record import Record
from gerund.tasks.evaluation.report import write_report
from gerund.tasks.evaluation.report_folder import check_report_folder
from gerund.tasks.evaluation.results import Counts, Evaluation, Skipped
from gerund.tasks.evaluation.trials import MethodUnderTest
from gerund.tasks.examples import (
    GivenExamples,
    example_contents,
    example_names,
    find_examples,
    pool_examples,
)
from gerund.tasks.session import Config, Session
from gerund.types import Settings


def evaluate(
    videos: File | None = None,
    actions: Actions | None = None,
    method: str | Iterable[str] = "default",
    *,
    dataset: str | None = None,
    lists: Files = (),
    classes: int | None = None,
    runs: int | None = None,
    split: str | None = None,
    table: bool = False,
    sweep: bool = False,
    vary: Mapping[str, Sequence[int]] | None = None,
    as_label: bool = False,
    report: File | None = None,
    language: str = "en",
    detector: File | None = None,
    region: str | Sequence[int] | None = None,
    descriptors: GivenDescriptors = (),
    strictness: float | None = None,
    examples: GivenExamples | None = None,
    descriptions: File | None = None,
    observers: Files = (),
    captions: Files = (),
    settings: Settings | None = None,
    models: Mapping[str, File] | None = None,
    device: str = "auto",
    engine: str = "auto",
    cache: bool = True,
) -> Evaluation:
    """Measure one method or several on labelled videos. From `language` on, see `Recognizer`.

    Args:
        videos: A folder of class folders, a CSV file of videos and labels, or the folder that
            `lists` refer to. With `captions` it may be None.
        actions: The classes to choose from. By default, the data set's or the labels themselves.
        dataset: `ucf101`, `hmdb51` or `kinetics400`.
        lists: A data set's official lists, or CSV files of videos and labels.
        classes: How many classes each of `runs` draws at random, by `settings.seed`.
        split: `truze`.
        table: Whether to run every protocol that the data set has.
        sweep: Whether to move each of the paper's settings in turn through its usual values.
        vary: By setting, the values to try in every combination.
        as_label: Whether to score the answers as `label` gives them too, with the videos of no
            offered action among them. A `strictness` implies it.
        report: A folder for all that is needed to repeat and to read the evaluation.
    """
    source, list_files = None if videos is None else os.fspath(videos), distinct_paths(lists)
    known = None if dataset is None else find_dataset(dataset)
    config, names = Config.of(locals()), None if isinstance(method, str) else method
    session = Session(config, keeps_models=True, methods=names)
    methods, files, config = session.methods, session.caption_files, session.config
    actions, language = session.offered(actions), config.language
    session.check_observers_are_read()
    if report is not None:
        check_report_folder(Path(report), "labels", source, actions, *list_files, *config.captions)
    needs_videos = config.observers or not all(m.needs_only_captions for m in methods.values())
    ids = set() if needs_videos else set(captioned_in(files))
    as_label = as_label or strictness is not None or detector is not None
    truth = read_ground_truth(source, list_files, known, actions, ids, language, as_label)
    as_label |= NONE in truth.labels
    if any(each.part for each in truth.videos):
        notice(
            "each row's part is labelled on its own; to measure timelines against these times, "
            "use --events (evaluate_events in Python)"
        )
    rule = partial(rule_for, strictness=config.strictness, thresholds=session.thresholds)
    rules = [rule(truth.actions, each) if as_label else None for each in methods.values()]
    example_clips = find_examples(examples, truth.actions)
    truth = without_examples(truth, example_contents(session, example_clips))
    _tell_of_empty_classes(truth, is_expected=known is not None)
    offered = truth.actions
    if descriptions is not None:
        offered = with_descriptions(offered, descriptions, language)
    if session.thresholds and (classes or split or table):
        raise UsageError("this detector's thresholds are for all its actions; give a --strictness")
    protocols = choose_protocols(offered, known, classes, runs, split, table)
    in_effect = {name for m in methods.values() for c in m.capabilities for name in c.settings}
    in_effect |= {"sentences_per_action"} if any(offered.sentences) else set()
    tried = settings_to_try(config.settings, in_effect, sweep, vary or {})
    widest = widest_of(tried, len(truth.videos) if "objects_per_video" in in_effect else 0)
    ensembles = [session.ensemble(each, widest) for each in methods.values()]
    with session:
        for ensemble in ensembles:
            ensemble.context.models.prepare()
        shown = [pool_examples(session, ensemble, example_clips) for ensemble in ensembles]
        in_use = {NONE}.union(*(each.pool for each in protocols))
        seen = pool_test_set(session, truth, in_use, ensembles)
        if not seen.videos:
            raise VideoError(f"no video could be scored. {seen.counts}")
        tested = [
            MethodUnderTest(name, ensemble, pooled, offered, known, taught)
            for name, ensemble, pooled, taught in zip(
                methods, ensembles, seen.pooled, shown, strict=True
            )
        ]
        trials = [
            trial
            for protocol in protocols
            for each in tried
            for own, rule in zip(tested, rules, strict=True)
            for trial in own.trials(protocol, each, rule)
        ]
    results = tuple(trial.result for trial in trials)
    evaluation = Evaluation(results, seen.counts, tuple(seen.skipped))
    if report is not None:
        inputs = {
            "videos": source,
            "lists": list_files,
            "captions": [each.name for each in files],
            "observers": config.observers,
            "descriptions": None if descriptions is None else os.fspath(descriptions),
            "examples": example_names(example_clips, detector),
        }
        record = Record(
            evaluation, trials, seen.videos, offered, known, tested, config.settings, inputs
        )
        with session:  # The report lists the sentences that were kept, which are stored.
            write_report(record, Path(report))
    return evaluation


def _tell_of_empty_classes(truth: GroundTruth, is_expected: bool) -> None:
    pairs = zip(truth.videos, truth.labels, strict=True)
    filled, names = {label for each, label in pairs if each.is_found}, truth.actions.names
    if filled and (empty := [name for i, name in enumerate(names) if i not in filled]):
        notice(
            f"{len(empty):,} of the {len(names):,} classes have no video, and are offered all the "
            f"same: {listed(empty, 5 if is_expected else None)}"
        )


@dataclass(frozen=True)
class TestSet:
    """The labelled videos after pooling, and an account of those that are left out."""

    videos: list[Labelled]
    """Those that every method could pool, so that all are scored on the same."""
    pooled: list[LabelledVideos]
    """One for each method."""
    counts: Counts
    skipped: list[Skipped]


def pool_test_set(
    session: Session, truth: GroundTruth, classes: Collection[int], ensembles: Sequence[Ensemble]
) -> TestSet:
    wanted = [(v, i) for v, i in zip(truth.videos, truth.labels, strict=True) if i in classes]
    labels = {each: label for each, label in wanted if each.is_found}
    missing = [each for each, _ in wanted if not each.is_found]
    tell_of_missing(missing, is_all=not labels)
    files = session.caption_files
    paths = dict.fromkeys(each.video for each in labels)
    if files and (shared := files_sharing_ids(paths, set(captioned_in(files)))):
        raise UsageError(next(iter(shared.values())))
    errors: dict[Labelled, str] = {}
    found = [_pool(session, each, labels, errors) for each in ensembles]
    videos = [video for video in labels if video not in errors]
    _tell_of_gaps(files, [each.video for each in videos])
    scored = np.array([labels[video] for video in videos], np.int16)
    pooled = [LabelledVideos(scored, Pooled.of([rows[v] for v in videos])) for rows in found]
    skipped = [
        *(Skipped(each.name, error, True) for each, error in errors.items()),
        *(Skipped(each.name, "it was not found", not each.may_be_missing) for each in missing),
        *(Skipped(each.name, _why_unlabelled(each), False) for each in truth.unlabelled),
    ]
    counts = Counts(len(wanted), len(labels), len(errors), len(videos), len(truth.unlabelled))
    return TestSet(videos, pooled, counts, skipped)


def _pool(
    session: Session, ensemble: Ensemble, videos: Collection[Labelled], errors: dict[Labelled, str]
) -> dict[Labelled, PooledVideo]:
    left, pooled = [video for video in videos if video not in errors], {}
    with closing(session.pool_each((each.input for each in left), ensemble.pooler())) as results:
        for result, video in zip(
            progress(results, "Watching", "videos", len(left)), left, strict=True
        ):
            if isinstance(result, Failed):
                errors[video] = result.error
                notice(f"{video.name}: {result.error}")
                continue
            pooled[video] = result
            if result.warning:
                notice(f"{video.name}: warning: {result.warning}")
    return pooled


def _tell_of_gaps(files: Sequence[CaptionFile], videos: Sequence[str]) -> None:
    for file in files:
        if lacking := [video for video in videos if not file.captions(video)]:
            notice(f"{file.name} lacks {listed(lacking, 3)}; the other observers stand in")


def _why_unlabelled(video: Labelled) -> str:
    return f"its label {video.label!r} matches no class" if video.label else "it has no label"


def without_examples(truth: GroundTruth, examples: Collection[tuple[int, str]]) -> GroundTruth:
    kept = are_no_examples([each.video for each in truth.videos], examples)
    return replace(
        truth, videos=[*compress(truth.videos, kept)], labels=[*compress(truth.labels, kept)]
    )
