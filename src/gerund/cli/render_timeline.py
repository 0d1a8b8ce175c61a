"""Timelines as text, in each format."""

import shutil
from collections.abc import Iterable, Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

from typer import style

from gerund.cli.inputs import MomentRows, Problems
from gerund.cli.options import TimelineFormat as Format
from gerund.cli.output import FLAT_FORMATS, rendered
from gerund.errors import UsageError
from gerund.files import check_writable
from gerund.io.sequences import SEQUENCE_FORMATS, otio_library
from gerund.io.timeline_files import as_text, check_one_video
from gerund.io.timeline_plot import check_count, colours_of
from gerund.messages import printable, time_text
from gerund.results import Second, Segment, Timeline, Total
from gerund.tasks.timeline import TimelineEvent

_OF_SEGMENTS_ONLY = (Format.SRT, Format.VTT, *SEQUENCE_FORMATS)
_MARKS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"


class TimelineLayout(NamedTuple):
    format: Format
    per_second: bool
    totals: bool
    has_colour: bool


def check_outputs(
    videos: int,
    output_format: Format,
    has_other_rows: bool,
    drawing: Path | None,
) -> None:
    """Comes before the work, which may take hours."""
    check_one_video(videos, output_format)
    if has_other_rows and output_format in _OF_SEGMENTS_ONLY:
        raise UsageError(
            f"{output_format} holds segments; --per-second and --totals need another format"
        )
    if output_format in SEQUENCE_FORMATS:
        otio_library(output_format)
    if drawing:
        check_count(videos)
        if drawing.suffix.lower() != ".png":
            raise UsageError(f"--picture {drawing} must end in .png")
        check_writable(drawing)


def render(
    events: Iterable[TimelineEvent], layout: TimelineLayout, moments: MomentRows, problems: Problems
) -> Iterator[str | bytes]:
    items = _wanted(events, layout, moments)
    if layout.format in _OF_SEGMENTS_ONLY:
        timelines = [each for each, _ in items if isinstance(each, Timeline)]
        return as_text(timelines, layout.format, lambda problem: problems.tell(None, problem))
    if layout.format is Format.TABLE:
        return _table(items, layout)
    rows = (row for _, row in items if row)
    if layout.format in FLAT_FORMATS:
        rows = (_flat(row) for row in rows if "error" not in row)
    other = Second if layout.per_second else Total if layout.totals else None
    columns = [each.name for each in fields(other)] if other else moments.columns(Segment)
    return rendered(rows, layout.format, columns)


def _wanted(
    events: Iterable[TimelineEvent], layout: TimelineLayout, moments: MomentRows
) -> Iterator[tuple[TimelineEvent | Total, dict[str, Any]]]:
    """Each with its row, if it has one."""
    for each in events:
        if isinstance(each, Timeline):
            totals = each.totals() if layout.totals and not each.error else ()
            yield from ((total, total.to_dict()) for total in totals)
            yield each, {"video": each.video, "error": each.error} if each.error else {}
        elif isinstance(each, Second):
            yield each, each.to_dict()
        else:
            row = moments.row(each)
            yield from [] if layout.per_second or layout.totals else [(each, row)]


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    scores = row.pop("scores", {})
    return row | {f"score:{action}": score for action, score in scores.items()}


def _table(
    items: Iterable[tuple[TimelineEvent | Total, object]], layout: TimelineLayout
) -> Iterator[str]:
    is_headed = False
    for each, _ in items:
        if isinstance(each, Total) or (isinstance(each, Timeline) and each.error and not is_headed):
            continue  # The legend has the totals, and errors have their line on standard error.
        if not is_headed:
            name = printable(each.video or "")
            yield (style(name, bold=True) if layout.has_colour else name) + "\n"
            if not isinstance(each, Timeline):
                yield f"{'Start':>9}  {'End':>9}  Score  Action\n"
        is_headed = not isinstance(each, Timeline)
        if isinstance(each, Timeline):
            yield "".join(f"{line}\n" for line in _summary(each, layout)) + "\n"
            continue
        scores = each.scores if isinstance(each, Second) else {each.action: each.score}
        action = max(scores, key=scores.__getitem__)
        times = f"{time_text(each.start):>9}  {time_text(each.end):>9}"
        yield f"{times}  {scores[action]:>5.0%}  {printable(action)}\n"


def _summary(timeline: Timeline, layout: TimelineLayout) -> Iterator[str]:
    """A strip of the whole video, and the totals as its legend. Without colour, it has letters."""
    totals = [each for each in timeline.totals() if each.segments]
    if not totals:
        yield f"None of the actions in {time_text(timeline.duration)}"
        return
    colours = colours_of([each.action for each in totals])
    marks = {action: _MARKS[i % len(_MARKS)] for i, action in enumerate(colours)}
    if layout.has_colour:
        marks = {
            action: style(mark, fg="black", bg=colours[action]) for action, mark in marks.items()
        }
    end = time_text(timeline.duration)
    cells = ["."] * max(shutil.get_terminal_size((100, 24)).columns - len(end) - 7, 20)
    for each in sorted(timeline, key=lambda each: each.start - each.end):  # Short ones on top.
        first, last = (
            round(time * len(cells) / timeline.duration) for time in (each.start, each.end)
        )
        first = min(first, len(cells) - 1)
        cells[first : max(last, first + 1)] = [marks[each.action]] * max(last - first, 1)
    yield f"\n0:00 {''.join(cells)} {end}"
    for total in totals:
        amount = f"{time_text(total.seconds):>9}  {total.share:>4.0%}"
        yield f"     {marks[total.action]} {amount}  {printable(total.action)}"
