"""An observer that `gerund train-observer` made. It reads the features that `objects` stores."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gerund.errors import ModelError, UsageError
from gerund.models.classifier import CLASSIFIER, Classifier
from gerund.models.model import Model
from gerund.models.registry import find_model
from gerund.models.toolkit import Toolkit
from gerund.observers.observer import DescribingObserver, Observer
from gerund.observers.observer_file import Card, file_hash, identity_of, read_card
from gerund.once import once
from gerund.watching import Follower

if TYPE_CHECKING:
    from gerund.observers.transformer import CaptionTransformer

_VERSION = 1  # Raise it when the decoding changes.


def trained_observer(name: str, file: Path, toolkit: Toolkit) -> Observer:
    card, weights = read_card(file), file_hash(file)
    classifier = toolkit.runner(Classifier, _its_classifier(name, card, toolkit))

    @once
    def network() -> "CaptionTransformer":
        from gerund.observers.transformer import load_transformer

        loaded = load_transformer(file, card)
        if file_hash(file) != weights:  # Or its captions would be stored as the old weights'.
            raise ModelError(f"{file} changed while it was in use; wait until its training ends")
        return loaded

    follower = Follower(
        f"observer{_VERSION}/{weights}",
        classifier.watcher(),
        lambda features: np.array([network().caption(features)]),
    )
    return DescribingObserver(name, follower)


def _its_classifier(name: str, card: Card, toolkit: Toolkit) -> Model:
    """The very weights that it was trained on: another model's features would be noise to it."""
    model = toolkit.model(CLASSIFIER)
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
