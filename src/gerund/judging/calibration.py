"""From logits and signs to chances."""

import math
from collections.abc import Collection, Sequence
from typing import TypeAlias

import numpy as np

from gerund.actions.language import ENGLISH
from gerund.fitted import CALIBRATIONS, Calibration
from gerund.judging.signs import Signs
from gerund.vectors import Array, log_sigmoid

Features: TypeAlias = Sequence[Array | float]

_SUREST = 30.0  # log-odds
_LONGEST_LIST = 300  # that was fitted
_UNCALIBRATED = Calibration(1, (), (), (), (), ())


def calibration_for(witnesses: Collection[str], language: str) -> Calibration:
    """That of these descriptors, or else of the choice that is most like them."""
    if not witnesses:
        return _UNCALIBRATED
    known, wanted = CALIBRATIONS["english" if language == ENGLISH else "foreign"], set(witnesses)
    if not any(wanted.intersection(names.split("+")) for names in known):
        known = CALIBRATIONS["english"]

    def likeness(names: str) -> float:
        return len(wanted.intersection(names.split("+"))) / len(wanted.union(names.split("+")))

    return known[max(known, key=likeness)]


def gate_features(signs: Signs, actions: int) -> dict[str, Features]:
    """A video must pass each gate. They are named as the fields of `Calibration`."""
    gates: dict[str, Features] = {
        name: [sign] for name, sign in signs._asdict().items() if sign is not None
    }
    if signs.offered is not None:
        size = math.log(min(actions, _LONGEST_LIST))
        gates["offered"] = [signs.offered, size, size**2]
    return gates


def each_features(log_shares: Array, signs: Signs, closeness: Array) -> Features:
    """For every action on its own: its lead over the background, and its lag behind the best.

    `closeness` is to the best. Like actions are rivals, while unlike ones may both be there.
    """
    offered = _SUREST if signs.offered is None else signs.offered[:, np.newaxis]
    lag = log_shares - log_shares.max(axis=1, keepdims=True)
    return [log_shares + offered, lag, closeness * (lag < 0), math.log(log_shares.shape[1])]


def log_odds(coefficients: Sequence[float], features: Features) -> Array:
    pairs = zip(coefficients, [*features, 1.0], strict=True)
    return np.asarray(sum(weight * np.asarray(feature, np.float64) for weight, feature in pairs))


def presence_log_odds(calibration: Calibration, signs: Signs, shape: tuple[int, ...]) -> Array:
    """That a video shows one of the actions. `shape` is videos x actions."""
    log_chance = np.full(shape[0], -math.exp(-_SUREST))
    for gate, features in gate_features(signs, shape[1]).items():
        log_chance += log_sigmoid(log_odds(getattr(calibration, gate), features))
    return np.asarray(log_chance - np.log(-np.expm1(log_chance)))


def pooled(chances: Array) -> Array:
    """From windows x actions to each action's chance somewhere in the video.

    It is the root mean square of the odds. Like windows then give what one would, and the more
    windows there are, the surer a few must be: one of many is bound to look like something.
    """
    odds = chances / (1 - chances).clip(min=math.exp(-_SUREST))
    overall = np.sqrt((odds**2).mean(axis=0))
    return np.asarray(overall / (1 + overall))
