"""All that a report is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from gerund.actions.action_list import ActionList
from gerund.evaluation.datasets import Dataset
from gerund.evaluation.outcome import Evaluation
from gerund.evaluation.sources import Labelled
from gerund.evaluation.trials import Contestant, Trial
from gerund.settings import Settings


@dataclass(frozen=True)
class Record:
    evaluation: Evaluation
    trials: Sequence[Trial]
    """One for each of the evaluation's results."""
    videos: Sequence[Labelled]
    actions: ActionList
    dataset: Dataset | None
    contestants: Sequence[Contestant]
    settings: Settings
    inputs: Mapping[str, Any]

    @cached_property
    def models(self) -> dict[str, list[dict[str, Any]]]:
        """By method."""
        return {
            each.name: [
                {
                    "kind": runner.model.kind,
                    "source": runner.model.source,
                    "revision": runner.model.revision,
                    "precision": runner.precision,
                    "trained_on": list(runner.model.labelled_data),
                }
                for runner in each.ensemble.setup.toolkit.runners
            ]
            for each in self.contestants
        }

    @cached_property
    def varied(self) -> list[str]:
        """The settings that differ between the results."""
        return self.evaluation.varied_settings()

    def changes(self, settings: Settings) -> str:
        return ", ".join(f"{name} {asdict(settings)[name]}" for name in self.varied)
