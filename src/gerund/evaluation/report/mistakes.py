"""What was taken for what, and pictures of the worst cases."""

import base64
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from threading import Event
from typing import NamedTuple

import numpy as np

from gerund.actions.matching import NONE
from gerund.errors import VideoError
from gerund.evaluation.metrics import Run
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


def worst_mistakes(runs: Sequence[Run], count: int) -> list[Mistake]:
    """The wrong answers with the highest scores, and of different videos and kinds."""
    found: dict[int, Mistake] = {}
    pairs: Counter[tuple[int, int]] = Counter()
    for mistake in _surest_first(runs):
        pair = mistake.label, mistake.answer
        if mistake.video not in found and pairs[pair] < _MOST_OF_A_PAIR:
            found[mistake.video] = mistake
            pairs[pair] += 1
        if len(found) == count:
            break
    return list(found.values())


def _surest_first(runs: Sequence[Run]) -> Iterator[Mistake]:
    columns = zip(*((r.videos, r.labels, r.answers, r.scores) for r in runs), strict=True)
    videos, labels, answers, scores = map(np.concatenate, columns)
    wrong = np.flatnonzero((answers != labels) & (answers != NONE))
    for at in wrong[np.argsort(-scores[wrong], kind="stable")]:
        yield Mistake(int(videos[at]), int(labels[at]), int(answers[at]), float(scores[at]))


def thumbnail(path: str) -> str | None:
    """Three frames side by side, as JPEG in base 64. None where there is no video to show."""
    from PIL import Image

    try:
        with closing(VideoFile(path, Event())) as file:
            whole = Span(0, max(round(1000 * file.extent().duration), 1))
            ((shot,),) = file.shoot({whole: [_STRIP]})
    except (VideoError, OSError):
        return None
    if shot.pictures is None:
        return None
    Image.fromarray(np.hstack([*shot.pictures])).save(jpeg := io.BytesIO(), "JPEG", quality=80)
    return base64.b64encode(jpeg.getvalue()).decode()
