"""Paths as callers give them, gerund's own folders, and the one atomic write."""

import os
import secrets
import shutil
import sys
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from threading import Lock
from typing import TypeAlias

import platformdirs

from gerund.errors import GerundError, UsageError, cause

File: TypeAlias = str | os.PathLike[str]
Files: TypeAlias = File | Iterable[File]

# Closing a file drops this process's locks on it, so none is opened while it is being created.
_CREATING = Lock()


def distinct_paths(files: Files) -> list[str]:
    given = [files] if isinstance(files, str | os.PathLike) else files
    return list(dict.fromkeys(os.fspath(file) for file in given))


def check_writable(file: Path) -> None:
    """Comes before the work, which may take hours."""
    if file.is_dir() or not os.access(file if file.exists() else file.parent, os.W_OK):
        raise UsageError(f"cannot write to {file}")


def composed(name: str) -> str:
    """macOS spells accents in file names as separate characters."""
    return unicodedata.normalize("NFC", name)


def spellings(path: str) -> list[str]:
    """How a path may be spelled on the disk, if a list of them was written on another system."""
    slashed = path.replace("\\", "/")
    return [path, slashed, *(unicodedata.normalize(form, slashed) for form in ("NFC", "NFD"))]


def is_among(file: File, others: Iterable[File]) -> bool:
    """Whether writing it would replace one of them, under whatever name. `-` is standard input."""
    for other in others:
        with suppress(OSError, ValueError):
            known = os.fstat(sys.stdin.fileno()) if os.fspath(other) == "-" else os.stat(other)
            if os.path.samestat(os.stat(file), known):
                return True
    return False


def cache_folder() -> Path:
    chosen = os.environ.get("GERUND_CACHE") or platformdirs.user_cache_dir("gerund", False)
    return Path(chosen).expanduser().absolute()


def make_cache_folder() -> None:
    # Private, since the store lists the user's files and what is in them.
    cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)


def data_folder() -> Path:
    chosen = os.environ.get("GERUND_DATA") or platformdirs.user_data_dir("gerund", False)
    return Path(chosen).expanduser().absolute()


def make_data_folder() -> None:
    data_folder().mkdir(mode=0o700, parents=True, exist_ok=True)


def keep_private(database: Path) -> None:
    """Creates it for its owner alone, or makes it so. Others may be able to read its folder."""
    with _CREATING, suppress(FileExistsError):
        database.touch(0o600, exist_ok=False)
    for suffix in ("", "-wal", "-shm", "-journal"):  # SQLite gives new ones the database's mode.
        with suppress(OSError):
            if (mode := os.stat(file := f"{database}{suffix}").st_mode) & 0o077:
                os.chmod(file, mode & 0o700)


# GERUND_CACHE may name a folder that holds other things. With these names, clearing spares them.
def store_file() -> Path:
    return cache_folder() / "gerund-store.sqlite3"


def converted_folder() -> Path:
    return cache_folder() / "gerund-models"


def make_converted_folder() -> None:
    make_cache_folder()
    converted_folder().mkdir(exist_ok=True)


@contextmanager
def partial_beside(target: Path) -> Iterator[Path]:
    """Gives a hidden path to write to. Whatever is still there afterwards is removed."""
    partial = target.with_name(f"{_prefix(target)}{secrets.token_hex(4)}.partial")
    try:
        yield partial
    finally:
        remove(partial)


@contextmanager
def atomic_write(target: Path) -> Iterator[Path]:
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
