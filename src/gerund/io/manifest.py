"""Reads a manifest: a CSV or Parquet table with a row for each clip, or a path on each line."""

import io
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

from gerund.errors import UsageError, cause
from gerund.files import File, spellings
from gerund.io.language import ENGLISH, as_heading, windows_code_page
from gerund.io.rows import require_pyarrow
from gerund.io.text import Table, blamed_on, column_headed, refuse_documents, text_lines
from gerund.io.time_columns import TimeColumns
from gerund.messages import listed
from gerund.types import Clip
from gerund.video.discovery import Unreadable, has_video, names_a_video

FILE_HEADINGS = (
    *("path", "file path", "filepath", "video path", "clip path", "file", "file name", "filename"),
    *("video", "video file", "video name", "clip", "clip name", "video id"),
)
_ID_HEADINGS = ("id", "clip id", "segment id", "video id", "uid", "uuid")

MAGIC = b"PAR1\x15"  # With the first byte of a header, since a path may start with the letters.

_ROWS_AT_ONCE = 4096
_BULKY = re.compile("binary|struct|fixed_size_list")  # Such a column may hold whole videos.

STANDARD_INPUT = "-"


class ManifestRow(NamedTuple):
    path: str
    id: Any
    start: Any = None
    end: Any = None
    problem: str | None = None


class Columns:
    """Finds a manifest's columns by their headings, and reads its rows."""

    def __init__(self, cells: Sequence[str]) -> None:
        headings = [*map(as_heading, cells)]
        if (path := column_headed(headings, FILE_HEADINGS)) is None:
            raise no_path_among(cells)
        self.path = path
        self.id = column_headed(headings, [each for each in _ID_HEADINGS if each != headings[path]])
        self.times = TimeColumns(cells, [path, self.id])

    def row(self, cells: Sequence[Any], problem: str | None = None) -> ManifestRow:
        """Without a column of ids, the path as it is written serves as one."""
        path, name = (
            None if i is None or i >= len(cells) or cells[i] == "" else cells[i]
            for i in (self.path, self.id)
        )
        problem = problem or (None if path else "the row has no path")
        return ManifestRow(
            path or "", path if self.id is None else name, *self.times.times(cells), problem
        )


def has_path(cells: Sequence[str]) -> bool:
    return any(as_heading(cell) in FILE_HEADINGS for cell in cells)


def no_path_among(cells: Sequence[str]) -> UsageError:
    names = listed([repr(cell[:40]) for cell in cells], 8)
    return UsageError(f"none of its columns is headed path, file or video; they are {names}")


def text_rows(lines: Iterable[str]) -> Iterator[ManifestRow]:
    table = Table(lines, has_path, _has_video)
    if table.headings is None:
        _check_is_list(table)
    elif len(table.headings) > 1:
        return _rows(table, table.headings)
    return (ManifestRow(path, path) for path in table.lines())


def _has_video(cells: list[str]) -> bool:
    return has_video(cells) or (len(cells) == 1 and os.path.isfile(cells[0]))


def _check_is_list(table: Table) -> None:
    """A name may hold a comma, but a table without headings is not taken for a list of such."""
    if not (rows := table.top_rows):
        return
    (_, headings), (line, cells) = rows[0], rows[-1]
    filled = [*filter(None, cells)]
    if len(filled) < 2 or os.path.exists(line.strip()):
        return
    is_video = [*map(names_a_video, filled)]
    if len(rows) > 1 or not any(is_video):
        if len(headings) > 1:
            raise no_path_among(headings)
    elif any(is_video[:-1]) or table.delimiter != "," or ", " not in line:
        raise UsageError("its columns have no headings; add a first line such as path,id,start,end")


def _rows(table: Table, headings: list[str]) -> Iterator[ManifestRow]:
    columns = Columns(headings)
    for line, cells in table.rows():
        problem = None
        if any(cells[len(headings) :]):
            problem = (
                f"line {line} has more cells than there are headings; "
                f"put quotes around one that holds {table.delimiter!r}"
            )
        yield columns.row(cells, problem)


class ParquetRows:
    def __init__(self, stream: io.BufferedReader) -> None:
        require_pyarrow()
        import pyarrow
        from pyarrow.parquet import ParquetFile

        with _explained():
            self._file = ParquetFile(_seekable(stream))
        schema = self._file.schema_arrow
        self._columns = columns = Columns(schema.names)
        self._names, self._types = schema.names, schema.types
        self.has_number_ids = columns.id is not None and pyarrow.types.is_integer(
            schema.types[columns.id]
        )

    def __iter__(self) -> Iterator[ManifestRow]:
        columns, times = self._columns, self._columns.times
        doubtful = (i for i in times.doubtful if not _BULKY.search(str(self._types[i])))
        wanted = {columns.path, columns.id, times.start, times.end, *doubtful}
        names = [name for i, name in enumerate(self._names) if i in wanted]
        with _explained():
            for batch in self._file.iter_batches(_ROWS_AT_ONCE, columns=names, use_threads=False):
                filled = (
                    batch[name].to_pylist() if name in names else [None] * len(batch)
                    for name in self._names
                )
                for cells in zip(*filled, strict=True):
                    if not isinstance(cells[columns.path], str | None):
                        name, kind = self._names[columns.path], self._types[columns.path]
                        raise UsageError(f"its column {name!r} holds {kind}, and not paths")
                    yield columns.row(cells)


def _seekable(stream: io.BufferedReader) -> IO[bytes]:
    """A Parquet file is read from its end."""
    if stream.seekable():
        return stream
    shutil.copyfileobj(stream, copy := TemporaryFile())  # noqa: SIM115
    return copy


@contextmanager
def _explained() -> Iterator[None]:
    from pyarrow import ArrowException

    try:
        yield
    except ArrowException as error:
        raise UsageError(f"it is not whole Parquet: {cause(error)}") from None


class Manifest:
    """Gives a `Clip` for each row as it is read, so it may be of any length."""

    def __init__(self, file: File, language: str = ENGLISH) -> None:
        self._file, self._code_page = os.fspath(file), windows_code_page(language)
        self._is_piped = self._file == STANDARD_INPUT or not os.path.isfile(file)
        self._folder = "" if self._is_piped else os.path.dirname(self._file)
        self.has_number_ids = False
        """Known once a row has been read."""

    def __iter__(self) -> Iterator[Clip]:
        for row in self._rows():
            failed = row.problem and Unreadable(row.path or None, row.problem)
            yield Clip(failed or self._located(row.path), row.id, row.start, row.end)

    def count(self) -> int | None:
        """It reads a file through, and so finds what is wrong with it. None for a pipe."""
        return None if self._is_piped else sum(1 for _ in self._rows())

    def _rows(self) -> Iterator[ManifestRow]:
        name = "standard input" if self._file == STANDARD_INPUT else self._file
        with blamed_on(name), self._opened() as stream:
            if stream.peek(len(MAGIC)).startswith(MAGIC):
                table = ParquetRows(stream)
                self.has_number_ids, rows = table.has_number_ids, iter(table)
            else:
                rows = text_rows(text_lines(stream, self._code_page))
            if (first := next(rows, None)) is None:
                raise UsageError("it lists no videos")
            yield first
            yield from rows

    @contextmanager
    def _opened(self) -> Iterator[io.BufferedReader]:
        if names_a_video(self._file):
            raise UsageError("it is a video, not a list of them; leave out --from")
        refuse_documents(Path(self._file))
        is_standard = self._file == STANDARD_INPUT
        file = sys.stdin.fileno() if is_standard else self._file
        with open(file, "rb", closefd=not is_standard) as stream:
            yield stream

    def _located(self, written: str) -> str | Unreadable:
        """Lists are made both beside their videos and wherever `find` was run."""
        for spelling in self._spellings(os.path.expanduser(written)):
            places = dict.fromkeys([os.path.join(self._folder, spelling), spelling])
            if found := [*filter(os.path.exists, places)]:
                if len(found) > 1 and not os.path.samefile(*found):
                    problem = f"it could be {found[0]} or ./{found[1]}; give its whole path"
                    return Unreadable(written, problem)
                return found[0]
        return written

    def _spellings(self, path: str) -> Iterator[str]:
        """The last is for a name that is no UTF-8 on the disk either, as `find` then lists it."""
        yield from spellings(path)
        with suppress(UnicodeError):
            yield os.fsdecode(path.encode(self._code_page))


def read_manifest(file: File, language: str = ENGLISH) -> Manifest:
    """The clips of a CSV or Parquet file, or of standard input for `-`.

    `language` chooses the Windows code page of lines that are not Unicode.
    """
    return Manifest(file, language)
