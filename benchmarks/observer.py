"""Trains the paper's observer on model-written captions, and tests it on clips it has not seen.

The control is the same in every way, except that each clip's features belong to another clip.
"""

import json
import random
import re
import tempfile
from dataclasses import replace
from pathlib import Path

import clip_sets
import numpy as np
from clip_sets import SETS, print_heading, print_row

import gerund
from gerund.descriptors.paper.objects import CLASSIFIER, ObjectClassifier
from gerund.descriptors.paper.observer_file import OBSERVER_FILE, read_card
from gerund.descriptors.paper.transformer import CaptionTransformer, load_transformer
from gerund.io.activitynet import Event
from gerund.linalg import Array
from gerund.models.encoders import EMBEDDER, SentenceEncoder
from gerund.tasks.session import Config, Session
from gerund.tasks.training.data import Captioned, Example, gather_examples
from gerund.tasks.training.trainer import mean_loss

TEST_SHARE = 0.25


def main() -> None:
    parser = clip_sets.arguments(__doc__)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    shuffler = random.Random(options.seed)
    videos = [video for name in SETS for video in clip_sets.load(options.data, name).videos]
    training, test = split(captioned(videos), shuffler)
    session = Session(Config())
    models = session.model_set()
    embedder = models.runner(SentenceEncoder, EMBEDDER)

    observer = trained(training, options.seed)
    others = shuffler.sample(training, len(training))
    mismatched = [replace(a, events=b.events) for a, b in zip(training, others, strict=True)]
    control = trained(mismatched, options.seed)
    with tempfile.TemporaryFile() as scratch:
        extractor = models.runner(ObjectClassifier, CLASSIFIER).extractor()
        own = list(gather_examples(session.pipeline, test, extractor, scratch)[0].values())
        swapped = [
            [Example(each.caption, other[0].features) for each in clip]
            for clip, other in zip(own, shuffler.sample(own, len(own)), strict=True)
        ]
        rows = {
            "The observer": measure(observer, own, embedder),
            "The same, fed shuffled features": measure(observer, swapped, embedder),
            "Trained on shuffled features": measure(control, own, embedder),
        }
    print(f"\n{len(training)} clips to train and validate on, and {len(test)} unseen")
    print_heading(
        "On unseen clips", "Loss", "Cosine", "Clips with a higher loss than the first row"
    )
    for name, (losses, cosines) in rows.items():
        worse = (losses > rows["The observer"][0]).sum()
        print_row(name, with_error(losses), with_error(cosines), worse)
    for clip in own[:: len(own) // 6]:
        print(f"{observer.caption(clip[0].features)!r}, where SmolVLM2 said {clip[0].caption!r}")


def captioned(videos: list[Path]) -> list[Captioned]:
    recognizer = gerund.Recognizer("moving, resting", "sentences", explain=True)
    found = []
    for video, answer in zip(videos, recognizer.label_many(videos), strict=True):
        assert answer.explanation
        events = [Event(c.text, c.start, c.end) for c in answer.explanation.decided.captions]
        found.append(Captioned(f"clip{len(found)}", str(video), events))
    return found


def split(clips: list[Captioned], shuffler: random.Random) -> tuple[list[Captioned], ...]:
    """Clips that were cut from one source video stay on one side."""

    def source(clip: Captioned) -> str:
        stem = Path(clip.path).stem
        return re.sub(r"_c\d+$|_[a-z_]+?_[fhul]_[cn]m_np\d_\w+$", "", stem)

    sources = sorted({source(clip) for clip in clips})
    unseen = set(shuffler.sample(sources, round(TEST_SHARE * len(sources))))
    return tuple([c for c in clips if (source(c) in unseen) == side] for side in (False, True))


def trained(clips: list[Captioned], seed: int) -> CaptionTransformer:
    with tempfile.TemporaryDirectory() as name:
        folder, annotations = Path(name), {}
        for clip in clips:
            (folder / f"{clip.id}{Path(clip.path).suffix}").symlink_to(Path(clip.path).resolve())
            annotations[clip.id] = {
                "sentences": [event.text for event in clip.events],
                "timestamps": [[event.start, event.end] for event in clip.events],
            }
        (file := folder / "annotations.json").write_text(json.dumps(annotations))
        options = gerund.TrainingOptions(seed=seed)
        result = gerund.train_observer(folder, file, folder / "observer", options=options)
        weights = Path(result.observer, OBSERVER_FILE)
        return load_transformer(weights, read_card(weights))


def measure(
    network: CaptionTransformer, clips: list[list[Example]], embedder: SentenceEncoder
) -> tuple[Array, Array]:
    """For each clip: the loss on its captions, and how near to them the network's own comes."""
    losses = [mean_loss(network, clip, len(clip)) for clip in clips]
    said = embedder.embed([network.caption(clip[0].features) for clip in clips])
    meant = embedder.embed([" ".join(each.caption for each in clip).lower() for clip in clips])
    return np.array(losses), (said * meant).sum(axis=1)


def with_error(values: Array) -> str:
    return f"{values.mean():.2f} ± {values.std(ddof=1) / np.sqrt(len(values)):.2f}"


if __name__ == "__main__":
    main()
