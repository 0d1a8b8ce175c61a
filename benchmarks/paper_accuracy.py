"""Top-1 accuracy of the paper's method and its parts, with and without descriptions.

The data folder also holds `texts/SET`, the authors' descriptions.
"""

import logging

import clip_sets
from accuracy import print_accuracy_heading, report
from clip_sets import SETS

import gerund

TEXTS = {"ucf101-stills": "ucf101", "jhmdb": "hmdb51"}


def main() -> None:
    parser = clip_sets.arguments(__doc__)
    parser.add_argument("--methods", nargs="*", default=["objects", "sentences", "paper"])
    options = parser.parse_args()
    sets = [clip_sets.load(options.data, name) for name in SETS]
    texts = [options.data / "texts" / TEXTS.get(name, name) for name in SETS]
    logging.getLogger("gerund").setLevel(logging.ERROR)  # jhmdb has 21 of HMDB-51's classes.

    print_accuracy_heading()
    for source, folders in (("names", [None] * len(sets)), ("descriptions", texts)):
        for method in options.methods:
            answers = []
            for clips, folder in zip(sets, folders, strict=True):
                recognizer = gerund.Recognizer(clips.actions, method, descriptions=folder)
                answers.append([each.action for each in recognizer.label_many(clips.videos)])
            report(f"`{method}`, {source}", sets, answers)


if __name__ == "__main__":
    main()
