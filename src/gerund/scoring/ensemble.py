"""A method's descriptors, fitted to the actions, and the sum of their scores (Eq. 1)."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gerund.descriptors.base import BaseDescriptor, DescriptorContext, Scorer
from gerund.descriptors.movement_head import MovementHead
from gerund.descriptors.paper.class_texts import soft_labelled
from gerund.descriptors.paper.observers import ContextPooler
from gerund.descriptors.text_head import ZeroShotHead
from gerund.errors import UsageError
from gerund.features.extractor import WHOLE, View
from gerund.io.actions import ActionList
from gerund.linalg import Array, Floats, softmax
from gerund.models.encoders import EMBEDDER, SentenceEncoder
from gerund.scoring.methods import Method
from gerund.scoring.pooling import Pooled, VideoPooler
from gerund.types import Settings

_EVEN_SHARE = 0.1
"""Of a probability that enters as a logarithm. Without it, sparsity's zeros would be vetoes."""


class Scores(NamedTuple):
    """One descriptor's videos x actions matrix."""

    scores: Array
    weight: float
    is_probability: bool
    is_correction: bool = False

    @property
    def shares(self) -> Array:
        """Rows that sum to 1, or to 0 where it has no vote."""
        return _summing_to_one(self.scores) if self.is_probability else softmax(self.scores)


@dataclass(frozen=True)
class FusedScores:
    """The weighted sum of the descriptors' scores."""

    scores: Array
    """Videos x actions. A row sums to 1, or to 0 where no descriptor has a vote."""
    parts: Array
    """Descriptors x videos x actions: what each one put into the sum."""
    are_logits: bool
    """Whether the parts are logits, and not probabilities."""

    @property
    def logits(self) -> Array:
        """Videos x actions, in the order of the scores."""
        return np.asarray(self.parts.sum(axis=0)) if self.are_logits else _as_logits(self.scores)


def fuse(by_descriptor: Sequence[Scores]) -> FusedScores:
    """The weights are divided by their sum over those that vote, so only their ratios matter."""
    shares = np.stack([scores.shares for scores in by_descriptor])
    weights = np.array([[scores.weight] for scores in by_descriptor]) * shares.any(axis=2)
    counted = weights[[not scores.is_correction for scores in by_descriptor]].sum(axis=0)
    total = np.where(counted > 0, counted, weights.sum(axis=0))
    weights = (weights / np.where(total > 0, total, 1))[..., np.newaxis]
    if all(scores.is_probability for scores in by_descriptor):
        parts = weights * shares
        return FusedScores(parts.sum(axis=0), parts, are_logits=False)
    pairs = zip(by_descriptor, shares, strict=True)
    logits = np.stack([_as_logits(own) if v.is_probability else v.scores for v, own in pairs])
    # A softmax sees only differences, so a part is a lead over the mean action.
    parts = weights * (logits - logits.mean(axis=2, keepdims=True))
    return FusedScores(softmax(parts.sum(axis=0)), parts, are_logits=True)


def _as_logits(shares: Array) -> Array:
    return np.asarray(np.log((1 - _EVEN_SHARE) * shares + _EVEN_SHARE / shares.shape[1]))


def _summing_to_one(rows: Array) -> Array:
    sums = rows.sum(axis=-1, keepdims=True, dtype=np.float64)
    return np.asarray(rows / np.where(sums > 0, sums, 1))


@dataclass(frozen=True)
class FittedEnsemble:
    """An ensemble and a list of actions: it gives each descriptor's scores of pooled videos."""

    method: Method
    context: DescriptorContext
    actions: ActionList
    descriptors: Mapping[str, BaseDescriptor]
    scorers: Mapping[str, Scorer]

    def only(self, members: Collection[str]) -> "FittedEnsemble":
        return replace(self, method=self.method.only(members))

    def score(self, pooled: Pooled) -> dict[str, Scores]:
        return {
            term.descriptor: Scores(
                self.scorers[term.descriptor](pooled.values[term.descriptor]),
                term.weight,
                term.factory.capabilities.gives_probabilities,
                term.is_correction,
            )
            for term in self.method.terms
        }

    def vectors(self, descriptor: str, pooled: Pooled) -> Floats:
        return np.stack([*map(self.descriptors[descriptor].vector, pooled.values[descriptor])])

    @cached_property
    def heads(self) -> dict[str, ZeroShotHead]:
        """One for each descriptor that says whether any action is there."""
        return {
            name: self.descriptors[name].open_set_head(self.actions, self.scorers[name])
            for name in self.method.open_set_members
        }

    @cached_property
    def movement_head(self) -> tuple[str, MovementHead] | None:
        """With its descriptor's name, if the method follows motion."""
        scorers = ((name, self.scorers[name]) for name in self.method.names)
        return next(((n, each) for n, each in scorers if isinstance(each, MovementHead)), None)


class Ensemble:
    """A method's descriptors with their models. It knows no actions until `fit` is called."""

    def __init__(self, method: Method, context: DescriptorContext, view: View = WHOLE) -> None:
        self.method, self.context, self.view = method, context, view
        self.descriptors = {t.descriptor: t.factory(context, t.frames) for t in method.terms}
        self.caption_files = context.caption_files if method.reads_captions else ()

    def pooler(self, sample: int | None = None, explain: bool = False) -> VideoPooler:
        if sample is not None and not (isinstance(sample, int) and sample > 0):
            raise UsageError(f"sample must be a whole number from 1 up, not {sample!r}")
        context = ContextPooler(self.context, self.descriptors.values()) if explain else None
        return VideoPooler(self.descriptors, sample, context, view=self.view)

    def keep_sentences(self, actions: ActionList, settings: Settings) -> ActionList:
        count = settings.sentences_per_action
        if not (self.method.needs_soft_labels or 0 < count < max(map(len, actions.sentences))):
            return actions  # All are kept, and the embedder is not worth its download.
        return soft_labelled(actions, self.context.models.runner(SentenceEncoder, EMBEDDER), count)

    def fit(
        self, actions: ActionList, settings: Settings, run: Callable[..., Iterable[Scorer]] = map
    ) -> FittedEnsemble:
        """`settings` may keep fewer objects a video than the context's, but not more."""
        # A correction reads all the texts that its basis does and more, so one loading serves both.
        names = [t.descriptor for t in sorted(self.method.terms, key=lambda t: not t.is_correction)]
        fitted = run(lambda name: self.descriptors[name].fit(actions, settings), names)
        scorers = dict(zip(names, fitted, strict=True))
        return FittedEnsemble(self.method, self.context, actions, self.descriptors, scorers)
