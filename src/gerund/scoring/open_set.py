"""Tells whether a video shows any of the actions, by how they fare against the background."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from gerund.descriptors.background.vocabulary import (
    EMPTY_SCENE,
    NO_FOOTAGE,
    TITLE_CARD,
    negatives_of,
    vocabulary,
)
from gerund.descriptors.fitted import CALIBRATIONS, Calibration
from gerund.descriptors.movement_head import Changes
from gerund.descriptors.text_head import ZeroShotHead
from gerund.io.language import ENGLISH
from gerund.linalg import Array, log_sigmoid, log_sum_exp, products, top, unit
from gerund.scoring.ensemble import FittedEnsemble
from gerund.scoring.pooling import Pooled

Fitted = TypeVar("Fitted")
Regressors: TypeAlias = Sequence[Array | float]

_SUREST = 30.0  # log-odds
_LONGEST_LIST = 300  # that was fitted
_UNCALIBRATED = Calibration(1, (), (), (), (), ())


class OpenSetFeatures(NamedTuple):
    """The evidence that a video shows any of the actions, as logits with one for each video.

    A field is None where the actions leave no background phrase to beat.
    """

    offered: Array | None
    """The lead of the actions, together, over the phrases that mean something else."""
    footage: Array | None
    """The lead of all else over blank screens and graphics."""
    activity: Array | None
    """The lead of all else over empty scenes."""
    lettering: Array | None
    """How much it looks like a title card. The models read, and believe a title."""


class OpenSetReader:
    """Compares pooled videos with the actions and with the phrases that mean something else."""

    def __init__(self, fitted: FittedEnsemble) -> None:
        self._fitted, self._heads = fitted, fitted.heads
        weights = {t.descriptor: t.weight for t in fitted.method.only(self._heads).terms}
        self._shares = {name: weight / sum(weights.values()) for name, weight in weights.items()}
        synonyms = [head.synonyms.any(axis=0) for head in self._heads.values()]
        self._negatives = negatives_of(np.any(synonyms, axis=0))
        self._blank, self._empty, cards = (
            self._negatives & vocabulary().under(each)
            for each in (NO_FOOTAGE, EMPTY_SCENE, TITLE_CARD)
        )
        self._reader = next(iter(self._heads)) if cards.any() else None  # `motion` hardly reads.

    def __call__(self, pooled: Pooled) -> OpenSetFeatures:
        vectors = self._vectors(pooled)
        weight = self._fitted.context.hyperparameters.presence_synonym_weight
        actions = {name: head.logits(vectors[name], weight) for name, head in self._heads.items()}
        background, offered = self._phrase_logits(vectors), log_sum_exp(self._mean(actions))

        def lead_over(negatives: Array, has_allies: bool) -> Array | None:
            if not negatives.any():
                return None
            allies = log_sum_exp(background[:, ~negatives]) if has_allies else -np.inf
            return np.asarray(np.logaddexp(offered, allies) - log_sum_exp(background[:, negatives]))

        lettering = None
        if self._reader is not None:
            direction = self._heads[self._reader].background.lettering
            lettering = products(vectors[self._reader], direction[np.newaxis])[:, 0]
        return OpenSetFeatures(
            lead_over(self._negatives, has_allies=False),
            lead_over(self._blank, has_allies=True),
            lead_over(self._empty, has_allies=True),
            lettering,
        )

    def lead_beyond_scene(
        self, pooled: Pooled, head: ZeroShotHead, changes: Changes, scene_share: float
    ) -> Array:
        """Videos x actions: each one's lead over the background, in what the scene does not show.

        An image model takes the look of a place for evidence, so a share of the scene is taken
        from what it sees. A video model hardly does.
        """
        subject = unit(changes.frames[:, :3].sum(axis=1)) - scene_share * changes.frames[:, 3]
        voters = [
            (self._shares[name], own, self._fitted.vectors(name, pooled))
            for name, own in self._heads.items()
            if self._fitted.descriptors[name].capabilities.needs_motion
        ]
        voters.append((1 - sum(share for share, *_ in voters), head, subject))
        weight = self._fitted.context.hyperparameters.presence_synonym_weight
        actions = np.sum([share * own.logits(v, weight) for share, own, v in voters], axis=0)
        if not self._negatives.any():
            return np.zeros(actions.shape)
        phrases = np.sum([share * own.phrase_logits(v) for share, own, v in voters], axis=0)
        background = phrases[:, self._negatives]
        return np.asarray(actions - log_sum_exp(background)[:, np.newaxis])

    def strongest_negatives(self, pooled: Pooled, count: int) -> list[str]:
        """In the mean over the videos."""
        logits = self._phrase_logits(self._vectors(pooled)).mean(axis=0)
        negatives = np.flatnonzero(self._negatives)
        return [vocabulary().names[i][0] for i in negatives[top(logits[negatives], count)]]

    def strongest_phrases(self, pooled: Pooled, descriptor: str, count: int) -> list[str]:
        """What one descriptor sees in a video, whichever actions are offered."""
        (logits,) = self._heads[descriptor].phrase_logits(self._fitted.vectors(descriptor, pooled))
        return [vocabulary().names[i][0] for i in top(logits, count)]

    def _vectors(self, pooled: Pooled) -> dict[str, Array]:
        return {name: self._fitted.vectors(name, pooled) for name in self._heads}

    def _phrase_logits(self, vectors: Mapping[str, Array]) -> Array:
        return self._mean(
            {name: head.phrase_logits(vectors[name]) for name, head in self._heads.items()}
        )

    def _mean(self, logits: Mapping[str, Array]) -> Array:
        return np.asarray(sum(share * logits[name] for name, share in self._shares.items()))


def calibration_for(members: Collection[str], language: str) -> Calibration:
    """That of these descriptors, or else of the choice that is most like them."""
    if not members:
        return _UNCALIBRATED
    known, wanted = (
        CALIBRATIONS["english" if language == ENGLISH else "foreign"],
        set(members),
    )
    if not any(wanted.intersection(names.split("+")) for names in known):
        known = CALIBRATIONS["english"]

    return most_alike(known, wanted)


def most_alike(known: Mapping[str, Fitted], members: Collection[str]) -> Fitted:
    """What was fitted for the choice of descriptors that is most like these."""

    def likeness(names: str) -> float:
        return len({*members} & {*names.split("+")}) / len({*members, *names.split("+")})

    return known[max(known, key=likeness)]


def gate_features(features: OpenSetFeatures, actions: int) -> dict[str, Regressors]:
    """A video must pass each gate. They are named as the fields of `Calibration`."""
    gates: dict[str, Regressors] = {
        name: [feature] for name, feature in features._asdict().items() if feature is not None
    }
    if features.offered is not None:
        gates["offered"] = [features.offered, *list_size(actions)]
    return gates


def list_size(actions: int) -> Regressors:
    size = math.log(min(actions, _LONGEST_LIST))
    return [size, size**2]


def multilabel_features(
    log_closed_set: Array, features: OpenSetFeatures, closeness: Array
) -> Regressors:
    """For every action on its own: its lead over the background, and its lag behind the best.

    `closeness` is to the best. Like actions compete, while unlike ones may both be there.
    """
    offered = _SUREST if features.offered is None else features.offered[:, np.newaxis]
    lag = log_closed_set - log_closed_set.max(axis=1, keepdims=True)
    return [log_closed_set + offered, lag, closeness * (lag < 0), math.log(log_closed_set.shape[1])]


def log_odds(coefficients: Sequence[float], features: Regressors) -> Array:
    pairs = zip(coefficients, [*features, 1.0], strict=True)
    return np.asarray(sum(weight * np.asarray(feature, np.float64) for weight, feature in pairs))


def presence_log_odds(
    calibration: Calibration,
    features: OpenSetFeatures,
    shape: tuple[int, ...],
    other_gate: Array | None = None,
) -> Array:
    """That a video shows one of the actions. `shape` is videos x actions.

    `other_gate` has the log-odds of passing one more.
    """
    log_prob = np.full(shape[0], -math.exp(-_SUREST))
    log_prob += 0 if other_gate is None else log_sigmoid(other_gate)
    for gate, regressors in gate_features(features, shape[1]).items():
        log_prob += log_sigmoid(log_odds(getattr(calibration, gate), regressors))
    return np.asarray(log_prob - np.log(-np.expm1(log_prob)))


def pool_probs(probs: Array) -> Array:
    """From windows x actions to each action's probability somewhere in the video.

    It is the root mean square of the odds. Like windows then give what one would, and the more
    windows there are, the surer a few must be: one of many is bound to look like something.
    """
    odds = probs / (1 - probs).clip(min=math.exp(-_SUREST))
    overall = np.sqrt((odds**2).mean(axis=0))
    return np.asarray(overall / (1 + overall))
