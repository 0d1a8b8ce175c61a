"""Rows as Parquet, a group at a time."""

import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from gerund.extras import require

_GROUP_ROWS = 8192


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
