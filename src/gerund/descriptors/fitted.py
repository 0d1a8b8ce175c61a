"""The constants that `benchmarks/fit.py` chose, which it writes to `fitted.json`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

FITTED_FILE = Path(__file__).with_name("fitted.json")


@dataclass(frozen=True)
class Hyperparameters:
    """The weights and thresholds that were chosen from grids, with each set held out in turn."""

    motion_weight: float
    """Beside `appearance` at 1."""
    best_detail_weight: float
    best_motion_weight: float
    synonym_closeness: float
    """The least at which a background phrase is taken to mean an action."""
    foreign_synonym_closeness: float
    """The same across languages."""
    synonym_weight: float
    """Of such a phrase, beside the action's own name at 1, in telling which action it is."""
    presence_synonym_weight: float
    """The same in telling whether there is any."""
    sentence_weight: float
    """Of a sentence that describes an action, likewise."""
    least_agreement: float
    """Where a name is less close to its sentences than this, they begin to take its place."""
    example_strength: float
    """How far examples may reorder the answers that have some."""
    near_strength: float
    """How far an example may lift its answer over all others, for the videos near it."""
    near_reach: float
    """What counts as near, in mean squared distances between examples."""
    pose_weight: float
    """Of the lead of a movement's best frame over the mean of its frames."""
    travel_weight: float
    """Of the logits for the speed at which a subject crosses the picture."""
    direction_weight: float
    """Of the change from an action's earlier state to its later one."""
    direction_threshold: float
    """The logits that such a change must make up before it speaks for the action."""


@dataclass(frozen=True)
class Calibration:
    """Turns the logits of one choice of descriptors into probabilities.

    Each sequence holds the weights of a logistic regression, with its bias last.
    """

    inverse_temperature: float
    offered: Sequence[float]
    footage: Sequence[float]
    activity: Sequence[float]
    lettering: Sequence[float]
    multilabel: Sequence[float]


@dataclass(frozen=True)
class MovementCalibration:
    """Takes the place of a `Calibration` where a fixed camera's likeliest action is a movement."""

    inverse_temperature: float
    offered: Sequence[float]


_FITTED = json.loads(FITTED_FILE.read_bytes())

HYPERPARAMETERS = Hyperparameters(**_FITTED["hyperparameters"])
CALIBRATIONS = {
    group: {names: Calibration(**values) for names, values in own.items()}
    for group, own in _FITTED["calibrations"].items()
}
"""For `english` and `foreign`, by the descriptors' names with `+` between them."""
MOVEMENT_CALIBRATIONS = {
    names: MovementCalibration(**values) for names, values in _FITTED["movements"].items()
}
