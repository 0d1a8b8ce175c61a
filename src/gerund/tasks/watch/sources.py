"""What users name as sources: checks them, tells their kinds apart, and gives each a name."""

import os
import stat
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, TypeAlias

from gerund.errors import UsageError
from gerund.files import File, composed
from gerund.io.source_files import SOURCE_FILE_SUFFIXES, read_sources
from gerund.messages import printable
from gerund.types import Source
from gerund.video.address import Address, is_address, parse_address, without_secrets
from gerund.video.live import SCHEMES, WEBCAM, check_can_connect

Sources: TypeAlias = File | Source | Iterable[File | Source]

MOST_SOURCES = 256


class Located(NamedTuple):
    name: str
    """What the events and the journal call it."""
    kind: Literal["address", "webcam", "pipe", "file", "folder"]
    place: str
    """Its path, or the webcam."""
    address: Address | None
    given: Source


def listed_sources(sources: Sources) -> list[Source]:
    """With those of each YAML file in its place."""
    given = [sources] if isinstance(sources, str | os.PathLike | Source) else sources
    found = [source for each in given for source in _expanded(each)]
    if not found:
        raise UsageError("name something to watch: an address, webcam, -, a file or a folder")
    if len(found) > MOST_SOURCES:
        raise UsageError(f"{len(found):,} sources are more than the limit of {MOST_SOURCES}")
    return found


def locate(sources: Sources) -> list[Located]:
    found = [*map(_located, listed_sources(sources))]
    if sum(each.place == "-" for each in found) > 1:
        raise UsageError("standard input can be watched only once")
    for name, count in Counter(each.name for each in found).items():
        if count > 1:
            raise UsageError(f"two sources are called {name}; give each a name in a YAML file")
    return found


def _expanded(given: File | Source) -> Iterator[Source]:
    if isinstance(given, Source):
        yield given
    elif not isinstance(given, str | os.PathLike):
        raise UsageError(f"a source is a text, a path or a Source, not {type(given).__name__}")
    elif (text := os.fspath(given)).lower().endswith(SOURCE_FILE_SUFFIXES) and not is_address(text):
        yield from read_sources(given)
    else:
        yield Source(given)


def _located(source: Source) -> Located:
    text, name = os.fspath(source.address), printable(composed(source.name or "").strip())
    if is_address(text):
        address = parse_address(text, SCHEMES, name or "a camera")
        check_can_connect(address)
        return Located(name or printable(address.shown), "address", "", address, source)
    if text == "-":
        if sys.stdin.isatty():
            raise UsageError("standard input is a terminal; pipe a video into it")
        return Located(name or "stdin", "pipe", text, None, source)
    if WEBCAM.fullmatch(text) and not os.path.isdir(text):
        return Located(name or printable(text), "webcam", text, None, source)
    if not os.path.exists(text):
        raise UsageError(f"{without_secrets(text)}: no such file or folder")
    name, mode = name or printable(os.path.abspath(text)), os.stat(text).st_mode
    if stat.S_ISFIFO(mode):
        return Located(name, "pipe", text, None, source)
    return Located(name, "folder" if stat.S_ISDIR(mode) else "file", text, None, source)
