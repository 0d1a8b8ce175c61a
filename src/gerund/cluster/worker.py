"""A worker: it loads the models once, describes what it is sent, and has no store."""

import os
import pickle
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gerund import pipeline
from gerund.cluster.connection import ClusterError
from gerund.errors import GerundError
from gerund.job import Footage, Job, Plan
from gerund.once import once
from gerund.recipe import Recipe
from gerund.shelf import stored_key
from gerund.video.sampling import Span


@dataclass(frozen=True)
class Brief:
    recipe: Recipe
    plan: Plan
    keys: list[str]
    """What the driver stores the descriptions under."""
    folder: str
    """The driver's, for the recipe's relative paths."""
    cores: int


def keys_of(job: Job) -> list[str]:
    return [stored_key(each, Span(0, 1000)) for each in job.describers]


class Worker:
    def __init__(self, brief: Brief) -> None:
        os.environ["GERUND_CORES"] = str(brief.cores)
        with suppress(OSError):
            os.chdir(brief.folder)
        self._brief, self._job = brief, once(self._build)

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        """Each row is a lot of files. An error comes back as a value, to be told in one line."""
        results = [pickle.dumps(self.examine(pickle.loads(lot))) for lot in batch["files"]]
        return {"number": batch["number"], "results": np.array(results, object)}

    def examine(self, files: list[Footage]) -> object:
        try:
            return [*pipeline.examine(files, self._job())]
        except GerundError as error:
            return ClusterError(f"on a worker: {error}")

    def _build(self) -> Job:
        ensemble, _, job = self._brief.recipe.build(use_store=False)
        if (keys := keys_of(job)) != self._brief.keys:
            raise ClusterError(
                f"it would compute {', '.join(keys)} in place of {', '.join(self._brief.keys)}; "
                "give every machine the same gerund, libraries and models"
            )
        ensemble.setup.toolkit.prepare()
        return replace(job, plan=self._brief.plan)
