"""From videos and their annotations to an observer."""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from gerund.errors import UsageError, VideoError
from gerund.models.classifier import CLASSIFIER, Classifier
from gerund.models.devices import choose_engine
from gerund.models.text_vectors import digest
from gerund.models.toolkit import Toolkit
from gerund.observers.observer_file import Card, identity_of
from gerund.observers.vocabulary import Vocabulary, words_in
from gerund.paths import File, Files
from gerund.training.corpus import Captioned, read_corpus
from gerund.training.examples import Example, gather_examples
from gerund.training.options import TrainingOptions, TrainingResult

_MAY_CHANGE = ("epochs", "patience")


def train_observer(
    videos: Files,
    annotations: File,
    output: File,
    *,
    validation: File | None = None,
    options: TrainingOptions | None = None,
    model: File = CLASSIFIER.default,
    device: str = "auto",
    engine: str = "auto",
    cache: bool = True,
) -> TrainingResult:
    """Train the paper's observer into the folder `output`, or resume the training that is there.

    Args:
        videos: Files and folders. A video is matched to its captions by its stem.
        annotations: A file in the ActivityNet Captions format.
        validation: Another. Without it, a tenth of the videos is held out.
        model: The object classifier whose features the observer reads.
    """
    options = options or TrainingOptions()
    learning, checking = read_corpus(videos, annotations, validation, options.seed)
    captions = [event.text for video in learning for event in video.events]
    if not any(map(words_in, captions)):
        raise UsageError(f"{annotations}: its captions hold no words")
    toolkit = Toolkit(choose_engine(device, engine), {CLASSIFIER.name: model})
    classifier = toolkit.runner(Classifier, CLASSIFIER)
    identity = identity_of(classifier.model)
    run = {key: value for key, value in asdict(options).items() if key not in _MAY_CHANGE}
    run |= {"videos or captions": _digest(learning, checking), "features": identity}

    from gerund.training.trainer import is_finished, train
    from gerund.training.workshop import open_workshop

    with (
        open_workshop(Path(output).expanduser(), run) as workshop,
        tempfile.TemporaryFile(dir=workshop.folder) as scratch,
    ):
        if is_finished(workshop.losses, options):
            return TrainingResult(os.fspath(output), tuple(workshop.losses), ())
        toolkit.prepare()
        found, failed = gather_examples(learning + checking, classifier.watcher(), scratch, cache)
        examples = _examples(learning, found, "training"), _examples(checking, found, "validation")
        record = {
            "annotations": Path(annotations).name,
            "videos": sum(each.id in found for each in learning),
            "captions": len(examples[0]),
        }
        card = Card(
            Vocabulary.of(captions).words,
            examples[0][0].features.shape[1],
            options.width,
            options.layers,
            classifier.model.source,
            identity,
            record,
        )
        train(card, *examples, workshop, options, toolkit.engine.device)
    unreadable = tuple(str(each.video) for each in failed)
    return TrainingResult(os.fspath(output), tuple(workshop.losses), unreadable)


def _digest(*parts: Sequence[Captioned]) -> str:
    return digest("corpus", [[(each.id, each.events) for each in part] for part in parts])


def _examples(
    videos: Sequence[Captioned], found: dict[str, list[Example]], purpose: str
) -> list[Example]:
    examples = [example for video in videos for example in found.get(video.id, ())]
    if not examples:
        raise VideoError(f"no video for {purpose} could be read at the times of its captions")
    return examples
