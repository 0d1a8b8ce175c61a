"""Files of actions."""

from collections.abc import Callable
from pathlib import Path

from gerund.actions.entry import Entry
from gerund.actions.language import ENGLISH, windows_code_page
from gerund.actions.nested import parse_json, parse_json_lines, parse_yaml
from gerund.actions.table import parse_table
from gerund.actions.typed import parse_typed
from gerund.errors import UsageError
from gerund.paths import File
from gerund.text_files import blamed_on, read_text

MAX_MEGABYTES, MAX_LINES = 5, 100_000


def _names_only(parse: Callable[[str], list[str]]) -> Callable[[str], list[Entry]]:
    return lambda text: [Entry(name) for name in parse(text)]


PARSERS: dict[str, Callable[[str], list[Entry]]] = {
    ".txt": _names_only(parse_typed),
    ".csv": _names_only(parse_table),
    ".tsv": _names_only(parse_table),
    ".json": parse_json,
    ".jsonl": parse_json_lines,
    ".ndjson": parse_json_lines,
    ".yaml": parse_yaml,
    ".yml": parse_yaml,
}


def read_actions(file: File, language: str = ENGLISH) -> list[str]:
    """The action names in a .txt, .csv, .tsv, .json, .jsonl or .yaml file.

    `language` chooses the Windows code page of a file that is not Unicode.
    """
    return [entry.name for entry in read_entries(file, language)]


def read_entries(file: File, language: str) -> list[Entry]:
    path, code_page = Path(file), windows_code_page(language)
    with blamed_on(file):
        text = read_text(path, MAX_MEGABYTES, code_page)
        if text.count("\n") > MAX_LINES:
            raise UsageError(f"it has more than {MAX_LINES:,} lines, the limit for an action list")
        entries = PARSERS.get(path.suffix.lower(), PARSERS[".txt"])(text)
        if not entries:
            raise UsageError("it holds no actions")
    return entries
