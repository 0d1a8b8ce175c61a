"""What was taken for what, and pictures of the worst cases."""

import base64
import io
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from threading import Event
from typing import NamedTuple

import numpy as np

from gerund.errors import VideoError
from gerund.evaluation.metrics import Run
from gerund.evaluation.sources import Labelled
from gerund.evaluation.trials import Trial
from gerund.video.file import VideoFile
from gerund.video.framing import Framing
from gerund.video.sampling import Span, View

_STRIP = View(3, Framing(128, "crop"))
_MOST_OF_A_PAIR = 2


class Mistake(NamedTuple):
    video: int
    label: int
    answer: int
    score: float


def confusions(runs: Sequence[Run]) -> Counter[tuple[int, int]]:
    """By label and answer, over all the runs."""
    counts: Counter[tuple[int, int]] = Counter()
    for run in runs:
        counts.update(zip(run.labels.tolist(), run.answers.tolist(), strict=True))
    return counts


def mistakes_of(trial: Trial) -> list[Mistake]:
    """Each video's surest wrong answer, of the answers that were asked for. The surest first."""
    rows = [(np.arange(len(h.labels)), h.labels, h.answers, h.scores) for h in trial.heard]
    rows = rows or [(run.videos, run.labels, run.answers, run.scores) for run in trial.runs]
    videos, labels, answers, scores = map(np.concatenate, zip(*rows, strict=True))
    wrong, scores = np.flatnonzero(answers != labels), np.nan_to_num(scores)
    wrong = wrong[np.argsort(-scores[wrong], kind="stable")]
    firsts = wrong[np.sort(np.unique(videos[wrong], return_index=True)[1])]
    columns = (each[firsts].tolist() for each in (videos, labels, answers, scores))
    return [*map(Mistake, *columns)]


def worst_of(mistakes: Sequence[Mistake], count: int) -> list[Mistake]:
    """The first ones, but as far as they go of different kinds."""
    pairs: Counter[tuple[int, int]] = Counter()

    def turn(mistake: Mistake) -> int:
        pairs[pair := (mistake.label, mistake.answer)] += 1
        return (pairs[pair] - 1) // _MOST_OF_A_PAIR

    return sorted(sorted(mistakes, key=turn)[:count], key=lambda each: -each.score)


def thumbnail(video: Labelled) -> str | None:
    """Three frames side by side, as JPEG in base 64. None where there is no video to show."""
    from PIL import Image

    try:
        with closing(VideoFile(video.video, Event())) as file:
            _, (span,) = video.footage.planned(
                file.extent(), lambda d: [Span(0, max(round(1000 * d), 1))]
            )
            ((shot,),) = file.shoot({span: [_STRIP]})
    except (VideoError, OSError):
        return None
    if shot.pictures is None:
        return None
    Image.fromarray(np.hstack([*shot.pictures])).save(jpeg := io.BytesIO(), "JPEG", quality=80)
    return base64.b64encode(jpeg.getvalue()).decode()
