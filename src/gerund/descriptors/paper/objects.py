"""`objects` (Eq. 3, 4, 5 and 7) compares what is seen with the objects that suit each action.

An object is known by its WordNet lemmas and definition.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gerund.descriptors.base import DescriptorContext, Evidence, Scorer
from gerund.descriptors.paper.class_texts import (
    PAPER_CAPABILITIES,
    PaperDescriptor,
    check_size,
    texts_of,
)
from gerund.errors import ModelError
from gerund.features.extractor import Extractor, FrameExtractor, VideoFeatures
from gerund.io.actions import ActionList
from gerund.linalg import Array, Floats, Pixels, softmax, top, unit
from gerund.messages import notice, progress
from gerund.models.artifacts import folder_name, made_once
from gerund.models.encoders import EMBEDDER, SentenceEncoder
from gerund.models.pool import Role, Runner
from gerund.results import SeenObject, rounded
from gerund.threads import all_cores
from gerund.types import Settings
from gerund.video.sampling import FrameSpec, Span

CLASSIFIER = Role("objects", "classifier", "vit-base-21k")

MAX_COUNTED_OBJECTS, MAX_CONTEXT_OBJECTS = 20, 3

_ACTIONS_AT_ONCE = 128

_WORDNET_VERSION = 1


class ObjectClassifier(Runner):
    """A classifier of ImageNet. Its head is linear, so the features before it are stored."""

    def extractor(self) -> FrameExtractor:
        """It extracts the features of one frame a second."""
        key = f"objects/{self.key}/cut{self.model.spec.margin}"
        return FrameExtractor(key, self._frame_spec, self._features, self.engine.calls_at_once)

    def logits(self, features: Array) -> Floats:
        return self.run("head", features.astype(np.float32))[0]

    def _frame_spec(self, span: Span) -> FrameSpec:
        return FrameSpec(max(round(span.seconds), 1), self.model.spec.framing)

    def _features(self, frames: Pixels) -> Array:
        is_exact = self.precision.endswith("fp32")
        return self.run("pictures", frames)[0].astype(np.float32 if is_exact else np.float16)


class TopObjects(NamedTuple):
    """A video's likeliest objects, the likeliest first. All others count as 0."""

    objects: Array
    probabilities: Floats


def likeliest_objects(mean_logits: Floats, objects_per_video: int) -> TopObjects:
    probabilities = softmax(mean_logits).astype(np.float32)  # Eq. 3
    likeliest = top(probabilities, objects_per_video)  # Eq. 5
    return TopObjects(likeliest.astype(np.int32), probabilities[likeliest])


class Affinity:
    """For each action z, its nearest objects y and their g_yz. All others count as 0."""

    def __init__(
        self,
        definitions: Floats,
        actions: Floats,
        objects_per_action: int,
        objects_per_video: int = 0,
    ) -> None:
        """`objects_per_video` lets a sweep keep fewer than were pooled."""
        self._likeliest = slice(objects_per_video or None)
        self._classes, objects, values = len(definitions), [], []
        for start in range(0, len(actions), _ACTIONS_AT_ONCE):
            affinities = actions[start : start + _ACTIONS_AT_ONCE] @ definitions.T  # Eq. 4
            nearest = top(affinities, objects_per_action)  # Eq. 7
            objects.append(nearest.astype(np.int32))
            values.append(np.take_along_axis(affinities, nearest, axis=1))
        self.objects = np.concatenate(objects)
        self.values = np.concatenate(values).clip(min=0)  # No object counts against an action.

    def __call__(self, videos: Sequence[TopObjects]) -> Floats:
        """The second term of Eq. 1."""
        return np.stack([self.terms(video).sum(axis=1) for video in videos])

    def terms(self, video: TopObjects) -> Floats:
        """p_vy g_yz, laid out like `objects`."""
        probabilities = np.zeros(self._classes, np.float32)
        probabilities[video.objects[self._likeliest]] = video.probabilities[self._likeliest]
        terms: Floats = probabilities[self.objects] * self.values
        return terms


class ObjectPooler:
    """The half of `objects` that knows nothing of the actions."""

    def __init__(self, context: DescriptorContext) -> None:
        self._classifier = context.models.runner(ObjectClassifier, CLASSIFIER)
        self._count = context.settings.objects_per_video
        self.classes = self._classifier.model.spec.classes
        self.extractors: Sequence[Extractor] = [self._classifier.extractor()]

    def pool(self, video: VideoFeatures) -> TopObjects:
        features = np.concatenate([*video.by(self.extractors[0]).values()])
        # The head is linear, so the logits of the mean are the mean of the logits.
        (logits,) = self._classifier.logits(features.mean(axis=0, dtype=np.float32, keepdims=True))
        return likeliest_objects(logits, self._count)

    def likeliest(self, found: TopObjects) -> tuple[SeenObject, ...]:
        """The first few, with their names, as an explanation shows them."""
        pairs = zip(*(each[:MAX_CONTEXT_OBJECTS] for each in found), strict=True)
        return tuple(self._named(index, probability) for index, probability in pairs)

    def _named(self, index: int, probability: float, *effect: float) -> SeenObject:
        lemmas, definition = synsets(self.classes)[index]
        return SeenObject(lemmas, definition, float(f"{probability:.4g}"), *map(rounded, effect))


class Objects(ObjectPooler, PaperDescriptor):
    """Scores an action by how likely the objects are whose definitions are nearest to it."""

    capabilities = replace(
        PAPER_CAPABILITIES,
        roles=(CLASSIFIER, EMBEDDER),
        settings=("objects_per_video", "objects_per_action"),
    )

    def __init__(self, context: DescriptorContext, frames: int | None) -> None:
        ObjectPooler.__init__(self, context)
        PaperDescriptor.__init__(self, context)

    def vector(self, value: TopObjects) -> Floats:
        return unit(value.probabilities @ self._definitions[value.objects])

    def fit(self, actions: ActionList, settings: Settings) -> Affinity:
        count, as_authors = settings.objects_per_action, self._context.follows_authors
        check_size(len(actions.names), min(count or self.classes, self.classes), "objects each")
        groups = texts_of(actions, as_authors)
        if as_authors:
            groups = [(" ".join(group),) for group in groups]
        means = [vectors.mean(axis=0) for vectors in self._embedder.embed_groups(groups)]
        return Affinity(self._definitions, unit(np.stack(means)), count, settings.objects_per_video)

    def evidence(self, value: TopObjects, scorer: Scorer, answer: int) -> Evidence:
        assert isinstance(scorer, Affinity)
        terms, objects = scorer.terms(value)[answer], scorer.objects[answer]
        values = scorer.values[answer]
        counted = tuple(
            self._named(objects[i], terms[i] / values[i], values[i], terms[i] / terms.sum())
            for i in top(terms, MAX_COUNTED_OBJECTS)
            if terms[i] > 0
        )
        is_idle = ~np.isin(value.objects, scorer.objects[scorer.values > 0])
        idle = TopObjects(value.objects[is_idle], value.probabilities[is_idle])
        return Evidence(counted, other_objects=self.likeliest(idle))

    @cached_property
    def _definitions(self) -> Floats:
        return definition_vectors(self.classes, self._embedder, self._context.follows_authors)


class Synset(NamedTuple):
    lemmas: str
    """With commas between them, the commonest first."""
    definition: str


@cache
def synsets(classes: int) -> list[Synset]:
    """In the classifier's order. Copied out of timm once, since timm imports PyTorch."""

    def copy(folder: Path) -> None:
        from timm.data.imagenet_info import ImageNetInfo, infer_imagenet_subset

        subset = infer_imagenet_subset({"num_classes": classes})
        if subset is None:
            raise ModelError(f"objects needs a classifier of ImageNet, not of {classes:,} classes")
        info = ImageNetInfo(subset)
        lines = (info.index_to_description(i, detailed=True) for i in range(classes))
        (folder / "synsets.json").write_text(json.dumps([line.split(": ", 1) for line in lines]))

    file = made_once(f"wordnet-{classes}-v{_WORDNET_VERSION}", copy) / "synsets.json"
    return [Synset(*pair) for pair in json.loads(file.read_bytes())]


def definition_vectors(classes: int, embedder: SentenceEncoder, every_sense: bool) -> Floats:
    """s(w(y)) for each object y. They are embedded once, and kept beside the converted models."""

    def embed(folder: Path) -> None:
        notice(f"embedding the definitions of {classes:,} objects; this happens once")
        np.save(folder / "vectors.npy", embed_definitions(classes, embedder, every_sense))

    what = f"{'senses' if every_sense else 'definitions'}-{classes}"
    name = f"{what}-{folder_name(embedder.model)}-{embedder.precision}-v{_WORDNET_VERSION}"
    vectors: Floats = np.load(made_once(name, embed) / "vectors.npy", mmap_mode="r")
    return vectors


def embed_definitions(classes: int, embedder: SentenceEncoder, every_sense: bool = False) -> Floats:
    texts = (every_sense_of if every_sense else own_definitions)(synsets(classes))
    with all_cores() as pool:
        return embedder.embed(
            texts,
            lambda run, batches: progress(
                pool.map(run, batches), "Embedding definitions", "batches", len(batches)
            ),
        )


def own_definitions(objects: Sequence[Synset]) -> list[str]:
    """w(y). A definition seldom holds the word that it defines, so the lemmas come first."""
    return [f"{each.lemmas}: {each.definition}" for each in objects]


def every_sense_of(objects: Sequence[Synset]) -> list[str]:
    """w(y) as the paper's authors coded it, over the senses that are among these objects."""
    lemmas = [each.lemmas.lower().split(", ") for each in objects]
    senses: dict[str, list[str]] = {}
    for own, each in zip(lemmas, objects, strict=True):
        for lemma in own:
            senses.setdefault(lemma, []).append(f"{each.definition} .")
    return [" ".join(sense for lemma in own for sense in senses[lemma]) for own in lemmas]
