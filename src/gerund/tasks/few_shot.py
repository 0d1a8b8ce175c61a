"""Finds a user's example clips, extracts their features, and fits a classifier with them."""

import os
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np

from gerund.errors import UsageError
from gerund.features.extractor import WHOLE
from gerund.features.inputs import VideoInput
from gerund.features.pipeline import Failed
from gerund.files import File, Files, distinct_paths
from gerund.io.actions import NONE, ActionList, Matcher, means_none
from gerund.io.text import blamed_on
from gerund.messages import listed, notice, progress
from gerund.scoring.classifier import Classifier, Examples, StandIns
from gerund.scoring.ensemble import Ensemble, FittedEnsemble
from gerund.scoring.open_set import OpenSetReader
from gerund.scoring.pooling import Pooled
from gerund.tasks.session import Session
from gerund.types import Settings
from gerund.video.discovery import Unreadable, find_videos, is_hidden, names_a_video, videos_in

MAX_EXAMPLES = 2000

GivenExamples: TypeAlias = File | Mapping[str, Files] | Mapping[str | None, Files]

_PHRASES, _HOPELESS = 4, 0.25
_FEWEST = 3  # examples; one or two may be odd clips of a good name


def find_examples(given: GivenExamples | None, actions: ActionList) -> dict[str, int]:
    """For each clip, the index of its action, or `NONE`."""
    if given is None:
        return {}
    found = (
        _in_mapping(given, actions) if isinstance(given, Mapping) else _in_folder(given, actions)
    )
    labels: dict[str, int] = {}
    for video, label in found:
        if labels.setdefault(video, label) != label:
            raise UsageError(f"{video} is an example of two answers; keep one")
        if len(labels) > MAX_EXAMPLES:
            raise UsageError(f"there are more examples than the limit of {MAX_EXAMPLES:,}")
    return labels


def pool_examples(
    session: Session, ensemble: Ensemble, labels: Mapping[str, int]
) -> Examples | None:
    if not labels:
        return None
    videos, pooler = [], ensemble.pooler()
    with closing(session.pool_each(map(VideoInput.of, labels), pooler)) as results:
        for each in progress(results, "Watching the examples", "videos", len(labels)):
            if isinstance(each, Failed) and pooler.view.region:
                # A clip that the region does not fit in is from another camera, or is cropped.
                (each,) = session.pool_each([each.input], replace(pooler, view=WHOLE))
            if isinstance(each, Failed):
                raise UsageError(f"the example {each.input.name} cannot be read: {each.error}")
            if each.warning:
                notice(f"{each.input.name}: warning: {each.warning}")
            videos.append(each)
    return Examples(np.array([*labels.values()]), Pooled.of(videos))


def _in_mapping(
    given: Mapping[str, Files] | Mapping[str | None, Files], actions: ActionList
) -> Iterator[tuple[str, int]]:
    matcher = Matcher(actions)
    for name, paths in given.items():
        label = NONE if name is None else matcher.index(name, repr(name))
        if label is None:
            raise UsageError(f"there are examples of {name!r}, which is not among the actions")
        yield from ((video, label) for path in distinct_paths(paths) for video in videos_in(path))


def _in_folder(folder: File, actions: ActionList) -> Iterator[tuple[str, int]]:
    with blamed_on(folder):
        entries = sorted(each for each in Path(folder).iterdir() if not is_hidden(each.name))
    matcher, labels, strays = Matcher(actions), {}, []
    for entry in entries:
        if not entry.is_dir():
            strays += [entry.name] * names_a_video(entry.name)
        elif (label := matcher.index(entry.name, entry)) is not None or means_none(entry.name):
            labels[os.fspath(entry)] = NONE if label is None else label
        else:
            strays.append(entry.name)
    empty = [path for path in labels if isinstance(next(find_videos(path)), Unreadable)]
    if len(empty) == len(labels):
        raise UsageError(
            f"{folder} has no folder of videos that is named after an action, as "
            f"{Path(folder, actions.words[0])} would be"
            + (f"; it holds {listed(strays, 5)}" if strays else "")
        )
    if strays:
        notice(f"in {folder}, these belong to no action and are left out: {listed(strays, 10)}")
    if empty:
        notice(f"folders of examples with no video: {listed(empty, 10)}")
    for path, label in labels.items():
        if path not in empty:
            yield from ((video, label) for video in videos_in(path))


def fit_with_examples(
    ensemble: Ensemble, actions: ActionList, settings: Settings, examples: Examples | None
) -> tuple[FittedEnsemble, Examples | None]:
    """A name that gets hardly any of its examples is helped by the phrases that suit them.

    Corrections are the very clips that a good name got wrong, so the name itself is never changed.
    """
    fitted, phrases = ensemble.fit(actions, settings), {}
    if examples is None or not ensemble.method.open_set_members:
        return fitted, examples
    for action in sorted(set(examples.labels.tolist()) - {NONE}):
        if len(indices := np.flatnonzero(examples.labels == action).tolist()) >= _FEWEST:
            own = examples.pooled.take(indices)
            alone = Classifier(ensemble.fit(actions.only([action]), settings))
            if np.median(alone.predict_proba(own).presence) < _HOPELESS:
                phrases[action] = tuple(OpenSetReader(fitted).strongest_negatives(own, _PHRASES))
    if not phrases:
        return fitted, examples
    helper = ensemble.fit(
        replace(actions.only([*phrases]), sentences=(*phrases.values(),)), settings
    )
    return fitted, replace(examples, stand_ins=StandIns([*phrases], helper))
