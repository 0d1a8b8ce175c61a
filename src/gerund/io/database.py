"""An SQLite file in the data folder, for what cannot be computed again."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain

from gerund.errors import GerundError, cause
from gerund.files import data_folder, keep_private, make_data_folder

_BUSY_SECONDS = 5


class Database:
    def __init__(self, name: str, contents: str, migrations: Sequence[Sequence[str]]) -> None:
        """`migrations` lead from each format to the next, starting with an empty file."""
        self.file, self._contents = data_folder() / name, contents
        with self.transaction() as database:
            if _version(database) != len(migrations):
                database.execute("BEGIN IMMEDIATE")  # Another process may be starting too.
                if (version := _version(database)) > len(migrations):
                    raise GerundError(f"a newer gerund wrote {self.file}; upgrade to use it")
                for statement in chain(*migrations[version:]):
                    database.execute(statement)
                database.execute(f"PRAGMA user_version = {len(migrations)}")

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            make_data_folder()
            keep_private(self.file)
            with (
                closing(sqlite3.connect(os.fspath(self.file), _BUSY_SECONDS)) as database,
                database,
            ):
                yield database
        except (sqlite3.Error, OSError) as error:
            raise GerundError(
                f"cannot use the {self._contents} in {self.file}: {cause(error)}"
            ) from None


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])
