"""A method's descriptors with their models: what labelling and evaluation both score with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gerund.actions.action_list import ActionList
from gerund.descriptors import DESCRIPTORS
from gerund.descriptors.descriptor import Scorer, Setup
from gerund.descriptors.soft_labels import soft_labelled
from gerund.fusion import Vote
from gerund.methods import Method
from gerund.models.embedder import EMBEDDER, Embedder
from gerund.settings import Settings


@dataclass(frozen=True)
class Jury:
    """The descriptors, fitted to some actions."""

    method: Method
    scorers: Mapping[str, Scorer]

    def votes(self, summaries: Mapping[str, Sequence[Any]]) -> dict[str, Vote]:
        """`summaries` has, by descriptor, one for each video."""
        return {
            term.descriptor: Vote(
                self.scorers[term.descriptor](summaries[term.descriptor]),
                term.weight,
                DESCRIPTORS[term.descriptor].gives_probabilities,
            )
            for term in self.method.terms
        }


class Ensemble:
    def __init__(self, method: Method, setup: Setup) -> None:
        self.method, self.setup = method, setup
        self.descriptors = {
            term.descriptor: DESCRIPTORS[term.descriptor](setup, term.frames)
            for term in method.terms
        }

    def keep_sentences(self, actions: ActionList, settings: Settings) -> ActionList:
        if not self.method.reads_descriptions:
            return actions
        embedder = self.setup.toolkit.runner(Embedder, EMBEDDER)
        return soft_labelled(actions, embedder, settings.sentences_per_action)

    def fit(self, actions: ActionList, settings: Settings) -> Jury:
        """`settings` may keep fewer objects a video than the setup's, but not more."""
        scorers = {name: each.fit(actions, settings) for name, each in self.descriptors.items()}
        return Jury(self.method, scorers)
