"""A manifest: a table with a row for each clip, in CSV or Parquet, or a path on each line."""

import io
import os
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gerund.actions.language import ENGLISH, windows_code_page
from gerund.clip import Clip
from gerund.errors import UsageError
from gerund.manifests.columns import Row
from gerund.manifests.parquet_rows import MAGIC, ParquetRows
from gerund.manifests.text_rows import text_rows
from gerund.paths import File
from gerund.text_files import blamed_on, refuse_documents, text_lines
from gerund.video.discovery import Unreadable, names_a_video

STANDARD_INPUT = "-"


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

    def _rows(self) -> Iterator[Row]:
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
        yield path
        yield (slashed := path.replace("\\", "/"))
        yield from (unicodedata.normalize(form, slashed) for form in ("NFC", "NFD"))
        with suppress(UnicodeError):
            yield os.fsdecode(path.encode(self._code_page))


def read_manifest(file: File, language: str = ENGLISH) -> Manifest:
    """The clips of a CSV or Parquet file, or of standard input for `-`.

    `language` chooses the Windows code page of lines that are not Unicode.
    """
    return Manifest(file, language)
