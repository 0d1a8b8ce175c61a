"""Which of a manifest's columns holds what."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from gerund.actions.words import as_words
from gerund.errors import UsageError
from gerund.messages import listed

FILE_HEADINGS = (
    *("path", "file path", "filepath", "video path", "clip path", "file", "file name", "filename"),
    *("video", "video file", "video name", "clip", "clip name", "video id"),
)
_ID_HEADINGS = ("id", "clip id", "segment id", "video id", "uid", "uuid")
_EDGES = {"start": "start|begin|from", "end": "end|stop|to"}
_SECONDS = r"(?: (?:s|secs?|seconds?))?"
_OTHER_UNITS = r"\b(?:ms|msec|millis(?:econds)?|us|frames?|min|minutes|samples?|pts|idx|index)\b"


class Row(NamedTuple):
    path: str
    id: Any
    start: Any = None
    end: Any = None
    problem: str | None = None


class Columns(NamedTuple):
    path: int
    id: int | None
    start: int | None
    end: int | None

    def row(self, cells: Sequence[Any], problem: str | None = None) -> Row:
        """Without a column of ids, the path as it is written serves as one."""
        path, name, start, end = (
            None if at is None or at >= len(cells) or cells[at] == "" else cells[at] for at in self
        )
        problem = problem or (None if path else "the row has no path")
        return Row(path or "", path if self.id is None else name, start, end, problem)


def columns_of(cells: Sequence[str]) -> Columns | None:
    """None where no heading is that of a path."""
    headings = [" ".join(re.findall(r"\w+", as_words(cell))) for cell in cells]
    path = _first_of(headings, FILE_HEADINGS)
    if path is None:
        return None
    name = _first_of(headings, [each for each in _ID_HEADINGS if each != headings[path]])
    start, end = (_edge(edge, headings, cells) for edge in _EDGES)
    if start is not None and end is None and {"duration", "length"}.intersection(headings):
        raise UsageError("it has a start and a duration, which may be the file's; add a column end")
    return Columns(path, name, start, end)


def no_path_among(cells: Sequence[str]) -> UsageError:
    names = listed([repr(cell[:40]) for cell in cells], 8)
    return UsageError(f"none of its columns is headed path, file or video; they are {names}")


def _first_of(headings: Sequence[str], wanted: Sequence[str]) -> int | None:
    heading = next((each for each in wanted if each in headings), None)
    if heading is not None and headings.count(heading) > 1:
        raise UsageError(f"two of its columns are headed {heading!r}")
    return None if heading is None else headings.index(heading)


def _edge(edge: str, headings: Sequence[str], cells: Sequence[str]) -> int | None:
    """A column that is passed over would have the whole video labelled in place of its part."""
    words = _EDGES[edge]
    pattern = rf"(?:(?:time|t|clip|segment) ?)?(?:{words})(?: ?time(?:stamp)?)?{_SECONDS}"
    found = [at for at, each in enumerate(headings) if re.fullmatch(pattern, each)]
    found = [at for at in found if headings[at] == edge] or found
    if len(found) > 1:
        raise UsageError(f"the {edge} could be {cells[found[0]]!r} or {cells[found[1]]!r}")
    for heading, cell in zip(headings, cells, strict=True):
        if not found and re.search(rf"\b({words})\b", heading) and re.search(_OTHER_UNITS, heading):
            raise UsageError(f"{cell!r} is not in seconds; give those in a column headed {edge}")
    return found[0] if found else None
