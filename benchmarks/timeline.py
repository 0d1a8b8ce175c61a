"""How right `timeline` is, and `label` on long videos. The videos are made from ucf101 and
kinetics400 clips, and are kept in a folder of your choice."""

import logging
from collections.abc import Sequence
from itertools import cycle, product
from pathlib import Path
from random import Random
from statistics import fmean, median

import clip_sets
import idle_footage
import numpy as np
from clip_sets import SETS, print_heading, print_row
from joined_videos import Clip, Joined, Part, in_a_scene, join, random_film, write

import gerund
from gerund.scoring.decision import Costs
from gerund.tasks import timeline
from gerund.tasks.evaluation.events.matching import iou

BOX = (360, 160, 240, 180)


def main() -> None:
    parser = clip_sets.arguments(__doc__)
    parser.add_argument("scenes", type=Path, help="a folder of JPEG photographs of empty scenes")
    parser.add_argument("folder", type=Path, help="for the videos that are made")
    parser.add_argument("--methods", nargs="*", default=["default", "fast"])
    parser.add_argument("--films", type=int, default=12)
    parser.add_argument("--costs", action="store_true", help="only compare costs, on other films")
    options = parser.parse_args()
    logging.getLogger("gerund").setLevel(logging.ERROR)
    options.folder.mkdir(parents=True, exist_ok=True)
    sets = [clip_sets.load(options.data, name) for name in SETS[:2]]
    by_set = [[*map(Clip, each.videos, each.labels)] for each in sets]
    seeds = range(100 * options.costs, 100 * options.costs + options.films)
    films = [random_film(clips, seed, options.folder) for seed, clips in zip(seeds, cycle(by_set))]

    print_heading(
        "", "Seconds right, %", "F1 at IoU 0.5", "Median boundary error, s", "Background, %"
    )
    if options.costs:
        for costs in product((0.5, 1, 2, 4, 8), (0.1, 0.5, 1, 2)):
            timeline.COSTS = Costs(*costs)
            print_row(costs, *judged(films, "default"))
        return
    for method in options.methods:
        print_row(f"`{method}`", *judged(films, method))
    everything = [*by_set[0], *by_set[1]]
    report_short_events(everything, options.scenes, options.folder)
    report_label(everything, options.folder)


def judged(films: Sequence[Joined], method: str) -> list[str]:
    seconds, background, errors, counts = [], [], [], np.zeros(2)
    for film in films:
        found = gerund.Recognizer(film.offered, method).timeline(film.video)
        for moment in np.arange(0.5, found.duration):
            truth = action_at(film.parts, moment)
            seconds.append(action_at(found, moment) == truth)
            background.append(truth is None)
        pairs = [
            (a, b) for a in film.parts for b in found if a.action == b.action and iou(a, b) > 0.5
        ]
        errors += [abs(error) for a, b in pairs for error in (a.start - b.start, a.end - b.end)]
        counts += 2 * len(pairs), len(film.parts) + len(found)
    figures = f"{100 * fmean(seconds):.1f}", f"{counts[0] / counts[1]:.3f}", f"{median(errors):.2f}"
    return [*figures, f"{100 * fmean(background):.0f}"]


def report_short_events(clips: Sequence[Clip], scenes: Path, folder: Path, count: int = 12) -> None:
    """Of clips that `label` names rightly on their own, with their action alone offered."""
    shuffled = Random(0).sample(clips, len(clips))
    known = [c for c in shuffled[: 2 * count] if gerund.label(c.video, [c.label]).action][:count]
    print_heading("Event, s", "Found", "Found with `--region`", "False segments")
    for seconds in (1, 2, 3, 5):
        found, false = np.zeros(2, int), 0
        for number, (clip, scene) in enumerate(zip(known, cycle(idle_footage.scenes(scenes)))):
            event = Part(clip.label, start := Random(number).uniform(3, 7), start + seconds)
            pictures = in_a_scene(scene, clip, start, seconds, BOX)
            video = write(pictures, folder / f"scene-{seconds}-{number}.mp4")
            for column, region in enumerate((None, BOX)):
                timeline = gerund.Recognizer([clip.label]).timeline(video, region=region)
                found[column] += any(iou(event, each) > 0 for each in timeline)
                false += sum(iou(event, each) <= 0 for each in timeline)
        print_row(seconds, *(f"{each} of {len(known)}" for each in found), false)


def report_label(clips: Sequence[Clip], folder: Path, count: int = 12) -> None:
    """Each clip of a film of 8 is asked about in turn, among 4 actions that the film lacks."""
    labels, named, nulls, several = sorted({each.label for each in clips}), [], [], []
    for random in map(Random, range(count)):
        shown = random.sample(labels, 8)
        chosen = [random.choice([c for c in clips if c.label == label]) for label in shown]
        video = join(chosen, shown, folder / f"mixed-{len(nulls) // 8}.mp4").video
        for action, other in zip(shown, [*shown[1:], shown[0]], strict=True):
            absent = random.sample([each for each in labels if each not in shown], 5)
            named.append(gerund.label(video, [action, *absent[:4]]).action == action)
            nulls.append(gerund.label(video, absent).action is None)
            present = gerund.label(video, [action, other, *absent[:3]]).present or ()
            several.append({action, other} <= {each.action for each in present})
    print_heading("`label`, 5 actions", "%")
    print_row("Names the one that fills an eighth", f"{100 * fmean(named):.0f}")
    print_row("Gives null where none is shown", f"{100 * fmean(nulls):.0f}")
    print_row("Tells of both where two are shown", f"{100 * fmean(several):.0f}")


def action_at(parts: Sequence[Part] | gerund.Timeline, moment: float) -> str | None:
    return next((each.action for each in parts if each.start <= moment < each.end), None)


if __name__ == "__main__":
    main()
