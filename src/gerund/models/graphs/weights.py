"""Reads a model's weights a piece at a time, and rounds them to 8 bits."""

import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import safe_open

from gerund.linalg import Array, Floats
from gerund.models.spec import weight_files

_ROWS_AT_ONCE = 4096
_MARGIN = 1.4
# Narrower channels get the step of this quantile, or their weights would round to nothing.
_FINEST_QUANTILE = 0.85
_TASK_PREFIX = re.compile(r"^(bert|distilbert|mpnet|roberta)\.")


class Checkpoint:
    """The tensors in a folder's safetensors files, in fp32.

    A file is mapped only while a piece is read, or all of it would end up in memory.
    """

    def __init__(self, folder: Path) -> None:
        self._places: dict[str, tuple[Path, str]] = {}
        for file in map(folder.joinpath, weight_files(folder)):
            with _opened(file) as tensors:
                self._places |= {_usual_name(key): (file, key) for key in tensors.offset_keys()}
                if any(
                    tensors.get_slice(key).get_dtype() == "BF16" for key in tensors.offset_keys()
                ):
                    import_module("ml_dtypes")  # It gives NumPy that type, and takes a second.

    def __getitem__(self, name: str) -> Floats:
        file, key = self._place(name)
        with _opened(file) as tensors:
            return np.asarray(tensors.get_tensor(key), np.float32)

    def shape(self, name: str) -> list[int]:
        file, key = self._place(name)
        with _opened(file) as tensors:
            return list(tensors.get_slice(key).get_shape())

    def pieces(self, name: str) -> Iterator[Floats]:
        """Some rows at a time. A table of words is half of SigLIP's size."""
        (file, key), rows = self._place(name), self.shape(name)[0]
        for start in range(0, rows, _ROWS_AT_ONCE):
            with _opened(file) as tensors:
                piece = tensors.get_slice(key)[start : min(start + _ROWS_AT_ONCE, rows)]
            yield np.asarray(piece, np.float32)

    def _place(self, name: str) -> tuple[Path, str]:
        if name not in self._places:
            raise ValueError(f"its weights lack {name}")
        return self._places[name]


def _opened(file: Path) -> Any:
    return safe_open(file, "np")


def _usual_name(key: str) -> str:
    """A BERT that was saved with a task's head has a prefix, and an early one has other words."""
    return _TASK_PREFIX.sub("", key).replace(".gamma", ".weight").replace(".beta", ".bias")


class Rounded(NamedTuple):
    """A matrix as `(counts - zeros) * steps`, with a zero and a step for each row."""

    counts: Array
    zeros: Array
    steps: Floats

    @classmethod
    def of(cls, matrix: Floats) -> "Rounded":
        low = matrix.min(axis=1, keepdims=True, initial=0)
        steps = ((matrix.max(axis=1, keepdims=True, initial=0) - low) / 255).clip(min=1e-12)
        zeros, counts = np.rint(-low / steps), matrix / steps
        counts += zeros + 0.5  # The cast rounds down.
        return cls(counts.clip(0, 255, out=counts).astype(np.uint8), zeros.astype(np.uint8), steps)

    @classmethod
    def of_table(cls, weights: Checkpoint, name: str) -> "Rounded":
        counts, first, rest = np.empty(weights.shape(name), np.uint8), 0, []
        for piece in map(cls.of, weights.pieces(name)):
            counts[first : (first := first + len(piece.counts))] = piece.counts
            rest.append(piece[1:])
        return cls(counts, *map(np.concatenate, zip(*rest, strict=True)))


class FixedRange:
    """How a LayerNorm's output becomes bytes, as `(output - mean) / steps + middles`.

    Kernels that are given their range are faster than those that find it. Only what a LayerNorm
    gives has one, since that hardly depends on the input. Elsewhere there are channels that wake
    only for certain things.
    """

    def __init__(self, seen: Array) -> None:
        """`seen` holds the least, the mean and the greatest value of each channel."""
        low, self.mean, high = seen.astype(np.float32)
        widths = np.maximum(_MARGIN * (high - low), 1e-6)
        self.steps = np.maximum(widths, np.quantile(widths, _FINEST_QUANTILE)) / 255
        self.middles = 255 * _MARGIN * (self.mean - low) / widths

    def rounded(self, matrix: Floats) -> tuple[Array, Floats, Floats]:
        """For a linear layer that reads the bytes: its counts, their steps, and a further bias."""
        counts = matrix * self.steps
        steps = np.abs(counts).max(axis=1, keepdims=True).clip(min=1e-12) / 127
        np.rint(np.divide(counts, steps, out=counts), out=counts)
        # So that rounding the weights changes nothing for the mean input.
        shift = matrix @ self.mean - steps[:, 0] * (counts @ self.middles)
        return counts.astype(np.int8), steps, shift
