"""Stored descriptions and text embeddings, in one SQLite file."""

import os
import sqlite3
import time
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from gerund.errors import GerundError, cause
from gerund.folders import make_cache_folder, store_file
from gerund.messages import notice
from gerund.vectors import Array, Floats
from gerund.video.identity import Stamp
from gerund.video.sampling import READER_VERSION, Span
from gerund.video.source import Extent

FORMAT_VERSION = 1

_BUSY_SECONDS = 30
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS files (
    path BLOB PRIMARY KEY, size INTEGER, modified_ns INTEGER, changed_ns INTEGER, video TEXT);
CREATE TABLE IF NOT EXISTS videos (
    video TEXT, reader INTEGER, duration REAL, warning TEXT, PRIMARY KEY (video, reader));
CREATE TABLE IF NOT EXISTS descriptions (
    video TEXT, descriptor TEXT, start_ms INTEGER, end_ms INTEGER,
    damaged INTEGER, dtype TEXT, shape TEXT, data BLOB,
    PRIMARY KEY (video, descriptor, start_ms, end_ms));
CREATE TABLE IF NOT EXISTS texts (
    model TEXT, text TEXT, data BLOB, PRIMARY KEY (model, text));
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class StoreError(GerundError):
    """The store cannot be opened or cleared."""


@dataclass(frozen=True)
class SpanDescription:
    array: Array | None
    """None where nothing in the span could be decoded."""
    is_damaged: bool


class Store:
    """Safe to share between threads and processes. Each write is one transaction.

    All of it can be computed again, so a store that fails costs a notice and never an answer.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._connection: sqlite3.Connection | None = None
        try:
            self._connection = _connect()
        except (sqlite3.Error, OSError, StoreError) as error:
            _report(store_file(), _explain(error))

    def close(self) -> None:
        with self._lock:
            if self._connection is not None:
                self._connection.close()
            self._connection = None

    def video_at(self, path: str, stamp: Stamp) -> str | None:
        """The content hash of a file that has not changed since it was hashed."""
        rows = self._run(
            "SELECT video FROM files WHERE (path, size, modified_ns, changed_ns) = (?, ?, ?, ?)",
            (_path_key(path), *stamp),
        )
        return rows[0][0] if rows else None

    def put_file(self, path: str, stamp: Stamp, video: str) -> None:
        row = (_path_key(path), *stamp, video)
        self._run("REPLACE INTO files VALUES (?, ?, ?, ?, ?)", row)

    def extent(self, video: str) -> Extent | None:
        query = "SELECT duration, warning FROM videos WHERE (video, reader) = (?, ?)"
        rows = self._run(query, (video, READER_VERSION))
        return Extent(*rows[0]) if rows else None

    def put_extent(self, video: str, extent: Extent) -> None:
        row = (video, READER_VERSION, extent.duration, extent.warning)
        self._run("REPLACE INTO videos VALUES (?, ?, ?, ?)", row)

    def description(self, video: str, descriptor: str, span: Span) -> SpanDescription | None:
        rows = self._run(
            "SELECT damaged, dtype, shape, data FROM descriptions"
            " WHERE (video, descriptor, start_ms, end_ms) = (?, ?, ?, ?)",
            (video, descriptor, *span),
        )
        if not rows:
            return None
        damaged, dtype, shape, data = rows[0]
        if data is None:
            return SpanDescription(None, bool(damaged))
        array = np.frombuffer(data, dtype).reshape([int(side) for side in shape.split()])
        return SpanDescription(array, bool(damaged))

    def put_description(
        self, video: str, descriptor: str, span: Span, description: SpanDescription
    ) -> None:
        array = description.array
        packed: tuple[object, ...] = (None, None, None)
        if array is not None:
            packed = (array.dtype.str, " ".join(map(str, array.shape)), array.tobytes())
        row = (video, descriptor, *span, description.is_damaged, *packed)
        self._run("REPLACE INTO descriptions VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)

    def text_vector(self, model: str, text: str) -> Floats | None:
        rows = self._run("SELECT data FROM texts WHERE (model, text) = (?, ?)", (model, text))
        return np.frombuffer(rows[0][0], "<f4") if rows else None

    def put_text_vector(self, model: str, text: str, vector: Floats) -> None:
        row = (model, text, vector.astype("<f4").tobytes())
        self._run("REPLACE INTO texts VALUES (?, ?, ?)", row)

    def _run(self, statement: str, values: Sequence[object]) -> list[Any]:
        with self._lock:
            if self._connection is None:
                return []
            try:
                return self._connection.execute(statement, values).fetchall()
            except sqlite3.Error as error:
                _report(store_file(), _explain(error))
                return []


@dataclass(frozen=True)
class StoreSummary:
    videos: int = 0
    hours: float = 0
    descriptions: int = 0
    texts: int = 0
    size: int = 0


def summarise_store() -> StoreSummary:
    if not store_file().exists():
        return StoreSummary()
    try:
        with closing(_connect()) as connection:
            counts = connection.execute(
                "SELECT count(*), total(duration) / 3600, (SELECT count(*) FROM descriptions),"
                " (SELECT count(*) FROM texts) FROM videos WHERE reader = ?",
                (READER_VERSION,),
            ).fetchone()
    except (sqlite3.Error, OSError, StoreError) as error:
        raise StoreError(f"cannot read {store_file()}: {_explain(error)}") from None
    videos, hours, descriptions, texts = counts
    size = sum(file.stat().st_size for file in _files() if file.exists())
    return StoreSummary(videos, hours, descriptions, texts, size)


def clear_store() -> None:
    """Removes the files, since that also works when they are damaged or the disk is full."""
    for file in _files():
        file.unlink(missing_ok=True)


def _files() -> Iterable[Path]:
    return (Path(f"{store_file()}{suffix}") for suffix in ("-wal", "-shm", ""))


def _connect() -> sqlite3.Connection:
    make_cache_folder()
    connection = sqlite3.connect(
        store_file(), _BUSY_SECONDS, isolation_level=None, check_same_thread=False
    )
    try:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise StoreError(f"a newer gerund wrote it, in format {version}; upgrade to use it")
        if version == 0:
            _enter_wal_mode(connection)
            connection.executescript(_SCHEMA)
        # In WAL mode, a power cut may then lose the last writes but cannot damage the file.
        connection.execute("PRAGMA synchronous = NORMAL")
    except BaseException:
        connection.close()
        raise
    return connection


def _enter_wal_mode(connection: sqlite3.Connection) -> None:
    """When two processes do this at once, SQLite fails one of them instead of waiting."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
        else:
            return


def _path_key(path: str) -> bytes:
    return os.fsencode(os.path.abspath(path))


def _explain(error: Exception) -> str:
    is_damaged = getattr(error, "sqlite_errorname", "").startswith(
        ("SQLITE_CORRUPT", "SQLITE_NOTADB")
    )
    return cause(error) + ("; `gerund cache clear` starts it afresh" if is_damaged else "")


@cache  # so that each problem is told once
def _report(file: Path, problem: str) -> None:
    notice(f"carrying on without saving to {file}: {problem}")
