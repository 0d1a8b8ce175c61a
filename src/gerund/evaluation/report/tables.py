"""The report's CSV and JSON files."""

import json
import math
from collections.abc import Iterator
from dataclasses import asdict
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from gerund.actions.matching import NONE
from gerund.evaluation.report.record import Record
from gerund.evaluation.trials import Contestant
from gerund.formats import csv_cell, csv_line, csv_table
from gerund.observers.observer_file import OBSERVER_FILE, file_hash
from gerund.vectors import Array
from gerund.version import __version__
from gerund.video.part import Part

FORMAT_KEY, FORMAT_VERSION = "gerund_report", 2

_NO_ACTION = csv_cell("none")
_LIBRARIES = ("av", "numpy", "openvino", "nncf", "timm", "torch", "transformers")


def run_json(record: Record) -> Iterator[str]:
    names, rows = record.actions.names, record.evaluation.to_dicts()
    results = [
        {"result": number, **row, "run_classes": [[names[at] for at in r.classes] for r in t.runs]}
        for number, (row, t) in enumerate(zip(rows, record.trials, strict=True), 1)
    ]
    document = {
        FORMAT_KEY: FORMAT_VERSION,
        "versions": {"gerund": __version__, **dict(_library_versions())},
        "dataset": record.dataset.name if record.dataset else None,
        "inputs": record.inputs,
        "input_hashes": dict(_input_hashes(record)),
        "language": record.actions.language,
        "settings": asdict(record.settings),
        "methods": {each.name: _method(record, each) for each in record.contestants},
        "counts": asdict(record.evaluation.counts),
        "actions": names,
        "results": results,
    }
    yield json.dumps(document, indent=1) + "\n"


def _method(record: Record, contestant: Contestant) -> dict[str, Any]:
    name, ensemble = contestant.name, contestant.ensemble
    terms = [
        {"descriptor": term.descriptor, "weight": term.weight, "frames": term.frames}
        | ({"class": term.own.source, "version": term.own.version} if term.own else {})
        for term in ensemble.method.terms
    ]
    described = {"terms": terms, "models": record.models[name]}
    if not (ensemble.method.has_embedder or any(record.actions.sentences)):
        return described
    kept = ensemble.keep_sentences(record.actions, record.settings)
    return {**described, "sentences": dict(zip(kept.names, kept.sentences, strict=True))}


def _library_versions() -> Iterator[tuple[str, str]]:
    for library in _LIBRARIES:
        try:
            yield library, version(library)
        except PackageNotFoundError:
            continue


def _input_hashes(record: Record) -> Iterator[tuple[str, str]]:
    given = record.inputs
    for name in (given["videos"] or ".", *given["lists"], *given["captions"], *given["observers"]):
        for file in (Path(name), Path(name, OBSERVER_FILE)):
            if file.is_file():
                yield str(file), file_hash(file)


def results_csv(record: Record) -> Iterator[str]:
    rows = record.evaluation.to_flat_dicts()
    return csv_table({"result": number, **row} for number, row in enumerate(rows, 1))


def runs_csv(record: Record) -> Iterator[str]:
    """A row for each class of each run."""
    yield "result,run,class,videos,right\n"
    for number, trial in enumerate(record.trials, 1):
        for count, run in enumerate(trial.runs, 1):
            tallies = run.by_class()
            for at in run.classes:
                right, total = tallies.get(at, (0, 0))
                yield csv_line([number, count, record.actions.names[at], total, right])


def predictions_csv(record: Record) -> Iterator[str]:
    """There may be millions of rows, so each name is quoted once."""
    videos = [csv_cell(each.video) for each in record.videos]
    parts = [_seconds_of(each.part) for each in record.videos]
    names = {NONE: "", **dict(enumerate(map(csv_cell, record.actions.names)))}
    has_answers = bool(record.trials[0].heard)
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
            if trial.heard:  # It has every video, also those that show none of the classes.
                heard = enumerate(
                    _rows(trial.heard[count - 1].answers, trial.heard[count - 1].scores)
                )
                answers = {
                    at: f",{names[answer] or _NO_ACTION},{score:.4f}"
                    for at, (answer, score) in heard
                }
            for video, answer in answers.items():
                cells = forced.get(video) or f"{_NO_ACTION},,,"
                yield f"{number},{count},{videos[video]},{cells},{parts[video]}{answer}\n"


def _rows(*columns: Array) -> Iterator[tuple[Any, ...]]:
    return zip(*(each.tolist() for each in columns), strict=True)


def _seconds_of(part: Part | None) -> str:
    return "," if part is None else f"{part.start},{part.end if part.end < math.inf else ''}"


def skipped_csv(record: Record) -> Iterator[str]:
    yield "video,reason\n"
    yield from (csv_line([each.video, each.reason]) for each in record.evaluation.skipped)
