"""Clips a second of each method on one device, with any models."""

import time

import clip_sets
from clip_sets import print_heading, print_row

import gerund
from gerund.cli.options import chosen_models


def main() -> None:
    parser = clip_sets.arguments(__doc__)
    parser.add_argument("--set", default="ucf101")
    parser.add_argument("--repeats", type=int, default=1, help="passes over the set")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--engine", default="auto")
    parser.add_argument("--model", action="append", metavar="DESCRIPTOR=MODEL")
    options = parser.parse_args()
    clips = clip_sets.load(options.data, options.set)

    print_heading("Method", "Clips a second", "ms a clip")
    for method in ("default", "fast"):
        recognizer = gerund.Recognizer(
            clips.actions,
            method,
            models=chosen_models(options.model),
            device=options.device,
            engine=options.engine,
            cache=False,
        )
        list(recognizer.label_many(clips.videos[:4]))
        start = time.perf_counter()
        predictions = recognizer.label_many(clips.videos * options.repeats)
        labelled = sum(prediction.error is None for prediction in predictions)
        rate = labelled / (time.perf_counter() - start)
        print_row(f"`{method}`", f"{rate:.1f}", f"{1000 / rate:.1f}")


if __name__ == "__main__":
    main()
