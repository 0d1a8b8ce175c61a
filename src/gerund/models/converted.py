"""Folders that are made once from a model. One either exists whole or does not exist."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from gerund.errors import ModelError, cause
from gerund.folders import converted_folder, make_converted_folder
from gerund.messages import notice
from gerund.models.hub import model_folder
from gerund.models.model import Model

# Raise it when conversion gives other numbers, together with the engine's `precision`.
_CONVERSION_VERSION = 1


def converted_model(model: Model) -> Path:
    frames = model.blueprint.clip_frames
    marks = [folder_name(model), *[f"{frames}x"] * bool(frames), *["lean"] * model.is_lean]
    return made_once(f"{'-'.join(marks)}-v{_CONVERSION_VERSION}", lambda at: _convert(model, at))


def folder_name(model: Model) -> str:
    name = re.sub(r"[^\w.-]", "_", Path(model.source).name, flags=re.ASCII)[:80]
    return f"{name}-{model.revision[:16]}"


def made_once(name: str, fill: Callable[[Path], None]) -> Path:
    """`name` ends in a version, as in `-v1`. Other processes that want the folder wait for it."""
    folder = converted_folder() / name
    if not folder.is_dir():
        from filelock import FileLock

        try:
            make_converted_folder()
            with FileLock(f"{folder}.lock"):
                if not folder.is_dir():
                    _make(folder, fill)
        except OSError as error:
            raise ModelError(f"cannot write to {folder.parent}: {cause(error)}") from None
    return folder


def _make(folder: Path, fill: Callable[[Path], None]) -> None:
    for abandoned in folder.parent.glob(f"{folder.name}.*.partial"):
        shutil.rmtree(abandoned, ignore_errors=True)
    partial = Path(f"{folder}.{os.getpid()}.partial")
    partial.mkdir()
    try:
        fill(partial)
        for file in partial.iterdir():
            with file.open("r+b") as written:
                os.fsync(written.fileno())
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _convert(model: Model, folder: Path) -> None:
    """In a process of its own, which gives back the gigabytes that PyTorch takes."""
    model_folder(model)
    notice(f"converting {model.source} for this processor; this happens once")
    program = [sys.executable, "-P", "-m", "gerund.models.convert"]
    command = [*program, model.source, model.revision, str(folder)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode < 0:
        reason = "the converter was killed, perhaps for lack of memory"
        raise ModelError(f"cannot convert {model.source}: {reason}")
    if done.returncode:
        reason = done.stderr.strip().rpartition("\n")[2]
        raise ModelError(f"cannot convert {model.source} into {folder.parent}: {reason}")


def converted_sizes() -> dict[str, int]:
    folders = sorted(converted_folder().glob("*-v*[0-9]"))
    return {each.name: sum(file.stat().st_size for file in each.iterdir()) for each in folders}


def clear_converted() -> None:
    if converted_folder().exists():
        shutil.rmtree(converted_folder())
