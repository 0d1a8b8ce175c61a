"""A method's descriptors with their models: what labelling and evaluation both score with."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gerund.actions.action_list import ActionList
from gerund.changes import CHANGES, cuts_in
from gerund.descriptors import DESCRIPTORS
from gerund.descriptors.juror import Juror, Scorer, Setup
from gerund.descriptors.paraphrases import paraphrase_book
from gerund.descriptors.phrasebook import Phrasebook
from gerund.descriptors.soft_labels import soft_labelled
from gerund.fusion import Vote
from gerund.job import Job
from gerund.methods import Method
from gerund.models.embedder import EMBEDDER, Embedder
from gerund.settings import Settings
from gerund.vectors import Floats
from gerund.video.sampling import Span, label_spans, label_windows
from gerund.watching import Describer, Summariser, Watched, each_span

Summaries: TypeAlias = Mapping[str, Sequence[Any]]
"""By descriptor, one for each video."""

PARTS = "*parts"
"""Beside the descriptors: the `Parts` of a video that was described in windows, else None."""


def as_columns(videos: Sequence[Mapping[str, Any]]) -> Summaries:
    return {name: [each[name] for each in videos] for name in (videos[0] if videos else ())}


def some_of(summaries: Summaries, videos: Sequence[int]) -> Summaries:
    return {name: [each[at] for at in videos] for name, each in summaries.items()}


@dataclass(frozen=True)
class Jury:
    """The descriptors, fitted to some actions."""

    method: Method
    setup: Setup
    actions: ActionList
    descriptors: Mapping[str, Juror]
    scorers: Mapping[str, Scorer]

    def only(self, members: Collection[str]) -> "Jury":
        return replace(self, method=self.method.only(members))

    def votes(self, summaries: Summaries) -> dict[str, Vote]:
        return {
            term.descriptor: Vote(
                self.scorers[term.descriptor](summaries[term.descriptor]),
                term.weight,
                term.kind.gives_probabilities,
            )
            for term in self.method.terms
        }

    def vectors(self, descriptor: str, summaries: Summaries) -> Floats:
        return np.stack([*map(self.descriptors[descriptor].vector, summaries[descriptor])])

    @cached_property
    def witnesses(self) -> list[str]:
        """Those that say whether any action is there.

        The paper's two are far worse at it, and a user's own knows no background.
        """
        members = [name for name in DESCRIPTORS if self.method.has(name)]
        return [name for name in members if not DESCRIPTORS[name].gives_probabilities] or members

    @cached_property
    def phrasebooks(self) -> dict[str, Phrasebook]:
        """By witness."""
        own = {n: book for n in self.witnesses if isinstance(book := self.scorers[n], Phrasebook)}
        if own or not self.witnesses:
            return own
        return dict.fromkeys(self.witnesses, paraphrase_book(self.actions, self.setup))


class Parts(NamedTuple):
    """The windows of one video that could be decoded."""

    spans: list[Span]
    summaries: Summaries
    cuts: list[list[float]] | None
    """In each window. None where only a sample of the windows was looked at."""


@dataclass(frozen=True)
class _PartsSummariser:
    descriptors: Mapping[str, Juror]
    is_sampled: bool
    describers: Sequence[Describer] = ()

    def summarise(self, video: Watched) -> Parts | None:
        spans = sorted({span for each in video.descriptions.values() for span in each})
        seen, summaries = each_span(self.descriptors, video, spans if len(spans) > 1 else ())
        # Where cuts were not looked for, each window may end on one, so that no segment is lost.
        changes = video.descriptions.get(CHANGES.key, {})
        cuts = [cuts_in(s, changes[s]) if s in changes else [s.end_ms / 1000] for s in seen]
        return Parts(seen, summaries, None if self.is_sampled else cuts) if seen else None


class Ensemble:
    def __init__(self, method: Method, setup: Setup) -> None:
        self.method, self.setup = method, setup
        self.descriptors = {term.descriptor: term.kind(setup, term.frames) for term in method.terms}

    def labelling_job(self, use_store: bool, sample: int | None = None) -> Job:
        """`sample` is the most spans of a video that are looked at."""
        # The paper's descriptors are of a whole video, and alone they judge only that.
        if all(EMBEDDER in term.kind.roles for term in self.method.terms):
            return Job(self.descriptors, partial(label_spans, most=sample), use_store)
        summarisers: dict[str, Summariser[Any]] = {
            **self.descriptors,
            PARTS: _PartsSummariser(self.descriptors, sample is not None),
        }
        return Job(
            summarisers,
            partial(label_windows, most=sample),
            use_store,
            is_light=not self.method.has_embedder,
            finds_parts=sample is None,
        )

    def keep_sentences(self, actions: ActionList, settings: Settings) -> ActionList:
        count = settings.sentences_per_action
        if not (self.method.has_embedder or 0 < count < max(map(len, actions.sentences))):
            return actions  # All are kept, and the embedder is not worth its download.
        return soft_labelled(actions, self.setup.toolkit.runner(Embedder, EMBEDDER), count)

    def fit(
        self, actions: ActionList, settings: Settings, run: Callable[..., Iterable[Scorer]] = map
    ) -> Jury:
        """`settings` may keep fewer objects a video than the setup's, but not more."""
        fitted = run(lambda each: each.fit(actions, settings), self.descriptors.values())
        scorers = dict(zip(self.descriptors, fitted, strict=True))
        return Jury(self.method, self.setup, actions, self.descriptors, scorers)
