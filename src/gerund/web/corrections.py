"""The user's corrections. They cannot be computed again, so they do not lie in the cache."""

import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from threading import Event
from typing import Any, NamedTuple

from gerund.actions.words import as_words
from gerund.errors import GerundError, VideoError, cause
from gerund.folders import data_folder, make_data_folder
from gerund.video.file import VideoFile
from gerund.video.identity import Stamp
from gerund.web.library import Entry
from gerund.web.refusal import RefusalError

FORMAT_VERSION = 1

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS corrections (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    content TEXT, size INTEGER, name TEXT, action TEXT, offered TEXT);
CREATE TABLE IF NOT EXISTS folders (folder TEXT PRIMARY KEY, actions TEXT);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Correction(NamedTuple):
    number: int
    content: str
    """The video's hash, so that it follows a file that is renamed or moved."""
    size: int
    name: str
    action: str | None
    offered: list[str]


class Corrections:
    def __init__(self) -> None:
        self.file = data_folder() / "corrections.sqlite3"
        with self._transaction() as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise GerundError(f"a newer gerund wrote {self.file}; upgrade to use it")
            if version == 0:
                database.executescript(_SCHEMA)

    def all(self) -> list[Correction]:
        """The newest first."""
        with self._transaction() as database:
            rows = database.execute("SELECT * FROM corrections ORDER BY number DESC").fetchall()
        return [Correction._make([*row[:-1], json.loads(row[-1])]) for row in rows]

    def of(self, videos: Sequence[Entry], actions: Sequence[str]) -> dict[Entry, str | None]:
        """The answers that the user gave and that hold among these actions, the newest first."""
        answers = {each.number: (each, answer) for each, answer in self._holding(actions)}
        found: dict[Entry, str | None] = {}
        for video, each in self.matched(videos, [each for each, _ in answers.values()]):
            found.setdefault(video, answers[each.number][1])
        return found

    def matched(
        self, videos: Sequence[Entry], corrections: Sequence[Correction]
    ) -> list[tuple[Entry, Correction]]:
        """In the corrections' order. Only a file of the right size is read."""
        sizes = {each.size for each in corrections}
        copies: dict[str, list[Entry]] = {}
        for video in videos if sizes else ():
            with suppress(RefusalError, VideoError, OSError):
                if (stamp := Stamp.of(path := video.path())).size in sizes:
                    copies.setdefault(_content(path, stamp), []).append(video)
        return [(video, each) for each in corrections for video in copies.get(each.content, ())]

    def put(self, video: Entry, actions: Sequence[str], action: str | None) -> None:
        stamp = Stamp.of(path := video.path())
        row = (_content(path, stamp), stamp.size, video.name, action, json.dumps([*actions]))
        self._replace(video, actions, row)

    def remove(self, video: Entry, actions: Sequence[str]) -> None:
        self._replace(video, actions, None)

    def last_actions(self, folder: str) -> str:
        with self._transaction() as database:
            row = database.execute(
                "SELECT actions FROM folders WHERE folder = ?", [folder]
            ).fetchone()
        return row[0] if row else ""

    def remember_actions(self, folder: str, actions: str) -> None:
        with self._transaction() as database:
            database.execute("REPLACE INTO folders VALUES (?, ?)", (folder, actions))

    def _replace(self, video: Entry, actions: Sequence[str], row: Sequence[Any] | None) -> None:
        """Those that were made for other actions stay."""
        content = _content(path := video.path(), Stamp.of(path))
        old = [[each.number] for each, _ in self._holding(actions) if each.content == content]
        with self._transaction() as database:
            database.executemany("DELETE FROM corrections WHERE number = ?", old)
            if row:
                database.execute("INSERT INTO corrections VALUES (NULL, ?, ?, ?, ?, ?)", row)

    def _holding(self, actions: Sequence[str]) -> Iterator[tuple[Correction, str | None]]:
        """One that names an action holds wherever that is offered, in any case.

        "None of these" holds until an action is added, which might be the right one.
        """
        names = {as_words(name): name for name in actions}
        for each in self.all():
            if each.action is None:
                if names.keys() <= {*map(as_words, each.offered)}:
                    yield each, None
            elif each.action in actions:
                yield each, each.action
            elif name := names.get(as_words(each.action)):
                yield each, name

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            make_data_folder()
            with closing(sqlite3.connect(os.fspath(self.file), 30)) as database, database:
                yield database
        except (sqlite3.Error, OSError) as error:
            raise GerundError(
                f"cannot use the corrections in {self.file}: {cause(error)}"
            ) from None


@lru_cache(maxsize=100_000)
def _content(path: str, stamp: Stamp) -> str:
    with closing(VideoFile(path, Event())) as file:
        return file.content()
