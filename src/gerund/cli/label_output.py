"""Predictions as text, in each format."""

import shutil
from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len
from typer import style

from gerund.cli.explanation_output import CSV_COLUMNS, explanation_cells, explanation_lines
from gerund.cli.options import Format
from gerund.formats import csv_line, json_array, json_lines
from gerund.messages import printable
from gerund.results import Prediction

_WIDEST_ACTION_COLUMN = 32
_NONE, _INDENT = "(none)", " " * 7


def render(
    predictions: Iterable[Prediction],
    output_format: Format,
    actions: Sequence[str],
    top: int,
    is_explained: bool,
    has_colour: bool,
) -> Iterator[str]:
    if output_format is Format.TABLE:
        return _table(predictions, actions, has_colour)
    if output_format is Format.CSV:
        return _csv(predictions, min(top, len(actions)), is_explained)
    rows = (prediction.to_dict() for prediction in predictions)
    return json_array(rows) if output_format is Format.JSON else json_lines(rows)


def _table(
    predictions: Iterable[Prediction], actions: Sequence[str], has_colour: bool
) -> Iterator[str]:
    """The path comes last: its width is unknown while rows stream, and it is never cut short."""
    widest = max(cell_len(printable(action)) for action in ("Action", *actions))
    width = min(widest, _WIDEST_ACTION_COLUMN)
    room = shutil.get_terminal_size((100, 24)).columns - len(_INDENT)

    def styled(text: str, bold: bool = False, dim: bool = False) -> str:
        return (style(text, bold=bold or None, dim=dim or None) if has_colour else text) + "\n"

    def line(
        score: str, action: str, video: str = "", bold: bool = False, dim: bool = False
    ) -> str:
        name = printable(action)
        rest = " " * (width - cell_len(name)) + f"  {printable(video)}" if video else ""
        return styled(f"{score:>5}  {name}{rest}", bold, dim)

    heading = line("Score", "Action", "Video", bold=True)
    for prediction in predictions:
        if prediction.error is None:  # Errors have their line on standard error.
            if prediction.action is None:
                lines = [line("", _NONE, prediction.video or "")]
            else:
                best, *others = prediction.top
                lines = [line(f"{best.score:.0%}", best.action, prediction.video or "")]
                lines += [line(f"{other.score:.0%}", other.action, dim=True) for other in others]
            if prediction.explanation is not None:
                for text, is_context in explanation_lines(prediction.explanation, room):
                    lines.append(styled(_INDENT + text, dim=is_context))
                lines.append("\n")
            yield heading + "".join(lines)
            heading = ""


def _csv(predictions: Iterable[Prediction], top: int, is_explained: bool) -> Iterator[str]:
    ranks = [f"{column}_{rank}" for rank in range(2, top + 1) for column in ("action", "score")]
    columns = ["video", "action", "score", *ranks, "duration", "warning", "error"]
    yield ",".join([*columns, *CSV_COLUMNS] if is_explained else columns) + "\n"
    for row in predictions:
        ranked = [cell for entry in row.top for cell in (entry.action, entry.score)]
        cells = [None] * 2 * top if row.action is None else ranked
        reasons = explanation_cells(row.explanation) if is_explained else []
        yield csv_line([row.video, *cells, row.duration, row.warning, row.error, *reasons])
