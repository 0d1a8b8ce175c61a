"""Writing a file or a folder, which gets its name only once it is whole."""

import os
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from gerund.errors import GerundError, cause


@contextmanager
def partial_beside(target: Path) -> Iterator[Path]:
    """Gives a hidden path to write to. Whatever is still there afterwards is removed."""
    partial = target.with_name(f"{_prefix(target)}{secrets.token_hex(4)}.partial")
    try:
        yield partial
    finally:
        remove(partial)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    with partial_beside(target) as partial:
        yield partial
        replace(partial, target)


def replace(partial: Path, target: Path) -> None:
    """Where the target cannot be replaced, as while Excel has it open, the work is kept too."""
    _sync(partial)
    with suppress(OSError):  # It may be new, or on a file system that has no modes.
        shutil.copymode(target, partial)
    try:
        partial.replace(target)
    except OSError as error:
        if partial.is_dir():
            raise
        kept = move_to_free_name(partial, target)
        raise GerundError(f"cannot replace {target}: {cause(error)}; see {kept} instead") from None


def move_to_free_name(partial: Path, target: Path) -> Path:
    """To the target or, if that is taken, to its name with `_2` and so on."""
    _sync(partial)
    for number in count(1):
        free = target.with_stem(f"{target.stem}_{number}") if number > 1 else target
        with suppress(FileExistsError):
            free.touch(exist_ok=False)  # so that no other process takes the name
            break
    try:
        return partial.replace(free)
    except BaseException:
        if partial.exists():
            free.unlink()
        raise


def remove_abandoned(target: Path) -> None:
    """What killed processes left. Only for a caller that holds a lock on the target."""
    for each in target.parent.glob("*.partial"):
        if each.name.startswith(_prefix(target)):
            remove(each)


def remove(path: Path) -> None:
    with suppress(OSError):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def _prefix(target: Path) -> str:
    """Short, since a name may have only 255 bytes, and yet not that of another target."""
    return f".{target.name[:40]}.{zlib.crc32(os.fsencode(target.name)):08x}."


def _sync(path: Path) -> None:
    """Or a power cut could leave the name on an empty file."""
    for file in path.iterdir() if path.is_dir() else [path]:
        with file.open("r+b") as written:
            os.fsync(written.fileno())
