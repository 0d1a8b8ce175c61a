"""Reads the YAML file that gives each source its name, its region and its actions."""

import os
from pathlib import Path
from typing import Any

from gerund.errors import UsageError, unknown
from gerund.files import File, spellings
from gerund.io.text import blamed_on, read_text
from gerund.io.yaml_text import load_yaml
from gerund.types import Source
from gerund.video.address import is_address, without_secrets
from gerund.video.live import WEBCAM

SOURCE_FILE_SUFFIXES = (".yaml", ".yml")

_KEYS = ("address", "name", "actions", "region", "detector")
_NOTHING = ("", "null", "~")  # YAML is read as text, its nulls too.


def read_sources(file: File) -> list[Source]:
    """It holds a list of sources, or a mapping from their names. Paths start at its folder."""
    with blamed_on(file):
        document = load_yaml(read_text(Path(file), megabytes=1))
        if isinstance(document, dict) and [*document] == ["sources"]:
            document = document["sources"]
        if isinstance(document, dict) and "address" in document:
            document = [document]
        if not document or not isinstance(document, list | dict):
            raise UsageError("it holds no sources; write one as `door: rtsp://camera/stream`")
        named = document.items() if isinstance(document, dict) else ((None, e) for e in document)
        return [_source(name, entry, Path(file).parent) for name, entry in named]


def _source(name: str | None, entry: Any, folder: Path) -> Source:
    if not isinstance(entry, dict):
        entry = {"address": entry}
    given = {key.lower(): value for key, value in entry.items() if value not in _NOTHING}
    for key in sorted(given.keys() - {*_KEYS}):
        raise unknown("setting", without_secrets(key), _KEYS)
    given = {"name": name} | given
    which = "a source" if given["name"] is None else f"the source {given['name']}"
    if "address" not in given:
        raise UsageError(f"{which} has no address")
    for key in ("address", "name", "detector"):
        if not isinstance(given.get(key) or "", str):
            raise UsageError(f"the {key} of {which} must be one line of text")
    if isinstance(given.get("region"), dict):
        raise UsageError(f"the region of {which} must be x,y,width,height")
    address = given["address"].strip()
    if not (is_address(address) or address == "-" or WEBCAM.fullmatch(address)):
        given["address"] = _located(address, folder)
    if "detector" in given:
        given["detector"] = _located(given["detector"], folder)
    return Source(**given)


def _located(written: str, folder: Path) -> Path:
    places = [folder / each for each in spellings(os.path.expanduser(written))]
    return next(filter(os.path.exists, places), places[0])
