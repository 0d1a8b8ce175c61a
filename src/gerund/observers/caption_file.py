"""An observer that has seen the videos already, and left a file of captions."""

from collections.abc import Sequence

from gerund.observers.activitynet import Event, id_of, read_events
from gerund.results import Caption
from gerund.video.sampling import Span
from gerund.watching import Describer, Watched


class CaptionFile:
    describers: Sequence[Describer] = ()

    def __init__(self, file: str) -> None:
        self.name, self.events = file, read_events(file)

    def said_of(self, path: str | None) -> list[Event]:
        video = None if path is None else id_of(path, self.events)
        return [] if video is None else self.events[video]

    def summarise(self, video: Watched) -> list[Caption]:
        captions = (Caption(self.name, *event) for event in self.said_of(video.path))
        return [each for each in captions if video.span is None or _overlaps(each, video.span)]


def _overlaps(caption: Caption, span: Span) -> bool:
    """One with no times is about the whole video."""
    if caption.start is None or caption.end is None:
        return True
    return 1000 * caption.start < span.end_ms and 1000 * caption.end > span.start_ms


def captioned_in(files: Sequence[CaptionFile]) -> list[str]:
    """The ids of the videos."""
    return list({video: None for file in files for video in file.events})
