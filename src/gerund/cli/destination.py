"""Where results go: standard output, or a file that is replaced only by a finished run."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, redirect_stdout
from enum import StrEnum
from pathlib import Path
from typing import TextIO, TypeVar

from tqdm import tqdm

from gerund.cli.options import Format
from gerund.errors import UsageError, cause
from gerund.parquet import require_pyarrow
from gerund.replacing import replacing
from gerund.video.discovery import VIDEO_SUFFIXES

AnyFormat = TypeVar("AnyFormat", bound=StrEnum)


class Destination:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._is_terminal = stream.isatty()
        is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM", "dumb") == "dumb"
        self.has_colour = self._is_terminal and not is_plain

    def write(self, text: str | bytes) -> None:
        with tqdm.external_write_mode(sys.stderr) if self._is_terminal else nullcontext():
            if isinstance(text, bytes):
                self._stream.buffer.write(text)
            else:
                self._stream.write(text)
            self._stream.flush()


def format_for(output: Path | None, formats: type[AnyFormat]) -> AnyFormat:
    ending = output.suffix.lower().removeprefix(".").replace("ndjson", "jsonl") if output else ""
    return formats(ending if ending in list(formats) else Format.TABLE)


@contextmanager
def destination(
    output: Path | None, output_format: str, inputs: Iterable[str | Path]
) -> Iterator[Destination]:
    if output_format == Format.PARQUET:
        require_pyarrow()
    if output is None or str(output) == "-":
        if output_format == Format.PARQUET and sys.stdout.isatty():
            raise UsageError("Parquet is not text; give --output a file such as labels.parquet")
        if isinstance(sys.stdout, io.TextIOWrapper):
            encoding = None if output_format == Format.TABLE else "utf-8"
            sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
        results = Destination(sys.stdout)
        with redirect_stdout(sys.stderr):  # Ray prints its news, and a user's descriptor may too.
            yield results
        return
    _refuse_to_destroy(output, inputs)
    # Without the byte order mark, Excel reads a CSV file in the local code page.
    encoding = "utf-8-sig" if output_format == Format.CSV else "utf-8"
    with ExitStack() as stack:
        is_device = output.exists() and not output.is_file()
        path = output if is_device else stack.enter_context(replacing(output.resolve()))
        try:
            stream = stack.enter_context(path.open("w", encoding=encoding, newline=""))
        except OSError as error:
            raise UsageError(f"cannot write to {output}: {cause(error)}") from None
        yield Destination(stream)


def _refuse_to_destroy(output: Path, inputs: Iterable[str | Path]) -> None:
    if output.suffix.lower() in VIDEO_SUFFIXES:
        raise UsageError(f"--output {output} is a video's name; give one such as results.csv")
    if output.is_file():
        if any(os.path.exists(path) and output.samefile(path) for path in inputs):
            raise UsageError(f"--output {output} is also an input, and would be overwritten")
        if not os.access(output, os.W_OK):
            raise UsageError(f"cannot write to {output}: it is read-only")


def check_writable(file: Path) -> None:
    """Comes before the work, which may take hours."""
    if file.is_dir() or not os.access(file if file.exists() else file.parent, os.W_OK):
        raise UsageError(f"cannot write to {file}")
