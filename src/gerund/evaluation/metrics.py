"""From answers to figures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean, pstdev

import numpy as np

from gerund.actions.matching import NONE
from gerund.vectors import Array

_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Run:
    """The answers among one choice of classes. Each array has an entry for each of its videos."""

    classes: Sequence[int]
    videos: Array
    labels: Array
    answers: Array
    """`NONE` where no descriptor had a vote."""
    scores: Array
    """Of the answers."""
    ranks: Array
    """Of the right class, from 1. It is 0 where that class got no score at all."""

    def top(self, count: int) -> float:
        return float(((self.ranks > 0) & (self.ranks <= count)).mean())

    def by_class(self) -> dict[int, tuple[int, int]]:
        """For each class that has videos: how many were answered rightly, and how many it has."""
        totals, right = np.bincount(self.labels), np.bincount(self.labels, self.ranks == 1)
        return {int(at): (int(right[at]), int(totals[at])) for at in np.flatnonzero(totals)}

    def of_classes(self, classes: Sequence[int]) -> "Run":
        """The same answers, for only the videos of these classes."""
        kept = np.isin(self.labels, classes)
        arrays = (self.videos, self.labels, self.answers, self.scores, self.ranks)
        return Run(self.classes, *(array[kept] for array in arrays))


def ranked(scores: Array, right: Array) -> tuple[Array, Array, Array]:
    """Answers, their scores, and the ranks of the `right` columns. Ties go as in `label`."""
    own = np.take_along_axis(scores, right[:, np.newaxis], axis=1)
    is_earlier = np.arange(scores.shape[1]) < right[:, np.newaxis]
    ranks = 1 + ((scores > own) | ((scores == own) & is_earlier)).sum(axis=1)
    answers = np.where(scores.any(axis=1), scores.argmax(axis=1), NONE)
    return answers, scores.max(axis=1), ranks * (own[:, 0] > 0)


def figures(runs: Sequence[Run]) -> dict[str, float]:
    """In percent, each the mean over the runs."""
    top1s = [run.top(1) for run in runs]
    mean, spread = fmean(top1s), pstdev(top1s)
    low, high = wilson(mean, distinct_videos(runs))
    # Both the videos and the draws of classes are a sample, so their margins add in quadrature.
    margin = _Z * spread / math.sqrt(max(len(runs) - 1, 1))
    shares = {
        "top1": mean,
        "top1_std": spread,
        "top1_low": max(mean - math.hypot(mean - low, margin), 0),
        "top1_high": min(mean + math.hypot(high - mean, margin), 1),
        "top5": fmean(run.top(5) for run in runs),
        "mean_class": fmean(fmean(a / b for a, b in run.by_class().values()) for run in runs),
        "no_vote": fmean((run.answers == NONE).mean() for run in runs),
    }
    # With fewer digits, 82.447 would become 82.45 and then be shown as 82.5.
    return {name: round(100 * share, 4) for name, share in shares.items()}


def calibration_error(scores: Array, is_right: Array) -> float:
    """The mean gap between score and share right, over ten bins of equal width."""
    has_score = ~np.isnan(scores)
    scores, is_right = scores[has_score], is_right[has_score]
    gaps = np.bincount(np.minimum(10 * scores, 9).astype(int), scores - is_right)
    return float(np.abs(gaps).sum() / max(len(scores), 1))


def distinct_videos(runs: Sequence[Run]) -> int:
    return int(np.count_nonzero(np.bincount(np.concatenate([run.videos for run in runs]))))


def wilson(share: float, count: int) -> tuple[float, float]:
    """The 95% interval of a share that was seen in `count` trials."""
    pull = _Z**2 / count
    middle = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return max(middle - half, 0), min(middle + half, 1)
