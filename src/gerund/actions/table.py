"""Lists that spreadsheets save."""

import io
import re
from itertools import groupby, zip_longest

from gerund.actions.lines import HEADINGS, entries_on, without_ids
from gerund.actions.words import as_heading
from gerund.errors import UsageError
from gerund.tables import Table

_NUMBER = re.compile(r"[-+]?[\d.,\s]+(?:[eE][-+]?\d+)?")
_TICK = re.compile(r"(?i)true|false|yes|no|x|\[[ x]?\]|[☐☑☒✓✔✅]")


def is_table(text: str) -> bool:
    """Whether typed text is rather the rows of a table: under headings, or beside numbers."""
    table = _table(text)
    if table.headings is not None:
        return len(table.headings) > 1 and any(len(cells) > 1 for _, cells in table.rows())
    rows = [[*filter(None, cells)] for _, cells in table.top_rows]
    return len(rows) > 1 and all(len(row) > 1 and any(map(str.isdecimal, row)) for row in rows[1:])


def parse_table(text: str) -> list[str]:
    """The names in the column with a known heading, else in the only column or row of words."""
    table = _table(text)
    spaced_rows = [cells for _, cells in table.rows(with_gaps=True)]
    rows = [row for row in spaced_rows if any(row)]
    if table.headings is not None:
        _check_width(rows, len(table.headings))
        names, is_headed = _under_heading(table.headings, rows), True
    else:
        _check_no_title(spaced_rows)
        is_headed = len(rows) == 1 or _heads_numbers(rows)
        names = rows[0] if len(rows) == 1 else _column_of_words(rows[is_headed:])
    return without_ids([*entries_on(names, is_headed).values()])


def _table(text: str) -> Table:
    def is_heading(cells: list[str]) -> bool:
        return any(as_heading(cell) in HEADINGS for cell in cells)

    return Table(io.StringIO(text, newline=""), is_heading)


def _under_heading(headings: list[str], rows: list[list[str]]) -> list[str]:
    """A column `label` may hold numbers, beside one that holds the names."""
    labels = [*map(as_heading, headings)]
    for column in (labels.index(heading) for heading in HEADINGS if heading in labels):
        if _has_words(cells := [row[column] for row in rows if column < len(row)]):
            return cells
    return _column_of_words(rows)


def _check_width(rows: list[list[str]], width: int) -> None:
    """One column, with a comma in it, would lose the rest of that cell."""
    for row in rows:
        if width == 1 and any(row[1:]):
            raise UsageError(
                f"the row {', '.join(row)[:60]!r} has more cells than the heading; "
                "put one action on each row, in quotes if it holds a comma"
            )


def _check_no_title(rows: list[list[str]]) -> None:
    blocks = [[*block] for is_filled, block in groupby(rows, any) if is_filled]
    if len(blocks) != 2 or len(blocks[1]) == 1:
        return
    first = [cell for row in blocks[0] for cell in row if cell]
    if len(first) == 1:
        raise UsageError(
            f"{first[0][:60]!r} stands apart, so it may be a title or an action; "
            "put the heading 'action' above the actions"
        )


def _column_of_words(rows: list[list[str]]) -> list[str]:
    columns = [cells for cells in zip_longest(*rows, fillvalue="") if _has_words([*cells])]
    if len(columns) > 1:
        raise UsageError(
            f"{len(columns)} columns hold words, so it is unclear which has the actions; "
            "put the heading 'action' above that one"
        )
    return [cell for column in columns for cell in column if cell]


def _heads_numbers(rows: list[list[str]]) -> bool:
    """Whether the first row is a heading, told by a label on a column that counts from 0 or 1."""
    return any(
        not _NUMBER.fullmatch(top) and below[0] in ("0", "1") and not _has_words(below)
        for top, *below in zip_longest(*rows, fillvalue="")
    )


def _has_words(cells: list[str]) -> bool:
    return any(cell and not (_NUMBER.fullmatch(cell) or _TICK.fullmatch(cell)) for cell in cells)
