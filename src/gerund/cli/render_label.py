"""Predictions and their explanations as text, in each format."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from textwrap import TextWrapper
from typing import NamedTuple

from rich.cells import cell_len
from typer import style

from gerund.cli.options import Format
from gerund.cli.output import rendered
from gerund.io.manifest import Manifest
from gerund.io.rows import csv_line, parquet_table
from gerund.messages import printable, time_text
from gerund.results import (
    Caption,
    Decision,
    Explanation,
    Part,
    Prediction,
    Scored,
    SeenObject,
    SeenSubject,
    row_columns,
)
from gerund.video.sampling import Region

_WIDEST_ACTION_COLUMN = 32
_NONE, _FAILED, _INDENT = "(none)", "(failed)", " " * 7

CSV_COLUMNS = (
    *("shares", "objects", "captions", "context_objects", "context_captions", "background"),
    *("phrases", "subject"),
)

_OBJECTS_SHOWN, _CAPTIONS_SHOWN = 3, 9


class LabelLayout(NamedTuple):
    actions: Sequence[str]
    top: int
    is_explained: bool
    is_sampled: bool
    has_colour: bool
    manifest: Manifest | None
    """With one, every input has a row with its id, and all have the same columns."""


def render(
    predictions: Iterable[Prediction], output_format: Format, layout: LabelLayout
) -> Iterator[str | bytes]:
    if output_format is Format.TABLE:
        return _table(predictions, layout)
    if output_format is Format.CSV:
        return _csv(predictions, layout)
    if not layout.manifest and output_format is not Format.PARQUET:
        return rendered(map(Prediction.to_dict, predictions), output_format)
    columns = row_columns(layout.is_sampled)
    rows = (dict.fromkeys(columns) | each.to_row() for each in predictions)
    if output_format is Format.PARQUET:
        has_number_ids = layout.manifest is not None and layout.manifest.has_number_ids
        return parquet_table(rows, columns, has_number_ids)
    return rendered(rows, output_format)


def _called(prediction: Prediction) -> str:
    """For the table: its path, its part and its id."""
    name, times = prediction.video or "", (prediction.start, prediction.end)
    if times != (None, None):
        name += "  " + "-".join("" if each is None else time_text(each) for each in times)
    if prediction.seen is not None and prediction.seen < (prediction.duration or 0):
        name += f"  (saw {time_text(prediction.seen)} of {time_text(prediction.duration or 0)})"
    is_its_path = f"{os.sep}{prediction.video}".endswith(f"{os.sep}{prediction.id}")
    return name if prediction.id is None or is_its_path else f"{prediction.id}  {name}"


def _runners_up(prediction: Prediction, top: int) -> tuple[Scored, ...]:
    """After "none of these", the likeliest action comes second."""
    return prediction.top[prediction.action is not None :][: top - 1]


def _table(predictions: Iterable[Prediction], layout: LabelLayout) -> Iterator[str]:
    """The path comes last: its width is unknown while rows stream, and it is never cut short."""
    widest = max(cell_len(printable(action)) for action in ("Action", *layout.actions))
    width = min(widest, _WIDEST_ACTION_COLUMN)
    room = shutil.get_terminal_size((100, 24)).columns - len(_INDENT)

    def styled(text: str, bold: bool = False, dim: bool = False) -> str:
        return (
            style(text, bold=bold or None, dim=dim or None) if layout.has_colour else text
        ) + "\n"

    def line(
        score: str, action: str, video: str = "", bold: bool = False, dim: bool = False
    ) -> str:
        name = printable(action)
        rest = " " * (width - cell_len(name)) + f"  {printable(video)}" if video else ""
        return styled(f"{score:>5}  {name}{rest}", bold, dim)

    heading = line("Score", "Action", "Video", bold=True)
    for prediction in predictions:
        if prediction.error is None or layout.manifest:  # Errors are told on standard error.
            called, instead = _called(prediction), _FAILED if prediction.error else _NONE
            present = prediction.present or ()
            score = "" if prediction.score is None else f"{prediction.score:.0%}"
            lines = [line(f"{each.score:.0%}", each.action, called) for each in present]
            lines = lines or [line(score, prediction.action or instead, called)]
            lines += [
                line(f"{other.score:.0%}", other.action, dim=True)
                for other in _runners_up(prediction, layout.top)
                if other.action not in {each.action for each in present}
            ]
            if prediction.explanation is not None:
                for text, is_context in explanation_lines(prediction.explanation, room):
                    lines.append(styled(_INDENT + text, dim=is_context))
                lines.append("\n")
            yield heading + "".join(lines)
            heading = ""


def _csv(predictions: Iterable[Prediction], layout: LabelLayout) -> Iterator[str]:
    top = min(layout.top, len(layout.actions))
    ranks = [f"{column}_{rank}" for rank in range(2, top + 1) for column in ("action", "score")]
    leading = ("id", "video", "start", "end") if layout.manifest else ("video",)
    columns = [*leading, "action", "score", *ranks, "duration", "warning", "error"]
    columns += ["seen"] * layout.is_sampled
    columns += ["present", *CSV_COLUMNS * layout.is_explained, "box"]
    yield ",".join(columns) + "\n"
    for row in predictions:
        others = _runners_up(row, top) if row.score is not None else ()
        ranked: list[object] = [cell for each in others for cell in (each.action, each.score)]
        cells = [getattr(row, name) for name in leading]
        cells += [row.action, row.score, *(ranked or [None] * len(ranks))]
        cells += [row.duration, row.warning, row.error, *[row.seen] * layout.is_sampled]
        cells.append(" | ".join(each.action for each in row.present or ()))
        cells += explanation_cells(row.explanation) if layout.is_explained else []
        yield csv_line([*cells, row.box])


def explanation_lines(explanation: Explanation, width: int) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it is mere context."""

    def details(texts: Iterable[str]) -> list[str]:
        wrapper = TextWrapper(max(width, 40), initial_indent=" " * 9, subsequent_indent=" " * 11)
        return [line for text in texts for line in wrapper.wrap(printable(text))]

    decided, context = explanation.decided, explanation.context
    lines = ["Decided by"]
    if explanation.background:
        lines = ["More like", *details(["; ".join(explanation.background)])]
        lines.append(f"The likeliest action is {decided.action}, by" if decided.action else "Votes")
    for part in decided.descriptors:
        lines.append(f"  {part.share:>5.0%}  {part.descriptor:<10}  {_alone(part)}")
        lines += details(_evidence_lines(part, decided))
    if decided.examples is not None:
        lines.append(f"{'':9}examples    {decided.examples:+.1f} to its logit")
    if explanation.subject:
        lines += ["Subject", *details([_subject_text(explanation.subject)])]
    yield from ((printable(line), False) for line in lines)
    if context.objects or context.captions:
        yield "Context only, with no effect on the choice of action", True
        for line in details([*_object_lines(context.objects), *_caption_lines(context.captions)]):
            yield line, True


def explanation_cells(explanation: Explanation | None) -> list[str | None]:
    if explanation is None:
        return [None] * len(CSV_COLUMNS)
    decided, context = explanation.decided, explanation.context
    return [
        " | ".join(texts)
        for texts in (
            [f"{part.descriptor} {part.share:.0%}" for part in decided.descriptors],
            [f"{seen.name}: {seen.definition}" for seen in decided.objects],
            [caption.text for caption in decided.captions],
            [f"{seen.name}: {seen.definition}" for seen in context.objects],
            [caption.text for caption in context.captions],
            explanation.background,
            [f"{p.descriptor}: {'; '.join(p.phrases)}" for p in decided.descriptors if p.phrases],
            [_subject_text(explanation.subject)] if explanation.subject else [],
        )
    ]


def _subject_text(subject: SeenSubject) -> str:
    when = ""
    if subject.start is not None and subject.end is not None:
        when = f" from {time_text(subject.start)} to {time_text(subject.end)}"
    if subject.box is None:
        return f"The camera is fixed, and nothing moved{when}."
    if not subject.gave_answer:
        moved = f"what moved within {Region(*subject.box)}{when}"
        return f"The camera is fixed. The answer comes from the still scene, and not from {moved}."
    speed = round(subject.travel, 1)
    how = f"travelled {speed} times its own height a second" if speed else "stayed in one place"
    return f"The camera is fixed. Something moved within {Region(*subject.box)}{when}, and {how}."


def _alone(part: Part) -> str:
    if part.is_correction:
        return f"a correction, which favours {part.action or 'no action over another'}"
    if part.score is None:
        return "no vote: none of the objects seen is near an action"
    return f"alone: {part.action}, {part.score:.0%}"


def _evidence_lines(part: Part, decided: Decision) -> Iterator[str]:
    if part.phrases:
        yield f"sees {'; '.join(part.phrases)}"
    if part.descriptor == "objects":
        yield from _object_lines(decided.objects)
    if part.descriptor == "sentences":
        yield from _caption_lines(decided.captions)


def _object_lines(objects: Sequence[SeenObject]) -> Iterator[str]:
    for seen in objects[:_OBJECTS_SHOWN]:
        facts = f"seen {seen.probability:.1%}" if seen.probability >= 0.0005 else "seen under 0.1%"
        if seen.affinity is not None:
            facts += f", affinity {seen.affinity:.2f}"
        yield f"{seen.name.partition(',')[0]} ({facts}): {seen.definition}"
    if len(objects) > _OBJECTS_SHOWN:
        yield f"and {len(objects) - _OBJECTS_SHOWN} more"


def _caption_lines(captions: Sequence[Caption]) -> Iterator[str]:
    runs = [(said, len([*run])) for said, run in groupby(captions, lambda c: (c.text, c.observer))]
    has_several = len({caption.observer for caption in captions}) > 1
    for (text, observer), times in runs[:_CAPTIONS_SHOWN]:
        yield f'"{text}"' + f" ({times} times)" * (times > 1) + f" ({observer})" * has_several
    if len(runs) > _CAPTIONS_SHOWN:
        yield f"and {len(runs) - _CAPTIONS_SHOWN} more"
