"""What decides how videos are described, in plain values that another machine can be sent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from gerund.descriptors.juror import Setup
from gerund.descriptors.loading import GivenDescriptor, own_descriptors
from gerund.ensemble import Ensemble
from gerund.errors import UsageError
from gerund.explaining import Explainer
from gerund.job import Job
from gerund.methods import check_observers_are_read, check_own_are_used, parse_method, toolkit_for
from gerund.observers.caption_file import CaptionFile
from gerund.paths import File
from gerund.settings import Settings


class Built(NamedTuple):
    ensemble: Ensemble
    explainer: Explainer | None
    job: Job


@dataclass(frozen=True)
class Recipe:
    method: str
    language: str
    descriptors: Sequence[GivenDescriptor]
    observers: Sequence[str]
    captions: Sequence[str]
    explain: bool
    sample: int | None
    settings: Settings
    models: Mapping[str, File]
    device: str
    engine: str

    def build(self, use_store: bool) -> Built:
        """It checks every choice, and fetches no weights."""
        if self.sample is not None and not (isinstance(self.sample, int) and self.sample > 0):
            raise UsageError(f"sample must be a whole number from 1 up, not {self.sample!r}")
        own = own_descriptors(self.descriptors)
        chosen = parse_method(self.method, self.language, own)
        check_own_are_used({self.method: chosen}, own)
        is_observed = bool(self.observers or self.captions) and not self.explain
        check_observers_are_read({self.method: chosen}, is_observed)
        setup = Setup(
            toolkit_for(chosen, self.models, self.language, self.device, self.engine),
            self.settings,
            self.observers,
            [CaptionFile(name) for name in self.captions],
            chosen.follows_authors,
        )
        ensemble = Ensemble(chosen, setup)
        job = ensemble.labelling_job(use_store, self.sample)
        if not self.explain:
            return Built(ensemble, None, job)
        explainer = Explainer(chosen, setup)
        return Built(ensemble, explainer, replace(job, extras=explainer.extras, is_light=False))
