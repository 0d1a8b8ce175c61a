"""Writing a result file, which is replaced only once it is whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """Gives the path to write to."""
    partial = file.with_name(f".{file.name[:50]}.{os.getpid()}.partial")
    try:
        yield partial
        if file.exists():
            shutil.copymode(file, partial)
        partial.replace(file)
    finally:
        if partial.exists():
            partial.unlink()
