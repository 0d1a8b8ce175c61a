"""Stand-ins for names that fail on their own examples, such as `drill 7`."""

from dataclasses import replace

import numpy as np

from gerund.actions.matching import NONE
from gerund.ensemble import Ensemble, Jury, some_of
from gerund.judging.examples import Examples, StandIns
from gerund.judging.judge import Judge
from gerund.settings import Settings

_PHRASES, _HOPELESS = 4, 0.25
_FEWEST = 3  # examples; one or two may be odd clips of a good name


def with_stand_ins(
    examples: Examples | None, ensemble: Ensemble, jury: Jury, settings: Settings
) -> Examples | None:
    """A name that gets hardly any of its examples is helped by the phrases that suit them.

    Corrections are the very clips that a good name got wrong, so the name itself is never changed.
    """
    if examples is None or not jury.witnesses:
        return examples
    phrases, rivals_in = {}, Judge(jury).read_signs.strongest_rivals
    for action in sorted(set(examples.labels.tolist()) - {NONE}):
        places = np.flatnonzero(examples.labels == action).tolist()
        if len(places) >= _FEWEST:
            own = some_of(examples.summaries, places)
            alone = Judge(ensemble.fit(jury.actions.only([action]), settings))
            if np.median(alone.hear(own).presence) < _HOPELESS:
                phrases[action] = tuple(rivals_in(own, _PHRASES))
    if not phrases:
        return examples
    described = replace(jury.actions.only([*phrases]), sentences=tuple(phrases.values()))
    return replace(examples, stand_ins=StandIns([*phrases], ensemble.fit(described, settings)))
