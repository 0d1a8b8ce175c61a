"""Writes rows as JSON, CSV and Parquet, a few at a time, with users' text kept as text."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from gerund.errors import require
from gerund.messages import UNPRINTABLE, printable

_FORMULA_STARTS = tuple("=+-@＝＋－＠")

_GROUP_ROWS = 8192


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
    writer.writerow(map(_csv_value, cells))
    return line.getvalue()


def _csv_value(cell: object) -> object:
    """A box is written with commas, as `--region` takes it."""
    cell = ",".join(map(str, cell)) if isinstance(cell, list | tuple) else cell
    return _inert(cell) if isinstance(cell, str) else cell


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


def require_pyarrow() -> None:
    require("parquet", "Parquet", "pyarrow")


def parquet_table(
    rows: Iterable[Mapping[str, Any]], columns: Iterable[str] = (), has_number_ids: bool = False
) -> Iterator[bytes]:
    """Headed by the keys of the first row or, if there is none, by `columns`.

    A column that has no type of its own takes that of its values in the first group.
    """
    import pyarrow
    from pyarrow.parquet import ParquetWriter

    size = len(rows) if isinstance(rows, Sequence) else _GROUP_ROWS
    rest, sink = map(_storable, rows), io.BytesIO()
    group, types = [*islice(rest, size)], _types(has_number_ids)
    schema = pyarrow.schema(
        (name, types.get(name) or pyarrow.array([row[name] for row in group]).type)
        for name in (group[0] if group else columns)
    )
    with ParquetWriter(sink, schema) as writer:
        while group:
            writer.write_table(pyarrow.Table.from_pylist(group, schema))
            yield _drained(sink)
            group = [*islice(rest, size)]
    yield _drained(sink)


def _types(has_number_ids: bool) -> dict[str, Any]:
    """Of the columns that may be null from end to end."""
    from pyarrow import float64, int64, list_, string, struct

    ranking = list_(struct([("action", string()), ("score", float64())]))
    return {
        "id": int64() if has_number_ids else string(),
        **dict.fromkeys(("video", "action", "warning", "error", "explanation", "clip"), string()),
        **dict.fromkeys(("start", "end", "score", "duration", "seen"), float64()),
        **dict.fromkeys(("top", "present"), ranking),
        "box": list_(int64()),
    }


def _storable(row: Mapping[str, Any]) -> dict[str, Any]:
    """Parquet's text is UTF-8, which a file's name need not be."""
    cells = ((k, json.dumps(v) if isinstance(v, dict) else v) for k, v in row.items())
    return {
        name: cell.encode(errors="backslashreplace").decode() if isinstance(cell, str) else cell
        for name, cell in cells
    }


def _drained(sink: io.BytesIO) -> bytes:
    """The writer counts what it wrote, and never asks the sink."""
    data = sink.getvalue()
    sink.seek(0)
    sink.truncate()
    return data
