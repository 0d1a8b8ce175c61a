"""The CSV and JSON files of a report on labelled videos."""

import json
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gerund.io.actions import NONE
from gerund.io.rows import csv_cell, csv_line, csv_table
from gerund.linalg import Array
from gerund.tasks.evaluation.record import Record
from gerund.tasks.evaluation.report_folder import (
    PAGE,
    RUN_FILE,
    method_entry,
    run_heading,
    save_report,
    skipped_csv,
)
from gerund.tasks.evaluation.report_html import page
from gerund.tasks.evaluation.trials import MethodUnderTest
from gerund.video.time_range import TimeRange

_NO_ACTION = csv_cell("none")


def run_json(record: Record) -> Iterator[str]:
    names, rows = record.actions.names, record.evaluation.to_dicts()
    results = [
        {"result": number, **row, "run_classes": [[names[i] for i in r.classes] for r in t.runs]}
        for number, (row, t) in enumerate(zip(rows, record.trials, strict=True), 1)
    ]
    document = {
        **run_heading("labels", record.inputs),
        "dataset": record.dataset.name if record.dataset else None,
        "language": record.actions.language,
        "region": record.region,
        "settings": asdict(record.settings),
        "methods": {each.name: _method(record, each) for each in record.methods_tested},
        "counts": asdict(record.evaluation.counts),
        "actions": names,
        "results": results,
    }
    yield json.dumps(document, indent=1) + "\n"


def _method(record: Record, tested: MethodUnderTest) -> dict[str, Any]:
    ensemble, described = tested.ensemble, method_entry(tested.ensemble)
    if not (ensemble.method.needs_soft_labels or any(record.actions.sentences)):
        return described
    kept = ensemble.keep_sentences(record.actions, record.settings)
    return {**described, "sentences": dict(zip(kept.names, kept.sentences, strict=True))}


def results_csv(record: Record) -> Iterator[str]:
    rows = record.evaluation.to_flat_dicts()
    return csv_table({"result": number, **row} for number, row in enumerate(rows, 1))


def runs_csv(record: Record) -> Iterator[str]:
    """A row for each class of each run."""
    yield "result,run,class,videos,right\n"
    for number, trial in enumerate(record.trials, 1):
        for count, run in enumerate(trial.runs, 1):
            tallies = run.by_class()
            for i in run.classes:
                right, total = tallies.get(i, (0, 0))
                yield csv_line([number, count, record.actions.names[i], total, right])


def predictions_csv(record: Record) -> Iterator[str]:
    """There may be millions of rows, so each name is quoted once."""
    videos = [csv_cell(each.video) for each in record.videos]
    parts = [_seconds_of(each.part) for each in record.videos]
    names = {NONE: "", **dict(enumerate(map(csv_cell, record.actions.names)))}
    has_answers = bool(record.trials[0].predictions)
    yield (
        "result,run,video,label,action,score,rank,start,end"
        + ",answer,answer_score" * has_answers
        + "\n"
    )
    for number, trial in enumerate(record.trials, 1):
        for count, run in enumerate(trial.runs, 1):
            forced = {
                video: f"{names[label]},{names[answer]},{score:.4f},{rank or ''}"
                for video, label, answer, score, rank in _rows(
                    run.videos, run.labels, run.answers, run.scores, run.ranks
                )
            }
            answers = dict.fromkeys(forced, ",," * has_answers)
            if trial.predictions:  # It has every video, also those that show none of the classes.
                predictions = enumerate(
                    _rows(trial.predictions[count - 1].answers, trial.predictions[count - 1].scores)
                )
                answers = {
                    i: f",{names[answer] or _NO_ACTION},{score:.4f}"
                    for i, (answer, score) in predictions
                }
            for video, answer in answers.items():
                cells = forced.get(video) or f"{_NO_ACTION},,,"
                yield f"{number},{count},{videos[video]},{cells},{parts[video]}{answer}\n"


def _rows(*columns: Array) -> Iterator[tuple[Any, ...]]:
    return zip(*(each.tolist() for each in columns), strict=True)


def _seconds_of(part: TimeRange | None) -> str:
    return "," if part is None else f"{part.start},{part.end if part.end < math.inf else ''}"


_FILES: dict[str, Callable[[Record], Iterable[str]]] = {
    RUN_FILE: run_json,
    "results.csv": results_csv,
    "runs.csv": runs_csv,
    "predictions.csv": predictions_csv,
    "skipped.csv": lambda record: skipped_csv(record.evaluation.skipped),
    PAGE: page,
}


def write_report(record: Record, folder: Path) -> None:
    save_report(folder, {name: lines(record) for name, lines in _FILES.items()}, record.evaluation)
