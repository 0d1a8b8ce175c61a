"""What examples gain, cross-validated: each clip is tested with up to 4 others of its class."""

import logging
from collections.abc import Collection
from random import Random
from statistics import fmean

import clip_sets
from clip_sets import SETS, ClipSet, print_heading, print_row

import gerund

SHOTS = 4


def main() -> None:
    parser = clip_sets.arguments(__doc__)
    parser.add_argument("--method", default="default")
    parser.add_argument("--rounds", type=int, default=5, help="each with other folds")
    options = parser.parse_args()
    logging.getLogger("gerund").setLevel(logging.ERROR)
    print_heading("Top-1 %", "Examples for", "Those actions", "Gain", "The other actions", "Gain")
    for clips in (clip_sets.load(options.data, name) for name in SETS[:3]):
        filled = sorted(set(clips.labels))
        plain = gerund.Recognizer(clips.actions, options.method, forced_choice=True)
        pairs = zip(plain.label_many(clips.videos), clips.labels, strict=True)
        before = [prediction.action == label for prediction, label in pairs]
        for count in (len(filled), len(filled) // 2, 1):
            outcomes = {True: [], False: []}
            for random in map(Random, range(options.rounds * (4 if count == 1 else 1))):
                taught = random.sample(filled, count)
                for at, is_right in cross_validate(clips, taught, options.method, random):
                    outcomes[clips.labels[at] in taught].append((is_right, is_right - before[at]))
            cells = [
                f"{100 * fmean(column):{sign}.1f}"
                for own in outcomes.values()
                for column, sign in zip(zip(*own, strict=True), "-+", strict=False)
            ]
            print_row(clips.name, f"{count} of {len(clips.actions)}", *cells)
    print_heading('One action, named "drill 7"', "Its other clips named", "Others given null")
    for clips in (clip_sets.load(options.data, name) for name in SETS[:3]):
        report_nameless(clips, options.method)


def report_nameless(clips: ClipSet, method: str) -> None:
    """Each class in turn is known by its examples alone."""
    outcomes = {True: [], False: []}
    for action in sorted(set(clips.labels)):
        pairs = list(zip(clips.videos, clips.labels, strict=True))
        given = [video for video, label in pairs if label == action][1 : SHOTS + 1]
        tested = {video: label == action for video, label in pairs if video not in given}
        if given:
            recognizer = gerund.Recognizer("drill 7", method, examples={"drill 7": given})
            for each, is_own in zip(recognizer.label_many(tested), tested.values(), strict=True):
                outcomes[is_own].append(bool(each.action) == is_own)
    print_row(clips.name, *(f"{100 * fmean(own):.1f}" for own in outcomes.values()))


def cross_validate(
    clips: ClipSet, taught: Collection[str], method: str, random: Random
) -> list[tuple[int, bool]]:
    """For each clip, its place and whether it was named rightly."""
    shuffled = random.sample(range(len(clips.videos)), len(clips.videos))
    ordered, outcomes = sorted(shuffled, key=clips.labels.__getitem__), []
    for fold in range(SHOTS + 1):
        tested = ordered[fold :: SHOTS + 1]
        others = [at for at in shuffled if at not in tested]
        examples = {
            action: [clips.videos[at] for at in others if clips.labels[at] == action][:SHOTS]
            for action in taught
        }
        recognizer = gerund.Recognizer(clips.actions, method, forced_choice=True, examples=examples)
        answers = recognizer.label_many(clips.videos[at] for at in tested)
        outcomes += [
            (at, p.action == clips.labels[at]) for at, p in zip(tested, answers, strict=True)
        ]
    return outcomes


if __name__ == "__main__":
    main()
