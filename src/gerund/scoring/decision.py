"""From chances to answers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gerund.errors import UsageError
from gerund.io.actions import NONE, ActionList
from gerund.linalg import Array
from gerund.scoring.classifier import Probabilities
from gerund.scoring.methods import Method
from gerund.scoring.segmentation import segments_of

USUAL_STRICTNESS = 0.5


class Answers(NamedTuple):
    """What a `DecisionRule` makes of some videos."""

    actions: Array
    """For each video the place of its action, or `NONE`."""
    scores: Array
    """The chance that each answer is right. NaN where no descriptor had a vote."""
    probs: Array
    """Videos x actions."""
    presence: Array
    """For each video, the chance that it shows any of the actions."""
    found: dict[int, dict[int, float]]
    """By a video's place, the actions that its timeline has, each with its best score there."""


@dataclass(frozen=True)
class DecisionRule:
    """Chooses each video's answer: its likeliest action, or "none of these"."""

    strictness: float = USUAL_STRICTNESS
    """An action is named where the chance that the video shows any is at least this."""
    is_forced: bool = False
    is_multi_label: bool = False

    def answers(self, predicted: Probabilities) -> Answers:
        closed_set = predicted.closed_set_probs
        if self.is_forced:
            probs, presence, found = closed_set, np.ones(len(closed_set)), {}
        else:
            probs, presence = predicted.probs.copy(), predicted.presence.copy()
            found = self._found(predicted)
        likeliest = closed_set.argmax(axis=1)
        for at, own in found.items():
            places = [*own]
            probs[at, places] = np.maximum(probs[at, places], [*own.values()])
            likeliest[at] = probs[at].argmax()
            presence[at] = max(presence[at], probs[at].max(), self.strictness)
        has_vote, is_present = closed_set.any(axis=1), presence >= self.strictness
        scores = np.where(is_present, probs.max(axis=1), 1 - presence)
        return Answers(
            np.where(is_present & has_vote, likeliest, NONE),
            np.where(is_present & ~has_vote, np.nan, scores),
            probs,
            presence,
            found,
        )

    def _found(self, predicted: Probabilities) -> dict[int, dict[int, float]]:
        """Pooling alone would lose a brief action among the many windows of a long video."""
        probs = predicted.window_multilabel_probs if self.is_multi_label else predicted.window_probs
        found: dict[int, dict[int, float]] = {}
        for at, pooled in predicted.pooled.windows.items():
            for run in segments_of(pooled, probs[at], self):
                own = found.setdefault(at, {})
                own[run.state] = max(own.get(run.state, 0), run.prob)
        return found


def rule_for(
    actions: ActionList,
    method: Method,
    strictness: float | None,
    is_forced: bool = False,
    is_multi_label: bool = False,
) -> DecisionRule:
    needs_background = is_multi_label or strictness is not None or len(actions.names) == 1
    if needs_background and not method.open_set_members:
        raise UsageError(
            "alone, a descriptor of your own can only choose one of several actions; for "
            f'"none of these" put it in a sum, such as default+{method.terms[0].descriptor}'
        )
    if is_forced and (is_multi_label or strictness is not None):
        other = "--multi-label" if is_multi_label else "--strictness"
        raise UsageError(f"--forced-choice always names one action; give either it or {other}")
    if is_forced and len(actions.names) == 1:
        raise UsageError(
            f"{actions.names[0]!r} is the only action, so a forced choice would give it to every "
            'video; add what else may be happening, with commas, as in "surfing, hiking"'
        )
    if strictness is None:
        return DecisionRule(USUAL_STRICTNESS, is_forced, is_multi_label)
    if not (isinstance(strictness, int | float) and 0 < strictness < 1):
        raise UsageError(
            f"the strictness must be above 0 and below 1, as 0.8 is, not {strictness!r}"
        )
    return DecisionRule(float(strictness), is_forced, is_multi_label)
