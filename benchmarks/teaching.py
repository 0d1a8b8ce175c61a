"""What examples gain in front of a fixed camera, what a correction costs, and how fast it is."""

import csv
import logging
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from random import Random
from statistics import fmean, median

import clip_sets
import numpy as np
from clip_sets import FIGHTS, SETS, TRIMMED, ClipSet, load_camera, print_heading, print_row
from page import serving
from processes import GERUND, cost_of

import gerund
from gerund.features.inputs import VideoInput
from gerund.tasks.evaluation.metrics import calibration_error
from gerund.tasks.session import Config, Session
from gerund.video.identity import SETTLING_SECONDS, Stamp

SHOTS, ROUNDS = 4, 3
Figures = Iterator[tuple[str, str]]

# From a clip's name, its person or its scene.
_GROUPS: dict[str, Callable[[str], str]] = {
    "weizmann": lambda stem: re.sub(r"\d", "", stem.split("_")[0]),
    "ut-interaction": lambda stem: stem.split("_")[1],
    "arid": lambda stem: stem.split("_")[1],
}


def main() -> None:
    parts = {each.__name__: each for each in (few, fights, falls, corrections, speed, page)}
    parser = clip_sets.arguments(__doc__)
    parser.add_argument("--method", default="default")
    parser.add_argument("--parts", nargs="*", default=parts, choices=parts)
    options = parser.parse_args()
    logging.getLogger("gerund").setLevel(logging.ERROR)
    print_heading("", f"`{options.method}`")
    for part in options.parts:
        for row in parts[part](options.data, options.method):
            print_row(*row)


def by_action(clips: ClipSet, indices: Iterable[int]) -> dict[str | None, list[Path]]:
    found: dict[str | None, list[Path]] = {}
    for i in indices:
        label = clips.labels[i] if clips.labels[i] in clips.actions else None
        found.setdefault(label, []).append(clips.videos[i])
    return found


def few(data: Path, method: str) -> Figures:
    """Each person or scene in turn is tested, with examples from the others."""
    means = []
    for clips in (load_camera(data, name) for name in TRIMMED):
        groups, random = [_GROUPS[clips.name](video.stem) for video in clips.videos], Random(0)
        plain, forced = (
            gerund.Recognizer(clips.actions, method, forced_choice=f) for f in (False, True)
        )
        top1, answers = [], []
        for held in sorted({*groups}) * ROUNDS:
            others = by_action(clips, (i for i, group in enumerate(groups) if group != held))
            examples = {a: random.sample(own, min(SHOTS, len(own))) for a, own in others.items()}
            tested = {clips.videos[i]: clips.labels[i] for i, g in enumerate(groups) if g == held}
            for base, found in ((forced, top1), (plain, answers)):
                predictions = base.with_actions(clips.actions, examples=examples).label_many(tested)
                found += [(p.score, p.action == tested[Path(p.video)]) for p in predictions]
        means.append(100 * fmean(is_right for _, is_right in top1))
        error = calibration_error(*map(np.array, zip(*answers, strict=True)))
        yield f"{clips.name}: top-1 / calibration error", f"{means[-1]:.1f} / {error:.2f}"
    yield "Mean top-1", f"{fmean(means):.1f}"


def fights(data: Path, method: str) -> Figures:
    """The lower-numbered half of each class teaches, and then the other."""
    clips, named = load_camera(data, FIGHTS), {}
    labels, base = np.array(clips.labels), gerund.Recognizer(clips.actions, method)
    halves = zip(
        *(np.array_split(np.flatnonzero(labels == x), 2) for x in sorted({*labels})), strict=True
    )
    low, high = (np.concatenate(each).tolist() for each in halves)
    for taught, tested in ((low, high), (high, low)):
        recognizer = base.with_actions(clips.actions, examples=by_action(clips, taught))
        answers = recognizer.label_many([clips.videos[i] for i in tested])
        named |= {i: bool(each.action) for i, each in zip(tested, answers, strict=True)}
    shares = (fmean(v for i, v in named.items() if labels[i] == x) for x in ("fighting", "none"))
    yield "Fights named / calm clips flagged", " / ".join(f"{100 * x:.0f}" for x in shares)


def falls(data: Path, method: str) -> Figures:
    """Four times, 5 falls and 5 videos without one teach. `evaluate` leaves those videos out."""
    with (table := data / "cameras" / "urfd.csv").open(encoding="utf-8") as file:
        rows = [
            row | {"path": (table.parent / row["path"]).resolve()} for row in csv.DictReader(file)
        ]
    kinds, scores = [[r for r in rows if bool(r["start"]) == has] for has in (True, False)], []
    with tempfile.TemporaryDirectory() as folder:
        for random in map(Random, range(4)):
            with (examples := Path(folder, "examples.csv")).open("w", encoding="utf-8") as file:
                (writer := csv.DictWriter(file, rows[0])).writeheader()
                writer.writerows(row for own in kinds for row in random.sample(own, 5))
            made = gerund.teach(examples, Path(folder, "a.gerund"), method=method)
            scores.append(
                gerund.evaluate_events(table, detector=made.detector).overall().at[0.5].f1
            )
    yield (
        "urfd: event F1 at an IoU of 0.5",
        f"{fmean(scores):.0f} ({min(scores):.0f} to {max(scores):.0f})",
    )


def corrections(data: Path, method: str) -> Figures:
    """Each wrong clip is corrected alone. A web set is offered every other one of its classes."""
    sets = [load_camera(data, name) for name in (*TRIMMED, FIGHTS)]
    for clips in (*sets, *(clip_sets.load(data, name) for name in SETS[:3])):
        offered = clips.actions if clips in sets else sorted({*clips.labels})[::2]
        pairs = zip(clips.videos, clips.labels, strict=True)
        truths = {str(video): label if label in offered else None for video, label in pairs}
        base = gerund.Recognizer(offered, method)
        before = _right(base, truths)
        gains = [
            len(_right(base.with_actions(offered, examples={truths[v]: v}), truths) - {v})
            - len(before)
            for v in truths.keys() - before
        ]
        name = f"{clips.name}: other clips gained by each of {len(gains)} corrections"
        yield name, f"{fmean(gains):+.2f} ({min(gains):+} to {max(gains):+})"


def _right(recognizer: gerund.Recognizer, truths: Mapping[str, str | None]) -> set[str]:
    return {p.video for p in recognizer.label_many(truths) if p.action == truths[p.video]}


def speed(data: Path, method: str) -> Figures:
    clips = load_camera(data, "arid")
    with tempfile.TemporaryDirectory() as name:
        stored_copies(clips.videos, folder := Path(name, "examples"), 2000, method)
        detector = Path(name, "a.gerund")
        call = (*GERUND, "teach", "--examples", folder, "--output", detector, f"--method={method}")
        cost_of(*call)  # The actions are embedded.
        yield "`teach` on 2,000 stored clips: GB, seconds", ", ".join(cost_of(*call).cells)
        label = cost_of(*GERUND, "label", clips.videos[0], "--detector", detector)
        yield "A stored clip's label with that detector: GB, seconds", ", ".join(label.cells)
        yield "Its size, in MB", f"{detector.stat().st_size / 1e6:.0f}"


def page(data: Path, method: str) -> Figures:
    """From sending a correction until all 500 labels are new. Most clips are a fixed camera's."""
    sets = [
        *(load_camera(data, name) for name in (*TRIMMED, FIGHTS)),
        clip_sets.load(data, SETS[0]),
    ]
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name, "clips")).mkdir()
        for video in [video for clips in sets for video in clips.videos][:500]:
            shutil.copyfile(video, folder / video.name)
        time.sleep(SETTLING_SECONDS)
        with serving(folder, Path(name)) as api:
            api.finish(api.start("label", actions=sets[2].actions))
            seconds = []
            for video in api.read("/videos").json()["videos"][::50]:
                start = time.perf_counter()
                api.correct(video["id"], sets[2].actions)
                seconds.append(time.perf_counter() - start)
    yield "A correction on the page, with 500 videos: seconds", f"{median(seconds):.2f}"


def stored_copies(videos: Sequence[Path], folder: Path, count: int, method: str) -> None:
    """Links to the clips, in their class folders. The store knows each path, so none is read."""
    with Session(Config(method)) as session:
        pooled = session.pool_each(
            (VideoInput.of(str(v)) for v in videos), session.ensemble().pooler()
        )
        assert len([*pooled]) == len(videos)
        for number in range(count):
            video = videos[number % len(videos)]
            (folder / video.parent.name).mkdir(parents=True, exist_ok=True)
            (link := folder / video.parent.name / f"{number}{video.suffix}").symlink_to(
                video.resolve()
            )
            content = session.store.video_at(str(video), Stamp.of(str(video)))
            session.store.put_file(str(link), Stamp.of(str(link)), content)


if __name__ == "__main__":
    main()
