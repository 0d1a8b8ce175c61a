"""The rows of a manifest in Parquet."""

import io
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO

from gerund.errors import UsageError, cause
from gerund.manifests.columns import Columns, Row, columns_of, no_path_among
from gerund.parquet import require_pyarrow

MAGIC = b"PAR1\x15"  # With the first byte of a header, since a path may start with the letters.

_ROWS_AT_ONCE = 4096


class ParquetRows:
    def __init__(self, stream: io.BufferedReader) -> None:
        require_pyarrow()
        import pyarrow
        from pyarrow.parquet import ParquetFile

        with _explained():
            self._file = ParquetFile(_seekable(stream))
        schema = self._file.schema_arrow
        if (columns := columns_of(schema.names)) is None:
            raise no_path_among(schema.names)
        self._columns, self._names = columns, schema.names
        self.has_number_ids = columns.id is not None and pyarrow.types.is_integer(
            schema.types[columns.id]
        )

    def __iter__(self) -> Iterator[Row]:
        places = [at for at in self._columns if at is not None]
        wanted = [self._names[at] for at in places]
        packed = Columns._make(at if at is None else places.index(at) for at in self._columns)
        with _explained():
            for batch in self._file.iter_batches(_ROWS_AT_ONCE, columns=wanted, use_threads=False):
                for cells in zip(*(batch[name].to_pylist() for name in wanted), strict=True):
                    if not isinstance(cells[0], str | None):
                        kind = batch[wanted[0]].type
                        raise UsageError(f"its column {wanted[0]!r} holds {kind}, and not paths")
                    yield packed.row(cells)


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
