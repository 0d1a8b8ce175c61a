"""The paper's descriptors beside plain scripts on the same models, in one run."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import av
import clip_sets
import timm
import torch
from clip_sets import print_heading, print_row
from sentence_transformers import SentenceTransformer
from speed import each, label_all, race, spread
from timm.data import create_transform, resolve_model_data_config

import gerund
from gerund.models.devices import choose_engine
from gerund.models.embedder import EMBEDDER, Embedder
from gerund.models.registry import MODELS
from gerund.models.wordnet import embed_definitions, own_definitions, synsets
from gerund.video.sampling import label_spans

CLASSIFIER = MODELS["vit-base-21k"]


def main() -> None:
    parser = clip_sets.arguments(__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="the median of them is reported")
    parser.add_argument("--clips", type=int, default=16, help="taken evenly from each set")
    options = parser.parse_args()

    script = timm_script()
    print_heading("Clips a second", "timm script, fp32", "`objects`", "Ratio", "`paper`")
    for name in ("ucf101", "kinetics400"):
        clips = clip_sets.load(options.data, name)
        videos = spread(clips.videos, options.clips)
        jobs = [partial(each, script, videos)] + [
            partial(label_all, gerund.Recognizer(clips.actions, method, cache=False), videos)
            for method in ("objects", "paper")
        ]
        peer, objects, paper = (len(videos) / total for total in race(jobs, options.rounds))
        print_row(name, f"{peer:.2f}", f"{objects:.2f}", f"{objects / peer:.1f}x", f"{paper:.2f}")
    compare_definitions()


def timm_script() -> Callable[[Path], str]:
    """Eq. 3 alone, on as many frames as gerund takes, in one batch."""
    network = timm.create_model(f"hf-hub:{CLASSIFIER.source}", pretrained=True).eval()
    transform = create_transform(**resolve_model_data_config(network))

    def likeliest_object(video: Path) -> str:
        with av.open(str(video)) as container:
            rate = float(container.streams.video[0].average_rate or 25)
            frames = list(container.decode(video=0))
        spans = label_spans(len(frames) / rate)
        moments = [at for span in spans for at in span.moments(max(round(span.seconds), 1))]
        batch = torch.stack([transform(frames[int(at * rate)].to_image()) for at in moments])
        with torch.inference_mode():
            return str(network(batch).mean(dim=0).softmax(dim=0).argmax())

    return likeliest_object


def compare_definitions() -> None:
    """Once each, with the loading of the model."""
    model, classes = MODELS[EMBEDDER.default], CLASSIFIER.blueprint.classes
    texts = own_definitions(synsets(classes))
    start = time.perf_counter()
    reference = SentenceTransformer(model.source).encode(texts, normalize_embeddings=True)
    middle = time.perf_counter()
    vectors = embed_definitions(classes, Embedder(model, choose_engine()))
    peer, ours = middle - start, time.perf_counter() - middle
    print_heading("Seconds", "sentence-transformers", "gerund", "Ratio", "Lowest cosine")
    lowest = (reference * vectors).sum(axis=1).min()
    figures = (f"{peer:.0f}", f"{ours:.0f}", f"{peer / ours:.1f}x", f"{lowest:.3f}")
    print_row(f"{classes:,} definitions", *figures)


if __name__ == "__main__":
    main()
