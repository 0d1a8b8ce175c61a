"""Time and peak memory of `gerund evaluate` on as many stored videos as Kinetics-400 has.

The files are a few bytes each, and the store is filled with random descriptions of them.
"""

import argparse
from contextlib import closing
from pathlib import Path

import numpy as np
from clip_sets import print_heading, print_row
from processes import apart, empty_store, peak_and_seconds

from gerund.features.cache import stored_key
from gerund.features.changes import UNEVENNESS
from gerund.store import Features, Store
from gerund.tasks.evaluation.datasets import datasets
from gerund.tasks.session import Config, Session
from gerund.video.identity import Stamp
from gerund.video.sampling import label_spans
from gerund.video.source import VideoInfo

SECONDS = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--videos", type=int, default=250_000)
    parser.add_argument("--methods", nargs="*", default=["default", "paper"])
    options = parser.parse_args()
    print_heading(f"{options.videos:,} videos, 400 actions", "Peak, GB", "Seconds")
    with empty_store() as folder:
        apart(fill_store, folder / "videos", options.videos, options.methods)
        command = ["evaluate", folder / "videos"]
        for method in options.methods:
            call = [*command, "--dataset=kinetics400", f"--method={method}"]
            print_row(f"`{method}`", *peak_and_seconds(*call))
            whole = [*call, "--table", f"--report={folder / 'report'}"]
            print_row(f"`{method}`, the whole table and its report", *peak_and_seconds(*whole))


def fill_store(folder: Path, count: int, methods: list[str]) -> None:
    (span,), classes = label_spans(SECONDS), datasets()["kinetics400"].classes
    samples = {}  # By key, what one description looks like.
    for method in methods:
        for descriptor in Session(Config(method)).ensemble().descriptors.values():
            for extractor in descriptor.extractors:
                spec = extractor.frame_spec(span)
                black = np.zeros((spec.frames, spec.framing.side, spec.framing.side, 3), np.uint8)
                samples[stored_key(extractor, span)] = extractor.extract(black)
    random = np.random.default_rng(0)
    for name in classes:
        (folder / name).mkdir(parents=True)
    with closing(Store()) as store:
        for number in range(count):
            (file := folder / classes[number % len(classes)] / f"{number}.mp4").write_text("video")
            store.put_file(str(file), Stamp.of(str(file)), video := f"{number:032x}")
            store.put_info(video, VideoInfo(SECONDS))
            for key, sample in samples.items():
                if sample.dtype.kind == "U":  # Few distinct captions, since each must be embedded.
                    array = np.array([f"A person is {random.choice(classes)} outdoors."] * 3)
                else:
                    array = random.standard_normal(sample.shape, np.float32).astype(sample.dtype)
                store.put_features(video, key, span, Features(array, is_damaged=False))
            even = Features(np.zeros(2, np.float16), is_damaged=False)
            store.put_features(video, stored_key(UNEVENNESS, span), span, even)


if __name__ == "__main__":
    main()
