"""How right gerund is on footage from fixed cameras, from the actions' names alone.

The videos that it makes from the clips are kept in a folder of your choice.
"""

import csv
import logging
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

import clip_sets
from clip_sets import FIGHTS, TRIMMED, UNTRIMMED, load_camera, print_heading, print_row
from joined_videos import encoded_again, with_a_swaying_patch, write

import gerund
from gerund.descriptors.background.verbs import Manner, manner_of

Figures = Iterator[tuple[str, str]]

_OPPOSITES = ("sitting down", "standing up")
_TIMED = 15  # clips of each set, or a few more


def main() -> None:
    every = naming, direction, alarms, events, encoding, poses, searching, timing
    parts = {each.__name__: each for each in every}
    parser = clip_sets.arguments(__doc__)
    parser.add_argument("folder", type=Path, help="for the videos that are made")
    parser.add_argument("--methods", nargs="*", default=["default", "best", "fast"])
    parser.add_argument("--parts", nargs="*", default=parts, choices=parts)
    options = parser.parse_args()
    logging.getLogger("gerund").setLevel(logging.ERROR)
    options.folder.mkdir(parents=True, exist_ok=True)
    print_heading("", *(f"`{method}`" for method in options.methods))
    for part in options.parts:
        columns = (parts[part](options.data, each, options.folder) for each in options.methods)
        for row in zip(*columns, strict=True):
            print_row(row[0][0], *(figure for _, figure in row))


def naming(data: Path, method: str, folder: Path) -> Figures:
    results = [
        gerund.evaluate(data / "cameras" / name, method=method, as_label=True).results[0]
        for name in TRIMMED
    ]
    for name, result in zip(TRIMMED, results, strict=True):
        yield f"{name}: top-1", f"{result.top1:.1f}"
    yield "Mean top-1", f"{fmean(each.top1 for each in results):.1f}"
    errors = (f"{each.answers.calibration_error:.2f}" for each in results)
    yield "Calibration error on each", " / ".join(errors)


def direction(data: Path, method: str, folder: Path) -> Figures:
    clips = load_camera(data, "arid")
    pairs = [p for p in zip(clips.videos, clips.labels, strict=True) if p[1] in _OPPOSITES]
    videos, labels = zip(*pairs, strict=True)
    backwards = [encoded_again(v, folder / f"back-{v.name}", is_reversed=True) for v in videos]
    forward, backward = (answers(own, _OPPOSITES, method, True) for own in (videos, backwards))
    yield "Sitting down or standing up: right", f"{agreement(forward, labels):.0f}"
    yield "The same backwards: the other answer", f"{100 - agreement(backward, labels):.0f}"


def alarms(data: Path, method: str, folder: Path) -> Figures:
    clips = load_camera(data, FIGHTS)

    def flagged(label: str, action: str) -> str:
        videos = [v for v, own in zip(clips.videos, clips.labels, strict=True) if own == label]
        return f"{agreement(answers(videos, [action], method), [action] * len(videos)):.0f}"

    fights = (flagged(label, "fighting") for label in ("fighting", "none"))
    yield '"fighting": fights named / calm clips flagged', " / ".join(fights)
    yield '"stealing": calm clips flagged', flagged("none", "stealing")


def events(data: Path, method: str, folder: Path) -> Figures:
    for name in UNTRIMMED:
        result = gerund.evaluate_events(data / "cameras" / f"{name}.csv", method=method).overall()
        yield f"{name}: event F1 at an IoU of 0.5", f"{result.at[0.5].f1:.0f}"
        yield f"{name}: events touched", f"{result.touched} of {result.events}"
        if result.event_free_videos:
            alarmed = f"{result.event_free_videos_with_alarm} of {result.event_free_videos}"
            yield f"{name}: videos with no event, but an alarm", alarmed


def encoding(data: Path, method: str, folder: Path) -> Figures:
    clips = load_camera(data, "ut-interaction")
    again = [encoded_again(v, folder / f"again-{v.stem}.mp4") for v in clips.videos]
    for kind, is_forced in (("answer", False), ("forced choice", True)):
        both = (answers(own, clips.actions, method, is_forced) for own in (clips.videos, again))
        yield f"ut-interaction encoded again: the same {kind}", f"{agreement(*both):.0f}"


def poses(data: Path, method: str, folder: Path) -> Figures:
    """Stills stand for held poses. Each is shown for 2 s, while a small part of it moves."""
    clips = clip_sets.load(data, "ucf101-stills")
    stills = dict(zip(clips.labels, clips.videos, strict=True))
    labels = [each for each in stills if not (manner_of(each) or Manner()).is_movement][::3]
    for place, (x, y) in {"in its middle": (205, 145), "in a corner": (20, 270)}.items():
        videos = [
            write(with_a_swaying_patch(stills[label], x, y), folder / f"pose-{x}-{label}.mp4")
            for label in labels
        ]
        alone = [answers([v], [label], method)[0] for v, label in zip(videos, labels, strict=True)]
        both = alone, answers(videos, clips.actions, method, True)
        figures = " / ".join(f"{agreement(each, labels):.0f}" for each in both)
        yield f"A still with motion {place}: named when offered alone / top-1", figures


def searching(data: Path, method: str, folder: Path) -> Figures:
    with (data / "cameras" / "urfd.csv").open(encoding="utf-8") as file:
        falls = {Path(row["path"]).name: row for row in csv.DictReader(file) if row["start"]}
    hits = gerund.search("a person falling", data / "cameras" / "urfd", method, top=len(falls))
    found = {
        hit.video
        for hit in hits
        if (fall := falls.get(Path(hit.video).name))
        and max(hit.start, float(fall["start"])) < min(hit.end, float(fall["end"]))
    }
    yield f"`search` in urfd: falls among the first {len(falls)} hits", f"{len(found)}"
    clips, shares = load_camera(data, "arid"), []
    for action in clips.actions:
        own = {
            str(v) for v, label in zip(clips.videos, clips.labels, strict=True) if label == action
        }
        shares.append(fmean(h.video in own for h in gerund.search(action, clips.folder, method)))
    yield "`search` in arid: precision of the first 10 hits", f"{100 * fmean(shares):.0f}"


def timing(data: Path, method: str, folder: Path) -> Figures:
    """With the models loaded and nothing stored. The methods take turns, set by set."""
    sets = {name: load_camera(data, name).videos for name in (*TRIMMED, FIGHTS)}
    web = clip_sets.load(data, "kinetics400").videos
    with gerund.Recognizer(_OPPOSITES, forced_choice=True) as sorter:
        sets["kinetics400, no box"] = [p.video for p in sorter.label_many(web) if not p.box]
    with gerund.Recognizer(_OPPOSITES, method, cache=False) as recognizer:
        recognizer.label(web[0])
        for name, videos in sets.items():
            some, start = videos[:: max(len(videos) // _TIMED, 1)], time.perf_counter()
            count = len([*recognizer.label_many(some)])
            yield f"{name}: ms per clip", f"{1000 * (time.perf_counter() - start) / count:.0f}"


def answers(
    videos: Sequence[Path], actions: Sequence[str], method: str, is_forced: bool = False
) -> list[str | None]:
    with gerund.Recognizer(actions, method, forced_choice=is_forced) as recognizer:
        return [each.action for each in recognizer.label_many(videos)]


def agreement(ones: Sequence[str | None], others: Sequence[str | None]) -> float:
    return 100 * fmean(one == other for one, other in zip(ones, others, strict=True))


if __name__ == "__main__":
    main()
