"""Reads the text files that users give, and tables as people and spreadsheets save them."""

import csv
import io
import json
import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import charset_normalizer

from gerund.errors import UsageError, cause
from gerund.files import File

_DOCUMENTS = "doc docx numbers ods odt pages pdf rtf xls xlsx"
DOCUMENT_SUFFIXES = tuple(f".{ending}" for ending in _DOCUMENTS.split())
WESTERN = "cp1252"

_LONGEST_LINE = 200 * 10**6

_DELIMITERS = ",;\t|"
_TOP_LINES = 10  # among which the headings are looked for
_REMARKS = ("# ", "```")
_END = "\uffff"  # which is no character
_HINT = re.compile(r'"?sep=(.)"?\s*')  # Excel's way to name the delimiter
_RULE = re.compile(r"[-=:|+ ]{3,}")  # as under the headings in Markdown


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


class Table:
    """A table with any delimiter, and perhaps with titles, remarks and gaps.

    It reads as far as the headings at once, and then each row when it is asked for.
    """

    def __init__(
        self,
        lines: Iterable[str],
        is_heading: Callable[[list[str]], bool],
        is_data: Callable[[list[str]], bool] = lambda _: False,
    ) -> None:
        """A row that `is_data` ends the search for headings, and is never taken for a remark."""
        self.headings: list[str] | None = None
        self._lines, self._is_data, self._first_line = iter(lines), is_data, 1
        self._top: list[str] = []
        delimiters, filled = _DELIMITERS, []
        for line in self._lines:
            if hint := _HINT.fullmatch(line):
                delimiters, line = hint[1], "\n"
            self._top.append(line)
            self.delimiter = _likeliest(delimiters, [line])
            if self._is_idle(cells := _cells(line, self.delimiter)):
                continue
            filled.append(line)
            if is_data(cells) or len(filled) > _TOP_LINES:
                break
            if is_heading(cells):
                self.headings, self._first_line, self._top = cells, len(self._top) + 1, []
                return
        self.delimiter = _likeliest(delimiters, filled)
        self._filled = filled

    @property
    def top_rows(self) -> list[tuple[str, list[str]]]:
        """Without headings: the lines that were searched for them, each with its cells."""
        return [(line, _cells(line, self.delimiter)) for line in self._filled]

    def lines(self) -> Iterator[str]:
        """For one column, in which a delimiter is part of the text."""
        for text in map(str.strip, chain(self._top, self._lines)):
            if not self._is_idle([text.strip(_DELIMITERS)]):
                is_quoted = len(text) > 1 and text[0] == text[-1] == '"'
                yield text[1:-1].replace('""', '"') if is_quoted else text

    def rows(self, with_gaps: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Each with the number of its line. A gap is a row with nothing in it."""
        # An open quote takes in every later line, and so also the one that is added here.
        lines = chain(self._top, self._lines, ["\n", _END])
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
        line = self._first_line
        try:
            for row in reader:
                cells = [cell.strip() for cell in row]
                if cells == [_END]:
                    return
                if cells and cells[-1].endswith(_END):
                    raise csv.Error("a quote is never closed")
                if not self._is_idle(cells) or (with_gaps and not any(cells)):
                    yield line, cells
                line = self._first_line + reader.line_num
        except csv.Error as error:
            raise UsageError(f"line {line} is not valid CSV: {error}") from None

    def _is_idle(self, cells: list[str]) -> bool:
        text = "".join(cells)
        is_remark = text.startswith(_REMARKS) and not self._is_data(cells[1:])
        return not text or is_remark or bool(_RULE.fullmatch(text))


def column_headed(headings: Sequence[str], wanted: Sequence[str]) -> int | None:
    """The index of the first of the wanted headings that is there."""
    heading = next((each for each in wanted if each in headings), None)
    if heading is not None and headings.count(heading) > 1:
        raise UsageError(f"two of its columns are headed {heading!r}")
    return None if heading is None else headings.index(heading)


def _likeliest(delimiters: str, lines: Sequence[str]) -> str:
    """The one that parts the most lines, and of those, into the most cells."""

    def merit(delimiter: str) -> tuple[int, int]:
        widths = [len(_cells(line, delimiter)) for line in lines]
        return sum(width > 1 for width in widths), sum(widths)

    return max(delimiters, key=merit)


def _cells(line: str, delimiter: str) -> list[str]:
    reader = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    try:
        return [cell.strip() for cell in next(reader, [])]
    except csv.Error as error:
        raise UsageError(f"it is not valid CSV: {error}") from None
