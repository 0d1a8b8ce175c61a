"""Why an answer was given: what decided it, and apart from that, what else was seen."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gerund.descriptors.juror import Setup
from gerund.descriptors.objects import Affinity, Sighting, Spotter
from gerund.descriptors.sparsity import top
from gerund.ensemble import Jury
from gerund.judging.judge import Judge, Verdicts
from gerund.methods import Method
from gerund.models.classifier import CLASSIFIER
from gerund.models.wordnet import synsets
from gerund.observers.choice import choose_panel
from gerund.results import Context, Decision, Explanation, Part, SeenObject
from gerund.watching import Summariser

MAX_COUNTED_OBJECTS, MAX_CONTEXT_OBJECTS = 20, 3
_RIVALS = 3
_CAPTIONS = "*captions"


class Explainer:
    def __init__(self, method: Method, setup: Setup) -> None:
        self._classes = setup.toolkit.model(CLASSIFIER).blueprint.classes
        self.extras: dict[str, Summariser[Any]] = {}
        """What the method would not look at by itself."""
        if not method.has("objects"):
            self.extras["objects"] = Spotter(setup)
        if not method.has("sentences"):
            self.extras[_CAPTIONS] = choose_panel(
                setup.observers, setup.caption_files, setup.toolkit
            )

    def explain(
        self, summaries: Mapping[str, Any], judge: Judge, verdicts: Verdicts, is_none: bool
    ) -> Explanation:
        """For one video. `summaries` are by the names of the descriptors and of the extras."""
        answer = int(verdicts.shares[0].argmax())
        sighting, affinity = summaries["objects"], judge.jury.scorers.get("objects")
        counted: tuple[SeenObject, ...] = ()
        if isinstance(affinity, Affinity):
            counted = self._counted(sighting, affinity, answer)
            is_idle = ~np.isin(sighting.objects, affinity.objects[affinity.values > 0])
            sighting = Sighting(sighting.objects[is_idle], sighting.probabilities[is_idle])
        account = summaries.get("sentences")
        return Explanation(
            Decision(
                judge.jury.actions.names[answer] if verdicts.shares.any() else None,
                self._parts(judge.jury, verdicts, answer),
                counted,
                tuple(account.captions) if account else (),
                _rounded(verdicts.lifts[0, answer]) if judge.correction else None,
            ),
            Context(self._likeliest(sighting), tuple(summaries.get(_CAPTIONS) or ())),
            tuple(judge.read_signs.strongest_rivals(verdicts.summaries, _RIVALS))
            if is_none and judge.jury.witnesses
            else (),
        )

    def _parts(self, jury: Jury, verdicts: Verdicts, answer: int) -> tuple[Part, ...]:
        given, parts = verdicts.tally.parts[:, 0, answer], []
        shares = given / given.sum() if given.sum() > 0 else np.zeros_like(given)
        for term, share in zip(jury.method.terms, shares, strict=True):
            alone = Judge(jury.only([term.descriptor]))
            (own,) = alone.hear(verdicts.summaries, verdicts.votes).shares
            action = jury.actions.names[own.argmax()] if own.any() else None
            score = _rounded(own.max()) if own.any() else None
            parts.append(Part(term.descriptor, term.weight, _rounded(share), action, score))
        return tuple(parts)

    def _counted(
        self, sighting: Sighting, affinity: Affinity, answer: int
    ) -> tuple[SeenObject, ...]:
        terms, values = affinity.terms(sighting)[answer], affinity.values[answer]
        return tuple(
            self._seen(
                affinity.objects[answer, at],
                terms[at] / values[at],
                _rounded(values[at]),
                _rounded(terms[at] / terms.sum()),
            )
            for at in top(terms, MAX_COUNTED_OBJECTS)
            if terms[at] > 0
        )

    def _likeliest(self, sighting: Sighting | None) -> tuple[SeenObject, ...]:
        if sighting is None:
            return ()
        pairs = zip(*(part[:MAX_CONTEXT_OBJECTS] for part in sighting), strict=True)
        return tuple(self._seen(index, probability) for index, probability in pairs)

    def _seen(self, index: int, probability: float, *effect: float) -> SeenObject:
        lemmas, definition = synsets(self._classes)[index]
        return SeenObject(lemmas, definition, float(f"{probability:.4g}"), *effect)


def _rounded(number: float) -> float:
    return round(float(number), 4) + 0.0  # Adding 0.0 turns -0.0 into 0.0.
