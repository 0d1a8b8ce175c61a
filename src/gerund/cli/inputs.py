"""The videos that a command is given, what it says of those that fail, and `--cut`."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, fields
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from gerund.cli.options import only
from gerund.errors import GerundError, UsageError
from gerund.io.clips import Cutter
from gerund.io.manifest import Manifest
from gerund.messages import notice
from gerund.results import Hit, Segment
from gerund.types import Clip
from gerund.video.discovery import Unreadable, find_videos

_LISTS = (".csv", ".tsv", ".parquet")


def found_videos(
    paths: Sequence[str], purpose: str, are_needed: bool = True
) -> list[str | Unreadable]:
    """A call with no video at all is refused before any model is fetched."""
    found = [each for path in paths for each in find_videos(path)]
    if are_needed and not any(isinstance(each, str) and os.path.lexists(each) for each in found):
        if not found:
            raise UsageError(f"name a video or a folder to {purpose}")
        first = found[0]
        if isinstance(first, str):
            raise UsageError(f"{first}: no such file or folder")
        raise UsageError(f"{first.video}: {first.error}")
    return found


class Given(NamedTuple):
    each: Iterable[str | Unreadable | Clip]
    total: int | None
    manifest: Manifest | None


def given_videos(
    paths: Sequence[str],
    manifests: list[Path] | None,
    language: str,
    purpose: str,
    are_needed: bool = True,
) -> Given:
    """What is wrong with a manifest's file, or with the start of a pipe, is told at once."""
    if (file := only(manifests, "--from")) is None:
        if len(paths) == 1 and paths[0].lower().endswith(_LISTS) and os.path.isfile(paths[0]):
            raise UsageError(f"{paths[0]} looks like a list of videos; give it to --from")
        found = found_videos(paths, purpose, are_needed)
        return Given(found, len(found), None)
    if paths:
        raise UsageError(f"give either --from or paths such as {paths[0]}")
    total, clips = (manifest := Manifest(file, language)).count(), iter(manifest)
    return Given(chain([next(clips)], clips), total, manifest)


class Problems:
    """Tells of each video's error or warning, and keeps the exit code that they add up to."""

    def __init__(self) -> None:
        self.exit_code = 0

    def tell(self, video: object, error: str | None = None, warning: str | None = None) -> None:
        if error is not None:
            self.exit_code = 1
            notice(f"{video}: {error}" if video else error)
        elif warning is not None:
            notice(f"{video}: warning: {warning}")


@dataclass(frozen=True)
class MomentRows:
    """Makes the rows of segments and of hits, and cuts each one's clip if that was asked for."""

    cut: Callable[[Segment | Hit], str | None] | None = None

    def columns(self, kind: type[Segment | Hit]) -> list[str]:
        """`box` is last in every table, so that it moves no older column."""
        *older, box = (each.name for each in fields(kind))
        return [*older, *["clip"] * bool(self.cut), box]

    def row(self, moment: Segment | Hit) -> dict[str, Any]:
        clip = {"clip": self.cut(moment)} if self.cut else {}
        return dict.fromkeys(self.columns(type(moment))) | moment.to_dict() | clip


@contextmanager
def cutting(folder: Path | None, padding: float, problems: Problems) -> Iterator[MomentRows]:
    if folder is None:
        if padding:
            raise UsageError("--pad lengthens the clips of --cut; give that too")
        yield MomentRows()
        return
    written: list[Path] = []

    def cut(moment: Segment | Hit) -> str | None:
        try:
            written.append(cutter.cut(moment))
        except GerundError as error:
            problems.tell(None, str(error))
            return None
        return str(written[-1])

    with closing(Cutter(folder, padding)) as cutter:
        yield MomentRows(cut)
    notice(f"clips written to {folder}: {len(written):,}")
