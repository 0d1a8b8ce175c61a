"""Top-1 accuracy of every method and of the peers, against each set's whole class list."""

import logging
from collections.abc import Sequence
from statistics import fmean

import clip_sets
from clip_sets import SETS, print_heading, print_row

import gerund
from gerund.tasks.evaluation.metrics import wilson


def main() -> None:
    parser = clip_sets.arguments(__doc__)
    parser.add_argument("--methods", nargs="*", default=["default", "fast", "best", "paper"])
    parser.add_argument(
        "--described", nargs="*", default=["default", "paper"], help="with descriptions"
    )
    parser.add_argument("--peers", nargs="*", default=["xclip", "siglip"])
    parser.add_argument("--engine", default="auto")
    parser.add_argument("--precision", default="fp32", help="of the peers: fp32 or bf16")
    options = parser.parse_args()
    sets = [clip_sets.load(options.data, name) for name in SETS]
    sizes = [len(clips.videos) for clips in sets]
    logging.getLogger("gerund").setLevel(logging.ERROR)  # Most classes have no clips here.

    print_heading("Top-1 %", *SETS, "Mean")
    for methods, is_described in ((options.methods, False), (options.described, True)):
        for method in methods:
            columns = [
                gerund.evaluate(
                    clips.folder,
                    clips.actions,
                    method,
                    descriptions=clips.texts if is_described else None,
                    engine=options.engine,
                ).results
                for clips in sets
            ]
            for row in zip(*columns, strict=True):
                name = f"`{row[0].method}`" + ", described" * is_described
                report(name, [result.top1 / 100 for result in row], sizes)
    for peer in options.peers:
        from peers import PEERS

        shares = []
        for clips in sets:
            answers = map(PEERS[peer](clips.actions, options.precision), clips.videos)
            shares.append(fmean(a == b for a, b in zip(answers, clips.labels, strict=True)))
        report(f"{peer} script", shares, sizes)


def report(name: str, shares: Sequence[float], sizes: Sequence[int]) -> None:
    cells = []
    for share, size in zip(shares, sizes, strict=True):
        low, high = wilson(share, size)
        cells.append(f"{100 * share:.1f} ({100 * low:.0f}–{100 * high:.0f})")
    print_row(name, *cells, f"{100 * fmean(shares):.1f}")


if __name__ == "__main__":
    main()
