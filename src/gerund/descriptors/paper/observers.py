"""Observers say in words what happens: a pretrained captioner, a trained one, or a file."""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gerund.descriptors.base import BaseDescriptor, DescriptorContext, Evidence
from gerund.descriptors.paper.objects import CLASSIFIER, ObjectClassifier, ObjectPooler
from gerund.descriptors.paper.observer_file import (
    OBSERVER_FILE,
    Card,
    file_hash,
    identity_of,
    read_card,
)
from gerund.errors import ModelError, UsageError, VideoError
from gerund.features.extractor import (
    DerivedExtractor,
    Extractor,
    FrameExtractor,
    VideoFeatures,
)
from gerund.models.captioner import Captioner
from gerund.models.pool import ModelSet, Role
from gerund.models.registry import find_model
from gerund.models.spec import Model
from gerund.results import Caption, SeenObject
from gerund.threads import once
from gerund.video.sampling import FrameSpec

if TYPE_CHECKING:
    from gerund.descriptors.paper.transformer import CaptionTransformer


CAPTIONER = Role("observer", "captioner", "smolvlm2-256m")

# One for each frame. Like the paper's three observers, they differ so as not to err alike.
QUESTIONS = (
    "What activity is shown? Answer in one short sentence.",
    "Describe this image in one short sentence.",
    "What action is happening? Answer in one short sentence.",
)
_CAPTIONER_VERSION = 1  # Raise it when the questions or the decoding change.

_TRAINED_VERSION = 1  # Raise it when the decoding changes.


class ObserverGroup:
    """All of a method's observers. The default captioner steps in only where there is no other."""

    def __init__(self, context: DescriptorContext) -> None:
        self._files = context.caption_files
        self._names = context.observers or ([] if self._files else [CAPTIONER.default])
        self.extractors = [_observer(name, context.models) for name in self._names]
        """One for each name. Its features of a span are an array of captions."""

    def pool(self, video: VideoFeatures) -> list[Caption]:
        """Each observer's captions in turn, in the order of time."""
        said = [
            Caption(name, text, span.start_ms / 1000, span.end_ms / 1000)
            for name, extractor in zip(self._names, self.extractors, strict=True)
            for span, texts in video.by(extractor).items()
            for text in texts.tolist()
            if text
        ]
        return said + [each for f in self._files for each in f.captions(video.path, video.span)]


class ContextPooler:
    """For an explanation, pools the objects and captions that the method itself does not read.

    Without PyTorch it has only the captions of files.
    """

    def __init__(self, context: DescriptorContext, in_method: Collection[BaseDescriptor]) -> None:
        has_objects = any(isinstance(each, ObjectPooler) for each in in_method)
        has_captions = any(each.capabilities.reads_captions for each in in_method)
        wants = context.models.is_optional_model_wanted
        wants_captions = context.observers or context.caption_files or wants(CAPTIONER)
        self._objects = ObjectPooler(context) if wants(CLASSIFIER) and not has_objects else None
        self._observers = ObserverGroup(context) if wants_captions and not has_captions else None
        self.extractors = [e for p in (self._objects, self._observers) if p for e in p.extractors]

    def pool(self, video: VideoFeatures) -> Evidence:
        """What cannot be had is left out, since no video should fail for the lack of it."""
        objects: tuple[SeenObject, ...] = ()
        captions: list[Caption] = []
        with suppress(VideoError):
            objects = self._objects.likeliest(self._objects.pool(video)) if self._objects else ()
        with suppress(VideoError):
            captions = self._observers.pool(video) if self._observers else []
        return Evidence(other_objects=objects, other_captions=tuple(captions))


def _pretrained(captioner: Captioner) -> Extractor:
    spec = FrameSpec(len(QUESTIONS), captioner.model.spec.framing)
    return FrameExtractor(
        f"captions{_CAPTIONER_VERSION}/{captioner.key}",
        lambda _: spec,
        lambda frames: np.array(captioner.answer(frames, QUESTIONS)),
        captioner.engine.calls_at_once,
    )


def _trained(name: str, file: Path, models: ModelSet) -> Extractor:
    card, weights = read_card(file), file_hash(file)
    classifier = models.runner(ObjectClassifier, _its_classifier(name, card, models))

    @once
    def network() -> "CaptionTransformer":
        from gerund.descriptors.paper.transformer import load_transformer

        loaded = load_transformer(file, card)
        if file_hash(file) != weights:  # Or its captions would be stored as the old weights'.
            raise ModelError(f"{file} changed while it was in use; wait until its training ends")
        return loaded

    return DerivedExtractor(
        f"observer{_TRAINED_VERSION}/{weights}",
        classifier.extractor(),
        lambda features: np.array([network().caption(features)]),
    )


def _its_classifier(name: str, card: Card, models: ModelSet) -> Model:
    """The very weights that it was trained on: another model's features would be noise to it."""
    model = models.model(CLASSIFIER)
    if identity_of(model) == card.classifier_identity:
        return model
    with suppress(UsageError):  # Its folder has moved.
        model = find_model(card.classifier, card.classifier_identity)
        if identity_of(model) == card.classifier_identity:
            return model
    raise ModelError(
        f"{name} was trained on the features of {card.classifier}, which has moved or changed; "
        "give that model with --model objects=FOLDER"
    )


def _observer(name: str, models: ModelSet) -> Extractor:
    path = Path(name).expanduser()
    if path.suffix.lower() == ".json":
        raise UsageError(f"{name} looks like a file of captions; give it to --captions")
    for file in (path, path / OBSERVER_FILE):
        if name and os.path.isfile(file):
            return _trained(name, file, models)
    return _pretrained(models.runner(Captioner, CAPTIONER._replace(default=name)))
