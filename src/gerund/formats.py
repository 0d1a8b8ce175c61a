"""JSON and CSV, a row at a time, with users' text kept as text."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

from gerund.messages import UNPRINTABLE, printable

_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def json_lines(rows: Iterable[Mapping[str, object]]) -> Iterator[str]:
    return (_json(row) + "\n" for row in rows)


def json_array(rows: Iterable[Mapping[str, object]]) -> Iterator[str]:
    """A row waits for the next, since a progress bar would paint over a line without its end."""
    yield "[\n"
    waiting = ""
    for row in rows:
        if waiting:
            yield f"  {waiting},\n"
        waiting = _json(row)
    yield f"  {waiting}\n]\n" if waiting else "]\n"


def csv_line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    # All text is quoted, so that a spreadsheet that splits at semicolons finds no formula either.
    writer = csv.writer(line, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(_inert(cell) if isinstance(cell, str) else cell for cell in cells)
    return line.getvalue()


def csv_cell(text: str) -> str:
    return csv_line([text]).removesuffix("\n")


def csv_table(rows: Iterable[Mapping[str, object]], columns: Iterable[str] = ()) -> Iterator[str]:
    """Headed by the keys of the first row or, if there is none, by `columns`."""
    rows = iter(rows)
    first = next(rows, None)
    yield ",".join(key if key.isidentifier() else csv_cell(key) for key in first or columns) + "\n"
    yield from (csv_line(row.values()) for row in chain([first] if first else [], rows))


def _json(row: Mapping[str, object]) -> str:
    text = json.dumps(row, ensure_ascii=False, allow_nan=False)
    return UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _inert(text: str) -> str:
    return "'" * text.lstrip().startswith(_FORMULA_STARTS) + printable(text)
