"""The report's page, with its charts and worst mistakes. It has no script and loads nothing."""

import base64
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

from gerund.errors import VideoError
from gerund.io.actions import NONE
from gerund.messages import printable
from gerund.tasks.evaluation.ground_truth import Labelled
from gerund.tasks.evaluation.metrics import Run, wilson
from gerund.tasks.evaluation.record import Record, differences
from gerund.tasks.evaluation.results import percent_text
from gerund.tasks.evaluation.trials import Trial
from gerund.version import __version__
from gerund.video.reader import VideoFile
from gerund.video.sampling import FrameSpec, Framing, whole_span
from gerund.video.time_range import section_of
from gerund.video.transforms import as_jpeg

_PAIRS, _WORST = 15, 12
_MOST_PICTURES = 500  # beyond the worst, in a whole page; each takes about 12 kB

_STRIP = FrameSpec(3, Framing(128, "crop"))
_MOST_OF_A_PAIR = 2


def filled(template: str, **values: Any) -> Iterator[str]:
    """A page from one of this package's templates. Every value is escaped."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(
            lambda name: files(__package__).joinpath(name).read_text("utf-8")
        ),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    return environment.get_template(template).generate(version=__version__, **values)


def page(record: Record) -> Iterator[str]:
    picture, groups = cache(thumbnail), [*_groups(record)]
    yield from filled(
        "page.html",
        record=record,
        percent_text=percent_text,
        names={NONE: "(no vote)", **dict(enumerate(record.actions.names))},
        differences={each.name: [*differences(record, each)] for each in record.methods_tested},
        sections=[
            _section(record, group, picture, _MOST_PICTURES // len(groups)) for group in groups
        ],
    )


def _groups(record: Record) -> Iterator[list[Trial]]:
    """Each method with its parts, under each protocol. Of a sweep, only its first settings."""
    first = [t for t in record.trials if t.result.settings == record.trials[0].result.settings]
    for whole in (trial for trial in first if trial.result.part_of is None):
        key = whole.result.method, whole.result.protocol
        yield [whole, *(t for t in first if (t.result.part_of, t.result.protocol) == key)]


def _section(
    record: Record, trials: Sequence[Trial], picture: Callable[[Labelled], str | None], room: int
) -> dict[str, Any]:
    whole = trials[0]
    counts = confusions(whole.runs)
    matrix = matrix_of(counts)
    pairs = [
        (row.label, matrix.columns[cell.column], cell)
        for row in matrix.rows
        for cell in row.cells
        if matrix.columns[cell.column] != row.label
    ]
    worst = worst_of(mistakes := mistakes_of(whole), _WORST)
    rest = [each for each in mistakes if each not in worst]
    return {
        "result": whole.result,
        "matrix": matrix,
        "boxes": {trial.result.method: boxes_of(trial.runs) for trial in trials},
        "pairs": sorted(pairs, key=lambda pair: -pair[2].times)[:_PAIRS],
        "worst": [(each, picture(record.videos[each.video])) for each in worst],
        "more": [(each, picture(record.videos[each.video])) for each in rest[:room]],
        "rest": rest[room:],
    }


class Cell(NamedTuple):
    column: int
    times: int
    share: float


@dataclass(frozen=True)
class MatrixRow:
    label: int
    cells: list[Cell]
    """The largest first."""


@dataclass(frozen=True)
class Matrix:
    """Only the classes that are a label or an answer, and only the cells that are not empty."""

    columns: list[int]
    rows: list[MatrixRow]


def matrix_of(counts: Counter[tuple[int, int]]) -> Matrix:
    totals: Counter[int] = Counter()
    for (label, _), count in counts.items():
        totals[label] += count
    labels = sorted(totals)
    # The classes with videos come first, so that the right answers stay on the diagonal.
    columns = [*labels, *sorted({answer for _, answer in counts} - {*labels})]
    indices = {each: i for i, each in enumerate(columns)}
    rows = {label: MatrixRow(label, []) for label in labels}
    for (label, answer), count in counts.most_common():
        rows[label].cells.append(Cell(indices[answer], count, count / totals[label]))
    return Matrix(columns, list(rows.values()))


class Box(NamedTuple):
    """A class's accuracy: its quartiles over runs or, for one run, its 95% interval."""

    lowest: float
    low: float
    middle: float
    high: float
    highest: float
    runs: int
    videos: int


def boxes_of(runs: Sequence[Run]) -> dict[int, Box]:
    tallies: dict[int, list[tuple[int, int]]] = {}
    for run in runs:
        for label, fused in run.by_class().items():
            tallies.setdefault(label, []).append(fused)
    boxes = {}
    for label, own in sorted(tallies.items()):
        shares, videos = [right / total for right, total in own], own[0][1]
        lowest, low, middle, high, highest = np.percentile(shares, [0, 25, 50, 75, 100]).tolist()
        if len(runs) == 1:
            lowest, highest = wilson(middle, videos)
        boxes[label] = Box(lowest, low, middle, high, highest, len(own), videos)
    return boxes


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
    rows = [(np.arange(len(h.labels)), h.labels, h.answers, h.scores) for h in trial.predictions]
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
    try:
        with closing(VideoFile(video.video)) as file:
            (span,) = section_of(file, file.info(), video.part, whole_span).spans
            strip = file.thumbnail(span, _STRIP)
    except (VideoError, OSError):
        return None
    return None if strip is None else base64.b64encode(as_jpeg(strip, 80)).decode()
