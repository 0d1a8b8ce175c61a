"""The rows of a manifest in Parquet."""

import io
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO

from gerund.errors import UsageError, cause
from gerund.manifests.columns import Columns, Row
from gerund.parquet import require_pyarrow

MAGIC = b"PAR1\x15"  # With the first byte of a header, since a path may start with the letters.

_ROWS_AT_ONCE = 4096
_BULKY = re.compile("binary|struct|fixed_size_list")  # Such a column may hold whole videos.


class ParquetRows:
    def __init__(self, stream: io.BufferedReader) -> None:
        require_pyarrow()
        import pyarrow
        from pyarrow.parquet import ParquetFile

        with _explained():
            self._file = ParquetFile(_seekable(stream))
        schema = self._file.schema_arrow
        self._columns = columns = Columns(schema.names)
        self._names, self._types = schema.names, schema.types
        self.has_number_ids = columns.id is not None and pyarrow.types.is_integer(
            schema.types[columns.id]
        )

    def __iter__(self) -> Iterator[Row]:
        columns, times = self._columns, self._columns.times
        doubtful = (at for at in times.doubtful if not _BULKY.search(str(self._types[at])))
        wanted = {columns.path, columns.id, times.start, times.end, *doubtful}
        names = [name for at, name in enumerate(self._names) if at in wanted]
        with _explained():
            for batch in self._file.iter_batches(_ROWS_AT_ONCE, columns=names, use_threads=False):
                filled = (
                    batch[name].to_pylist() if name in names else [None] * len(batch)
                    for name in self._names
                )
                for cells in zip(*filled, strict=True):
                    if not isinstance(cells[columns.path], str | None):
                        name, kind = self._names[columns.path], self._types[columns.path]
                        raise UsageError(f"its column {name!r} holds {kind}, and not paths")
                    yield columns.row(cells)


def _seekable(stream: io.BufferedReader) -> IO[bytes]:
    """A Parquet file is read from its end."""
    if stream.seekable():
        return stream
    shutil.copyfileobj(stream, copy := TemporaryFile())  # noqa: SIM115
    return copy


@contextmanager
def _explained() -> Iterator[None]:
    from pyarrow import ArrowException

    try:
        yield
    except ArrowException as error:
        raise UsageError(f"it is not whole Parquet: {cause(error)}") from None
