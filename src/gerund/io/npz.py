"""Named arrays that grow on disk, so that they may be larger than memory."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy

from gerund.linalg import Array


class _ArrayFile:
    """Its width is that of the first rows that have one."""

    def __init__(self, like: Array, folder: Path | None) -> None:
        self.file = TemporaryFile(dir=folder)  # noqa: SIM115
        self.dtype, self._row_shape, self._rows = like.dtype, like.shape[1:], 0

    @property
    def shape(self) -> tuple[int, ...]:
        return (self._rows, *self._row_shape)

    def add(self, rows: Array) -> None:
        if 0 in self._row_shape and 0 not in rows.shape[1:]:
            self._row_shape = rows.shape[1:]
            self._write_gaps(self._rows)
        if 0 in rows.shape[1:]:
            self._write_gaps(len(rows))
        self.file.write(rows.astype(self.dtype, copy=False).tobytes())
        self._rows += len(rows)

    def _write_gaps(self, count: int) -> None:
        gap = np.full(self._row_shape, np.nan, self.dtype).tobytes()
        self.file.writelines(gap for _ in range(count))


class NpzWriter:
    """Collects named arrays a few rows at a time, each in a temporary file of its own."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._numbers: dict[str, _ArrayFile] = {}
        self._values: dict[str, list[str | int]] = {}

    def close(self) -> None:
        for each in self._numbers.values():
            each.file.close()

    def add(self, name: str, rows: Array) -> None:
        if name not in self._numbers:
            self._numbers[name] = _ArrayFile(rows, self._folder)
        self._numbers[name].add(rows)

    def add_rows(self, name: str, rows: Array, are_given: Array) -> None:
        """One for each of `are_given`, which is NaN where that is False."""
        spread = np.full((len(are_given), rows.shape[1]), np.nan, np.float32)
        spread[are_given] = rows
        self.add(name, spread)

    def add_values(self, name: str, values: Sequence[str | int]) -> None:
        """Texts stay in memory, since the longest gives their array its type."""
        self._values.setdefault(name, []).extend(values)

    def loaded(self) -> dict[str, Array]:
        arrays = {name: _as_array(values) for name, values in self._values.items()}
        for name, each in self._numbers.items():
            each.file.seek(0)
            arrays[name] = np.fromfile(each.file, each.dtype).reshape(each.shape)
        return arrays

    def save(self, file: Path) -> None:
        """As `numpy.savez` would."""
        with ZipFile(file, "w") as archive:
            for name, values in self._values.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, _as_array(values), allow_pickle=False)
            for name, each in self._numbers.items():
                header = {"descr": each.dtype.str, "fortran_order": False, "shape": each.shape}
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    npy.write_array_header_1_0(member, header)
                    each.file.seek(0)
                    shutil.copyfileobj(each.file, member)


def _as_array(values: Sequence[str | int]) -> Array:
    are_numbers = values and all(isinstance(v, int) and abs(v) < 2**63 for v in values)
    return np.array(values, np.int64) if are_numbers else np.array([*map(str, values)], np.str_)
