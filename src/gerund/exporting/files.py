"""Saving timelines in the format that a file's ending names."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from gerund.errors import UsageError, unknown
from gerund.exporting.editing import otio
from gerund.exporting.picture import picture
from gerund.exporting.subtitles import srt, vtt
from gerund.messages import notice
from gerund.moments import Timeline
from gerund.paths import File
from gerund.replacing import replacing

_TEXTS = ("srt", "vtt", "otio")


def save(timelines: Timeline | Iterable[Timeline], file: File) -> None:
    """Write a .srt, .vtt, .otio or .png file. Subtitles are of one video."""
    given, path = [timelines] if isinstance(timelines, Timeline) else [*timelines], Path(file)
    kind = path.suffix.lower().removeprefix(".")
    if kind not in (*_TEXTS, "png"):
        raise unknown("ending", path.suffix, [f".{each}" for each in (*_TEXTS, "png")])
    with replacing(path.resolve()) as partial:
        if kind == "png":
            picture(given).save(partial, "PNG")
        else:
            partial.write_text("".join(as_text(given, kind)), "utf-8", newline="")


def check_one_video(count: int, kind: str) -> None:
    if kind in ("srt", "vtt") and count != 1:
        raise UsageError(f"{kind} subtitles are of one video, and these are {count:,}")


def as_text(
    timelines: Sequence[Timeline], kind: str, on_problem: Callable[[str], None] = notice
) -> Iterator[str]:
    check_one_video(len(timelines), kind)
    if kind == "otio":
        return iter([otio(timelines, on_problem)])
    return (srt if kind == "srt" else vtt)(timelines[0])
