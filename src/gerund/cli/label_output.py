"""Predictions as text, in each format."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from typer import style

from gerund.cli.explanation_output import CSV_COLUMNS, explanation_cells, explanation_lines
from gerund.cli.options import Format
from gerund.formats import csv_line, json_array, json_lines
from gerund.messages import printable
from gerund.results import Prediction, Scored

_WIDEST_ACTION_COLUMN = 32
_NONE, _INDENT = "(none)", " " * 7


class Layout(NamedTuple):
    actions: Sequence[str]
    top: int
    is_explained: bool
    is_multi_label: bool
    has_colour: bool


def render(
    predictions: Iterable[Prediction], output_format: Format, layout: Layout
) -> Iterator[str]:
    if output_format is Format.TABLE:
        return _table(predictions, layout)
    if output_format is Format.CSV:
        return _csv(predictions, layout)
    rows = (prediction.to_dict() for prediction in predictions)
    return json_array(rows) if output_format is Format.JSON else json_lines(rows)


def _runners_up(prediction: Prediction, top: int) -> tuple[Scored, ...]:
    """After "none of these", the likeliest action comes second."""
    return prediction.top[prediction.action is not None :][: top - 1]


def _table(predictions: Iterable[Prediction], layout: Layout) -> Iterator[str]:
    """The path comes last: its width is unknown while rows stream, and it is never cut short."""
    widest = max(cell_len(printable(action)) for action in ("Action", *layout.actions))
    width = min(widest, _WIDEST_ACTION_COLUMN)
    room = shutil.get_terminal_size((100, 24)).columns - len(_INDENT)

    def styled(text: str, bold: bool = False, dim: bool = False) -> str:
        return (
            style(text, bold=bold or None, dim=dim or None) if layout.has_colour else text
        ) + "\n"

    def line(
        score: str, action: str, video: str = "", bold: bool = False, dim: bool = False
    ) -> str:
        name = printable(action)
        rest = " " * (width - cell_len(name)) + f"  {printable(video)}" if video else ""
        return styled(f"{score:>5}  {name}{rest}", bold, dim)

    heading = line("Score", "Action", "Video", bold=True)
    for prediction in predictions:
        if prediction.error is None:  # Errors have their line on standard error.
            present = prediction.present or ()
            score = "" if prediction.score is None else f"{prediction.score:.0%}"
            lines = [
                line(f"{each.score:.0%}", each.action, prediction.video or "") for each in present
            ]
            lines = lines or [line(score, prediction.action or _NONE, prediction.video or "")]
            lines += [
                line(f"{other.score:.0%}", other.action, dim=True)
                for other in _runners_up(prediction, layout.top)
                if other.action not in {each.action for each in present}
            ]
            if prediction.explanation is not None:
                for text, is_context in explanation_lines(prediction.explanation, room):
                    lines.append(styled(_INDENT + text, dim=is_context))
                lines.append("\n")
            yield heading + "".join(lines)
            heading = ""


def _csv(predictions: Iterable[Prediction], layout: Layout) -> Iterator[str]:
    top = min(layout.top, len(layout.actions))
    ranks = [f"{column}_{rank}" for rank in range(2, top + 1) for column in ("action", "score")]
    columns = ["video", "action", "score", *ranks, "duration", "warning", "error"]
    columns += ["present"] * layout.is_multi_label + [*CSV_COLUMNS] * layout.is_explained
    yield ",".join(columns) + "\n"
    for row in predictions:
        others = _runners_up(row, top) if row.score is not None else ()
        ranked: list[object] = [cell for each in others for cell in (each.action, each.score)]
        cells = [row.video, row.action, row.score, *(ranked or [None] * len(ranks))]
        cells += [row.duration, row.warning, row.error]
        if layout.is_multi_label:
            cells.append(" | ".join(each.action for each in row.present or ()))
        yield csv_line(
            [*cells, *explanation_cells(row.explanation)] if layout.is_explained else cells
        )
