"""Reading the text files that users give."""

import io
import json
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import charset_normalizer

from gerund.errors import UsageError, cause
from gerund.paths import File

_DOCUMENTS = "doc docx numbers ods odt pages pdf rtf xls xlsx"
DOCUMENT_SUFFIXES = tuple(f".{ending}" for ending in _DOCUMENTS.split())
WESTERN = "cp1252"

_LONGEST_LINE = 200 * 10**6


def read_text(path: Path, megabytes: int, code_page: str = WESTERN) -> str:
    """`code_page` is for text that is not Unicode."""
    refuse_documents(path)
    with path.open("rb") as stream:
        is_large = os.fstat(stream.fileno()).st_size > megabytes * 10**6
        data = b"" if is_large else stream.read(megabytes * 10**6 + 1)
    if is_large or len(data) > megabytes * 10**6:
        raise UsageError(f"it is larger than {megabytes} MB, the limit for such a file")
    if not code_page.startswith("cp125"):  # One short line in an Asian page may be valid UTF-8.
        return _decoded(data, code_page)
    return "".join(text_lines(io.BufferedReader(io.BytesIO(data)), code_page))


def text_lines(stream: io.BufferedReader, code_page: str) -> Iterator[str]:
    """Each line as soon as it is there. It is decoded alone, so it cannot garble another."""
    has_wide_characters = b"\0" in stream.peek()  # Then a line does not end on one byte.
    while data := (stream.read if has_wide_characters else stream.readline)(_LONGEST_LINE):
        if len(data) == _LONGEST_LINE:
            raise UsageError("it is not lines of UTF-8, and is too large to be read whole")
        yield from io.StringIO(_decoded(data, code_page), newline="")


def refuse_documents(path: Path) -> None:
    if path.suffix.lower() in DOCUMENT_SUFFIXES:
        raise UsageError(f"{path.suffix} files are not read; save it as CSV or plain text")


def _decoded(data: bytes, code_page: str) -> str:
    # With a sample of one character it does not judge by looks, so valid UTF-8 is always UTF-8.
    match = charset_normalizer.from_bytes(
        data, 1, 1, math.inf, ["utf_8", "utf_16", "utf_32", code_page], preemptive_behaviour=False
    ).best()
    if match is None or "\0" in (text := str(match)):
        raise UsageError("it is not text in a known encoding; save it as UTF-8")
    return text


def load_json(text: str, first_line: int = 1, **options: Any) -> Any:
    try:
        return json.loads(text, object_pairs_hook=unique_keys, **options)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise UsageError(f"line {line} is not valid JSON: {error.msg}") from None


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
