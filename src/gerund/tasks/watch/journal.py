"""What `watch` must not lose in a crash: undelivered events, open ones, and the files done."""

import json
import os
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from sqlite3 import Connection
from threading import Condition
from typing import Any, NamedTuple

import xxhash
from filelock import FileLock, Timeout

from gerund.errors import UsageError
from gerund.io.database import Database
from gerund.messages import notice
from gerund.results import Event

MOST_WAITING = 100_000
"""An event stays in the outbox until at least so many later ones have come."""

_MOST_RECEIVERS = 4
_MIGRATIONS = (
    (
        "CREATE TABLE outbox (number INTEGER PRIMARY KEY AUTOINCREMENT, source TEXT, "
        "receiver TEXT, id TEXT, event TEXT, added REAL, due REAL)",
        "CREATE INDEX by_receiver ON outbox (receiver, number)",
        "CREATE INDEX by_id ON outbox (id)",
        "CREATE TABLE sources (source TEXT PRIMARY KEY, state TEXT)",
        "CREATE TABLE files (source TEXT, path BLOB, record TEXT, PRIMARY KEY (source, path))",
    ),
)
_OWN = "source IN (SELECT value FROM json_each(?))"
_NEXT = (
    f"SELECT number, event, added FROM outbox AS own WHERE receiver = ? AND {_OWN} AND due <= ? "
    "AND NOT EXISTS (SELECT 1 FROM outbox INDEXED BY by_id WHERE id = own.id "
    "AND receiver = own.receiver AND number < own.number) ORDER BY number LIMIT 1"
)


class Waiting(NamedTuple):
    """An event that one receiver has not taken yet."""

    number: int
    event: Event
    added: float


class Journal:
    """The rows of some sources. Several processes share the file, but never a source."""

    def __init__(self, sources: Sequence[str], receivers: Sequence[str]) -> None:
        self._database = Database("watch.sqlite3", "events", _MIGRATIONS)
        self._names, self._receivers = sources, receivers
        self._sources, self._changed = json.dumps(sources), Condition()
        self._has_dropped = False

    @contextmanager
    def locked(self) -> Iterator[None]:
        folder = self._database.file.with_name("watch-locks")
        folder.mkdir(exist_ok=True)
        with ExitStack() as locks:
            for name in self._names:
                file = folder / xxhash.xxh3_64_hexdigest(name.encode())
                try:
                    locks.enter_context(FileLock(file, timeout=0, thread_local=False))
                except Timeout:
                    raise UsageError(
                        f"{name} is being watched already; to watch it twice, "
                        "give it another name in a YAML file"
                    ) from None
            with self._transaction() as database:  # What was put off gets another try.
                database.execute(f"UPDATE outbox SET due = 0 WHERE {_OWN}", [self._sources])
            yield

    def state(self, source: str) -> Any:
        with self._transaction() as database:
            row = database.execute(
                "SELECT state FROM sources WHERE source = ?", [source]
            ).fetchone()
        return json.loads(row[0]) if row else None

    def record(
        self, source: str, state: Any, events: Sequence[Event], files: Mapping[str, Any]
    ) -> None:
        """All in one step, so that after a crash no event is lost or made again."""
        rows = [
            (source, receiver, each.id, json.dumps(each.to_dict()), time.time())
            for each in events
            for receiver in self._receivers
        ]
        with self._transaction() as database:
            database.execute("REPLACE INTO sources VALUES (?, ?)", [source, json.dumps(state)])
            database.executemany("INSERT INTO outbox VALUES (NULL, ?, ?, ?, ?, ?, 0)", rows)
            _put_files(database, source, files)
            dropped = database.execute(
                "DELETE FROM outbox WHERE number <= (SELECT max(number) FROM outbox) - ?",
                [MOST_WAITING * _MOST_RECEIVERS],
            )
            if dropped.rowcount and not self._has_dropped:
                self._has_dropped = True
                notice(f"undelivered events that {MOST_WAITING:,} others have followed are dropped")
            if rows:
                self._changed.notify_all()

    def files(self, source: str) -> dict[str, Any]:
        with self._transaction() as database:
            rows = database.execute("SELECT path, record FROM files WHERE source = ?", [source])
            return {os.fsdecode(path): json.loads(record) for path, record in rows}

    def replace_files(self, source: str, gone: Iterable[str], new: Mapping[str, Any]) -> None:
        rows = [(source, os.fsencode(path)) for path in gone]
        with self._transaction() as database:
            database.executemany("DELETE FROM files WHERE source = ? AND path = ?", rows)
            _put_files(database, source, new)

    def next_for(self, receiver: str, patience: float) -> Waiting | None:
        """The oldest that is due. An end never comes before its start."""
        with self._changed:
            if not (found := self._next_for(receiver)) and self._changed.wait(patience):
                return self._next_for(receiver)
            return found

    def wake(self) -> None:
        with self._changed:
            self._changed.notify_all()

    def delivered(self, waiting: Waiting) -> None:
        with self._transaction() as database:
            database.execute("DELETE FROM outbox WHERE number = ?", [waiting.number])

    def put_off(self, waiting: Waiting, seconds: float) -> None:
        with self._transaction() as database:
            due = time.time() + seconds
            database.execute("UPDATE outbox SET due = ? WHERE number = ?", [due, waiting.number])

    def discard(self, receiver: str, sources: Collection[str]) -> None:
        with self._transaction() as database:
            query = f"DELETE FROM outbox WHERE receiver = ? AND {_OWN}"
            database.execute(query, [receiver, json.dumps([*sources])])

    def count(self, receiver: str) -> int:
        with self._transaction() as database:
            query = f"SELECT count(*) FROM outbox WHERE receiver = ? AND {_OWN}"
            return int(database.execute(query, [receiver, self._sources]).fetchone()[0])

    def _next_for(self, receiver: str) -> Waiting | None:
        with self._transaction() as database:
            row = database.execute(_NEXT, [receiver, self._sources, time.time()]).fetchone()
        return Waiting(row[0], Event.from_dict(json.loads(row[1])), row[2]) if row else None

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        with self._changed, self._database.transaction() as database:
            yield database


def _put_files(database: Connection, source: str, files: Mapping[str, Any]) -> None:
    rows = [(source, os.fsencode(path), json.dumps(own)) for path, own in files.items()]
    database.executemany("REPLACE INTO files VALUES (?, ?, ?)", rows)
