"""Which of a manifest's columns holds what."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from gerund.actions.words import as_heading
from gerund.errors import UsageError
from gerund.manifests.time_columns import TimeColumns
from gerund.messages import listed
from gerund.tables import column_headed

FILE_HEADINGS = (
    *("path", "file path", "filepath", "video path", "clip path", "file", "file name", "filename"),
    *("video", "video file", "video name", "clip", "clip name", "video id"),
)
_ID_HEADINGS = ("id", "clip id", "segment id", "video id", "uid", "uuid")


class Row(NamedTuple):
    path: str
    id: Any
    start: Any = None
    end: Any = None
    problem: str | None = None


class Columns:
    def __init__(self, cells: Sequence[str]) -> None:
        headings = [*map(as_heading, cells)]
        if (path := column_headed(headings, FILE_HEADINGS)) is None:
            raise no_path_among(cells)
        self.path = path
        self.id = column_headed(headings, [each for each in _ID_HEADINGS if each != headings[path]])
        self.times = TimeColumns(cells, [path, self.id])

    def row(self, cells: Sequence[Any], problem: str | None = None) -> Row:
        """Without a column of ids, the path as it is written serves as one."""
        path, name = (
            None if at is None or at >= len(cells) or cells[at] == "" else cells[at]
            for at in (self.path, self.id)
        )
        problem = problem or (None if path else "the row has no path")
        return Row(path or "", path if self.id is None else name, *self.times.times(cells), problem)


def has_path(cells: Sequence[str]) -> bool:
    return any(as_heading(cell) in FILE_HEADINGS for cell in cells)


def no_path_among(cells: Sequence[str]) -> UsageError:
    names = listed([repr(cell[:40]) for cell in cells], 8)
    return UsageError(f"none of its columns is headed path, file or video; they are {names}")
