"""What the pipeline is given, and what it gives back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from gerund.store import SpanDescription
from gerund.video.discovery import Unreadable
from gerund.video.frames import FrameArray
from gerund.video.identity import Stamp
from gerund.video.part import Part
from gerund.video.sampling import Span, View
from gerund.video.source import Extent
from gerund.video.spool import Spool
from gerund.watching import Describer, Follower, Summariser

Plan: TypeAlias = Callable[[float], list[Span]]
"""From a video's duration to the spans that are described."""

Row: TypeAlias = dict[str, SpanDescription]
"""Of one span, by describer's key."""


@dataclass(frozen=True)
class Job:
    summarisers: Mapping[str, Summariser[Any]]
    plan: Plan
    use_store: bool
    extras: Mapping[str, Summariser[Any]] = field(default_factory=dict)
    """Nice to have: no video fails for the lack of one."""
    adjust: Callable[[View], View] = lambda view: view
    """What is looked at in place of each describer's own view."""
    is_light: bool = False
    """Whether summaries take less time than handing a stored video to another thread does."""

    @property
    def describers(self) -> list[Describer]:
        summarisers = [*self.summarisers.values(), *self.extras.values()]
        asked = [describer for each in summarisers for describer in each.describers]
        bases = [each.basis for each in asked if isinstance(each, Follower)]
        return [*{each.key: each.adjusted(self.adjust) for each in [*asked, *bases]}.values()]


@dataclass(frozen=True)
class Findings:
    """All that another machine learned of a file, for this one to store and to summarise."""

    stamp: Stamp
    is_settled: bool
    """Whether the stamp was old enough to vouch for the content."""
    content: str
    extent: Extent
    """Of the whole file."""
    rows: Mapping[Span, Row]


@dataclass(frozen=True, slots=True)
class Footage:
    source: str | Spool | FrameArray
    name: str | None
    """What the results call it."""
    part: Part | None = None
    findings: Findings | None = None

    def planned(self, whole: Extent, plan: Plan) -> tuple[Extent, list[Span]]:
        return self.part.of(whole, plan) if self.part else (whole, plan(whole.duration))


Input: TypeAlias = str | Footage | Unreadable


@dataclass(frozen=True)
class Described:
    video: str | None
    extent: Extent | None
    """None where the video itself was not needed."""
    summaries: dict[str, Any]
    """By the job's names. None for an extra that could not be had."""


@dataclass(frozen=True)
class Stretch:
    """Some spans in a row, each summarised on its own."""

    video: str | None
    content: str | None
    """The hash that the video is stored under, if it is."""
    extent: Extent
    """Its warning tells of the damage so far."""
    spans: list[Span]
    seen: list[Span]
    """Those of them that have summaries."""
    summaries: dict[str, list[Any]]
    is_last: bool
