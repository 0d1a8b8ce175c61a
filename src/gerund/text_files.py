"""Reading the text files that users give."""

import csv
import io
import json
import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import charset_normalizer

from gerund.errors import UsageError, cause
from gerund.paths import File

_DOCUMENTS = "doc docx numbers ods odt pages pdf rtf xls xlsx"
DOCUMENT_SUFFIXES = tuple(f".{ending}" for ending in _DOCUMENTS.split())
DELIMITERS = ",;\t|"

_BLOCK_BYTES, _LONGEST_BLOCK = 2**18, 200 * 10**6


def read_text(path: Path, megabytes: int, code_page: str = "cp1252") -> str:
    """`code_page` is for a file that is not Unicode."""
    refuse_documents(path)
    with path.open("rb") as stream:
        is_large = os.fstat(stream.fileno()).st_size > megabytes * 10**6
        data = b"" if is_large else stream.read(megabytes * 10**6 + 1)
    if is_large or len(data) > megabytes * 10**6:
        raise UsageError(f"it is larger than {megabytes} MB, the limit for such a file")
    return _decoded(data, code_page)


def text_blocks(stream: io.BufferedReader) -> Iterator[str]:
    """Whole lines, as soon as they are there, of a text that may be of any length."""
    while block := stream.read1(_BLOCK_BYTES):
        if b"\0" in block:  # UTF-16, of which only the start tells the order of the bytes
            block += stream.read(_LONGEST_BLOCK)
        elif not block.endswith(b"\n"):
            block += stream.readline(_LONGEST_BLOCK)
        if len(block) > _LONGEST_BLOCK:
            raise UsageError("it is not lines of UTF-8, and is too large to be read whole")
        yield _decoded(block, "cp1252")


def refuse_documents(path: Path) -> None:
    if path.suffix.lower() in DOCUMENT_SUFFIXES:
        raise UsageError(f"{path.suffix} files are not read; save it as CSV or plain text")


def delimiter_hint(text: str) -> re.Match[str] | None:
    """Excel's way to name the delimiter, in the first line."""
    return re.match(r'"?sep=(.)"?\r?\n', text)


def _decoded(data: bytes, code_page: str) -> str:
    encodings = ["utf_8", "utf_16", "utf_32", code_page]
    matches = charset_normalizer.from_bytes(data, cp_isolation=encodings, threshold=math.inf)
    # In this order, not by likelihood: on a few words, that takes valid UTF-8 for a code page.
    match = min(matches, key=lambda each: encodings.index(each.encoding), default=None)
    if match is None or "\0" in str(match):
        raise UsageError("it is not text in a known encoding; save it as UTF-8")
    return str(match)


def table_rows(text: str) -> list[list[str]]:
    """The cells of a spreadsheet's CSV, by whichever delimiter parts the most rows."""
    if hint := delimiter_hint(text):
        text, delimiters = text[hint.end() :], hint[1]
    else:
        delimiters = DELIMITERS
    readings = [_split_rows(text, delimiter) for delimiter in delimiters]
    return max(readings, key=lambda rows: sum(len(row) > 1 and any(row) for row in rows))


def _split_rows(text: str, delimiter: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [[cell.strip() for cell in row] for row in reader]
    except csv.Error as error:
        raise UsageError(f"line {reader.line_num} is not valid CSV: {error}") from None
    return [row for row in rows if not "".join(row).startswith("# ")]


def load_json(text: str, **options: Any) -> Any:
    try:
        return json.loads(text, object_pairs_hook=unique_keys, **options)
    except json.JSONDecodeError as error:
        raise UsageError(f"line {error.lineno} is not valid JSON: {error.msg}") from None


def unique_keys(pairs: list[tuple[Any, Any]]) -> dict[str, Any]:
    """The JSON and YAML parsers would silently keep the last of two equal keys."""
    mapping = {}
    for key, value in pairs:
        if not isinstance(key, str):
            raise UsageError("a key is a list or a mapping, where a name is expected")
        if key in mapping:
            raise UsageError(f"the key {key!r} appears twice")
        mapping[key] = value
    return mapping


@contextmanager
def blamed_on(file: File) -> Iterator[None]:
    """Whatever is wrong with the file becomes one error that names it."""
    try:
        yield
    except (OSError, UsageError) as error:
        raise UsageError(f"{file}: {cause(error)}") from None
    except RecursionError:
        raise UsageError(f"{file}: it is nested too deeply") from None
