"""Folders that are made once from a model, and made again if they are found damaged."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import closing
from fnmatch import fnmatch
from pathlib import Path

from gerund.errors import ModelError, cause
from gerund.files import (
    converted_folder,
    make_converted_folder,
    partial_beside,
    remove,
    remove_abandoned,
    replace,
)
from gerund.messages import notice
from gerund.models.hub import is_at_hand, model_folder
from gerund.models.spec import Model
from gerund.store import Store
from gerund.video.identity import content_hash

# Raise it when conversion gives other numbers, together with the engine's `precision`.
_CONVERSION_VERSION = 1
_CHECKSUMS = "checksums.json"


def converted_model(model: Model, precision: str, needed: str = "") -> Path:
    frames = model.spec.clip_frames
    marks = [folder_name(model), *[f"{frames}x"] * bool(frames), *["lean"] * model.static_int8]
    folder = converted_folder() / f"{'-'.join(marks)}-v{_CONVERSION_VERSION}"
    is_unchecked = folder.is_dir() and not (folder / _CHECKSUMS).exists()
    if is_unchecked and not (is_at_hand(model) and os.access(folder.parent, os.W_OK)):
        return folder  # It is from before there were checksums, and cannot be made again here.

    def convert(partial: Path) -> None:
        _convert(model, partial)
        # Nothing vouched for the old copy, so what it computed is as good as it proves to be.
        if is_unchecked and any(_is_spoiled(folder / f.name, f) for f in partial.glob("*.bin")):
            with closing(Store()) as store:
                store.forget_model(f"{model.revision}/{precision}")

    return made_once(folder.name, convert, needed)


def _is_spoiled(old: Path, new: Path) -> bool:
    """Another version of the converter would give another size, too."""
    is_as_long = old.exists() and old.stat().st_size == new.stat().st_size
    return is_as_long and content_hash(old) != content_hash(new)


def folder_name(model: Model) -> str:
    name = re.sub(r"[^\w.-]", "_", Path(model.source).name, flags=re.ASCII)[:80]
    return f"{name}-{model.revision[:16]}"


def made_once(name: str, fill: Callable[[Path], None], needed: str = "*") -> Path:
    """`name` ends in a version, as in `-v1`. The files that match `needed` are checked.

    Other processes that want the folder wait for it.
    """
    folder = converted_folder() / name
    if not _is_whole(folder, needed):
        from filelock import FileLock

        try:
            make_converted_folder()
            with FileLock(f"{folder}.lock"):
                if not _is_whole(folder, needed):
                    _make(folder, fill)
        except OSError as error:
            raise ModelError(f"cannot write to {folder.parent}: {cause(error)}") from None
    return folder


def _is_whole(folder: Path, needed: str) -> bool:
    try:
        checksums = json.loads((folder / _CHECKSUMS).read_bytes()).items()
        return all(
            content_hash(folder / name) == own for name, own in checksums if fnmatch(name, needed)
        )
    except (OSError, ValueError, AttributeError):
        return False


def _make(folder: Path, fill: Callable[[Path], None]) -> None:
    if (folder / _CHECKSUMS).exists():
        notice(f"{folder} is damaged, and is made again")
    remove_abandoned(folder)
    with partial_beside(folder) as partial:
        partial.mkdir()
        fill(partial)
        checksums = {file.name: content_hash(file) for file in partial.iterdir()}
        (partial / _CHECKSUMS).write_text(json.dumps(checksums))
        remove(folder)
        replace(partial, folder)


def _convert(model: Model, folder: Path) -> None:
    """In a process of its own, which gives back the gigabytes that PyTorch takes."""
    model_folder(model)
    notice(f"converting {model.source} for this processor; this happens once")
    program = [sys.executable, "-P", "-m", "gerund.models.backends.convert"]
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
