"""What the pipeline is given, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

from gerund.changes import CHANGES, UNEVENNESS, is_even
from gerund.store import SpanDescription
from gerund.video.discovery import Unreadable
from gerund.video.frames import FrameArray
from gerund.video.identity import Stamp
from gerund.video.part import Part
from gerund.video.sampling import Span, View, spread
from gerund.video.source import Extent
from gerund.video.spool import Spool
from gerund.watching import Describer, Follower, Summariser

Plan: TypeAlias = Callable[[float], list[Span]]
"""From a video's duration to the spans that are described."""

Row: TypeAlias = dict[str, SpanDescription]
"""Of one span, by describer's key."""


Wanted: TypeAlias = Mapping[Span, Sequence[Describer]]

_SPANS_OF_EXTRAS = 32


@dataclass(frozen=True)
class Job:
    summarisers: Mapping[str, Summariser[Any]]
    plan: Plan
    use_store: bool
    extras: Mapping[str, Summariser[Any]] = field(default_factory=dict)
    """Nice to have: no video fails for the lack of one, and a long one has them in places only."""
    adjust: Callable[[View], View] = lambda view: view
    """What is looked at in place of each describer's own view."""
    is_light: bool = False
    """Whether summaries take less time than handing a stored video to another thread does."""
    finds_parts: bool = False
    """Whether a long video's cuts are found, and an uneven short clip is divided into windows."""

    @cached_property
    def describers(self) -> list[Describer]:
        """All that it may run."""
        of_changes = [UNEVENNESS, CHANGES] * self.finds_parts
        return self._describers_of({**self.summarisers, **self.extras}) + of_changes

    def gather(
        self, spans: list[Span], rows_of: Callable[[Wanted], dict[Span, Row]]
    ) -> dict[Span, Row]:
        """A video's rows, from its planned spans. `rows_of` reads or computes some."""
        if self.finds_parts and len(spans) == 1 and len(windows := spans[0].windows()) > 1:
            rows = rows_of(self._wanted(spans, UNEVENNESS))
            if is_even(rows[spans[0]][UNEVENNESS.key].array):
                return rows
            return rows_of(self._wanted(windows))  # Finding its cuts would take all its frames.
        needs_cuts = self.finds_parts and len(spans) > 1
        return rows_of(self._wanted(spans, *[CHANGES] * needs_cuts))

    def _wanted(self, spans: list[Span], *added: Describer) -> Wanted:
        needed, with_extras = ([*each, *added] for each in self._needed_and_with_extras)
        some = spread(spans, _SPANS_OF_EXTRAS) if self.extras else ()
        return dict.fromkeys(spans, needed) | dict.fromkeys(some, with_extras)

    @cached_property
    def _needed_and_with_extras(self) -> list[list[Describer]]:
        groups = self.summarisers, {**self.summarisers, **self.extras}
        return [*map(self._describers_of, groups)]

    def _describers_of(self, summarisers: Mapping[str, Summariser[Any]]) -> list[Describer]:
        asked = [describer for each in summarisers.values() for describer in each.describers]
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
    seen: float = 0
    """The seconds that its spans cover."""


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
