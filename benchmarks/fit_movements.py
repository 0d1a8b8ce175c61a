"""Writes the constants for fixed cameras to `fitted.json`. Run it after `fit.py`.

Each choice is also made without each set in turn, and then tried on that set.
"""

import json
import logging
from dataclasses import asdict

import clip_sets
from clip_sets import print_heading
from fitting import movements
from fitting.tuning import CHOICE_HEADINGS

from gerund.descriptors.fitted import FITTED_FILE, HYPERPARAMETERS

# The last is what is left of `default` in other languages than English.
_METHODS = ("default", "best", "appearance+change")


def main() -> None:
    parser = clip_sets.arguments(__doc__)
    parser.add_argument("--methods", nargs="*", default=_METHODS)
    options = parser.parse_args()
    logging.getLogger("gerund").setLevel(logging.ERROR)
    fitted, hyperparameters = json.loads(FITTED_FILE.read_bytes()), HYPERPARAMETERS
    for method in options.methods:
        cameras = movements.Cameras(method, options.data)
        if method == "default":
            print_heading(*CHOICE_HEADINGS)
            fitted["hyperparameters"] = hyperparameters = movements.tune_change(
                cameras, hyperparameters
            )
        evidence = [*movements.gather(cameras, hyperparameters)]
        fitted["movements"][cameras.members] = movements.calibrate(evidence)
        print_heading("Descriptors", "Held-out set", *movements.HEADINGS)
        movements.report(cameras, hyperparameters, evidence)
    FITTED_FILE.write_text(json.dumps(fitted, indent=1, default=asdict) + "\n")


if __name__ == "__main__":
    main()
