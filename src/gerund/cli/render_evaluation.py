"""An evaluation as text, in each format."""

from collections.abc import Iterator, Mapping, Sequence

from rich.cells import cell_len

from gerund.cli.options import Format
from gerund.cli.output import FLAT_FORMATS, rendered
from gerund.messages import printable
from gerund.tasks.evaluation.events.results import EventEvaluation
from gerund.tasks.evaluation.results import AnswerFigures, Evaluation, percent_text

_OF_WORDS = ("Protocol", "Method", "Zero-shot", "Paper", "Action")


def render(
    evaluation: Evaluation | EventEvaluation, output_format: Format
) -> Iterator[str | bytes]:
    if isinstance(evaluation, EventEvaluation):
        if output_format is Format.TABLE:
            return _event_tables(evaluation)
        return rendered(evaluation.to_dicts(), output_format)
    if output_format is Format.TABLE:
        return _tables(evaluation)
    is_flat = output_format in FLAT_FORMATS
    return rendered(
        [*(evaluation.to_flat_dicts() if is_flat else evaluation.to_dicts())], output_format
    )


def _tables(evaluation: Evaluation) -> Iterator[str]:
    yield f"{evaluation.counts}\n"
    for result in evaluation.results:
        if result.answers is not None:
            yield f"\nAs label answers: {printable(result.method)}, {result.protocol}\n"
            yield from _answers(result.answers)
    if evaluation.results[0].classes > 1:
        yield "\nIn a forced choice\n" * (evaluation.results[0].answers is not None)
        yield from _forced_choice(evaluation)


def _event_tables(evaluation: EventEvaluation) -> Iterator[str]:
    yield f"{evaluation.counts}\n{evaluation.footage}\n"
    for method in evaluation.timelines:
        for title, columns in evaluation.tables(method):
            yield f"\n{title}: {printable(method)}\n"
            yield from _table(columns)


def _forced_choice(evaluation: Evaluation) -> Iterator[str]:
    results = evaluation.results
    return _table(
        {
            "Protocol": ["" if each.part_of else each.protocol for each in results],
            **{
                name.replace("_", "-"): [
                    str(getattr(each.settings, name) or "all") for each in results
                ]
                for name in evaluation.varied_settings()
            },
            "Method": ["  " * bool(each.part_of) + printable(each.method) for each in results],
            "Videos": [f"{each.videos:,}" for each in results],
            "Runs": [str(each.runs) for each in results],
            "Top-1": [each.top1_text for each in results],
            "95% interval": [each.interval_text for each in results],
            "Top-5": [f"{each.top5:.1f}" for each in results],
            "Mean class": [f"{each.mean_class:.1f}" for each in results],
            "Zero-shot": [each.strictly for each in results],
            "Paper": ["; ".join(map(str, each.published)) for each in results],
        }
    )


def _answers(figures: AnswerFigures) -> Iterator[str]:
    rows = [*figures.by_action, figures.overall]
    yield from _table(
        {
            "Action": [printable(each.action) for each in rows],
            "Videos": [f"{each.videos:,}" for each in rows],
            "Answers": [f"{each.answers:,}" for each in rows],
            "Precision": [percent_text(each.precision) for each in rows],
            "Recall": [percent_text(each.recall) for each in rows],
        }
    )
    yield "\n"
    yield from (f"{sentence}\n" for sentence in figures.remarks)


def _table(columns: Mapping[str, Sequence[str]]) -> Iterator[str]:
    padded = []
    for heading, cells in columns.items():
        if any(cells):
            width = max(map(cell_len, [heading, *cells]))
            gaps = [(cell, " " * (width - cell_len(cell))) for cell in [heading, *cells]]
            padded.append(
                [cell + gap if heading in _OF_WORDS else gap + cell for cell, gap in gaps]
            )
    yield "\n"
    yield from ("  ".join(row).rstrip() + "\n" for row in zip(*padded, strict=True))
