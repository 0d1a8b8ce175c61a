"""Fitting a jury with examples in view, so that they can stand in for a name that fails."""

from dataclasses import replace

import numpy as np

from gerund.actions.action_list import ActionList
from gerund.actions.matching import NONE
from gerund.ensemble import Ensemble, Jury, some_of
from gerund.judging.examples import Examples
from gerund.judging.judge import Judge
from gerund.settings import Settings

_PHRASES, _HOPELESS = 4, 0.25


def taught_jury(
    ensemble: Ensemble, actions: ActionList, settings: Settings, examples: Examples | None
) -> Jury:
    """An action that alone gets hardly any of its examples is described by what suits them."""
    jury = ensemble.fit(actions, settings)  # First, so that all the names are embedded at once.
    if examples is None:
        return jury
    sentences = [*actions.sentences]
    for action in set(examples.labels.tolist()) - {NONE}:
        own = some_of(examples.summaries, np.flatnonzero(examples.labels == action).tolist())
        alone = Judge(ensemble.fit(actions.only([action]), settings))
        if np.median(alone.hear(own).presence) < _HOPELESS:
            sentences[action] += tuple(alone.read_signs.strongest_rivals(own, _PHRASES))
    described = replace(actions, sentences=tuple(sentences))
    return jury if described == actions else ensemble.fit(described, settings)
