"""Paths as callers give them."""

import os
import unicodedata
from collections.abc import Iterable
from typing import TypeAlias

File: TypeAlias = str | os.PathLike[str]
Files: TypeAlias = File | Iterable[File]


def distinct_paths(files: Files) -> list[str]:
    given = [files] if isinstance(files, str | os.PathLike) else files
    return list(dict.fromkeys(os.fspath(file) for file in given))


def composed(name: str) -> str:
    """macOS spells accents in file names as separate characters."""
    return unicodedata.normalize("NFC", name)
