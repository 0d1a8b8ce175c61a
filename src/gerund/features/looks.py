"""Chooses from a video's tracks which spans are looked at, as soon as each can be known.

No choice depends on footage that comes later, so a live stream is seen as its file is.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np

from gerund.features import flow
from gerund.features.extractor import WindowFeatures
from gerund.features.proposals import changes_between, propose
from gerund.features.subjects import grouped
from gerund.features.tracks import MEASURES, RATE, Track
from gerund.linalg import Array
from gerund.video.sampling import WINDOW_MS, Span

SCENE_SECONDS = 10

_STEP_MS = 1000 // RATE
_LOOKAHEAD_MS = 1300  # A video that goes on so long has another window.
_PARTS_OF_A_WINDOW = 1000


class Tracked(NamedTuple):
    """A span with its track, and with whatever else was extracted along with that."""

    span: Span
    track: Track
    features: WindowFeatures


@dataclass
class Scene:
    """The median picture of the last few seconds, which several spans share."""

    span: Span
    gamma: float
    features: WindowFeatures = field(default_factory=dict)

    def is_recent(self, now_ms: int) -> bool:
        """It serves for as long as it covers, so the short ones at a start are soon replaced."""
        return now_ms - self.span.end_ms < 1000 * self.span.seconds


@dataclass
class Look:
    """What the models are to see of one span."""

    span: Span
    tracked: Tracked
    """The one that its middle lies in."""
    subjects: list[Array] | None = None
    """The steps of each. It is None with a moving camera, and empty where nothing moves."""
    starts_naturally: bool = False
    ends_naturally: bool = True
    """Whether the motion changes there. A start tells so only if the end before it could not."""
    scene: Scene | None = None
    same_as: "Look | None" = None
    features: WindowFeatures = field(default_factory=dict)


TrackOf: TypeAlias = Callable[[Span, Scene], Tracked | None]
"""Tracks a span that reaches into the next window. None if the video does not go on so far.

It is told the scene that will be needed next.
"""


def choose_looks(windows: Iterable[Tracked], track_of: TrackOf) -> Iterator[list[Look]]:
    """Those that become known together. They tile the same time as the windows, gaps and all."""
    reached = 0
    run: _FixedRun | None = None
    for window in windows:
        if run and not (window.track.is_fixed and window.span.start_ms == run.now):
            yield run.waiting
            run = None
        rest = Span(max(reached, window.span.start_ms), window.span.end_ms)
        if rest.seconds <= 0:
            continue
        if not window.track.is_fixed:
            yield [Look(rest, window)]
            continue
        run = run or _FixedRun(rest.start_ms)
        yield run.add(window)
        # A motion that has only just begun is to be seen whole, but not a whole window later.
        ahead = Span(run.now + _LOOKAHEAD_MS - WINDOW_MS, run.now + _LOOKAHEAD_MS)
        if run.waiting and (scene := run.waiting[0].scene) and (tracked := track_of(ahead, scene)):
            yield run.add_early(tracked) if tracked.track.is_fixed else []
        reached = run.start
    if run:
        yield run.waiting


class _FixedRun:
    """Windows of a fixed camera in a row. Its spans follow the motion."""

    def __init__(self, start_ms: int) -> None:
        self._first = self.start = self.now = start_ms
        """Where the run began, where the next span starts, and where the last window ended."""
        self.waiting: list[Look] = []
        self._held: list[Tracked] = []
        self._scene: Scene | None = None
        self._is_still = False

    def add(self, window: Tracked) -> list[Look]:
        self._held = [*(each for each in self._held if each.span.end_ms >= self.start), window]
        self.now = window.span.end_ms
        ready, self.waiting = _looks(self._held, self.start, self._is_still)
        self._give_scene(self.waiting)
        return self._taken(ready)

    def add_early(self, ahead: Tracked) -> list[Look]:
        """Only what was waiting is settled. The rest is left to the next window's own track."""
        steps = ahead.track.steps
        is_new = 1000 * steps["time"] >= self.now - ahead.span.start_ms
        held = [*self._held, ahead._replace(track=ahead.track._replace(steps=steps[is_new]))]
        ready, _ = _looks(held, self.start, self._is_still)
        ready = [look for look in ready if look.span.start_ms < self.now]
        if not ready or ready[-1].span.end_ms < self.now:
            return []
        self.waiting = []
        return self._taken(ready)

    def _taken(self, looks: list[Look]) -> list[Look]:
        if looks:
            self.start, self._is_still = looks[-1].span.end_ms, not looks[-1].subjects
        self._give_scene(looks)
        return looks

    def _give_scene(self, looks: Sequence[Look]) -> None:
        if moving := [look for look in looks if look.subjects]:
            scene, gamma = self._scene, min(look.tracked.track.gamma for look in moving)
            # Two scenes of one span would be read under one key.
            if not (
                scene
                and scene.is_recent(self.now)
                and (scene.gamma == gamma or scene.span.end_ms == self.now)
            ):
                earliest = max(self.now - 1000 * SCENE_SECONDS, self._first)
                self._scene = Scene(Span(earliest, self.now), gamma)
            for look in moving:
                look.scene = self._scene


def _looks(
    held: Sequence[Tracked], start_ms: int, follows_stillness: bool
) -> tuple[list[Look], list[Look]]:
    """Those that are ready, and the one that waits if there is one."""
    whole, steps, looks = Span(start_ms, held[-1].span.end_ms), steps_of(held), []
    proposals = propose(areas := areas_of(steps, whole), follows_stillness)
    for first, last, is_active, ends_naturally in proposals:
        end_ms = whole.end_ms if last == len(areas) else start_ms + last * _STEP_MS
        span = Span(start_ms + first * _STEP_MS, end_ms)
        is_within = (span.start_ms <= 1000 * steps["time"]) & (1000 * steps["time"] < end_ms)
        tracked = next(each for each in held if 2 * each.span.end_ms >= sum(span))
        subjects = grouped(steps[is_within]) * is_active
        looks.append(Look(span, tracked, subjects, ends_naturally=ends_naturally))
    if (earliest := held[0].span.start_ms) < start_ms:
        looks[0].starts_naturally = changes_between(
            areas_of(steps, Span(earliest, start_ms)), areas
        )
    ready = len(looks) - proposals[-1].is_too_young
    return looks[:ready], looks[ready:]


def steps_of(windows: Sequence[Tracked]) -> Array:
    """Their times are on the video's clock, and no two windows share a part's number."""
    fine = np.dtype([*((name, np.float64) for name in MEASURES), ("flow", np.float32, flow.SHAPE)])
    parts = [each.track.steps.astype(fine) for each in windows]
    for number, (steps, each) in enumerate(zip(parts, windows, strict=True)):
        steps["time"] += each.span.start_ms / 1000
        steps["part"] += number * _PARTS_OF_A_WINDOW
    return np.concatenate(parts)


def areas_of(steps: Array, span: Span) -> Array:
    count = max(round(RATE * span.seconds), 1)
    places = np.floor((steps["time"] - span.start_ms / 1000) * RATE).astype(int)
    is_within = (places >= 0) & (places < count)
    return np.bincount(places[is_within], steps["area"][is_within], count)
