"""Files of actions."""

import math
import os
from collections.abc import Callable
from pathlib import Path

import charset_normalizer

from gerund.actions.language import ENGLISH, windows_code_page
from gerund.actions.nested import parse_json, parse_yaml
from gerund.actions.table import parse_table
from gerund.actions.typed import parse_typed
from gerund.errors import UsageError, cause

MAX_BYTES, MAX_LINES = 5_000_000, 100_000

PARSERS: dict[str, Callable[[str], list[str]]] = {
    ".txt": parse_typed,
    ".csv": parse_table,
    ".tsv": parse_table,
    ".json": parse_json,
    ".yaml": parse_yaml,
    ".yml": parse_yaml,
}
_DOCUMENTS = (
    ".doc",
    ".docx",
    ".numbers",
    ".ods",
    ".odt",
    ".pages",
    ".pdf",
    ".rtf",
    ".xls",
    ".xlsx",
)


def read_actions(file: str | os.PathLike[str], language: str = ENGLISH) -> list[str]:
    """The action names in a .txt, .csv, .tsv, .json or .yaml file.

    `language` chooses the Windows code page of a file that is not Unicode.
    """
    path, code_page = Path(file), windows_code_page(language)
    try:
        names = PARSERS.get(path.suffix.lower(), parse_typed)(_text(path, code_page))
    except (OSError, UsageError) as error:
        raise UsageError(f"{file}: {cause(error)}") from None
    except RecursionError:
        raise UsageError(f"{file}: it is nested too deeply for a list of actions") from None
    if not names:
        raise UsageError(f"{file}: it holds no actions")
    return names


def _text(path: Path, code_page: str) -> str:
    if path.suffix.lower() in _DOCUMENTS:
        raise UsageError(f"{path.suffix} files are not read; save it as CSV or plain text")
    with path.open("rb") as stream:
        data = stream.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise UsageError(f"it is larger than {MAX_BYTES // 10**6} MB, the limit for an action list")
    if data.count(b"\n") > MAX_LINES:
        raise UsageError(f"it has more than {MAX_LINES:,} lines, the limit for an action list")
    encodings = ["utf_8", "utf_16", "utf_32", code_page]
    matches = charset_normalizer.from_bytes(data, cp_isolation=encodings, threshold=math.inf)
    # In this order, not by likelihood: on a few words, that takes valid UTF-8 for a code page.
    match = min(matches, key=lambda each: encodings.index(each.encoding), default=None)
    if match is None or "\0" in str(match):
        raise UsageError("it is not text in a known encoding; save it as UTF-8")
    return str(match)
