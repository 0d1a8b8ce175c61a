"""`objects` (Eq. 3, 4, 5 and 7): what is seen, against the objects that suit each action."""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from gerund.actions.action_list import ActionList
from gerund.descriptors.juror import Setup, check_size
from gerund.descriptors.soft_labels import texts_of
from gerund.descriptors.sparsity import top
from gerund.models.classifier import CLASSIFIER, Classifier
from gerund.models.embedder import EMBEDDER, Embedder
from gerund.models.toolkit import Role
from gerund.models.wordnet import definition_vectors
from gerund.settings import Settings
from gerund.vectors import Array, Floats, softmax, unit
from gerund.watching import Watched

_ACTIONS_AT_ONCE = 128


class Sighting(NamedTuple):
    """A video's likeliest objects, the likeliest first. All others count as 0."""

    objects: Array
    probabilities: Floats


def sighting_of(mean_logits: Floats, objects_per_video: int) -> Sighting:
    probabilities = softmax(mean_logits).astype(np.float32)  # Eq. 3
    likeliest = top(probabilities, objects_per_video)  # Eq. 5
    return Sighting(likeliest.astype(np.int32), probabilities[likeliest])


class Affinity:
    """For each action z, its nearest objects y and their g_yz. All others count as 0."""

    def __init__(
        self,
        definitions: Floats,
        actions: Floats,
        objects_per_action: int,
        objects_per_video: int = 0,
    ) -> None:
        """`objects_per_video` lets a sweep keep fewer than the sightings hold."""
        self._likeliest = slice(objects_per_video or None)
        self._classes, objects, values = len(definitions), [], []
        for start in range(0, len(actions), _ACTIONS_AT_ONCE):
            affinities = actions[start : start + _ACTIONS_AT_ONCE] @ definitions.T  # Eq. 4
            nearest = top(affinities, objects_per_action)  # Eq. 7
            objects.append(nearest.astype(np.int32))
            values.append(np.take_along_axis(affinities, nearest, axis=1))
        self.objects = np.concatenate(objects)
        self.values = np.concatenate(values).clip(min=0)  # No object counts against an action.

    def __call__(self, sightings: Sequence[Sighting]) -> Floats:
        """The second term of Eq. 1."""
        return np.stack([self.terms(sighting).sum(axis=1) for sighting in sightings])

    def terms(self, sighting: Sighting) -> Floats:
        """p_vy g_yz, laid out like `objects`."""
        probabilities = np.zeros(self._classes, np.float32)
        probabilities[sighting.objects[self._likeliest]] = sighting.probabilities[self._likeliest]
        terms: Floats = probabilities[self.objects] * self.values
        return terms


class Spotter:
    """The half of `objects` that knows nothing of the actions."""

    def __init__(self, setup: Setup) -> None:
        self._classifier = setup.toolkit.runner(Classifier, CLASSIFIER)
        self._setup, self.classes = setup, self._classifier.model.blueprint.classes
        self.describers = [self._classifier.watcher()]

    def summarise(self, video: Watched) -> Sighting:
        features = np.concatenate([*video.by(self.describers[0]).values()])
        # The head is linear, so the logits of the mean are the mean of the logits.
        (logits,) = self._classifier.logits(features.mean(axis=0, dtype=np.float32, keepdims=True))
        return sighting_of(logits, self._setup.settings.objects_per_video)


class Objects(Spotter):
    roles: ClassVar[tuple[Role, ...]] = (CLASSIFIER, EMBEDDER)
    is_english_only: ClassVar[bool] = False
    gives_probabilities: ClassVar[bool] = True

    def __init__(self, setup: Setup, frames: int | None) -> None:
        super().__init__(setup)
        self._embedder = setup.toolkit.runner(Embedder, EMBEDDER)

    def vector(self, summary: Sighting) -> Floats:
        return unit(summary.probabilities @ self._definitions[summary.objects])

    def fit(self, actions: ActionList, settings: Settings) -> Affinity:
        count, as_authors = settings.objects_per_action, self._setup.follows_authors
        check_size(len(actions.names), min(count or self.classes, self.classes), "objects each")
        groups = texts_of(actions, as_authors)
        if as_authors:
            groups = [(" ".join(group),) for group in groups]
        means = [vectors.mean(axis=0) for vectors in self._embedder.embed_groups(groups)]
        return Affinity(self._definitions, unit(np.stack(means)), count, settings.objects_per_video)

    @cached_property
    def _definitions(self) -> Floats:
        return definition_vectors(self.classes, self._embedder, self._setup.follows_authors)
