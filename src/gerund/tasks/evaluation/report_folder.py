"""A report's folder: what every report holds, written over nothing but an earlier report."""

import json
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from gerund.descriptors.paper.observer_file import OBSERVER_FILE, file_hash
from gerund.errors import GerundError, UsageError, cause
from gerund.files import is_among, partial_beside, replace
from gerund.io.rows import csv_line
from gerund.messages import notice
from gerund.scoring.ensemble import Ensemble
from gerund.tasks.evaluation.record import models_of
from gerund.tasks.evaluation.results import Skipped
from gerund.version import __version__

FORMAT_KEY, FORMAT_VERSION = "gerund_report", 2

PAGE, RUN_FILE = "report.html", "run.json"

_COMMON = (RUN_FILE, "results.csv", "predictions.csv", "skipped.csv", PAGE)
_FILES_OF_KIND = {"labels": (*_COMMON, "runs.csv"), "events": _COMMON}
_LIBRARIES = ("av", "numpy", "openvino", "nncf", "timm", "torch", "transformers")


class ReportError(GerundError):
    """The report could not be saved whole. The figures are in `evaluation`."""

    def __init__(self, message: str, evaluation: Any) -> None:
        super().__init__(message)
        self.evaluation = evaluation


def run_heading(kind: str, inputs: Mapping[str, Any]) -> dict[str, Any]:
    """What `run.json` starts with."""
    return {
        FORMAT_KEY: FORMAT_VERSION,
        "kind": kind,
        "versions": {"gerund": __version__, **dict(_library_versions())},
        "inputs": inputs,
        "input_hashes": dict(_input_hashes(inputs)),
    }


def method_entry(ensemble: Ensemble) -> dict[str, Any]:
    terms = [
        {"descriptor": term.descriptor, "weight": term.weight, "frames": term.frames}
        | ({"class": term.custom.source, "version": term.custom.version} if term.custom else {})
        for term in ensemble.method.terms
    ]
    return {"terms": terms, "models": models_of(ensemble)}


def _library_versions() -> Iterator[tuple[str, str]]:
    for library in _LIBRARIES:
        try:
            yield library, version(library)
        except PackageNotFoundError:
            continue


def _input_hashes(given: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for name in (given["videos"] or ".", *given["lists"], *given["captions"], *given["observers"]):
        for file in (Path(name), Path(name, OBSERVER_FILE)):
            if file.is_file():
                yield str(file), file_hash(file)


def skipped_csv(skipped: Iterable[Skipped]) -> Iterator[str]:
    yield "video,reason\n"
    yield from (csv_line([each.video, each.reason]) for each in skipped)


def report_files(folder: Path) -> list[Path]:
    """Those that a report of any kind may write or remove."""
    return [folder / name for name in _FILES_OF_KIND["labels"]]


def check_report_folder(folder: Path, kind: str, *inputs: object) -> None:
    """Comes before the work, which may take hours. Inputs that are no paths are passed over."""
    paths = [each for each in inputs if isinstance(each, str | os.PathLike)]
    names, earlier = _FILES_OF_KIND[kind], _files_of_report_in(folder)
    for file in (folder / name for name in (*names, *earlier)):
        if is_among(file, paths):
            raise UsageError(f"{file} is also an input; give --report another folder")
    if taken := [name for name in names if name not in earlier and os.path.lexists(folder / name)]:
        raise UsageError(f"{folder / taken[0]} is not from a report; give --report another folder")
    try:
        existing = next(each for each in (folder, *folder.absolute().parents) if each.exists())
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise UsageError(f"cannot write to {folder}: {cause(error)}") from None


def save_report(folder: Path, files: Mapping[str, Iterable[str]], evaluation: object) -> None:
    """An earlier report stays whole until all the new files are written."""
    problems, stale = [], {*_files_of_report_in(folder)} - {*files}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with partial_beside(folder / PAGE) as partial:
            partial.mkdir()
            for name, lines in files.items():
                # Without the byte order mark, Excel reads a CSV file in the local code page.
                encoding = "utf-8-sig" if name.endswith(".csv") else "utf-8"
                with (partial / name).open("w", encoding=encoding, newline="") as stream:
                    stream.writelines(lines)
            for name in files:
                try:
                    replace(partial / name, folder / name)
                except GerundError as error:
                    problems.append(str(error))
        for name in stale:
            (folder / name).unlink(missing_ok=True)
    except OSError as error:
        problems.append(f"cannot write the report to {folder}: {cause(error)}")
    if problems:
        raise ReportError("; ".join(problems), evaluation)
    notice(f"the report is {folder / PAGE}")


def _files_of_report_in(folder: Path) -> tuple[str, ...]:
    """Empty where it holds no report. Those that name no kind are of labels."""
    try:
        run = json.loads((folder / RUN_FILE).read_bytes())
        return _FILES_OF_KIND[run.get("kind", "labels")] if FORMAT_KEY in run else ()
    except (OSError, ValueError, TypeError, AttributeError, KeyError):
        return ()
