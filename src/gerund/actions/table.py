"""Lists that spreadsheets save."""

import re
from itertools import groupby, zip_longest

from gerund.actions.typed import HEADINGS
from gerund.actions.words import as_words, without_numbering
from gerund.errors import UsageError
from gerund.text_files import table_rows

_NUMBER = re.compile(r"[-+]?[\d.,\s]+(?:[eE][-+]?\d+)?")


def parse_table(text: str) -> list[str]:
    """The names in the column with a known heading, else in the only column or row of words."""
    spaced_rows = table_rows(text)
    rows = [row for row in spaced_rows if any(row)]
    names = _under_heading(rows)
    if names is None:
        _check_no_title(spaced_rows)
        names = _without_heading(rows)
    for name in names:
        if "\n" in name and text.count('"') % 2:
            raise UsageError(f"the quote before {name.splitlines()[0][:60]!r} is never closed")
    return without_numbering(names)


def _under_heading(rows: list[list[str]]) -> list[str] | None:
    """Titles may stand above the heading row."""
    for at, row in enumerate(rows[:10]):
        labels = [as_words(cell).rstrip(":") for cell in row]
        for column in (labels.index(heading) for heading in HEADINGS if heading in labels):
            cells = [below[column] for below in rows[at + 1 :] if column < len(below)]
            if len(rows) == at + 1 or _has_words(cells):
                _check_width(rows[at + 1 :], len(row))
                return [cell for cell in cells if cell]
    return None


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


def _without_heading(rows: list[list[str]]) -> list[str]:
    if len(rows) == 1:
        return [cell for cell in rows[0] if cell]
    if rows and _heads_numbers(rows):
        rows = rows[1:]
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
    return any(cell and not _NUMBER.fullmatch(cell) for cell in cells)
