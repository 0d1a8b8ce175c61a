"""Predictions as text, in each format."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from typer import style

from gerund.cli.explanation_output import CSV_COLUMNS, explanation_cells, explanation_lines
from gerund.cli.options import Format
from gerund.cli.rows import rendered
from gerund.formats import csv_line
from gerund.manifests.manifest import Manifest
from gerund.messages import printable, time_text
from gerund.parquet import parquet_table
from gerund.results import ROW_COLUMNS, Prediction, Scored

_WIDEST_ACTION_COLUMN = 32
_NONE, _FAILED, _INDENT = "(none)", "(failed)", " " * 7


class Layout(NamedTuple):
    actions: Sequence[str]
    top: int
    is_explained: bool
    is_sampled: bool
    has_colour: bool
    manifest: Manifest | None
    """With one, every input has a row with its id, and all have the same columns."""


def render(
    predictions: Iterable[Prediction], output_format: Format, layout: Layout
) -> Iterator[str | bytes]:
    if output_format is Format.TABLE:
        return _table(predictions, layout)
    if output_format is Format.CSV:
        return _csv(predictions, layout)
    if not layout.manifest and output_format is not Format.PARQUET:
        return rendered(map(Prediction.to_dict, predictions), output_format)
    rows = (
        each.to_row() | ({"seen": each.seen} if layout.is_sampled else {}) for each in predictions
    )
    if output_format is Format.PARQUET:
        has_number_ids = layout.manifest is not None and layout.manifest.has_number_ids
        return parquet_table(rows, ROW_COLUMNS, has_number_ids)
    return rendered(rows, output_format)


def _called(prediction: Prediction) -> str:
    """For the table: its path, its part and its id."""
    name, times = prediction.video or "", (prediction.start, prediction.end)
    if times != (None, None):
        name += "  " + "-".join("" if each is None else time_text(each) for each in times)
    if prediction.seen is not None and prediction.seen < (prediction.duration or 0):
        name += f"  (saw {time_text(prediction.seen)} of {time_text(prediction.duration or 0)})"
    is_its_path = f"{os.sep}{prediction.video}".endswith(f"{os.sep}{prediction.id}")
    return name if prediction.id is None or is_its_path else f"{prediction.id}  {name}"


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
        if prediction.error is None or layout.manifest:  # Errors are told on standard error.
            called, instead = _called(prediction), _FAILED if prediction.error else _NONE
            present = prediction.present or ()
            score = "" if prediction.score is None else f"{prediction.score:.0%}"
            lines = [line(f"{each.score:.0%}", each.action, called) for each in present]
            lines = lines or [line(score, prediction.action or instead, called)]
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
    leading = ("id", "video", "start", "end") if layout.manifest else ("video",)
    columns = [*leading, "action", "score", *ranks, "duration", "warning", "error"]
    columns += ["seen"] * layout.is_sampled
    columns += ["present", *CSV_COLUMNS * layout.is_explained]
    yield ",".join(columns) + "\n"
    for row in predictions:
        others = _runners_up(row, top) if row.score is not None else ()
        ranked: list[object] = [cell for each in others for cell in (each.action, each.score)]
        cells = [getattr(row, name) for name in leading]
        cells += [row.action, row.score, *(ranked or [None] * len(ranks))]
        cells += [row.duration, row.warning, row.error, *[row.seen] * layout.is_sampled]
        cells.append(" | ".join(each.action for each in row.present or ()))
        yield csv_line(
            [*cells, *explanation_cells(row.explanation)] if layout.is_explained else cells
        )
