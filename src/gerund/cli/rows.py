"""Rows in the formats that programs read."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from gerund.cli.options import Format
from gerund.formats import csv_table, json_array, json_lines
from gerund.parquet import parquet_table

FLAT_FORMATS: tuple[str, ...] = (Format.CSV, Format.PARQUET)
"""In these, all rows have the same columns."""


def rendered(
    rows: Iterable[Mapping[str, Any]], output_format: str, columns: Iterable[str] = ()
) -> Iterator[str | bytes]:
    """`columns` head a table that has no rows."""
    if output_format in FLAT_FORMATS:
        return (csv_table if output_format == Format.CSV else parquet_table)(rows, columns)
    return (json_array if output_format == Format.JSON else json_lines)(rows)
