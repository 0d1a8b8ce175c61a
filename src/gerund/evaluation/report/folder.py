"""Writing a report, over nothing but an earlier one."""

import json
import os
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from gerund.errors import GerundError, UsageError, cause
from gerund.evaluation.outcome import Evaluation
from gerund.evaluation.report import tables
from gerund.evaluation.report.page import page
from gerund.evaluation.report.record import Record
from gerund.messages import notice
from gerund.paths import File, is_among
from gerund.replacing import partial_beside, replace

PAGE, RUN_FILE = "report.html", "run.json"

_FILES: dict[str, Callable[[Record], Iterable[str]]] = {
    RUN_FILE: tables.run_json,
    "results.csv": tables.results_csv,
    "runs.csv": tables.runs_csv,
    "predictions.csv": tables.predictions_csv,
    "skipped.csv": tables.skipped_csv,
    PAGE: page,
}


class ReportError(GerundError):
    """The report could not be saved whole. The figures are in `evaluation`."""

    def __init__(self, message: str, evaluation: Evaluation) -> None:
        super().__init__(message)
        self.evaluation = evaluation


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
        return tables.FORMAT_KEY in json.loads((folder / RUN_FILE).read_bytes())
    except (OSError, ValueError, TypeError):
        return False
