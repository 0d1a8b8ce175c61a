"""An object classifier. Its head is linear, so the features before it are what is stored."""

import numpy as np

from gerund.models.runner import Runner
from gerund.models.toolkit import Role
from gerund.vectors import Array, Floats, Pixels
from gerund.video.sampling import Span, View
from gerund.watching import Watcher

CLASSIFIER = Role("objects", "classifier", "vit-base-21k")


class Classifier(Runner):
    def watcher(self) -> Watcher:
        """Describes a span by the features of one frame a second."""
        key = f"objects/{self.key}/cut{self.model.blueprint.margin}"
        return Watcher(key, self._view, self._features, self.engine.calls_at_once)

    def logits(self, features: Array) -> Floats:
        return self.run("head", features.astype(np.float32))[0]

    def _view(self, span: Span) -> View:
        return View(max(round(span.seconds), 1), self.model.blueprint.framing)

    def _features(self, pictures: Pixels) -> Array:
        is_exact = self.precision.endswith("fp32")
        return self.run("pictures", pictures)[0].astype(np.float32 if is_exact else np.float16)
