"""Finds the actions' names in typed text, in plain lists and in tables."""

import io
import re
from collections.abc import Sequence
from itertools import groupby, zip_longest

from gerund.errors import UsageError
from gerund.io.language import as_heading, starts_with_gerund, without_numbering
from gerund.io.text import Table

# What people call a list or column of actions, the surest first.
HEADINGS = (
    *("action", "actions", "action name", "action names", "activity", "activities"),
    *("class name", "class names", "classname", "label name", "name", "names"),
    *("label", "labels", "class", "classes", "category", "categories"),
)

# These may head a list too, but some of them could be an action.
_KINDS = (
    "action|activit(y|ies)|behaviou?r|categor(y|ies)|class(es)?|description|drill|event|exercise|"
    "gesture|item|keyword|label|list|motion|move|movement|name|pose|prompt|quer(y|ies)|skill|sport|"
    "tag|task|term|text|title|trick|type|value|verb|workout"
)
_KIND = re.compile(rf"(?:{_KINDS})s?")
_TITLE = re.compile(
    r"(?:(?:my|our|the|all|target) )?(?:list of \w+|\w+ to (?:detect|find|look for|recogni[sz]e)"
    rf"|(?:{_KINDS})s? (?:list|name|label|type|class)s?|actions|activities|labels|classes|list)"
)
_REMARK = re.compile(r"#(\s.*|#.*)?|//.*|<!--.*-->|```\w*|(?i:note|todo|nb):\s.*")
_RULE = re.compile(r"[-=_*]{3,}")
_TRAILING_REMARK = re.compile(r"\s+(?:#(?!\d)|//\s|<!--)[^\"”]*$")
_MARKS = re.compile(r"(?:[-*+–>]\s+|[•◦▪·]\s*)*(?:\[[ xX✓✔]?\]\s*|[☐☑☒✓✔✅⬜□■]\ufe0f?\s*)?")
_EMPHASIS = re.compile(r"(\*\*|`)(.+)\1")
_CODE = re.compile(r"([A-Za-z]{1,3}[-_]?)(\d+)[.:)]?\s+(\S.*)")  # as in `c012 ` or `A7. `
_MARKUP = re.compile(r"[\[\]{}]+,?|</\w+>|<\?xml.*|\w+\s*(?:=\s*[\[{\"'].*|\{)|\{\s*[\"'].*")

_COMMAS, _SEMICOLONS = ",，、،", ";；"
_SEPARATORS = _COMMAS + _SEMICOLONS + "\t"
_QUOTED = r"""(?:"([^"]*)"|“([^“”]*)”|'([^']*)'|‘([^‘’]*)’)"""
# A name is all in quotes, or runs to the next separator that is not in brackets.
_NAME = re.compile(
    rf"(?:[^\S\t]*{_QUOTED}[^\S\t]*|((?:\([^()]*\)|[^{_SEPARATORS}])*))([{_SEPARATORS}]|$)"
)
_INDEX_COLUMN = re.compile(r"^(\d+)\s*[,;\t]\s*(?=\S)")

_NUMBER = re.compile(r"[-+]?[\d.,\s]+(?:[eE][-+]?\d+)?")
_TICK = re.compile(r"(?i)true|false|yes|no|x|\[[ x]?\]|[☐☑☒✓✔✅]")


def entries_on(lines: Sequence[str], is_headed: bool = False) -> dict[int, str]:
    """By line number, what is left of the lines that name something.

    `is_headed` says that the list's heading stood above these lines.
    """
    stripped = [line.strip() for line in lines]
    are_hashtags = all(line.startswith("#") for line in stripped if line)
    entries: dict[int, str] = {}
    marked = set()
    for number, line in enumerate(stripped, 1):
        is_remark = _REMARK.fullmatch(line) or (re.match(r"#\D", line) and not are_hashtags)
        if not line or is_remark:
            continue
        if _RULE.fullmatch(line):
            if [*entries] == [number - 1] and any(stripped[number:]):  # It underlines a title.
                entries, is_headed = {}, True
            continue
        line = line if are_hashtags else _TRAILING_REMARK.sub("", line)
        if entry := _MARKS.sub("", line, count=1):
            entries[number] = match[2] if (match := _EMPHASIS.fullmatch(entry)) else entry
            if entry != line or re.match(r"\d+[.)]\s", entry):
                marked.add(number)
    if len(entries) > 1:
        _refuse_markup(entries)
        is_headed |= next(iter(entries.values())).endswith(":")
        entries = {number: each for number, each in entries.items() if not each.endswith(":")}
    first, *rest = entries or [0]
    is_over_items = len(rest) > 1 and marked.intersection(entries) == {*rest}
    may_head = rest and not is_headed and first not in marked
    if may_head and (is_over_items or _has_heading([*entries.values()])):
        del entries[first]
    return entries


def _has_heading(names: Sequence[str]) -> bool:
    """A first line that may or may not be one is refused."""
    first, *rest = names
    heading = as_heading(first)
    is_kind = _KIND.fullmatch(heading)
    stands_out = (first[0].isupper() and not any(each[0].isupper() for each in rest)) or (
        first.isupper() and not any(each.isupper() for each in rest)
    )
    is_over_ids = len(rest) > 1 and without_ids(rest) != rest and not re.search(r"\d", first)
    if heading in HEADINGS or _TITLE.fullmatch(heading) or is_over_ids or (is_kind and stands_out):
        return True
    is_odd = stands_out and len(rest) > 1 and all(each[0].islower() for each in rest)
    if is_kind or (is_odd and not starts_with_gerund(first)):
        raise UsageError(
            f"the first line, {first[:60]!r}, may be a heading or an action; "
            "remove it, or put the heading 'action' above it"
        )
    return False


def without_ids(names: Sequence[str]) -> list[str]:
    """Ids are numbers, or the same letters with rising numbers."""
    codes = [match for name in names if (match := _CODE.fullmatch(name))]
    if len(codes) == len(names) > 1 and len({code[1] for code in codes}) == 1:
        numbers, rests = [int(code[2]) for code in codes], [code[3] for code in codes]
        are_listed = len(names) > 2 or all(len(code[2]) > 1 for code in codes)
        if are_listed and numbers == sorted(set(numbers)) and len(set(rests)) == len(rests):
            return rests
    return without_numbering(names)


def _refuse_markup(entries: dict[int, str]) -> None:
    for number, entry in entries.items():
        if _MARKUP.fullmatch(entry):
            raise UsageError(
                f"line {number} ({entry[:60]!r}) is code, and not an action; put one action on "
                "each line, or give a file of JSON or YAML its ending"
            )


def parse_typed(text: str) -> list[str]:
    """The names in text that has one action a line, or commas between actions."""
    if is_table(text):
        return parse_table(text)
    lines = entries_on(text.splitlines())
    if len(lines) == 1:
        return without_ids(_split_list(*lines.values()))
    names, crowded = [], []
    for number, line in lines.items():
        entry = _INDEX_COLUMN.sub(r"\1. ", line)
        pieces, _ = _split(entry)
        names += [entry] if len(pieces) > 1 else pieces
        if len(pieces) > 1:
            crowded.append(number)
    # A rare comma in a list of lines belongs to its name.
    if crowded and 2 * len(crowded) >= len(lines):
        raise UsageError(
            f"line {crowded[0]} ({lines[crowded[0]][:60]!r}) could be one action or several; "
            "put one action on each line, in quotes if it holds a comma"
        )
    return without_ids(names)


def _split_list(line: str) -> list[str]:
    heading, colon, rest = line.partition(":")
    line = rest.strip() if colon and rest and as_heading(heading) in HEADINGS else line
    is_code = line.startswith("[") and line.endswith("]") and line.count("[") == 1
    names, separators = _split(line[1:-1] if is_code else line)
    if separators & set(_COMMAS) and separators & set(_SEMICOLONS):
        raise UsageError(
            "the actions are separated by both commas and semicolons; "
            "use commas, and put an action that holds one in quotes"
        )
    return names


def _split(line: str) -> tuple[list[str], set[str]]:
    """The names on a line, and the separators that stood between them."""
    names, separators = [], set()
    for match in _NAME.finditer(line.rstrip(_SEPARATORS + " ")):
        *forms, separator = match.groups("")
        if name := "".join(forms).strip():
            names.append(name)
        separators.add(separator)
    return names, separators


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
