"""Lists of videos and their labels: each data set's official ones, and a CSV of one's own."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from gerund.actions.language import windows_code_page
from gerund.actions.typed import HEADINGS
from gerund.actions.words import as_words
from gerund.errors import UsageError
from gerund.manifests.columns import FILE_HEADINGS
from gerund.paths import File
from gerund.text_files import blamed_on, read_text, table_rows
from gerund.video.discovery import VIDEO_SUFFIXES

MAX_MEGABYTES = 200

_HMDB_FILE = re.compile(r"(.+)_test_split(\d)\.txt")
_HMDB_TEST = "2"
_UCF_LINE = re.compile(r"(\w+)[/\\](v_\w+\.\w+)(?:\s+\d+)?")
# The truth comes first: a sheet may hold gerund's own answer under "action" as well.
_LABEL_HEADINGS = ("label", "true label", "ground truth", "class", *HEADINGS)


class Listed(NamedTuple):
    path: str
    """With forward slashes, and perhaps without an ending."""
    label: str
    is_official: bool
    """Then its stem alone tells it, and it may well be missing."""
    other_stem: str | None = None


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
    lines = {at: line.strip() for at, line in enumerate(text.splitlines(), 1) if line.strip()}
    lines = {at: line for at, line in lines.items() if not line.startswith("# ")}
    if not any(map(_UCF_LINE.fullmatch, lines.values())):
        return _table([row for row in table_rows(text) if any(row)])
    listed = []
    for number, line in lines.items():
        if not (match := _UCF_LINE.fullmatch(line)):
            raise UsageError(f"line {number} ({line[:60]!r}) is not in the form Class/video.avi")
        listed.append(Listed(f"{match[1]}/{match[2]}", match[1], True))
    return listed


def _table(rows: list[list[str]]) -> list[Listed]:
    for at, row in enumerate(rows[:10]):  # Titles may stand above the heading row.
        headings = [as_words(cell).rstrip(":") for cell in row]
        if "youtube id" in headings:
            return _kinetics(headings, rows[at + 1 :])
        file, label = _column(headings, FILE_HEADINGS), _column(headings, _LABEL_HEADINGS)
        if file is not None and label is not None:
            return _own(rows[at + 1 :], file, label, len(row))
    return _without_heading(rows)


def _column(headings: Sequence[str], wanted: Sequence[str]) -> int | None:
    return next((headings.index(each) for each in wanted if each in headings), None)


def _without_heading(rows: list[list[str]]) -> list[Listed]:
    """Two columns, of which one names videos. Rows above the first video are titles."""
    for at, row in enumerate(rows[:10]):
        is_video = [cell.lower().endswith(VIDEO_SUFFIXES) for cell in row if cell]
        if is_video in ([True, False], [False, True]):
            file, label = (column for column, cell in enumerate(row) if cell)
            file, label = (file, label) if is_video[0] else (label, file)
            return _own(rows[at:], file, label, max(file, label) + 1)
        if any(is_video):
            break
    if rows:
        raise UsageError("it is unclear which columns to read; head them 'file' and 'label'")
    return []


def _own(rows: list[list[str]], file: int, label: int, width: int) -> list[Listed]:
    listed = []
    for row in rows:
        cells = row + [""] * width
        if any(cells[width:]) or (cells[label] and not cells[file]):
            raise UsageError(
                f"the row {', '.join(row)[:80]!r} does not fit the columns; give one file and one "
                "label, in quotes if it holds a comma"
            )
        if cells[file]:
            listed.append(Listed(cells[file].replace("\\", "/"), cells[label], False))
    return listed


def _kinetics(headings: list[str], rows: list[list[str]]) -> list[Listed]:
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
