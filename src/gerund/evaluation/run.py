"""From labelled videos to an evaluation, and perhaps its report."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from gerund.actions.action_list import Actions
from gerund.actions.descriptions import with_descriptions
from gerund.actions.language import language_code
from gerund.actions.matching import NONE
from gerund.descriptors.juror import Setup
from gerund.descriptors.loading import GivenDescriptors, own_descriptors
from gerund.ensemble import Ensemble
from gerund.errors import UsageError, VideoError
from gerund.evaluation.datasets import find_dataset
from gerund.evaluation.ground_truth import GroundTruth, read_ground_truth
from gerund.evaluation.held_out import without_examples
from gerund.evaluation.outcome import Evaluation
from gerund.evaluation.protocols import choose_protocols
from gerund.evaluation.report.folder import check_report_folder, write_report
from gerund.evaluation.report.record import Record
from gerund.evaluation.sweep import settings_in_effect, settings_to_try, widest_of
from gerund.evaluation.trials import Contestant
from gerund.evaluation.watching import watch
from gerund.judging.examples import GivenExamples, find_examples, watch_examples
from gerund.judging.rule import rule_for
from gerund.messages import listed, notice
from gerund.methods import check_observers_are_read, check_own_are_used, parse_method, toolkit_for
from gerund.observers.caption_file import CaptionFile, captioned_in
from gerund.paths import File, Files, distinct_paths
from gerund.settings import Settings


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
    known, base = None if dataset is None else find_dataset(dataset), settings or Settings()
    names = [method] if isinstance(method, str) else method
    own = own_descriptors(descriptors)
    methods = {name.strip(): parse_method(name, language_code(language), own) for name in names}
    if not methods:
        raise UsageError("name a method")
    check_own_are_used(methods, own)
    observer_names, files = distinct_paths(observers), [*map(CaptionFile, distinct_paths(captions))]
    check_observers_are_read(methods, bool(observer_names or files))
    if report is not None:
        named = [each for each in (source, actions) if isinstance(each, str | os.PathLike)]
        check_report_folder(Path(report), [*named, *list_files, *(each.name for each in files)])
    needs_videos = observer_names or not all(m.needs_only_captions for m in methods.values())
    ids = set() if needs_videos else set(captioned_in(files))
    as_label = as_label or strictness is not None
    truth = read_ground_truth(source, list_files, known, actions, ids, language, as_label)
    as_label |= NONE in truth.labels
    rules = [rule_for(truth.actions, m, strictness) if as_label else None for m in methods.values()]
    example_clips = find_examples(examples, truth.actions)
    truth = without_examples(truth, example_clips)
    _tell_of_empty_classes(truth, is_expected=known is not None)
    offered = truth.actions
    if descriptions is not None:
        offered = with_descriptions(offered, descriptions, language)
    protocols = choose_protocols(offered, known, classes, runs, split, table)
    members = [term.descriptor for each in methods.values() for term in each.terms]
    in_effect = settings_in_effect(members, any(offered.sentences))
    tried = settings_to_try(base, in_effect, sweep, vary or {})
    widest = widest_of(tried, len(truth.videos) if "objects" in members else 0)
    ensembles = [
        Ensemble(
            each,
            Setup(
                toolkit_for(each, models or {}, offered.language, device, engine),
                widest,
                observer_names if each.has("sentences") else (),
                files if each.has("sentences") else (),
                each.follows_authors,
            ),
        )
        for each in methods.values()
    ]
    for ensemble in ensembles:
        ensemble.setup.toolkit.prepare()

    shown = [watch_examples(example_clips, ensemble, cache) for ensemble in ensembles]
    seen = watch(truth, {NONE}.union(*(each.pool for each in protocols)), ensembles, cache)
    if not seen.videos:
        raise VideoError(f"no video could be scored. {seen.counts}")
    contestants = [
        Contestant(name, ensemble, pool, offered, known, taught)
        for name, ensemble, pool, taught in zip(methods, ensembles, seen.pools, shown, strict=True)
    ]
    trials = [
        trial
        for protocol in protocols
        for each in tried
        for contestant, rule in zip(contestants, rules, strict=True)
        for trial in contestant.trials(protocol, each, rule)
    ]
    results = tuple(trial.result for trial in trials)
    evaluation = Evaluation(results, seen.counts, tuple(seen.skipped))
    if report is not None:
        inputs = {
            "videos": source,
            "lists": list_files,
            "captions": [each.name for each in files],
            "observers": observer_names,
            "descriptions": None if descriptions is None else os.fspath(descriptions),
            "examples": list(example_clips),
        }
        record = Record(evaluation, trials, seen.videos, offered, known, contestants, base, inputs)
        write_report(record, Path(report))
    return evaluation


def _tell_of_empty_classes(truth: GroundTruth, is_expected: bool) -> None:
    pairs = zip(truth.videos, truth.labels, strict=True)
    filled, names = {label for each, label in pairs if each.is_found}, truth.actions.names
    if filled and (empty := [name for at, name in enumerate(names) if at not in filled]):
        notice(
            f"{len(empty):,} of the {len(names):,} classes have no video, and are offered all the "
            f"same: {listed(empty, 5 if is_expected else None)}"
        )
