"""The store: features and text embeddings, in one SQLite file."""

import os
import sqlite3
import time
from collections import deque
from collections.abc import Collection, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from threading import Event, Lock
from typing import Any

import numpy as np
import xxhash

from gerund.errors import GerundError, cause
from gerund.files import keep_private, make_cache_folder, store_file
from gerund.linalg import Array, Floats
from gerund.messages import notice
from gerund.video.identity import Stamp
from gerund.video.sampling import INDEX_VERSION, Span
from gerund.video.source import VideoInfo

# The statements that lead from each format to the next, starting from an empty file.
_MIGRATIONS = (
    (
        "CREATE TABLE files (path BLOB PRIMARY KEY,"
        " size INTEGER, modified_ns INTEGER, changed_ns INTEGER, video TEXT)",
        "CREATE TABLE videos (video TEXT, reader INTEGER, duration REAL, warning TEXT,"
        " PRIMARY KEY (video, reader))",
        "CREATE TABLE descriptions (video TEXT, descriptor TEXT, start_ms INTEGER, end_ms INTEGER,"
        " damaged INTEGER, dtype TEXT, shape TEXT, data BLOB,"
        " PRIMARY KEY (video, descriptor, start_ms, end_ms))",
        "CREATE TABLE texts (model TEXT, text TEXT, data BLOB, PRIMARY KEY (model, text))",
    ),
    (
        "ALTER TABLE videos ADD COLUMN checksum INTEGER",
        "ALTER TABLE descriptions ADD COLUMN checksum INTEGER",
        "ALTER TABLE texts ADD COLUMN checksum INTEGER",
        "CREATE INDEX damage ON descriptions (video) WHERE damaged",
    ),
)
FORMAT_VERSION = len(_MIGRATIONS)

_BUSY_SECONDS = 3
_MOST_UNSAVED = 20_000  # writes, of about 2 kB each
_WAS_LOCKED = Event()
"""Set from when a wait for another program's lock ran out, until a write gets through."""


class StoreError(GerundError):
    """The store cannot be opened or cleared."""


@dataclass(frozen=True)
class Features:
    """What one extractor made of one view of one span."""

    array: Array | None
    """None where nothing in the span could be decoded."""
    is_damaged: bool


class Store:
    """The cache on disk. Threads and processes may share it, and each write is one transaction.

    It opens its file on first use, and again if it is used after `close`.
    All of it can be computed again, so a store that fails costs a notice and never an answer.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._unsaved: deque[tuple[str, Sequence[object]]] = deque(maxlen=_MOST_UNSAVED)
        self._connection: sqlite3.Connection | None = None
        self._is_open = self._is_writable = False

    def close(self) -> None:
        with self._lock:
            if self._connection is not None:
                if self._is_writable:
                    self._save(self._connection, is_last_try=True)
                self._connection.close()
            self._connection, self._is_open, self._is_writable = None, False, False

    def video_at(self, path: str, stamp: Stamp) -> str | None:
        """The content hash of a file that has not changed since it was hashed."""
        rows = self._read(
            "SELECT video FROM files WHERE (path, size, modified_ns, changed_ns) = (?, ?, ?, ?)",
            (_path_key(path), *stamp),
        )
        return rows[0][0] if rows else None

    def put_file(self, path: str, stamp: Stamp, video: str) -> None:
        self._write("REPLACE INTO files VALUES (?, ?, ?, ?, ?)", (_path_key(path), *stamp, video))

    def info(self, video: str) -> VideoInfo | None:
        rows = self._read(
            "SELECT * FROM videos WHERE (video, reader) = (?, ?)", (video, INDEX_VERSION)
        )
        return VideoInfo(*rows[0][2:4]) if rows and rows[0][-1] == _checksum(rows[0][:-1]) else None

    def put_info(self, video: str, info: VideoInfo) -> None:
        """What an earlier version extracted is dropped if it read the file otherwise."""
        query = "SELECT duration FROM videos WHERE video = ? AND reader < ?"
        if earlier := self._read(query, (video, INDEX_VERSION)):
            if info.was_misread or earlier != [(info.duration,)]:
                self._write("DELETE FROM descriptions WHERE video = ?", [video])
            self._write("DELETE FROM videos WHERE video = ?", [video])
        self._put("videos", (video, INDEX_VERSION, float(info.duration), info.warning))

    def features(self, video: str, descriptor: str, span: Span) -> Features | None:
        rows = self._read(
            "SELECT * FROM descriptions WHERE (video, descriptor, start_ms, end_ms) = (?, ?, ?, ?)",
            (video, descriptor, *span),
        )
        if not rows:
            return None
        damaged, dtype, shape = rows[0][4:7]
        try:
            array = _unpacked(rows[0], 8, dtype, shape)
        except _DamagedError:
            return None
        return Features(array, bool(damaged))

    def put_features(self, video: str, descriptor: str, span: Span, features: Features) -> None:
        array = features.array
        packed: tuple[object, ...] = (None, None, None)
        if array is not None:
            packed = (array.dtype.str, " ".join(map(str, array.shape)), array.tobytes())
        edges = map(int, span)
        self._put("descriptions", (video, descriptor, *edges, int(features.is_damaged), *packed))

    def damaged_spans(self, video: str, descriptors: Collection[str]) -> list[Span]:
        with self._lock:
            self._opened()  # Only a store that could be migrated has the index.
        query = (
            "SELECT descriptor, start_ms, end_ms FROM descriptions"
            f"{' INDEXED BY damage' * self._is_writable} WHERE video = ? AND damaged"
        )
        rows = self._read(query, [video])
        return sorted({Span(*edges) for name, *edges in rows if name in descriptors})

    def text_vector(self, model: str, text: str) -> Floats | None:
        rows = self._read("SELECT * FROM texts WHERE (model, text) = (?, ?)", (model, text))
        try:
            return _unpacked(rows[0], 3, "<f4", "-1") if rows else None
        except _DamagedError:
            return None

    def put_text_vector(self, model: str, text: str, vector: Floats) -> None:
        self._put("texts", (model, text, vector.astype("<f4").tobytes()))

    def forget_model(self, key: str) -> None:
        """Drops all that the model computed."""
        self._write("DELETE FROM descriptions WHERE instr(descriptor, ?)", [key])
        self._write("DELETE FROM texts WHERE instr(model, ?)", [key])

    def _opened(self) -> sqlite3.Connection | None:
        """For a caller that holds the lock. A failure is not tried again until `close`."""
        if not self._is_open:
            self._is_open = True
            try:
                self._connection = _connect()
                _migrate(self._connection)  # If that fails, what is there can still be read.
                self._is_writable = True
            except (sqlite3.Error, OSError, StoreError) as error:
                self._fail(error)
        return self._connection

    def _put(self, table: str, row: Sequence[object]) -> None:
        self._write(f"REPLACE INTO {table} VALUES ({'?, ' * len(row)}?)", (*row, _checksum(row)))

    def _read(self, statement: str, values: Sequence[object]) -> list[Any]:
        with self._lock:
            if (connection := self._opened()) is None:
                return []
            try:
                return connection.execute(statement, values).fetchall()
            except sqlite3.Error as error:
                self._fail(error)
                return []

    def _write(self, statement: str, values: Sequence[object]) -> None:
        with self._lock:
            if (connection := self._opened()) and self._is_writable:
                self._unsaved.append((statement, values))
                self._save(connection)

    def _save(self, connection: sqlite3.Connection, is_last_try: bool = False) -> None:
        """While another program holds the lock, writes wait in memory and the work goes on."""
        while self._unsaved:
            try:
                connection.execute(*self._unsaved[0])
            except sqlite3.Error as error:
                self._fail(error, is_told=is_last_try or not _is_busy(error))
                if _is_busy(error):
                    return
            else:
                if _WAS_LOCKED.is_set():
                    _WAS_LOCKED.clear()
                    connection.execute(f"PRAGMA busy_timeout = {1000 * _BUSY_SECONDS}")
            self._unsaved.popleft()

    def _fail(self, error: Exception, is_told: bool = True) -> None:
        if _is_busy(error):
            _WAS_LOCKED.set()
            if self._connection is not None:
                self._connection.execute("PRAGMA busy_timeout = 0")
        if is_told:
            _report(store_file(), _explain(error))


class _DamagedError(Exception):
    pass


def _checksum(row: Sequence[object]) -> int:
    *fields, last = row
    data = last if isinstance(last, bytes) else repr(last).encode()
    return xxhash.xxh3_64_intdigest(data, xxhash.xxh3_64_intdigest(repr(fields).encode())) >> 1


def _unpacked(row: Sequence[Any], width: int, dtype: str, shape: str) -> Array | None:
    """The array in the last of `width` columns. A row from format 1 has no checksum after them."""
    data, checksum = row[width - 1], row[width] if len(row) > width else None
    if checksum is not None and checksum != _checksum(row[:width]):
        raise _DamagedError
    if data is None:
        return None
    try:
        array = np.frombuffer(data, dtype).reshape([int(side) for side in shape.split()])
    except (AttributeError, TypeError, ValueError):
        raise _DamagedError from None
    is_doubtful = checksum is None and array.dtype.kind == "f"
    if is_doubtful and not (np.isfinite(array).all() and array.any()):
        raise _DamagedError
    return array


@dataclass(frozen=True)
class StoreSize:
    videos: int = 0
    hours: float = 0
    descriptions: int = 0
    texts: int = 0
    size: int = 0


def measure_store() -> StoreSize:
    if not store_file().exists():
        return StoreSize()
    try:
        with closing(_connect()) as connection:
            _migrate(connection)
            counts = connection.execute(
                "SELECT count(*), total(duration) / 3600, (SELECT count(*) FROM descriptions),"
                " (SELECT count(*) FROM texts) FROM videos"
            ).fetchone()
    except (sqlite3.Error, OSError, StoreError) as error:
        raise StoreError(f"cannot read {store_file()}: {_explain(error)}") from None
    videos, hours, descriptions, texts = counts
    size = sum(file.stat().st_size for file in _files() if file.exists())
    return StoreSize(videos, hours, descriptions, texts, size)


def clear_store() -> None:
    """Removes the files, since that also works when they are damaged or the disk is full."""
    for file in _files():
        file.unlink(missing_ok=True)


def _files() -> Iterable[Path]:
    return (Path(f"{store_file()}{suffix}") for suffix in ("-wal", "-shm", ""))


def _connect() -> sqlite3.Connection:
    """A file of which SQLite can read nothing is started afresh."""
    try:
        return _open()
    except sqlite3.DatabaseError as error:
        if not _is_corrupt(error):
            raise
    notice(f"{store_file()} is damaged, and is made again")
    clear_store()
    return _open()


def _open() -> sqlite3.Connection:
    make_cache_folder()
    keep_private(store_file())
    patience = 0 if _WAS_LOCKED.is_set() else _BUSY_SECONDS
    connection = sqlite3.connect(
        store_file(), patience, isolation_level=None, check_same_thread=False
    )
    try:
        if (version := _version(connection)) > FORMAT_VERSION:
            raise StoreError(f"a newer gerund wrote it, in format {version}; upgrade to use it")
        # In WAL mode, a power cut may then lose the last writes but cannot damage the file.
        connection.execute("PRAGMA synchronous = NORMAL")
    except BaseException:
        connection.close()
        raise
    return connection


def _migrate(connection: sqlite3.Connection) -> None:
    if _version(connection) == FORMAT_VERSION:
        return
    _enter_wal_mode(connection)
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        done = _version(connection)  # Another process may have been here.
        for statements in _MIGRATIONS[done:]:
            for statement in statements:
                connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _enter_wal_mode(connection: sqlite3.Connection) -> None:
    """When two processes do this at once, SQLite fails one of them instead of waiting."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            if not _is_busy(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
        else:
            return


def _path_key(path: str) -> bytes:
    return os.fsencode(os.path.abspath(path))


def _is_busy(error: Exception) -> bool:
    return str(getattr(error, "sqlite_errorname", "")).startswith("SQLITE_BUSY")


def _is_corrupt(error: Exception) -> bool:
    name = str(getattr(error, "sqlite_errorname", ""))
    return name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


def _explain(error: Exception) -> str:
    if _is_busy(error):
        return "another program holds its lock"
    return cause(error) + "; `gerund cache clear` starts it afresh" * _is_corrupt(error)


@cache  # so that each problem is told once
def _report(file: Path, problem: str) -> None:
    notice(f"carrying on without saving to {file}: {problem}")
