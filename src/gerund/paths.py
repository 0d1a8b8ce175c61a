"""Paths as callers give them."""

import os
import sys
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from typing import TypeAlias

File: TypeAlias = str | os.PathLike[str]
Files: TypeAlias = File | Iterable[File]


def distinct_paths(files: Files) -> list[str]:
    given = [files] if isinstance(files, str | os.PathLike) else files
    return list(dict.fromkeys(os.fspath(file) for file in given))


def composed(name: str) -> str:
    """macOS spells accents in file names as separate characters."""
    return unicodedata.normalize("NFC", name)


def is_among(file: File, others: Iterable[File]) -> bool:
    """Whether writing it would replace one of them, under whatever name. `-` is standard input."""
    for other in others:
        with suppress(OSError, ValueError):
            known = os.fstat(sys.stdin.fileno()) if os.fspath(other) == "-" else os.stat(other)
            if os.path.samestat(os.stat(file), known):
                return True
    return False
