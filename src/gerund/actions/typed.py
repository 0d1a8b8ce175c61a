"""Lists that are typed: after `--actions`, or in a text file."""

import re

from gerund.actions.lines import HEADINGS, entries_on, without_ids
from gerund.actions.table import is_table, parse_table
from gerund.actions.words import as_heading
from gerund.errors import UsageError

_COMMAS, _SEMICOLONS = ",，、،", ";；"
_SEPARATORS = _COMMAS + _SEMICOLONS + "\t"
_QUOTED = r"""(?:"([^"]*)"|“([^“”]*)”|'([^']*)'|‘([^‘’]*)’)"""
# A name is all in quotes, or runs to the next separator that is not in brackets.
_NAME = re.compile(
    rf"(?:[^\S\t]*{_QUOTED}[^\S\t]*|((?:\([^()]*\)|[^{_SEPARATORS}])*))([{_SEPARATORS}]|$)"
)
_INDEX_COLUMN = re.compile(r"^(\d+)\s*[,;\t]\s*(?=\S)")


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
