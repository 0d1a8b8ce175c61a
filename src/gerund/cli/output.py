"""Where results go: standard output, or a file that is replaced only by a finished run."""

import io
import mimetypes
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, redirect_stdout
from enum import StrEnum
from pathlib import Path
from typing import Any, TextIO, TypeVar

from tqdm import tqdm

from gerund.cli.options import Format
from gerund.errors import UsageError, cause
from gerund.files import is_among, move_to_free_name, partial_beside, replace
from gerund.io.rows import csv_table, json_array, json_lines, parquet_table, require_pyarrow
from gerund.messages import notice
from gerund.video.discovery import names_a_video

AnyFormat = TypeVar("AnyFormat", bound=StrEnum)
Result = TypeVar("Result")

# What people may expect gerund to write, besides the formats that `mimetypes` knows.
_OTHER_FORMATS = (
    "aaf arrow ass db edl fcpxml feather gz h5 jsonl npy npz ods otio parquet pkl sqlite srt toml "
    "vtt xlsx yaml yml"
)

FLAT_FORMATS: tuple[str, ...] = (Format.CSV, Format.PARQUET)
"""In these, all rows have the same columns."""


class Destination:
    """A stream of results. It remembers a failure, so that what is finished can be kept."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._is_terminal = stream.isatty()
        is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM", "dumb") == "dumb"
        self.has_colour = self._is_terminal and not is_plain
        self.failure: Exception | None = None

    def until_failure(self, results: Iterable[Result]) -> Iterator[Result]:
        """Ends early where the run fails midway, so that what is finished is written whole."""
        has_some = False
        try:
            for result in results:
                has_some = True
                yield result
        except Exception as error:
            if not has_some:
                raise
            self.failure = error

    def write(self, text: str | bytes) -> None:
        with tqdm.external_write_mode(sys.stderr) if self._is_terminal else nullcontext():
            if isinstance(text, bytes):
                self._stream.buffer.write(text)
            else:
                self._stream.write(text)
            self._stream.flush()


def format_for(output: Path | None, given: AnyFormat | None, formats: type[AnyFormat]) -> AnyFormat:
    """A file is never given the ending of a format that the command does not write."""
    ending = output.suffix.lower().removeprefix(".").replace("ndjson", "jsonl") if output else ""
    if ending in list(formats):
        return given or formats(ending)
    kind = mimetypes.MimeTypes().types_map[True].get(f".{ending}", "text/plain") if ending else ""
    is_foreign = kind not in ("", "text/plain", "application/octet-stream")
    if ending in _OTHER_FORMATS.split() or (is_foreign and not names_a_video(f".{ending}")):
        endings = ", ".join(f".{each}" for each in formats if each != Format.TABLE)
        raise UsageError(
            f"this command writes no .{ending} files; give --output one of {endings}, or .txt"
        )
    return given or formats(Format.TABLE)


@contextmanager
def destination(
    output: Path | None, output_format: str, inputs: Iterable[str | Path]
) -> Iterator[Destination]:
    if output_format == Format.PARQUET:
        require_pyarrow()
    if output is None or str(output) == "-":
        writing = _standard_output(output_format)
    else:
        _refuse_to_destroy(output, inputs)
        writing = _file(output, output_format)
    with writing as results:
        yield results
    if results.failure:
        raise results.failure


@contextmanager
def _standard_output(output_format: str) -> Iterator[Destination]:
    if output_format == Format.PARQUET and sys.stdout.isatty():
        raise UsageError("Parquet is not text; give --output a file such as labels.parquet")
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = None if output_format == Format.TABLE else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    results = Destination(sys.stdout)
    with redirect_stdout(sys.stderr):  # Ray prints its news, and a user's descriptor may too.
        yield results


@contextmanager
def _file(output: Path, output_format: str) -> Iterator[Destination]:
    # Without the byte order mark, Excel reads a CSV file in the local code page.
    encoding = "utf-8-sig" if output_format == Format.CSV else "utf-8"
    is_device, target = output.exists() and not output.is_file(), output.resolve()
    with nullcontext(output) if is_device else partial_beside(target) as path:
        try:
            stream = path.open("w", encoding=encoding, newline="")
        except OSError as error:
            raise UsageError(f"cannot write to {output}: {cause(error)}") from None
        with stream:
            yield (results := Destination(stream))
        if results.failure and not is_device:
            kept = move_to_free_name(path, target.with_stem(f"{target.stem}.unfinished"))
            notice(f"the results so far are in {kept}")
        elif not is_device:
            replace(path, target)


def _refuse_to_destroy(output: Path, inputs: Iterable[str | Path]) -> None:
    if names_a_video(output.name):
        raise UsageError(f"--output {output} is a video's name; give one such as results.csv")
    if output.is_file():
        if is_among(output, inputs):
            raise UsageError(f"--output {output} is also an input, and would be overwritten")
        if not os.access(output, os.W_OK):
            raise UsageError(f"cannot write to {output}: it is read-only")


def rendered(
    rows: Iterable[Mapping[str, Any]], output_format: str, columns: Iterable[str] = ()
) -> Iterator[str | bytes]:
    """`columns` head a table that has no rows."""
    if output_format in FLAT_FORMATS:
        return (csv_table if output_format == Format.CSV else parquet_table)(rows, columns)
    return (json_array if output_format == Format.JSON else json_lines)(rows)
