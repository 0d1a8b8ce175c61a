"""How far the answers can be trusted: "none of these", calibration, and several actions at once."""

import logging
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path
from random import Random
from statistics import fmean
from typing import NamedTuple

import av
import clip_sets
import idle_footage
import numpy as np
from clip_sets import SETS, ClipSet, print_heading, print_row, reworded

import gerund
from gerund.descriptors.background.vocabulary import synonyms_of, vocabulary
from gerund.io.language import as_words
from gerund.tasks.evaluation.metrics import calibration_error


class Answer(NamedTuple):
    label: str
    is_offered: bool
    is_named: bool
    is_right: bool
    score: float


def main() -> None:
    parser = clip_sets.arguments(__doc__)
    parser.add_argument("scenes", type=Path, help="a folder of JPEG photographs of empty scenes")
    parser.add_argument("--methods", nargs="*", default=["default", "fast", "best", "paper"])
    parser.add_argument("--lists", type=int, default=60, help="drawn for each size")
    options = parser.parse_args()
    logging.getLogger("gerund").setLevel(logging.ERROR)
    sets = [clip_sets.load(options.data, name) for name in SETS]

    print_heading(
        "5 actions",
        "Set",
        "Named rightly",
        "Others given null",
        "Those not in the vocabulary",
        "ECE",
        "ECE, offered clips",
        "ECE, all actions",
    )
    for method in options.methods:
        fives = [answers(clips, 5, options.lists, method) for clips in sets]
        wholes = [answers(clips, len(clips.actions), 1, method) for clips in sets]
        for clips, five, whole in zip(sets, fives, wholes, strict=True):
            report_five(f"`{method}`", clips.name, five, whole, unlisted_in(clips.actions))
        report_five(f"`{method}`", "All four", [*chain(*fives)], [*chain(*wholes)], ())
    print_heading(
        "Actions", "Named rightly", "Others given null", "ECE", "Right, of scores from 0.7 to 0.9"
    )
    for size in (1, 3, 20, 100, 300):
        report_size([each for each in sets if len(each.actions) > size], size, options.lists // 3)
    print_heading("Wording", "Named rightly", "Others given null")
    for wording in ("same", "broader", "de", "ru"):
        report_wording(sets[:2], wording, options.lists)
    print_heading("Given null", "Pictures", "1 action", "5 actions", "400 actions")
    report_idle(sets[1], options.scenes)
    print_heading("Multi-label", "Recall", "Precision")
    report_pairs(sets[0], options.lists)


def answers(
    clips: ClipSet, size: int, lists: int, method: str = "default", language: str = "en"
) -> list[Answer]:
    """The lists are drawn from the classes with clips, and from the others once those run out."""
    random, filled, found = Random(size), sorted(set(clips.labels)), []
    others = [action for action in clips.actions if action not in filled]
    for _ in range(lists):
        count = min(size, len(filled) if size == len(clips.actions) else len(filled) // 2)
        offered = random.sample(filled, count) + random.sample(
            others, min(size - count, len(others))
        )
        predictions = gerund.Recognizer(offered, method, language=language).label_many(clips.videos)
        for label, each in zip(clips.labels, predictions, strict=True):
            truth = label if label in offered else None
            score = np.nan if each.score is None else each.score
            found.append(Answer(label, bool(truth), bool(each.action), each.action == truth, score))
    return found


def report_five(
    method: str, name: str, five: list[Answer], whole: list[Answer], unlisted: Collection[str]
) -> None:
    print_row(
        method,
        name,
        *shares_right(five),
        percent([a.is_right for a in five if not a.is_offered and a.label in unlisted]),
        error_of(mixed(five, outside=0.5)),
        error_of(mixed(five, outside=0)),
        error_of(whole),
    )


def report_size(sets: Sequence[ClipSet], size: int, lists: int) -> None:
    """In the mix of clips that the scores assume."""
    found = []
    for clips in sets:
        found += mixed(answers(clips, size, lists), clip_sets.outside_share(size))
    likely = [each.is_right for each in found if each.is_named and 0.7 <= each.score < 0.9]
    print_row(size, *shares_right(found), error_of(found), percent(likely))


def report_wording(sets: Sequence[ClipSet], wording: str, lists: int) -> None:
    """Broader words overlap, so each is offered alone. It may rightly fit other clips too."""
    size, language = (1 if wording == "broader" else 5), (wording if len(wording) == 2 else "en")
    worded = (reworded(clips, wording) for clips in sets)
    found = [each for clips in worded for each in answers(clips, size, lists, language=language)]
    print_row(wording, *shares_right(found))


def report_idle(clips: ClipSet, scenes: Path) -> None:
    """A card that names an action is asked about that action."""
    random = Random(0)
    named = random.sample(clips.actions, 60)
    kinds = {
        "Blank screens": idle_footage.blanks(seed=1),
        "Title cards": idle_footage.plain_cards(seed=1),
        "Cards that name the action": idle_footage.naming_cards(named, seed=1),
        "Scenes and objects": idle_footage.scenes(scenes),
    }
    whole = gerund.Recognizer(clips.actions)
    for kind, pictures in kinds.items():
        with tempfile.TemporaryDirectory() as folder:
            videos, nulls = idle_footage.as_videos(pictures, Path(folder, "idle")), []
            for video, action in zip(videos, named, strict=False):
                lists = [action], [action, *random.sample(clips.actions, 4)]
                asked = [*map(gerund.Recognizer, lists), whole]
                nulls.append([each.label(video).action is None for each in asked])
        print_row(kind, len(videos), *map(percent, zip(*nulls, strict=True)))


def report_pairs(clips: ClipSet, count: int) -> None:
    """Two clips of different classes in one video, with their actions and three others offered."""
    random, filled = Random(0), sorted(set(clips.labels))
    layouts = {
        "One clip": lambda first, _: first,
        "One after the other": lambda *both: np.concatenate(both),
        "Side by side": lambda *both: np.concatenate(both, axis=2),
    }
    tallies = {layout: [] for layout in layouts}
    for _ in range(count):
        offered = random.sample(filled, 5)
        pairs = list(zip(clips.videos, clips.labels, strict=True))
        both = [
            frames_of(random.choice([v for v, label in pairs if label == each]))
            for each in offered[:2]
        ]
        recognizer = gerund.Recognizer(offered, multi_label=True)
        for layout, join in layouts.items():
            shown = set(offered[: 1 if layout == "One clip" else 2])
            present = {each.action for each in recognizer.label(join(*both)).present}
            tallies[layout].append((len(present & shown), len(shown), len(present)))
    for layout, fused in tallies.items():
        right, shown, named = np.sum(fused, axis=0)
        print_row(layout, f"{100 * right / shown:.1f}", f"{100 * right / named:.1f}")


def frames_of(video: Path) -> np.ndarray:
    with closing(av.open(video)) as container:
        frames = [
            f.to_ndarray(width=320, height=240, format="rgb24") for f in container.decode(video=0)
        ]
    return np.stack([frames[at * len(frames) // 32] for at in range(32)])


def unlisted_in(actions: Sequence[str]) -> set[str]:
    """Those whose words no background phrase has."""
    words = [*map(as_words, actions)]
    synonyms = synonyms_of(
        words, np.zeros((len(words), len(vocabulary().names))), least_closeness=1
    )
    return {action for action, own in zip(actions, synonyms, strict=True) if not own.any()}


def mixed(found: Sequence[Answer], outside: float) -> list[Answer]:
    """With that share of clips that show no offered action."""
    offered, others = ([a for a in found if a.is_offered is kind] for kind in (True, False))
    return offered + Random(0).choices(others, k=round(len(offered) * outside / (1 - outside)))


def shares_right(found: Sequence[Answer]) -> Iterator[str]:
    return (percent([a.is_right for a in found if a.is_offered is kind]) for kind in (True, False))


def error_of(found: Sequence[Answer]) -> str:
    scores, is_right = np.array([a.score for a in found]), np.array([a.is_right for a in found])
    return f"{calibration_error(scores, is_right):.3f}"


def percent(truths: Sequence[bool]) -> str:
    return f"{100 * fmean(truths):.1f}" if truths else ""


if __name__ == "__main__":
    main()
