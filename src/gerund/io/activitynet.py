"""Files of captions in ActivityNet's two formats: a model's results, and annotations."""

import math
import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from gerund.errors import UsageError
from gerund.files import File, composed
from gerund.io.language import whole_characters
from gerund.io.text import blamed_on, load_json, read_text
from gerund.results import Caption
from gerund.video.discovery import VIDEO_SUFFIXES
from gerund.video.sampling import Span

MAX_MEGABYTES = 500

_EXPECTED = (
    'expected {"results": {VIDEO: [{"sentence": TEXT, "timestamp": [START, END]}]}} '
    'or {VIDEO: {"sentences": [TEXT], "timestamps": [[START, END]]}}'
)


class Event(NamedTuple):
    text: str
    start: float | None
    end: float | None


class CaptionFile:
    """An observer that has seen the videos already, and left a file of captions."""

    def __init__(self, file: str) -> None:
        self.name, self.events = file, read_events(file)

    def captions(self, path: str | None, span: Span | None = None) -> list[Caption]:
        """With a span, those that overlap it. One with no times is about the whole video."""
        video = None if path is None else id_of(path, self.events)
        return [
            Caption(self.name, text, start, end)
            for text, start, end in ([] if video is None else self.events[video])
            if span is None
            or start is None
            or end is None
            or (1000 * start < span.end_ms and 1000 * end > span.start_ms)
        ]


def captioned_in(files: Iterable[CaptionFile]) -> list[str]:
    """The ids of the videos."""
    return list({video: None for file in files for video in file.events})


def read_events(file: File) -> dict[str, list[Event]]:
    """By video id, in the order of time. Videos of which nothing is said are left out."""
    with blamed_on(file):
        document = load_json(read_text(Path(file), MAX_MEGABYTES))
        if isinstance(document, dict):
            document = document.get("results", document)
        if not isinstance(document, dict):
            raise UsageError(_EXPECTED)
        events = {composed(video): _events(video, entry) for video, entry in document.items()}
        if not any(events.values()):
            raise UsageError("it holds no captions")
    return {video: said for video, said in events.items() if said}


def _events(video: str, entry: Any) -> list[Event]:
    try:
        if isinstance(entry, list):
            pairs = [(each["sentence"], each.get("timestamp")) for each in entry]
        else:
            sentences, timestamps = entry["sentences"], entry["timestamps"]
            if not isinstance(sentences, list) or len(sentences) != len(timestamps):
                raise UsageError(f"{video!r} needs a list of sentences, and a timestamp for each")
            pairs = list(zip(sentences, timestamps, strict=True))
        events = [
            Event(" ".join(whole_characters(text).split()), *_times(video, times))
            for text, times in pairs
        ]
    except (KeyError, TypeError, AttributeError):
        raise UsageError(f"{video!r} has no captions that can be read; {_EXPECTED}") from None
    return sorted((each for each in events if each.text), key=lambda each: each.start or 0)


def _times(video: str, times: Any) -> tuple[float | None, float | None]:
    if times is None:
        return None, None
    try:
        start, end = map(float, times if isinstance(times, list) else ())
    except (ValueError, TypeError, OverflowError):
        start = end = math.nan
    if not math.isfinite(start + end):
        raise UsageError(
            f"the timestamp {str(times)[:40]} of {video!r} is not two numbers of seconds"
        )
    return start, end


def id_of(path: str, ids: Collection[str]) -> str | None:
    """By the file's stem. ActivityNet's own files may lack the `v_` that its ids start with."""
    stem = stem_of(path)
    guesses = (path, os.path.basename(path), stem, f"v_{stem}")
    return next((each for each in map(composed, guesses) if each in ids), None)


def stem_of(path: str) -> str:
    stem, suffix = os.path.splitext(name := os.path.basename(path))
    is_file = suffix.lower() in VIDEO_SUFFIXES or os.path.isfile(path)
    return stem if is_file else name  # An id may hold a dot.


def files_sharing_ids(paths: Iterable[str], ids: Collection[str]) -> dict[str, str]:
    """For each file that shares its id with one in another folder, why neither can have it."""
    claims: dict[str | None, dict[str, list[str]]] = {}
    for path in filter(os.path.isfile, paths):
        folder = os.path.realpath(os.path.dirname(path))
        claims.setdefault(id_of(path, ids), {}).setdefault(folder, []).append(path)
    problems: dict[str, str] = {}
    for video, by_folder in claims.items():
        if video is not None and len(by_folder) > 1:
            first, second, *_ = (files[0] for files in by_folder.values())
            problem = f"the captions of {video!r} could be for {first} or {second}; rename one"
            problems |= {path: problem for files in by_folder.values() for path in files}
    return problems
