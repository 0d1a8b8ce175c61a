"""Searches with a quick pass over every window, and then scores the best moments in full."""

import heapq
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from itertools import compress
from typing import NamedTuple

import numpy as np

from gerund.descriptors.custom import GivenDescriptors
from gerund.errors import UsageError
from gerund.files import File, Files, distinct_paths
from gerund.io.actions import ActionList, Matcher, query_list
from gerund.io.clips import origins_of, source_stem
from gerund.linalg import Array, Floats, sigmoid, unit
from gerund.messages import listed
from gerund.results import Hit, Hits
from gerund.scoring.classifier import Classifier
from gerund.scoring.ensemble import FittedEnsemble
from gerund.scoring.methods import Method
from gerund.scoring.pooling import Pooled
from gerund.tasks.examples import (
    GivenExamples,
    Marks,
    find_examples,
    fit_with_examples,
    pool_examples,
)
from gerund.tasks.search_index import Shard, VectorIndex
from gerund.tasks.session import Config, Session
from gerund.threads import all_cores
from gerund.video.discovery import find_videos
from gerund.video.sampling import WINDOW_MS, Region, Span

_DROP = 0.25  # of its peak's lead over the background, at which a moment ends
_MOVEMENT_DROP = 1.5  # logits at most, since all that a fixed camera sees is alike
_LONGEST = 12  # windows

MAX_TOP = 1000

_SPARE = 200  # moments beyond those asked for, since the full scoring orders them anew
_LULL, _SAME_SCENE = 4, 0.85  # windows within one moment, and the least cosine across them
_PADDED_COPY = 0.75  # the least cosine of a source with its clip, which may have padding
_LEAST_PROBABILITY = 0.001  # so that the log-odds are finite


class Moment(NamedTuple):
    """A run of windows around a peak of the quick pass."""

    peak: float
    video: str
    span: Span
    box: Region | None
    """Of the subject at its peak."""
    duration: float
    """Of the video."""
    vector: Floats
    """The sum of its windows' embeddings."""
    exact: Mapping[str, Floats]
    """The mean vectors of the other descriptors."""


class Query:
    """Scores windows quickly, and moments in full, with a method that is fitted to the query.

    A descriptor that knows the background is scored by the query's lead over it. Any other has no
    second action to compare with, so its score is read as the log-odds of the query.
    """

    def __init__(self, fitted: FittedEnsemble) -> None:
        self.movement, self.unread = None, []
        if fitted.movement_head:
            name, movements = fitted.movement_head
            if movements.is_movement[0]:
                self.movement = name
            else:  # Its vectors are large, and say little about any other query.
                self.unread, fitted = [name], fitted.only({*fitted.method.names} - {name})
        terms = [t for t in fitted.method.terms if not t.is_correction]
        self._fitted, total = fitted, sum(term.weight for term in terms)
        self._shares = {term.descriptor: term.weight / total for term in fitted.method.terms}
        leads = {
            name: share * (head.actions[0] - head.background.phrases.mean(axis=0))
            for name, share in self._shares.items()
            if (head := fitted.heads.get(name))
        }
        self.sizes = {name: len(lead) for name, lead in leads.items()}
        self._direction = np.concatenate([*leads.values()]) if leads else None

    def window_logits(self, shard: Shard) -> Array:
        exact = {name: rows for name, rows in shard.exact.items() if name not in self.unread}
        logits = [self._shares[n] * self._log_odds(n, rows) for n, rows in exact.items()]
        logits += [] if self._direction is None else [shard.logits(self._direction)]
        return np.asarray(sum(logits))

    def score(self, moments: Sequence[Moment]) -> tuple[Array, Floats]:
        """Each moment's log-odds of showing the query, and a unit vector to compare it by."""
        joined, exact = _stacked(moments)
        pooled = self._pooled(joined, exact)
        apart = [name for name in exact if not (self.sizes and name == self.movement)]
        logits = [self._shares[name] * self._log_odds(name, exact[name]) for name in apart]
        if self.sizes:
            predicted = Classifier(self._fitted.only(pooled.values.keys() - apart)).predict_proba(
                pooled
            )
            logits.append((1 - sum(self._shares[name] for name in apart)) * predicted.logits[:, 0])
        return np.asarray(sum(logits)), Classifier(self._fitted).vectors(pooled)

    def _pooled(self, joined: Floats, exact: Mapping[str, Floats]) -> Pooled:
        parts = np.hsplit(joined, np.cumsum([*self.sizes.values()], dtype=int)[:-1])
        values = dict(zip(self.sizes, map(unit, parts), strict=False)) | dict(exact)
        return Pooled({name: [*rows] for name, rows in values.items()})

    def _log_odds(self, name: str, rows: Floats) -> Array:
        odds, is_seen = np.full(len(rows), -np.inf), ~np.isnan(rows[:, 0])
        if is_seen.any():
            scores = self._fitted.scorers[name]([*rows[is_seen]])[:, 0].astype(np.float64)
            if self._fitted.descriptors[name].capabilities.gives_probabilities:
                scores = scores.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
                scores = np.log(scores / (1 - scores))
            odds[is_seen] = scores
        return odds


class TaughtQuery(Query):
    """One action of a classifier that has examples. Every window is scored in full."""

    def __init__(self, classifier: Classifier, action: int) -> None:
        fitted, self._classifier, self._action = classifier.fitted, classifier, action
        self.movement, self.unread = fitted.movement_head and fitted.movement_head[0], []
        heads = ((name, fitted.heads.get(name)) for name in fitted.method.names)
        self.sizes = {name: head.actions.shape[1] for name, head in heads if head}

    def window_logits(self, shard: Shard) -> Array:
        vectors, logits = shard.vectors(slice(None)), np.full(len(shard.packed), -np.inf)
        is_seen = vectors.any(axis=1) | (not self.sizes)
        for rows in shard.exact.values():
            is_seen &= ~np.isnan(rows[:, 0])
        if is_seen.any():
            exact = {name: rows[is_seen] for name, rows in shard.exact.items()}
            predicted = self._classifier.predict_proba(self._pooled(vectors[is_seen], exact))
            logits[is_seen] = predicted.log_odds(self._action)
        return logits

    def score(self, moments: Sequence[Moment]) -> tuple[Array, Floats]:
        peaks = np.array([each.peak for each in moments])
        return peaks, self._classifier.vectors(self._pooled(*_stacked(moments)))


def _stacked(moments: Sequence[Moment]) -> tuple[Floats, dict[str, Floats]]:
    exact = {name: np.stack([each.exact[name] for each in moments]) for name in moments[0].exact}
    return np.stack([each.vector for each in moments]), exact


class Shortlist:
    """The most promising moments so far. Its size is fixed, however many videos there are."""

    def __init__(self, query: Query, size: int, most_of_a_video: int) -> None:
        self._query, self._size, self._most_of_a_video = query, size, most_of_a_video
        self.moments: list[Moment] = []

    def consider(self, video: str, duration: float, shards: Iterable[Shard]) -> None:
        """If reading the shards fails, nothing of the video is kept."""
        found: list[Moment] = []
        for shard in shards:
            logits = self._query.window_logits(shard)
            drop = _MOVEMENT_DROP if self._query.movement else np.inf
            for peak, first, last in peaks(logits, self._floor, self._most_of_a_video, drop):
                best, span = (
                    first + int(logits[first : last + 1].argmax()),
                    shard.span(first, last, duration),
                )
                # The mean of several movements is none, so a subject's is judged where it peaks.
                is_brief = self._query.movement and shard.box(best)
                rows = slice(best, best + 1) if is_brief else slice(first, last + 1)
                names = [name for name in shard.exact if name not in self._query.unread]
                exact = {name: shard.exact[name][rows].mean(axis=0) for name in names}
                vector = shard.vectors(rows).sum(axis=0)
                found.append(Moment(peak, video, span, shard.box(best), duration, vector, exact))
            found = heapq.nlargest(self._most_of_a_video, found, key=_merit)
        if found:
            self.moments = sorted([*self.moments, *found], key=_merit, reverse=True)[: self._size]

    @property
    def _floor(self) -> float:
        return self.moments[-1].peak if len(self.moments) == self._size else -np.inf


def peaks(
    logits: Array, floor: float, count: int, most_drop: float = np.inf
) -> list[tuple[float, int, int]]:
    """The highest first, each with its first and last window.

    The two windows on either side are no peaks of their own, nor is the rest of a long plateau.
    """
    found: list[tuple[float, int, int]] = []
    left = logits.copy()
    while len(found) < count and (peak := float(left[i := int(left.argmax())])) > floor:
        low, high = _run_around(i, left >= peak - min(_DROP * abs(peak), most_drop))
        first = max(low, min(i - _LONGEST // 2, high + 1 - _LONGEST))
        found.append((peak, first, min(high, first + _LONGEST - 1)))
        left[max(low - 2, 0) : high + 3] = -np.inf
    return found


def _run_around(i: int, is_inside: Array) -> tuple[int, int]:
    outside = np.flatnonzero(~is_inside)
    before, after = outside[outside < i], outside[outside > i]
    return int(before.max(initial=-1)) + 1, int(after.min(initial=len(is_inside))) - 1


def _merit(moment: Moment) -> tuple[float, str, int]:
    return moment.peak, moment.video, -moment.span.start_ms


def search(
    query: str,
    videos: Files,
    method: str | None = None,
    *,
    top: int = 10,
    keyframes_only: bool = False,
    region: str | Sequence[int] | None = None,
    language: str = "en",
    detector: File | None = None,
    examples: GivenExamples | None = None,
    descriptors: GivenDescriptors = (),
    models: Mapping[str, File] | None = None,
    device: str = "auto",
    engine: str = "auto",
    cache: bool = True,
    on_progress: Callable[[float], None] = lambda _: None,
) -> Hits:
    """The moments in files and folders that best suit the query. For the rest, see `Recognizer`.

    Args:
        method: `default`, `fast`, `best`, or a sum that may name your own `descriptors`.
        detector: The query must then be one of its actions.
        examples: Those of the query, and of "none".
        keyframes_only: Whether to decode nothing but keyframes, with the method `fast`.
        on_progress: It is told the share of the new footage that has been read. What it raises
            stops the search.
    """
    usual = "fast" if keyframes_only and detector is None else "default"
    config = Config.of(locals() | {"method": method or usual})
    with Session(config, keeps_models=True) as session:
        taught = None
        if session.detector or examples is not None:
            actions = session.detector.actions if session.detector else _query(query, session)
            taught = actions, find_examples(examples, actions)
        return search_in(
            session, session.method, query, videos, top, keyframes_only, on_progress, taught
        )


def _query(text: str, session: Session) -> ActionList:
    if not isinstance(text, str) or not text.strip():
        raise UsageError('say what to search for, such as "a dog catching a frisbee"')
    return query_list(text, session.config.language)


def search_in(
    session: Session,
    method: Method,
    text: str,
    videos: Files,
    top: int,
    keyframes_only: bool,
    on_progress: Callable[[float], None],
    taught: tuple[ActionList, Marks] | None = None,
) -> Hits:
    """With `taught`, the text must be one of those actions, and their examples decide."""
    if not isinstance(top, int) or not 1 <= top <= MAX_TOP:
        raise UsageError(f"top must be a whole number from 1 to {MAX_TOP:,}, not {top!r}")
    actions, marks = taught or (_query(text, session), None)
    if (action := Matcher(actions).index(text, repr(text)) if taught else 0) is None:
        raise UsageError(
            f"{text!r} is not among the detector's actions: {listed(actions.names, 10)}"
        )
    if unable := [t.descriptor for t in method.terms if not t.factory.capabilities.can_search]:
        raise UsageError(f"{' and '.join(unable)} cannot search; use default, fast or best")
    if keyframes_only and any(each.needs_motion for each in method.capabilities):
        raise UsageError("keyframes show no motion; with --keyframes-only, use fast or detail")
    found = [*dict.fromkeys(each for path in distinct_paths(videos) for each in find_videos(path))]
    ensemble = session.ensemble(method)
    for runner in ensemble.context.models.runners:
        runner.stores_texts = session.config.cache
    ensemble.context.models.prepare()
    with closing(session.store):
        settings = session.config.settings
        if marks is None:
            with all_cores() as pool:  # One query keeps only one core busy in each model.
                query = Query(ensemble.fit(actions, settings, pool.map))
        else:
            shown = pool_examples(session, ensemble, marks)
            classifier = Classifier(*fit_with_examples(ensemble, actions, settings, shown))
            query = TaughtQuery(classifier, action)
        shortlist = Shortlist(query, 2 * top + _SPARE, most_of_a_video=top + _SPARE // 10)
        view = session.config.view._replace(keyframes_only=keyframes_only)
        index = VectorIndex(session.pipeline, ensemble.descriptors, query.sizes, view, query.unread)
        index.read(found, shortlist.consider, on_progress)
    return Hits(_best(query, shortlist.moments, top), index.errors, index.warnings)


def _best(query: Query, moments: Sequence[Moment], count: int) -> tuple[Hit, ...]:
    if not moments:
        return ()
    logits, vectors = query.score(moments)
    pairs = zip(moments, vectors, strict=True)
    cut = {each.video for each, own in pairs if _is_cut_from_another(each, own, moments, vectors)}
    kept: list[int] = []
    for i in np.argsort(-logits, kind="stable"):
        if moments[i].video in cut:
            continue
        cosines = zip(kept, vectors[kept] @ vectors[i], strict=True)
        if not any(_is_same(moments[i], moments[o], c) for o, c in cosines):
            kept.append(i)
        if len(kept) == count:
            break
    return tuple(_hit(moments[i], float(sigmoid(logits[i]))) for i in kept)


def _is_same(moment: Moment, other: Moment, cosine: float) -> bool:
    """All that a fixed camera sees is alike, so likeness alone never makes two moments one."""
    if moment.video != other.video:
        is_at_one_place = (moment.span[0], moment.duration) == (other.span[0], other.duration)
        pairs = zip(*([m.vector, *m.exact.values()] for m in (moment, other)), strict=True)
        return is_at_one_place and all(np.array_equal(*pair) for pair in pairs)
    gap = max(moment.span.start_ms - other.span.end_ms, other.span.start_ms - moment.span.end_ms)
    return gap <= (_LULL * WINDOW_MS if cosine >= _SAME_SCENE else 0)


def _is_cut_from_another(
    moment: Moment, vector: Floats, others: Sequence[Moment], vectors: Floats
) -> bool:
    """Whether it is in a clip that gerund cut, and its source has a like moment at that time."""
    if not (origins := origins_of(moment.video)):
        return False
    for other in compress(others, vectors @ vector >= _PADDED_COPY):
        if (start := origins.get(source_stem(other.video))) is not None:
            place = _hit(other, 0)
            if place.start <= start + moment.duration and start <= place.end:
                return True
    return False


def _hit(moment: Moment, prob: float) -> Hit:
    start, end = moment.span
    return Hit(moment.video, start / 1000, end / 1000, round(prob, 4), moment.box)
