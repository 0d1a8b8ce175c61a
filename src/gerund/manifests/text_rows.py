"""The rows of a manifest that is text."""

import os
from collections.abc import Iterable, Iterator

from gerund.errors import UsageError
from gerund.manifests.columns import Columns, Row, has_path, no_path_among
from gerund.tables import Table
from gerund.video.discovery import names_a_video


def text_rows(lines: Iterable[str]) -> Iterator[Row]:
    table = Table(lines, has_path, _has_video)
    if table.headings is None:
        _check_is_list(table)
    elif len(table.headings) > 1:
        return _rows(table, table.headings)
    return (Row(path, path) for path in table.lines())


def _has_video(cells: list[str]) -> bool:
    return any(map(names_a_video, cells)) or (len(cells) == 1 and os.path.isfile(cells[0]))


def _check_is_list(table: Table) -> None:
    """A name may hold a comma, but a table without headings is not taken for a list of such."""
    if not (rows := table.top_rows):
        return
    (_, headings), (line, cells) = rows[0], rows[-1]
    filled = [*filter(None, cells)]
    if len(filled) < 2 or os.path.exists(line.strip()):
        return
    is_video = [*map(names_a_video, filled)]
    if len(rows) > 1 or not any(is_video):
        if len(headings) > 1:
            raise no_path_among(headings)
    elif any(is_video[:-1]) or table.delimiter != "," or ", " not in line:
        raise UsageError("its columns have no headings; add a first line such as path,id,start,end")


def _rows(table: Table, headings: list[str]) -> Iterator[Row]:
    columns = Columns(headings)
    for line, cells in table.rows():
        problem = None
        if any(cells[len(headings) :]):
            problem = (
                f"line {line} has more cells than there are headings; "
                f"put quotes around one that holds {table.delimiter!r}"
            )
        yield columns.row(cells, problem)
