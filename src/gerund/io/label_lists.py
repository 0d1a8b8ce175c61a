"""Lists of videos and their labels: each data set's official ones, and a CSV of one's own."""

import io
import os
import re
from collections.abc import Iterable, Iterator
from functools import cache, partial
from pathlib import Path, PurePath, PurePosixPath
from typing import NamedTuple

from gerund.errors import UsageError, VideoError
from gerund.files import File, composed
from gerund.io.action_text import HEADINGS
from gerund.io.activitynet import stem_of
from gerund.io.language import as_heading, windows_code_page
from gerund.io.manifest import FILE_HEADINGS
from gerund.io.text import Table, blamed_on, column_headed, read_text
from gerund.io.time_columns import TimeColumns
from gerund.video.discovery import find_videos, has_video, names_a_video
from gerund.video.time_range import TimeRange, range_between, seconds_of

MAX_MEGABYTES = 200

_HMDB_FILE = re.compile(r"(.+)_test_split(\d)\.txt")
_HMDB_TEST = "2"
_UCF_LINE = re.compile(r"(\w+)[/\\](v_\w+\.\w+)(?:\s+\d+)?")
# The truth comes first: a sheet may hold gerund's own answer under "action" as well.
_LABEL_HEADINGS = ("label", "true label", "ground truth", "class", *HEADINGS, "event")


class Listed(NamedTuple):
    path: str
    """With forward slashes, and perhaps without an ending."""
    label: str
    is_official: bool
    """Then its stem alone tells it, and it may well be missing."""
    other_stem: str | None = None
    part: TimeRange | None = None
    times_given: int = 0
    """How many of its start and its end are written."""


def read_list(given: File, language: str) -> list[Listed]:
    path = Path(given)
    with blamed_on(given):
        if path.is_dir():
            path = _first_split(path)
        if not (match := _HMDB_FILE.fullmatch(path.name)):
            listed = _parse(read_text(path, MAX_MEGABYTES, windows_code_page(language)))
            if not listed:
                raise UsageError("it lists no videos")
            return listed
        path.stat()
    # HMDB-51 has a file for each class, so one stands for all that have its number.
    siblings = sorted(path.parent.glob(f"[!.]*_test_split{match[2]}.txt"))
    return [each for file in siblings for each in _hmdb_test_videos(file)]


def located(listed: Iterable[Listed], folder: str) -> Iterator[str | None]:
    """Each one's file in the folder, or None if it is not there."""
    by_stem = cache(partial(_videos_by_stem, folder))  # Only if some file is not where it is said.
    for entry in listed:
        path = os.path.normpath(os.path.join(folder, entry.path))
        yield path if os.path.isfile(path) else _search(entry, by_stem())


def _videos_by_stem(folder: str) -> dict[str, list[str]]:
    by_stem: dict[str, list[str]] = {}
    for video in find_videos(folder):
        if isinstance(video, str):
            by_stem.setdefault(composed(stem_of(video)), []).append(video)
    return by_stem


def _search(entry: Listed, by_stem: dict[str, list[str]]) -> str | None:
    """For a file that lies deeper than the list says, or has another ending."""
    stem, trail = composed(stem_of(entry.path)), PurePosixPath(composed(entry.path)).parent.parts
    videos = by_stem.get(stem) or by_stem.get(entry.other_stem or "") or []
    placed = [v for v in videos if PurePath(composed(v)).parts[-1 - len(trail) : -1] == trail]
    videos = (placed or videos) if entry.is_official else placed
    if len(set(map(os.path.dirname, videos))) > 1:
        raise UsageError(
            f"{entry.path} could be {videos[0]} or {videos[-1]}; give its folder in the list, "
            "or evaluate a folder that holds only one"
        )
    return os.path.normpath(videos[0]) if videos else None


def _first_split(folder: Path) -> Path:
    for pattern in ("testlist01.txt", "*_test_split1.txt"):
        if found := sorted(folder.glob(pattern)):
            return found[0]
    raise UsageError("this folder has no test list of UCF-101 or HMDB-51; name one file in it")


def _hmdb_test_videos(file: Path) -> Iterator[Listed]:
    label = file.name.rpartition("_test_split")[0]
    with blamed_on(file):
        if not (text := read_text(file, MAX_MEGABYTES)).strip():
            raise UsageError("it lists no videos")
        for number, line in enumerate(text.splitlines(), 1):
            match line.strip().rsplit(maxsplit=1):
                case [name, "0" | "1" | "2" as part]:
                    if part == _HMDB_TEST:
                        yield Listed(f"{label}/{name}", label, True)
                case [_, *_]:
                    raise UsageError(f"line {number} is not a file name and then 0, 1 or 2")


def _parse(text: str) -> list[Listed]:
    lines = {i: line.strip() for i, line in enumerate(text.splitlines(), 1) if line.strip()}
    lines = {i: line for i, line in lines.items() if not line.startswith("# ")}
    if not any(map(_UCF_LINE.fullmatch, lines.values())):
        return _table(Table(io.StringIO(text, newline=""), _is_heading, has_video))
    listed = []
    for number, line in lines.items():
        if not (match := _UCF_LINE.fullmatch(line)):
            raise UsageError(f"line {number} ({line[:60]!r}) is not in the form Class/video.avi")
        listed.append(Listed(f"{match[1]}/{match[2]}", match[1], True))
    return listed


def _is_heading(cells: list[str]) -> bool:
    headings = {*map(as_heading, cells)}
    has_both = headings.intersection(FILE_HEADINGS) and headings.intersection(_LABEL_HEADINGS)
    return bool(has_both) or "youtube id" in headings


def _table(table: Table) -> list[Listed]:
    rows = [cells for _, cells in table.rows()]
    if table.headings is None:
        return _without_heading(rows)
    headings = [*map(as_heading, table.headings)]
    if "youtube id" in headings:
        return _kinetics(headings, rows)
    file, label = (column_headed(headings, each) or 0 for each in (FILE_HEADINGS, _LABEL_HEADINGS))
    return _own(rows, file, label, table.headings)


def _without_heading(rows: list[list[str]]) -> list[Listed]:
    """Two columns, of which one names videos. Rows above the first video are titles."""
    for i, row in enumerate(rows[:10]):
        is_video = [names_a_video(cell) for cell in row if cell]
        if is_video in ([True, False], [False, True]):
            file, label = (column for column, cell in enumerate(row) if cell)
            file, label = (file, label) if is_video[0] else (label, file)
            return _own(rows[i:], file, label, [""] * (max(file, label) + 1))
        if any(is_video):
            break
    if rows:
        raise UsageError("it is unclear which columns to read; head them 'file' and 'label'")
    return []


def _own(rows: list[list[str]], file: int, label: int, headings: list[str]) -> list[Listed]:
    listed, width, times = [], len(headings), TimeColumns(headings, [file, label])
    for row in rows:
        cells = row + [""] * width
        if any(cells[width:]) or (cells[label] and not cells[file]):
            raise UsageError(
                f"the row {', '.join(row)[:80]!r} does not fit the columns; give one file and one "
                "label, in quotes if it holds a comma"
            )
        if cells[file]:
            try:
                edges = [*map(seconds_of, times.times(row), ("start", "end"))]
                part = range_between(*edges)
            except VideoError as error:
                raise UsageError(f"in the row {', '.join(row)[:80]!r}, {error}") from None
            path, given = cells[file].replace("\\", "/"), 2 - edges.count(None)
            listed.append(Listed(path, cells[label], False, None, part, given))
    return listed


def _kinetics(headings: list[str], rows: Iterable[list[str]]) -> list[Listed]:
    needed = ("label", "youtube id", "time start", "time end")
    if missing := [each.replace(" ", "_") for each in needed if each not in headings]:
        raise UsageError(f"it has no column {missing[0]}, which a list of Kinetics needs")
    columns, listed = [headings.index(each) for each in needed], []
    for row in rows:
        try:
            label, video, start, end = (row[column] for column in columns)
            stem = f"{video}_{int(float(start)):06}_{int(float(end)):06}"
        except (IndexError, ValueError, OverflowError):
            video = ""
        if not video:
            raise UsageError(f"the row {', '.join(row)[:80]!r} lacks a label, an id or its seconds")
        listed.append(Listed(stem, label, True, other_stem=video))
    return listed
