"""Where gerund keeps what it can compute again, and apart from that, what it cannot."""

import os
from contextlib import suppress
from pathlib import Path
from threading import Lock

import platformdirs

# Closing a file drops this process's locks on it, so none is opened while it is being created.
_CREATING = Lock()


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
