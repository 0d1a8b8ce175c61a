"""Writes a report's CSV and JSON files and its page, over nothing but an earlier report."""

import json
import math
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from gerund.descriptors.paper.observer_file import OBSERVER_FILE, file_hash
from gerund.errors import GerundError, UsageError, cause
from gerund.files import File, is_among, partial_beside, replace
from gerund.io.actions import NONE
from gerund.io.rows import csv_cell, csv_line, csv_table
from gerund.linalg import Array
from gerund.messages import notice
from gerund.tasks.evaluation.record import Record
from gerund.tasks.evaluation.report_html import page
from gerund.tasks.evaluation.results import Evaluation
from gerund.tasks.evaluation.trials import MethodUnderTest
from gerund.version import __version__
from gerund.video.time_range import TimeRange

FORMAT_KEY, FORMAT_VERSION = "gerund_report", 2

_NO_ACTION = csv_cell("none")
_LIBRARIES = ("av", "numpy", "openvino", "nncf", "timm", "torch", "transformers")

PAGE, RUN_FILE = "report.html", "run.json"


def run_json(record: Record) -> Iterator[str]:
    names, rows = record.actions.names, record.evaluation.to_dicts()
    results = [
        {"result": number, **row, "run_classes": [[names[i] for i in r.classes] for r in t.runs]}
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
        "methods": {each.name: _method(record, each) for each in record.methods_tested},
        "counts": asdict(record.evaluation.counts),
        "actions": names,
        "results": results,
    }
    yield json.dumps(document, indent=1) + "\n"


def _method(record: Record, tested: MethodUnderTest) -> dict[str, Any]:
    name, ensemble = tested.name, tested.ensemble
    terms = [
        {"descriptor": term.descriptor, "weight": term.weight, "frames": term.frames}
        | ({"class": term.custom.source, "version": term.custom.version} if term.custom else {})
        for term in ensemble.method.terms
    ]
    described = {"terms": terms, "models": record.models[name]}
    if not (ensemble.method.needs_soft_labels or any(record.actions.sentences)):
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


def skipped_csv(record: Record) -> Iterator[str]:
    yield "video,reason\n"
    yield from (csv_line([each.video, each.reason]) for each in record.evaluation.skipped)


class ReportError(GerundError):
    """The report could not be saved whole. The figures are in `evaluation`."""

    def __init__(self, message: str, evaluation: Evaluation) -> None:
        super().__init__(message)
        self.evaluation = evaluation


_FILES: dict[str, Callable[[Record], Iterable[str]]] = {
    RUN_FILE: run_json,
    "results.csv": results_csv,
    "runs.csv": runs_csv,
    "predictions.csv": predictions_csv,
    "skipped.csv": skipped_csv,
    PAGE: page,
}


def report_files(folder: Path) -> list[Path]:
    return [folder / name for name in _FILES]


def check_report_folder(folder: Path, inputs: Sequence[File]) -> None:
    """Comes before the work, which may take hours."""
    for file in report_files(folder):
        if is_among(file, inputs):
            raise UsageError(f"{file} is also an input; give --report another folder")
    taken = [name for name in _FILES if os.path.lexists(folder / name)]
    if taken and not _holds_a_report(folder):
        raise UsageError(f"{folder / taken[0]} is not from a report; give --report another folder")
    try:
        existing = next(each for each in (folder, *folder.absolute().parents) if each.exists())
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise UsageError(f"cannot write to {folder}: {cause(error)}") from None


def write_report(record: Record, folder: Path) -> None:
    """An earlier report stays whole until all the new files are written."""
    problems = []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with partial_beside(folder / PAGE) as partial:
            partial.mkdir()
            for name, lines in _FILES.items():
                # Without the byte order mark, Excel reads a CSV file in the local code page.
                encoding = "utf-8-sig" if name.endswith(".csv") else "utf-8"
                with (partial / name).open("w", encoding=encoding, newline="") as stream:
                    stream.writelines(lines(record))
            for name in _FILES:
                try:
                    replace(partial / name, folder / name)
                except GerundError as error:
                    problems.append(str(error))
    except OSError as error:
        problems.append(f"cannot write the report to {folder}: {cause(error)}")
    if problems:
        raise ReportError("; ".join(problems), record.evaluation)
    notice(f"the report is {folder / PAGE}")


def _holds_a_report(folder: Path) -> bool:
    try:
        return FORMAT_KEY in json.loads((folder / RUN_FILE).read_bytes())
    except (OSError, ValueError, TypeError):
        return False
