"""How right `search` is with class names as queries, and how fast over 100 stored hours."""

import logging
from pathlib import Path
from statistics import fmean

import clip_sets
import numpy as np
from clip_sets import SETS, print_heading, print_row
from processes import apart, empty_store, peak_and_seconds

import gerund
from gerund.descriptors.movement_head import Changes
from gerund.features.extractor import WHOLE
from gerund.features.subjects import Subject
from gerund.linalg import unit
from gerund.tasks.search_index import SHARD_WINDOWS, Shard, VectorIndex
from gerund.tasks.session import Config, Session
from gerund.video.identity import Stamp
from gerund.video.sampling import Span, windows
from gerund.video.source import VideoInfo

TOP, SIZES = 4, {"appearance": 768, "motion": 512}
VECTOR_SIZE = sum(SIZES.values())
SUBJECT = Subject(0, 0, 100, 100, travel=1, speed=0.5, abruptness=2)
QUERIES = (
    ("new", "surfing"),
    ("new", "cooking"),
    ("new, a movement", "a dog running"),
    ("asked before", "surfing"),
)


def main() -> None:
    parser = clip_sets.arguments(__doc__)
    parser.add_argument("--only", choices=["precision", "speed"])
    options = parser.parse_args()
    logging.getLogger("gerund").setLevel(logging.ERROR)
    if options.only != "precision":
        report_speed()
    if options.only != "speed":
        report_precision([clip_sets.load(options.data, name) for name in SETS[:2]])


def report_precision(sets: list[clip_sets.ClipSet]) -> None:
    labels = {str(v): label for c in sets for v, label in zip(c.videos, c.labels, strict=True)}
    sizes = {query: [*labels.values()].count(query) for query in sorted(set(labels.values()))}
    print_heading("Top 4", "Precision, %", "Of classes with 4 clips or more", "Distinct videos, %")
    for name, settings in {"`default`": {}, "`--keyframes-only`": {"keyframes_only": True}}.items():
        found = {query: gerund.search(query, labels, top=TOP, **settings) for query in sizes}
        right = {q: fmean(labels[hit.video] == q for hit in hits) for q, hits in found.items()}
        shares = (
            right.values(),
            [right[query] for query, size in sizes.items() if size >= TOP],
            [len({hit.video for hit in hits}) / TOP for hits in found.values()],
        )
        print_row(name, *(f"{100 * fmean(each):.1f}" for each in shares))


def report_speed() -> None:
    print_heading("Stored", "Query", "Peak, GB", "Seconds")
    for videos, seconds in ((10, 3600), (100, 3600), (6000, 60)):
        with empty_store() as cache:
            apart(fill_store, folder := cache / "videos", videos, seconds)
            for kind, query in QUERIES:
                figures = peak_and_seconds("search", query, folder)
                print_row(f"{videos:,} x {seconds} s", kind, *figures)


def fill_store(folder: Path, videos: int, seconds: int) -> None:
    random = np.random.default_rng(0)
    folder.mkdir()
    with Session(Config()) as session:
        store = session.store
        index = VectorIndex(session.pipeline, session.ensemble().descriptors, SIZES, WHOLE)
        for number in range(videos):
            (file := folder / f"{number}.mp4").write_text("video")
            store.put_file(str(file), Stamp.of(str(file)), content := f"{number:032x}")
            store.put_info(content, VideoInfo(seconds))
            spans = windows(seconds)
            for first in range(0, len(spans), SHARD_WINDOWS):
                index.put(
                    content, random_shard(first, spans[first : first + SHARD_WINDOWS], random)
                )


def random_shard(first: int, spans: list[Span], random: np.random.Generator) -> Shard:
    """A fixed camera's, with a subject in every window."""
    vectors = unit(random.standard_normal((len(spans), VECTOR_SIZE), np.float32))
    frames = unit(random.standard_normal((len(spans), 4, SIZES["appearance"]), np.float32))
    measures = np.tile(Changes.measures(SUBJECT), (len(spans), 1))
    changes = np.hstack([frames.reshape(len(spans), -1), measures]).astype(np.float16)
    places = np.array([(*span, *SUBJECT.box) for span in spans])
    return Shard.of(first, vectors, {"change": changes}, places)


if __name__ == "__main__":
    main()
