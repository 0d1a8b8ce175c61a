"""The time and peak memory of whole processes."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from unittest.mock import patch

from gerund.files import converted_folder, make_converted_folder

GERUND = (sys.executable, "-m", "gerund")


class Cost(NamedTuple):
    seconds: float
    gigabytes: float

    @property
    def cells(self) -> tuple[str, str]:
        return f"{self.gigabytes:.2f}", f"{self.seconds:.1f}"


def cost_of(*call: str | Path) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(call, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    messages = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(map(str, call))[:200]} failed:\n{messages.decode()}")
    return Cost(time.perf_counter() - start, gigabytes(usage))


def peak_and_seconds(*arguments: str | Path) -> tuple[str, str]:
    return cost_of(*GERUND, *arguments).cells


def apart(function: Callable[..., Any], *arguments: object) -> Any:
    """In another process, since a child's peak memory starts at its parent's."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def gigabytes(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


@contextmanager
def empty_store(has_models: bool = True) -> Iterator[Path]:
    make_converted_folder()
    models = converted_folder()
    with TemporaryDirectory() as name, patch.dict(os.environ, GERUND_CACHE=name):
        if has_models:
            converted_folder().symlink_to(models)
        yield Path(name)
