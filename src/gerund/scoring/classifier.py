"""Turns the descriptors' scores into a calibrated probability for each answer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from gerund.descriptors.base import Block
from gerund.descriptors.fitted import MOVEMENT_CALIBRATIONS, Calibration, MovementCalibration
from gerund.descriptors.movement_head import Changes
from gerund.linalg import (
    Array,
    Floats,
    log_softmax,
    log_sum_exp,
    sigmoid,
    softmax,
    unit,
)
from gerund.scoring.ensemble import (
    FittedEnsemble,
    FusedScores,
    Scores,
    fuse,
)
from gerund.scoring.examples import Examples
from gerund.scoring.learner import Learner
from gerund.scoring.movement import MovementGate
from gerund.scoring.open_set import (
    OpenSetFeatures,
    OpenSetReader,
    Regressors,
    calibration_for,
    log_odds,
    most_alike,
    multilabel_features,
    pool_probs,
    presence_log_odds,
)
from gerund.scoring.pooling import Pooled
from gerund.video.sampling import Region

_WINDOWS_AT_ONCE = 256
_SECOND_LOOK = 2
"""Logits that the scene must make up, or it would double the false alarms of the subject."""
_SCENE_ALONE = np.log(10)


class Classifier:
    """Gives calibrated probabilities for a list of actions, and for "none of these".

    It fuses the descriptors' scores, weighs the actions against the background, and lets a few
    examples correct the result.
    """

    def __init__(
        self,
        fitted: FittedEnsemble,
        examples: Examples | None = None,
        calibration: Calibration | None = None,
        movement_calibration: MovementCalibration | None = None,
    ) -> None:
        self.fitted, members = fitted, fitted.method.open_set_members
        self.calibration = calibration or calibration_for(members, fitted.actions.language)
        self.movement_calibration = movement_calibration or most_alike(
            MOVEMENT_CALIBRATIONS, members
        )
        self.learner: Learner | None = None
        self.boundary_shifts = examples.boundary_shifts() if examples else {}
        self.stand_ins: tuple[list[int], Classifier] | None = None
        if examples is not None and examples.stand_ins and members:
            indices, helper = examples.stand_ins
            self.stand_ins = indices, Classifier(helper.only(fitted.method.names))
        if examples is not None and len(examples.labels):
            named = self.predict_proba(examples.pooled)
            labels = examples.labels % named.logits.shape[1]  # "None of these" comes last.
            self.learner = Learner(
                named.blocks,
                named.helped_logits,
                labels,
                examples.weights,
                fitted.context.hyperparameters,
            )

    def predict_proba(
        self, pooled: Pooled, by_descriptor: Mapping[str, Scores] | None = None
    ) -> "Probabilities":
        """`by_descriptor` spares scoring again, and may hold those of other descriptors too."""
        by_descriptor = by_descriptor or self.fitted.score(pooled)
        return Probabilities(self, pooled, {n: by_descriptor[n] for n in self.fitted.method.names})

    def vectors(self, pooled: Pooled) -> Floats:
        """Those of all the descriptors, so joined that a cosine is the weighted mean of theirs."""
        terms = [
            t for t in self.fitted.method.terms if not t.is_correction
        ] or self.fitted.method.terms
        weights = {term.descriptor: term.weight**0.5 for term in terms}
        return unit(np.hstack([w * self.fitted.vectors(n, pooled) for n, w in weights.items()]))

    @cached_property
    def open_set_reader(self) -> OpenSetReader:
        return OpenSetReader(self.fitted)

    @property
    def ignores_stills(self) -> bool:
        """Whether it finds no action where a fixed camera sees nothing move."""
        fitted, is_taught = self.fitted, self.learner or self.stand_ins
        if is_taught or not (fitted.movement_head and fitted.method.open_set_members):
            return False
        return bool(fitted.movement_head[1].is_movement.all())

    @cached_property
    def for_scenes(self) -> "Classifier | None":
        """Has the descriptors that see a fixed camera's scene, if an action may show in that."""
        fitted = self.fitted
        if not fitted.movement_head or fitted.movement_head[1].is_movement.all():
            return None
        name, _ = fitted.movement_head
        keys = {n: [e.key for e in fitted.descriptors[n].extractors] for n in [*fitted.heads, name]}
        members = [each for each in keys if keys[each] == keys[name]]
        return Classifier(fitted.only(members)) if len(members) > 1 else None


@dataclass(frozen=True)
class Probabilities:
    """A classifier's output for some videos. Each matrix is computed when it is asked for."""

    _classifier: Classifier
    pooled: Pooled
    by_descriptor: Mapping[str, Scores]

    @cached_property
    def fused(self) -> FusedScores:
        return fuse([*self.by_descriptor.values()])

    @cached_property
    def open_set(self) -> OpenSetFeatures:
        if not self._classifier.fitted.method.open_set_members:
            return OpenSetFeatures(None, None, None, None)
        return self._classifier.open_set_reader(self.pooled)

    @cached_property
    def movement_gate(self) -> MovementGate | None:
        """It is there where the method follows motion, and some video is a fixed camera's."""
        fitted = self._classifier.fitted
        if not (fitted.movement_head and fitted.method.open_set_members):
            return None
        _, head = fitted.movement_head
        if not (head.is_movement.any() and self._changes.is_fixed.any()):
            return None
        return MovementGate(head, self._changes, self._classifier.open_set_reader, self.pooled)

    @cached_property
    def scene(self) -> "Probabilities | None":
        """Of each video's scene alone, if any has a subject that may have drawn the models away."""
        classifier = self._classifier.for_scenes
        if classifier is None or not self._changes.has_subject.any():
            return None
        vectors, terms = unit(self._changes.frames[:, 3]), classifier.fitted.method.terms
        stills = self._changes.of_scenes()
        values = {t.descriptor: [*(stills if t.is_correction else vectors)] for t in terms}
        return classifier.predict_proba(Pooled(values))

    @cached_property
    def is_from_scene(self) -> Array:
        """Videos x actions: whether the subject has next to no part in the probability."""
        return np.asarray(self._scene_log_probs[:, :-1] - self._subject_leads > _SCENE_ALONE)

    def log_odds(self, action: int) -> Array:
        """For each video as a whole, of this action against all other answers."""
        logits = self.logits + np.pad(self.logit_offsets, ((0, 0), (0, 1)))
        return np.asarray(logits[:, action] - log_sum_exp(np.delete(logits, action, axis=1)))

    def box(self, video: int, action: int) -> Region | None:
        """That of the window and subject that show the action best, unless the scene shows it."""
        if windows := self.pooled.windows.get(video):
            best = int(self.window_probs[video][:, action].argmax())
            _, head = self._classifier.fitted.movement_head or (None, None)
            if windows.pooled.boxes[best] is None or (head and head.is_movement[action]):
                return windows.pooled.boxes[best]  # No scene shows a movement.
            return self._classifier.predict_proba(windows.pooled.take([best])).box(0, action)
        return None if self.is_from_scene[video, action] else self.pooled.boxes[video]

    @cached_property
    def window_probs(self) -> dict[int, Array]:
        """For each video that was pooled in windows, by its index: windows x actions."""
        return self._of_windows(lambda windows: windows.probs)

    @cached_property
    def window_multilabel_probs(self) -> dict[int, Array]:
        """The same, where several may happen at once."""
        return self._of_windows(lambda windows: windows.multilabel_probs)

    @cached_property
    def whole_probs(self) -> Array:
        """Videos x actions: the probability that it is the one, from the video as a whole."""
        return np.asarray(self._whole_closed_set * self._whole_presence[:, np.newaxis])

    @cached_property
    def probs(self) -> Array:
        """The same, or the probability that it is the one of some part."""
        return _with_parts(self.whole_probs, self.window_probs)

    @cached_property
    def closed_set_probs(self) -> Array:
        """Videos x actions: the probability of each, if the video shows one of them."""
        closed_set = self._whole_closed_set.copy()
        for i in self.pooled.windows:
            closed_set[i] = self.probs[i] / self.probs[i].sum()
        return closed_set

    @cached_property
    def presence(self) -> Array:
        """For each video, the probability that it shows one of the actions."""
        return np.asarray(np.maximum(self._whole_presence, self.probs.max(axis=1)))

    @cached_property
    def multilabel_probs(self) -> Array:
        """Videos x actions: the probability of each, where several may happen at once."""
        odds = log_odds(self._classifier.calibration.multilabel, self.multilabel_features)
        if gate := self.movement_gate:
            own = gate.log_odds(self._classifier.movement_calibration.offered, is_each_alone=True)
            odds = np.where(np.outer(gate.changes.is_fixed, gate.head.is_movement), own, odds)
        probs = sigmoid(odds + self.logit_offsets)
        whole = probs.clip(self.whole_probs, self._whole_presence[:, np.newaxis])
        if self.scene:
            whole = np.maximum(whole, self.scene.multilabel_probs * self._may_be_in_scene)
        (head, *_), best = self._classifier.fitted.heads.values(), whole.max(axis=1, keepdims=True)
        whole = np.where(head.broader_than(whole.argmax(axis=1)), best, whole)
        return _with_parts(whole, self.window_multilabel_probs)

    @property
    def multilabel_features(self) -> Regressors:
        logits, (head, *_) = self.fused.logits, self._classifier.fitted.heads.values()
        closeness = head.closeness_to(logits.argmax(axis=1))
        return multilabel_features(log_softmax(logits), self.open_set, closeness)

    @cached_property
    def logits(self) -> Array:
        """From the names alone: of each action, and last of "none of these", which is 0."""
        leads = self._subject_leads + (self._scene_offsets if self.scene else 0)
        return np.column_stack([leads, np.zeros(len(leads))])

    @cached_property
    def _scene_offsets(self) -> Array:
        """What the scene adds to each action's lead over "none of these".

        A close-up of a curtain or a cat leaves out whoever sleeps beside it. So where the subject
        shows none of the actions, the scene is asked, as if nothing moved in it.
        """
        leads, taken = self._subject_leads, self._scene_log_probs
        return np.asarray(np.logaddexp(leads, taken[:, :-1]) - taken[:, -1:] - leads)

    @cached_property
    def _scene_log_probs(self) -> Array:
        """The last is of "none of these", which is certain where the scene is not asked."""
        own = np.full_like(self._subject_leads, -np.inf)
        if self.scene:
            own = np.where(self._may_be_in_scene, self.scene.logits[:, :-1] - _SECOND_LOOK, own)
        return log_softmax(np.column_stack([own, np.zeros(len(own))]))

    @cached_property
    def _may_be_in_scene(self) -> Array:
        assert self._classifier.fitted.movement_head
        _, head = self._classifier.fitted.movement_head
        return np.outer(self._changes.has_subject, ~head.is_movement)

    @cached_property
    def _changes(self) -> Changes:
        assert self._classifier.fitted.movement_head
        name, _ = self._classifier.fitted.movement_head
        return Changes.of(self.pooled.values[name])

    @cached_property
    def _subject_leads(self) -> Array:
        calibration, shape = self._classifier.calibration, self._log_closed_set.shape
        odds = presence_log_odds(calibration, self.open_set, shape)
        if gate := self.movement_gate:
            answers = self.fused.logits.argmax(axis=1)
            own = gate.log_odds(self._classifier.movement_calibration.offered)
            # The gates that ask whether this is footage at all stay, and this replaces the others.
            kept = self.open_set._replace(offered=None, activity=None)
            moved = presence_log_odds(calibration, kept, shape, own[np.arange(len(own)), answers])
            odds = np.where(gate.applies(answers), moved, odds)
        return np.asarray(self._log_closed_set + odds[:, np.newaxis])

    @cached_property
    def helped_logits(self) -> Array:
        """A stand-in takes probability from "none of these" alone, never from another action."""
        if self._classifier.stand_ins is None:
            return self.logits
        indices, helper = self._classifier.stand_ins
        taken, logits = log_softmax(helper.predict_proba(self.pooled).logits), self.logits.copy()
        logits[:, indices] = np.logaddexp(logits[:, indices], taken[:, :-1])
        logits[:, :-1] -= taken[:, -1:]
        return logits

    @cached_property
    def blocks(self) -> list[Block]:
        """What the learner sees."""
        fitted, values = self._classifier.fitted, self.pooled.values
        return [
            block
            for name in fitted.method.names
            for block in fitted.descriptors[name].blocks(values[name], fitted.scorers[name])
        ]

    @cached_property
    def logit_offsets(self) -> Array:
        """Videos x actions: what the examples add to each one's lead over "none of these"."""
        if self._classifier.learner is None:
            return np.zeros_like(self._log_closed_set)
        helped = self.helped_logits
        added = self._classifier.learner(self.blocks, helped) + helped - self.logits
        return np.asarray(added[:, :-1] - added[:, -1:])

    def _of_windows(self, probs_of: Callable[["Probabilities"], Array]) -> dict[int, Array]:
        """The windows of all the videos are scored in a row, a bounded number at a time."""
        if not self.pooled.windows:
            return {}
        videos = self.pooled.windows.values()
        joined = {
            n: [x for own in videos for x in own.pooled.values[n]] for n in self.by_descriptor
        }
        ends = [*accumulate(len(own.spans) for own in videos)]
        batches = (
            Pooled({name: each[first : first + _WINDOWS_AT_ONCE] for name, each in joined.items()})
            for first in range(0, ends[-1], _WINDOWS_AT_ONCE)
        )
        probs = np.vstack([probs_of(self._classifier.predict_proba(batch)) for batch in batches])
        return dict(zip(self.pooled.windows, np.split(probs, ends[:-1]), strict=True))

    @cached_property
    def _whole_closed_set(self) -> Array:
        logits = self._log_closed_set + (self._scene_offsets if self.scene else 0)
        if self._classifier.learner is None:
            return np.asarray(softmax(logits) * (self.fused.scores > 0))
        return softmax(logits + self.logit_offsets)

    @cached_property
    def _whole_presence(self) -> Array:
        return sigmoid(log_sum_exp(self.logits[:, :-1] + self.logit_offsets))

    @cached_property
    def _log_closed_set(self) -> Array:
        logits = self.fused.logits
        scales = np.full(len(logits), self._classifier.calibration.inverse_temperature, float)
        if gate := self.movement_gate:
            own = self._classifier.movement_calibration.inverse_temperature
            scales[gate.applies(logits.argmax(axis=1))] = own
        return log_softmax(scales[:, np.newaxis] * logits)


def _with_parts(whole: Array, of_windows: Mapping[int, Array]) -> Array:
    probs = whole.copy()
    for i, own in of_windows.items():
        probs[i] = np.maximum(whole[i], pool_probs(own))
    return probs
