"""From chances to answers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gerund.actions.action_list import ActionList
from gerund.actions.matching import NONE
from gerund.errors import UsageError
from gerund.judging.judge import Verdicts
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


@dataclass(frozen=True)
class Rule:
    strictness: float = USUAL_STRICTNESS
    """An action is named where the chance that the video shows any is at least this."""
    is_forced: bool = False
    is_multi_label: bool = False

    def answers(self, verdicts: Verdicts) -> Answers:
        shares = verdicts.shares
        presence = np.ones(len(shares)) if self.is_forced else verdicts.presence
        chances = shares if self.is_forced else verdicts.chances
        has_vote, is_present = shares.any(axis=1), presence >= self.strictness
        scores = np.where(is_present, chances.max(axis=1), 1 - presence)
        return Answers(
            np.where(is_present & has_vote, shares.argmax(axis=1), NONE),
            np.where(is_present & ~has_vote, np.nan, scores),
            chances,
        )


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
