"""The columns of a table that say which part of a video a row is about.

One that is passed over would have the whole video scored in place of its part. So a column that
looks like a time is either read or refused.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import time, timedelta
from numbers import Real
from typing import Any

from gerund.errors import UsageError
from gerund.io.language import as_heading

_EDGES = {
    "start": "start starts started starting begin begins beginning onset from in inpoint tstart "
    "starttime t0 anfang beginn von début debut inicio início inizio desde начало 开始 開始 시작",
    "end": "end ends ended ending stop finish until till to out outpoint tend endtime stoptime "
    "ende bis fin fim fine hasta конец 结束 結束 終了 종료",
}
_EDGE_OF = {word: edge for edge, words in _EDGES.items() for word in words.split()}
_PLAIN_EDGE = re.compile(r"start|begin|onset|from|end|stop|\bto\b")
# Beside an edge, these say only that it is a time, or how it is written.
_PLAIN = re.compile(
    r"t|ts|time|timestamp|stamp|at|point|position|offset|of|the|clip|segment|seg|event|action|video"
    r"|s|secs?|seconds?|h+|m+|ss|s{3}|min|ms|msec|f{3}"
)
_CLOCK_FORM = re.compile(r"\b(?:m+ s+|min sec|ss (?:ms|msec))\b")
_MILLISECONDS = re.compile(r"\b(?:ms|msec|millis|milliseconds?)\b")
_OTHER_UNIT = re.compile(r"\b(?:h+|m+|min)\b")
_OF_TIME = re.compile(
    r"\b(?:t\d?|ts|tc|time|times|timestamps?|timecode|offset|range|span|interval|segment|window"
    r"|secs?|seconds?|ms|minutes?|frame)\b"
)
_OF_THE_WHOLE = re.compile(
    r"\b(?:dur|duration|length|len|runtime|total|count|rate|fps|id|width|height|size|per|num"
    r"|created?|creation|modified|recorded|upload(?:ed)?|date|dauer|durée|duración)\b"
)
_NUMBERS = re.compile(r"[\[(]?\d[\d.,:; ]*(?:m?s)?(?:(?:-|–|to) ?\d[\d.,: ]*s?)?[\])]?")
_CLOCK = re.compile(r"\d+(?::\d\d){1,3}(?:[.,;]\d+)?(?: ?(?:-|–|to) ?\d[\d:.,]*)?")
_EPOCH = 10**9  # From here on, a number is a date.


class TimeColumns:
    def __init__(self, cells: Sequence[str], taken: Sequence[int | None]) -> None:
        """`cells` are the headings, and `taken` the indices of those that hold something else."""
        self._cells = cells
        free = {i: as_heading(cell) for i, cell in enumerate(cells) if i not in taken}
        edges = {i: _edge_of(heading, [*free.values()]) for i, heading in free.items()}
        if not {*_EDGES} <= {*edges.values()}:  # Alone, `out` or `fine` may well mean other things.
            edges = {i: edge if _PLAIN_EDGE.search(free[i]) else None for i, edge in edges.items()}
        self.start, self.end = (self._column(edge, edges, free) for edge in _EDGES)
        self._in_milliseconds = {i for i in free if _is_in_milliseconds(free[i])}
        is_open = self.start is not None and self.end is None
        if is_open and any(re.match(r"(dur|duration|length)\b", each) for each in free.values()):
            raise UsageError(
                "it has a start and a duration, which may be the file's; add a column end"
            )
        self.doubtful = {
            i: _NUMBERS if _hints_at_time(heading) else _CLOCK
            for i, heading in free.items()
            if None in (self.start, self.end) and not (edges[i] or _OF_THE_WHOLE.search(heading))
        }
        """By index, the other columns, and what a time would look like in each."""

    def times(self, row: Sequence[Any]) -> tuple[Any, Any]:
        """The start and the end, as they are written. None for an empty cell."""
        for i, form in self.doubtful.items():
            if i < len(row) and _is_time(row[i], form):
                raise UsageError(
                    f"the column {self._cells[i][:40]!r} holds times, such as "
                    f"{str(row[i])[:20]}, and it is unclear of what; give seconds in columns "
                    "headed start and end, which may be empty"
                )
        return self._cell(row, self.start), self._cell(row, self.end)

    def _cell(self, row: Sequence[Any], i: int | None) -> Any:
        cell = None if i is None or i >= len(row) or row[i] == "" else row[i]
        if cell is None or i not in self._in_milliseconds or isinstance(cell, time | timedelta):
            return cell
        with suppress(TypeError, ValueError):
            return float(cell) / 1000
        return f"{cell} ms"  # which its row is then refused for

    def _column(self, edge: str, edges: dict[int, str | None], free: dict[int, str]) -> int | None:
        found = [i for i, own in edges.items() if own == edge]
        found = [i for i in found if free[i] == edge] or found
        # Annotation tools such as ELAN write one time in several forms.
        subjects = {re.split(r"\b(?:hh|mm|ss|ms|msec|sec)\b", free[i])[0] for i in found}
        if len(subjects) > 1 or len({free[i] for i in found}) < len(found):
            first, second = (self._cells[i] for i in found[:2])
            raise UsageError(f"the {edge} could be {first!r} or {second!r}")
        return found[0] if found else None


def _edge_of(heading: str, others: Sequence[str]) -> str | None:
    """None unless it is clear, and in seconds, in milliseconds or on a clock."""
    words = re.sub(r"\bin (?=s|ms|milli)", "", heading).split()
    if "offset" in words and any("onset" in each.split() for each in others):
        words = ["end" if word == "offset" else word for word in words]
    edges = {_EDGE_OF[word] for word in words if word in _EDGE_OF}
    rest = [word for word in words if word not in _EDGE_OF and not _MILLISECONDS.match(word)]
    has_other_unit = _OTHER_UNIT.search(heading) and not _CLOCK_FORM.search(heading)
    if len(edges) != 1 or has_other_unit or not all(map(_PLAIN.fullmatch, rest)):
        return None
    return edges.pop()


def _is_in_milliseconds(heading: str) -> bool:
    return bool(_MILLISECONDS.search(heading)) and not _CLOCK_FORM.search(heading)


def _hints_at_time(heading: str) -> bool:
    has_edge = any(word in _EDGE_OF for word in heading.split())
    return has_edge or bool(_OF_TIME.search(heading) or re.match(r"start|begin|end|stop", heading))


def _is_time(cell: object, form: re.Pattern[str]) -> bool:
    if isinstance(cell, time | timedelta):
        return True
    text = str(cell) if isinstance(cell, str | Real | list) else ""
    return bool(form.fullmatch(text)) and not (text.isdecimal() and float(text) >= _EPOCH)
