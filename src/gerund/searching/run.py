"""Searching: a quick pass over every window, then a full judgement of the best moments."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import compress

import numpy as np

from gerund.actions.action_list import query_list
from gerund.descriptors.juror import Setup
from gerund.descriptors.sparsity import top as top_places
from gerund.ensemble import Ensemble, Jury
from gerund.errors import UsageError
from gerund.job import Job
from gerund.judging.judge import Judge
from gerund.methods import parse_method, toolkit_for
from gerund.models.text_vectors import all_cores
from gerund.moments import Hit, Hits
from gerund.paths import File, Files, distinct_paths
from gerund.searching.library import Library
from gerund.searching.shortlist import Moment, Shortlist
from gerund.settings import Settings
from gerund.store import Store
from gerund.vectors import Floats, unit
from gerund.video.clip_names import origins_of, source_stem
from gerund.video.discovery import find_videos
from gerund.video.sampling import window, windows

MAX_TOP = 1000

_SPARE = 200  # moments beyond those asked for, since the full judgement orders them anew
_LULL, _SAME_SCENE = 4, 0.85  # windows within one moment, and the least cosine across them
_PADDED_COPY = 0.75  # the least cosine of a source with its clip, which may have padding


def search(
    query: str,
    videos: Files,
    method: str | None = None,
    *,
    top: int = 10,
    keyframes_only: bool = False,
    language: str = "en",
    models: Mapping[str, File] | None = None,
    device: str = "auto",
    engine: str = "auto",
    cache: bool = True,
    on_progress: Callable[[float], None] = lambda _: None,
) -> Hits:
    """The moments in files and folders that best suit the query. For the rest, see `Recognizer`.

    Args:
        method: `default`, `fast` or `best`.
        keyframes_only: Whether to decode nothing but keyframes, with the method `fast`.
        on_progress: Is told the share of the new footage that has been watched. What it raises
            stops the search.
    """
    if not isinstance(top, int) or not 1 <= top <= MAX_TOP:
        raise UsageError(f"top must be a whole number from 1 to {MAX_TOP:,}, not {top!r}")
    if not isinstance(query, str) or not query.strip():
        raise UsageError('say what to search for, such as "a dog catching a frisbee"')
    actions = query_list(query, language)
    chosen = parse_method(method or ("fast" if keyframes_only else "default"), actions.language)
    if chosen.has_embedder:
        raise UsageError("objects and sentences cannot search; use default, fast or best")
    if keyframes_only and chosen.has("motion"):
        raise UsageError("keyframes show no motion; with --keyframes-only, use fast or detail")
    found = [*dict.fromkeys(each for path in distinct_paths(videos) for each in find_videos(path))]
    setup = Setup(toolkit_for(chosen, models or {}, actions.language, device, engine), Settings())
    ensemble = Ensemble(chosen, setup)
    for runner in setup.toolkit.runners:
        runner.stores_texts = cache
    setup.toolkit.prepare()
    with all_cores() as pool:  # One query keeps only one core busy in each model.
        jury = ensemble.fit(actions, setup.settings, pool.map)
    job = Job(
        ensemble.descriptors,
        windows,
        cache,
        adjust=lambda view: replace(view, keyframes_only=keyframes_only),
    )
    direction = _direction(jury)
    shortlist = Shortlist(direction, 2 * top + _SPARE, most_of_a_video=top + _SPARE // 10)
    with ExitStack() as stack:
        store = stack.enter_context(closing(Store())) if cache else None
        library = Library(job, store, len(direction), on_progress)
        library.read(found, shortlist.consider)
    return Hits(_best(jury, shortlist.moments, top), library.errors, library.warnings)


def _direction(jury: Jury) -> Floats:
    """A product with it is the query's lead over the mean background phrase."""
    terms, books = jury.method.terms, jury.phrasebooks
    total = sum(term.weight for term in terms)
    leads = {
        name: book.actions[0] - book.background.phrases.mean(axis=0) for name, book in books.items()
    }
    return np.concatenate([term.weight / total * leads[term.descriptor] for term in terms])


def _best(jury: Jury, moments: Sequence[Moment], count: int) -> tuple[Hit, ...]:
    if not moments:
        return ()
    sizes = [jury.phrasebooks[name].actions.shape[1] for name in jury.descriptors]
    parts = np.hsplit(np.stack([each.vector for each in moments]), np.cumsum(sizes)[:-1])
    summaries = {name: [*unit(part)] for name, part in zip(jury.descriptors, parts, strict=True)}
    judge = Judge(jury)
    verdicts, vectors = judge.hear(summaries), judge.vectors(summaries)
    pairs = zip(moments, vectors, strict=True)
    cut = {each.video for each, own in pairs if _is_cut_from_another(each, own, moments, vectors)}
    kept: list[int] = []
    for at in top_places(verdicts.logits[:, 0], 0):
        if moments[at].video in cut:
            continue
        cosines = zip(kept, vectors[kept] @ vectors[at], strict=True)
        if not any(_is_same(moments[at], moments[o], c) for o, c in cosines):
            kept.append(at)
        if len(kept) == count:
            break
    return tuple(_hit(moments[at], float(verdicts.presence[at])) for at in kept)


def _is_same(moment: Moment, other: Moment, cosine: float) -> bool:
    """All that a fixed camera sees is alike, so likeness alone never makes two moments one."""
    if moment.video != other.video:
        is_at_one_place = (moment.first, moment.duration) == (other.first, other.duration)
        return is_at_one_place and np.array_equal(moment.vector, other.vector)
    gap = max(moment.first - other.last, other.first - moment.last) - 1
    return gap <= (_LULL if cosine >= _SAME_SCENE else 0)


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


def _hit(moment: Moment, chance: float) -> Hit:
    first, last = (window(number, moment.duration) for number in (moment.first, moment.last))
    return Hit(moment.video, first.start_ms / 1000, last.end_ms / 1000, round(chance, 4))
