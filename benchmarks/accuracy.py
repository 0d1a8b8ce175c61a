"""Top-1 accuracy from action names alone, against each set's whole class list."""

from collections.abc import Iterable
from statistics import fmean

import clip_sets
from clip_sets import SETS, ClipSet, print_heading, print_row

import gerund


def main() -> None:
    parser = clip_sets.arguments(__doc__)
    parser.add_argument("--methods", nargs="*", default=["default", "fast", "appearance", "motion"])
    parser.add_argument("--peers", nargs="*", default=["xclip", "siglip"])
    parser.add_argument("--engine", default="auto")
    parser.add_argument("--precision", default="fp32", help="of the peers: fp32 or bf16")
    options = parser.parse_args()
    sets = [clip_sets.load(options.data, name) for name in SETS]

    print_accuracy_heading()
    for method in options.methods:
        recognizers = (gerund.Recognizer(s.actions, method, engine=options.engine) for s in sets)
        answers = (
            [prediction.action for prediction in recognizer.label_many(clips.videos)]
            for recognizer, clips in zip(recognizers, sets, strict=True)
        )
        report(f"`{method}`", sets, answers)
    for peer in options.peers:
        from peers import PEERS

        report(
            f"{peer} script",
            sets,
            (map(PEERS[peer](s.actions, options.precision), s.videos) for s in sets),
        )


def print_accuracy_heading() -> None:
    print_heading("Top-1 %", *SETS, "Mean", "Mean without kinetics400")


def report(name: str, sets: list[ClipSet], answers: Iterable[Iterable[str | None]]) -> None:
    scores = {
        clips.name: 100 * fmean(a == b for a, b in zip(given, clips.labels, strict=True))
        for clips, given in zip(sets, answers, strict=True)
    }
    unseen = [score for set_name, score in scores.items() if set_name != "kinetics400"]
    figures = (*scores.values(), fmean(scores.values()), fmean(unseen))
    print_row(name, *(f"{figure:.1f}" for figure in figures))


if __name__ == "__main__":
    main()
