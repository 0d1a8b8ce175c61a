"""Turns one source's segments into events, each told once at its start and once at its end.

An event outlasts a pause, a reconnection, the step to a recorder's next file, and a restart.
"""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from gerund.results import Event, Rectangle, Segment
from gerund.scoring.decision import BRIDGED_SECONDS
from gerund.tasks.watch.journal import Journal
from gerund.tasks.watch.recordings import CLIP_SECONDS, Footage, Recordings
from gerund.video.sampling import Region, enclosing

LONGEST_OUTAGE = 30.0
"""Seconds without footage, after which an event is over."""

_RECORDING_STEP = 5.0  # seconds of an open event between two writes to the disk
_OVERLAP = 5.0  # seconds by which one file's end may seem to lie after the next one's start


@dataclass
class _Open:
    """An event that has started. Its positions are on the clock of the video that it began in."""

    id: str
    action: str
    video: str | None
    start: float
    end: float
    started: float
    ended: float
    """These two are in seconds since 1970."""
    score: float
    box: Rectangle | None
    is_settled: bool = False
    """Whether one of its segments is. Until then, its start and its score may change."""
    offset: float = 0
    """Where the present video starts."""
    snapshot: str | None = None
    clip: str | None = None
    lacks_clip: bool = True


@dataclass
class _State:
    """What a restart needs. It is stored as JSON."""

    open: dict[str, _Open] = field(default_factory=dict)
    key: str | None = None
    """It stands for the video that is being read, so that the same file is known again."""
    told: dict[str, float] = field(default_factory=dict)
    """For each action, up to where in that video its events have ended."""
    reached: float = 0
    reached_at: float = 0
    """How far it was watched: as a position, and in seconds since 1970."""


class EventTracker:
    def __init__(
        self, source: str, cooldown: float, journal: Journal, recordings: Recordings | None
    ) -> None:
        self._source, self._journal, self._recordings = source, journal, recordings
        self._cooldown = max(cooldown, BRIDGED_SECONDS)
        self._state = state = _State(**(journal.state(source) or {}))
        stored: dict[str, Any] = state.open
        state.open = {action: _Open(**each) for action, each in stored.items()}
        self._footage: Footage | None = None
        self._news: list[Event] = []
        self._recorded = 0.0

    @property
    def key(self) -> str | None:
        return self._state.key

    @property
    def told(self) -> Mapping[str, float]:
        """As it will be once the open events have ended."""
        ends = {action: each.end - each.offset for action, each in self._state.open.items()}
        return self._state.told | ends

    @property
    def ongoing(self) -> list[str]:
        return [*self._state.open]

    def begin(self, footage: Footage, key: str | None, told: Mapping[str, float]) -> None:
        """A video with the key of the last one is that again, read from its start."""
        state = self._state
        if key is None or key != state.key:
            if not -_OVERLAP <= footage.wall_time(0) - state.reached_at <= LONGEST_OUTAGE:
                self.end_all()
            for each in state.open.values():  # Time that nobody saw does not count as a pause.
                each.offset, each.lacks_clip = each.offset + state.reached, False
            state.key, state.told, state.reached = key, dict(told), 0
            state.reached_at = footage.wall_time(0)
        self._footage = footage
        self._record()

    def update(
        self, settled: Sequence[Segment], begun: Sequence[Segment], decided: float, reached: float
    ) -> None:
        """No other segment can start before `decided`. The models have seen up to `reached`."""
        assert self._footage
        state = self._state
        state.reached, state.reached_at = reached, self._footage.wall_time(reached)
        self._see(settled, is_settled=True)
        for own in [*state.open.values()]:
            is_paused = all(each.action != own.action for each in begun)
            if is_paused and own.offset + decided - own.end > self._cooldown:
                self._end(own)
        self._see(begun, is_settled=False)
        for own in state.open.values():
            if reached >= own.start + CLIP_SECONDS:
                self._keep_clip(own)
        if self._news or (state.open and reached - self._recorded >= _RECORDING_STEP):
            self._record()

    def leave(self, is_done: bool, files: Mapping[str, Any] | None = None) -> None:
        """The video can be read no further. One that `is_done` is new if it is ever read again."""
        if not (self._footage or files):
            return
        for each in self._state.open.values():
            self._keep_clip(each)
        self._footage, self._state.key = None, None if is_done else self._state.key
        self._record(files)

    def end_all(self) -> None:
        for each in [*self._state.open.values()]:
            self._end(each)
        if self._news:
            self._record()

    def _see(self, segments: Sequence[Segment], is_settled: bool) -> None:
        assert self._footage
        for each in segments:
            if each.start >= self._state.told.get(each.action, 0):
                self._add(each, is_settled, self._footage)

    def _add(self, segment: Segment, is_settled: bool, footage: Footage) -> None:
        own = self._state.open.get(segment.action)
        if own and own.offset + segment.start - own.end > self._cooldown:
            self._end(own)
        if not (own := self._state.open.get(segment.action)):
            own = self._start(segment, footage)
        if is_settled and not own.is_settled and not own.offset:
            own.start, own.end, own.box = segment.start, segment.end, segment.box
        if not own.is_settled or (is_settled and segment.score > own.score):
            own.score = segment.score
        if own.offset + segment.end >= own.end:
            own.end, own.ended = own.offset + segment.end, footage.wall_time(segment.end)
        own.box = enclosing(Region(*each) for each in (own.box, segment.box) if each)
        own.is_settled |= is_settled

    def _start(self, segment: Segment, footage: Footage) -> _Open:
        action, start, started = segment.action, segment.start, footage.wall_time(segment.start)
        self._state.open[action] = own = _Open(
            *(secrets.token_hex(8), action, segment.video, start, start),
            *(started, started, segment.score, segment.box),
        )
        if self._recordings:
            own.snapshot = self._recordings.snapshot(
                self._event("start", own), footage, segment.end
            )
        self._news.append(self._event("start", own))
        return own

    def _end(self, own: _Open) -> None:
        self._keep_clip(own)
        del self._state.open[own.action]
        self._state.told[own.action] = own.end - own.offset
        self._news.append(self._event("end", own))

    def _keep_clip(self, own: _Open) -> None:
        if own.lacks_clip and self._recordings and self._footage:
            own.clip = self._recordings.clip(self._event("end", own), self._footage, own.end)
        own.lacks_clip = False

    def _event(self, kind: Literal["start", "end"], own: _Open) -> Event:
        started, ended = (
            datetime.fromtimestamp(each, UTC).astimezone()
            for each in (own.started, max(own.ended, own.started))
        )
        time, end = (ended, round(own.end, 3)) if kind == "end" else (started, None)
        return Event(
            *(kind, own.id, self._source, own.action, own.score, time, started),
            *(own.video, own.start, end, own.box, own.snapshot, own.clip),
        )

    def _record(self, files: Mapping[str, Any] | None = None) -> None:
        self._journal.record(self._source, asdict(self._state), self._news, files or {})
        self._news, self._recorded = [], self._state.reached
