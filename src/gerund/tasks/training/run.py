"""From videos and their annotations to an observer."""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from gerund.descriptors.paper.objects import CLASSIFIER, ObjectClassifier
from gerund.descriptors.paper.observer_file import CaptionVocabulary, Card, identity_of, words_in
from gerund.errors import UsageError, VideoError
from gerund.files import File, Files
from gerund.models.encoders import digest
from gerund.results import TrainingResult
from gerund.tasks.session import Config, Session
from gerund.tasks.training.data import Captioned, Example, gather_examples, read_corpus
from gerund.types import TrainingOptions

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
    config = Config(models={CLASSIFIER.name: model}, device=device, engine=engine, cache=cache)
    session = Session(config, keeps_models=True)
    classifier = session.model_set().runner(ObjectClassifier, CLASSIFIER)
    identity = identity_of(classifier.model)
    run = {key: value for key, value in asdict(options).items() if key not in _MAY_CHANGE}
    run |= {"videos or captions": _digest(learning, checking), "features": identity}

    from gerund.tasks.training.trainer import is_finished, open_checkpoint_dir, train

    with (
        session,
        open_checkpoint_dir(Path(output).expanduser(), run) as checkpoints,
        tempfile.TemporaryFile(dir=checkpoints.folder) as scratch,
    ):
        if is_finished(checkpoints.losses, options):
            return TrainingResult(os.fspath(output), tuple(checkpoints.losses), ())
        classifier.prepare()
        found, failed = gather_examples(
            session.pipeline, learning + checking, classifier.extractor(), scratch
        )
        examples = _examples(learning, found, "training"), _examples(checking, found, "validation")
        record = {
            "annotations": Path(annotations).name,
            "videos": sum(each.id in found for each in learning),
            "captions": len(examples[0]),
        }
        card = Card(
            CaptionVocabulary.of(captions).words,
            examples[0][0].features.shape[1],
            options.width,
            options.layers,
            classifier.model.source,
            identity,
            record,
        )
        train(card, *examples, checkpoints, options, classifier.engine.device)
    unreadable = tuple(str(each.input.name) for each in failed)
    return TrainingResult(os.fspath(output), tuple(checkpoints.losses), unreadable)


def _digest(*parts: Sequence[Captioned]) -> str:
    return digest("corpus", [[(each.id, each.events) for each in part] for part in parts])


def _examples(
    videos: Sequence[Captioned], found: dict[str, list[Example]], purpose: str
) -> list[Example]:
    examples = [example for video in videos for example in found.get(video.id, ())]
    if not examples:
        raise VideoError(f"no video for {purpose} could be read at the times of its captions")
    return examples
