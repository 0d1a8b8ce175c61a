"""The videos that a command is given, and what it says of those that fail."""

import os
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from gerund.cli.options import only
from gerund.clip import Clip
from gerund.errors import UsageError
from gerund.manifests.manifest import Manifest
from gerund.messages import notice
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
        first = (
            found[0]
            if isinstance(found[0], Unreadable)
            else Unreadable(found[0], "no such file or folder")
        )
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
    def __init__(self) -> None:
        self.exit_code = 0

    def tell(self, video: object, error: str | None = None, warning: str | None = None) -> None:
        if error is not None:
            self.exit_code = 1
            notice(f"{video}: {error}" if video else error)
        elif warning is not None:
            notice(f"{video}: warning: {warning}")
