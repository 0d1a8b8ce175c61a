"""The rows of a manifest that is text."""

import csv
import io
import os
from collections.abc import Iterable, Iterator
from itertools import chain

from gerund.errors import UsageError
from gerund.manifests.columns import Columns, Row, columns_of, no_path_among
from gerund.text_files import DELIMITERS, delimiter_hint, text_blocks
from gerund.video.discovery import VIDEO_SUFFIXES

_TITLE_LINES = 10
_REMARKS = ("# ", "```")


def text_rows(stream: io.BufferedReader) -> Iterator[Row]:
    lines = (line for block in text_blocks(stream) for line in io.StringIO(block, newline=""))
    head: list[str] = []
    delimiters = DELIMITERS
    for number, line in enumerate(lines, 1):
        if hint := delimiter_hint(line):
            delimiters = hint[1]
        elif not _is_idle(line):
            readings = [(each, _cells(line, each)) for each in delimiters]
            delimiter, cells = max(readings, key=lambda reading: len(reading[1]))
            is_video = any(cell.lower().endswith(VIDEO_SUFFIXES) for cell in cells)
            if not is_video and (columns := columns_of(cells)):
                return _table(lines, number, delimiter, columns, len(cells))
            head.append(line)
            if is_video or len(head) == _TITLE_LINES or os.path.exists(_path_on(line)):
                break
    if head:
        _check_is_list(head[-1], cells, head[0], delimiter)
    paths = (_path_on(line) for line in chain(head, lines) if not _is_idle(line))
    return (Row(path, path) for path in paths)


def _check_is_list(line: str, cells: list[str], first_line: str, delimiter: str) -> None:
    """A name may hold a comma, but a table without headings is not taken for a list of such."""
    filled, headings = [*filter(None, cells)], _cells(first_line, delimiter)
    if len(filled) < 2 or os.path.exists(_path_on(line)):
        return
    is_video = [cell.lower().endswith(VIDEO_SUFFIXES) for cell in filled]
    if first_line != line or not any(is_video):
        if len(headings) > 1:
            raise no_path_among(headings)
    elif any(is_video[:-1]) or delimiter != "," or ", " not in line:
        raise UsageError("its columns have no headings; add a first line such as path,id,start,end")


def _table(
    lines: Iterable[str], lines_above: int, delimiter: str, columns: Columns, width: int
) -> Iterator[Row]:
    if width == 1:  # So a comma is a part of the name.
        yield from (columns.row([_path_on(line)]) for line in lines if not _is_idle(line))
        return
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells) and not _is_remark(cells):
                problem = None
                if any(cells[width:]):
                    problem = (
                        f"line {lines_above + reader.line_num} has more cells than there are "
                        f"headings; put quotes around one that holds {delimiter!r}"
                    )
                yield columns.row(cells, problem)
    except csv.Error as error:
        raise UsageError(
            f"line {lines_above + reader.line_num} is not valid CSV: {error}"
        ) from None


def _is_remark(cells: list[str]) -> bool:
    """An id may start as a remark does, and its row must not be lost."""
    has_video = any(cell.lower().endswith(VIDEO_SUFFIXES) for cell in cells[1:])
    return cells[0].startswith(_REMARKS) and not has_video


def _cells(line: str, delimiter: str) -> list[str]:
    reader = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    try:
        return [cell.strip() for cell in next(reader)]
    except csv.Error as error:
        raise UsageError(f"it is not valid CSV: {error}") from None


def _path_on(line: str) -> str:
    text = line.strip()
    is_quoted = len(text) > 1 and text[0] == text[-1] == '"'
    return text[1:-1].replace('""', '"') if is_quoted else text


def _is_idle(line: str) -> bool:
    return not line.strip().strip(DELIMITERS) or line.lstrip().startswith(_REMARKS)
