"""From chances to answers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gerund.actions.action_list import ActionList
from gerund.actions.matching import NONE
from gerund.errors import UsageError
from gerund.judging.judge import Verdicts
from gerund.judging.segmenting import segments_of
from gerund.methods import Method
from gerund.vectors import Array

USUAL_STRICTNESS = 0.5


class Answers(NamedTuple):
    actions: Array
    """For each video the place of its action, or `NONE`."""
    scores: Array
    """The chance that each answer is right. NaN where no descriptor had a vote."""
    chances: Array
    """Videos x actions."""
    presence: Array
    """For each video, the chance that it shows any of the actions."""
    found: dict[int, dict[int, float]]
    """By a video's place, the actions that its timeline has, each with its best score there."""


@dataclass(frozen=True)
class Rule:
    strictness: float = USUAL_STRICTNESS
    """An action is named where the chance that the video shows any is at least this."""
    is_forced: bool = False
    is_multi_label: bool = False

    def answers(self, verdicts: Verdicts) -> Answers:
        shares = verdicts.shares
        if self.is_forced:
            chances, presence, found = shares, np.ones(len(shares)), {}
        else:
            chances, presence = verdicts.chances.copy(), verdicts.presence.copy()
            found = self._found(verdicts)
        likeliest = shares.argmax(axis=1)
        for at, own in found.items():
            places = [*own]
            chances[at, places] = np.maximum(chances[at, places], [*own.values()])
            likeliest[at] = chances[at].argmax()
            presence[at] = max(presence[at], chances[at].max(), self.strictness)
        has_vote, is_present = shares.any(axis=1), presence >= self.strictness
        scores = np.where(is_present, chances.max(axis=1), 1 - presence)
        return Answers(
            np.where(is_present & has_vote, likeliest, NONE),
            np.where(is_present & ~has_vote, np.nan, scores),
            chances,
            presence,
            found,
        )

    def _found(self, verdicts: Verdicts) -> dict[int, dict[int, float]]:
        """Pooling alone would lose a brief action among the many windows of a long video."""
        chances = verdicts.window_each if self.is_multi_label else verdicts.window_chances
        found: dict[int, dict[int, float]] = {}
        for at, parts in verdicts.parts.items():
            for stay in segments_of(parts, chances[at], self):
                own = found.setdefault(at, {})
                own[stay.state] = max(own.get(stay.state, 0), stay.chance)
        return found


def rule_for(
    actions: ActionList,
    method: Method,
    strictness: float | None,
    is_forced: bool = False,
    is_multi_label: bool = False,
) -> Rule:
    needs_background = is_multi_label or strictness is not None or len(actions.names) == 1
    if needs_background and not method.knows_background:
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
        return Rule(USUAL_STRICTNESS, is_forced, is_multi_label)
    if not (isinstance(strictness, int | float) and 0 < strictness < 1):
        raise UsageError(
            f"the strictness must be above 0 and below 1, as 0.8 is, not {strictness!r}"
        )
    return Rule(float(strictness), is_forced, is_multi_label)
