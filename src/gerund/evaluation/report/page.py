"""The report's page: one file, with no script and nothing loaded from outside."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from gerund.actions.matching import NONE
from gerund.evaluation.outcome import percent_text
from gerund.evaluation.report.charts import boxes_of, matrix_of
from gerund.evaluation.report.differences import differences
from gerund.evaluation.report.mistakes import confusions, mistakes_of, thumbnail, worst_of
from gerund.evaluation.report.record import Record
from gerund.evaluation.sources import Labelled
from gerund.evaluation.trials import Trial
from gerund.messages import printable
from gerund.version import __version__

_PAIRS, _WORST = 15, 12
_MOST_PICTURES = 500  # beyond the worst, in a whole page; each takes about 12 kB


def page(record: Record) -> Iterator[str]:
    import jinja2

    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    template = files(__package__).joinpath("page.html").read_text("utf-8")
    picture, groups = cache(thumbnail), [*_groups(record)]
    yield from environment.from_string(template).generate(
        record=record,
        version=__version__,
        percent_text=percent_text,
        names={NONE: "(no vote)", **dict(enumerate(record.actions.names))},
        differences={each.name: [*differences(record, each)] for each in record.contestants},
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
