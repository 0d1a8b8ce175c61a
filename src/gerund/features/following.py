"""Chooses from a video's tracks which spans the models see, and what they are shown of each.

With a moving camera they see the whole picture of each window. With a fixed one the spans follow
the motion, and the models see each subject in close-up, and the scene without it. While nothing
changes they see nothing new. Dark frames are brightened.

Each choice is made when a window ends, from nothing later. So a live stream is seen as its file is.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import chain, groupby, islice
from typing import NamedTuple

import numpy as np

from gerund.features import flow
from gerund.features.changes import UNEVENNESS, is_even, steadiness
from gerund.features.extractor import (
    DerivedExtractor,
    Extractor,
    FeatureKey,
    FrameExtractor,
    Read,
    View,
    WindowFeatures,
    Windows,
)
from gerund.features.proposals import changes_between, has_event, has_motion, propose
from gerund.features.subjects import (
    Subject,
    crops_of,
    flow_key,
    flow_of,
    grouped,
    measured,
    moments_in,
    subject_key,
)
from gerund.features.tracks import MEASURES, RATE, TRACK, Track
from gerund.linalg import Array, Pixels
from gerund.store import Features
from gerund.video.sampling import FULL, Crop, FrameSpec, Span
from gerund.video.transforms import brightened, median_frame

_STEP_MS = 1000 // RATE
_AT_ONCE = 8  # windows of a file
SCENE_SECONDS = 10
_SCENE_MOMENTS = tuple(np.linspace(0, 1, 7).tolist())
_SAME_PICTURE = 6  # of 255, in the block that changed most
_PARTS_OF_A_WINDOW = 1000


class Tracked(NamedTuple):
    """A span with its track, and with whatever else was extracted along with that."""

    span: Span
    track: Track
    features: WindowFeatures


@dataclass
class _Scene:
    """The median picture of the last few seconds, which several spans share."""

    span: Span
    gamma: float
    features: WindowFeatures = field(default_factory=dict)

    def is_recent(self, now_ms: int) -> bool:
        """It serves for as long as it covers, so the short ones at a start are soon replaced."""
        return now_ms - self.span.end_ms < 1000 * self.span.seconds


@dataclass
class _Look:
    """What the models are to see of one span."""

    span: Span
    tracked: Tracked
    """The one that its middle lies in."""
    subjects: list[Array] | None = None
    """The steps of each. It is None with a moving camera, and empty where nothing moves."""
    starts_naturally: bool = False
    ends_naturally: bool = True
    """Whether the motion changes there. A start tells so only if the end before it could not."""
    scene: _Scene | None = None
    same_as: "_Look | None" = None
    features: WindowFeatures = field(default_factory=dict)


class Follower:
    """Reads one video's features, in one view."""

    def __init__(
        self,
        read: Read,
        view: View,
        usual: Callable[[Span], list[Extractor]],
        ignores_stills: bool = False,
    ) -> None:
        """`usual` gives the extractors of a span, as they would see the whole picture."""
        self._read, self._view, self._usual = read, view, usual
        self._track = TRACK.in_view(view)
        self._still: _Look | None = None
        self._ignores_stills = ignores_stills

    def short_clip(self, span: Span, is_divisible: bool) -> Windows:
        """It is seen as a whole, unless some part of it stands out."""
        parts, features = span.windows() if is_divisible else [span], {}
        is_steady, gamma = True, 1.0
        if len(parts) > 1:
            # A few frames tell a moving camera, whose track would cost more than they do.
            features = self._holding(UNEVENNESS, span)
            is_steady, gamma = steadiness(features[UNEVENNESS.feature_key].array)
        tracked = Tracked(span, Track.of(None)._replace(gamma=gamma), features)
        if is_steady or self._view.region:
            tracked = self._tracked(span, features | self._holding(self._track, span, self._track))
        steps, is_fixed = _steps_of([tracked]), tracked.track.is_fixed
        areas = _areas(steps, span)
        if len(parts) > 1 and (
            has_event(areas) if is_fixed else not is_even(features[UNEVENNESS.feature_key].array)
        ):
            yield from self._follow(parts, (), expects_plain=not is_steady and gamma == 1)
        else:
            subjects = grouped(steps) * has_motion(areas) if is_fixed else None
            scene = _Scene(span, tracked.track.gamma) if subjects else None
            yield from self._looked_at([_Look(span, tracked, subjects, scene=scene)], is_held=True)

    def follow(self, spans: list[Span], added: Sequence[Extractor]) -> Windows:
        """Spans that tile the same time as these windows do. `added` see the windows themselves."""
        expects_plain = False
        if len(spans) > 2:
            ((span, features),) = self._read({spans[len(spans) // 2]: [self._track]})
            middle = self._tracked(span, features).track
            expects_plain = not middle.is_fixed and middle.gamma == 1
        yield from self._follow(spans, added, expects_plain)

    def follow_live(
        self, spans: Iterable[Span], added: Sequence[Extractor]
    ) -> Iterator[dict[Span, WindowFeatures]]:
        """Each window is dealt with before the next is asked for. There may be gaps."""
        windows = chain.from_iterable(self._read({s: [self._track, *added]}) for s in spans)
        for looks in _chosen(self._tracked(*each) for each in windows):
            yield dict(self._looked_at(looks, is_held=False))

    def _follow(
        self, spans: list[Span], added: Sequence[Extractor], expects_plain: bool
    ) -> Windows:
        """Where the whole picture is likely to be wanted, one decoding serves it and the track."""
        wanted = {s: [self._track, *added, *(self._usual(s) * expects_plain)] for s in spans}
        with closing(self._read(wanted)) as windows:
            chosen = _chosen(self._tracked(*each) for each in windows)
            while looks := [*chain.from_iterable(islice(chosen, _AT_ONCE))]:
                yield from self._looked_at(looks, is_held=False)

    def _holding(self, first: FrameExtractor, span: Span, *later: Extractor) -> WindowFeatures:
        """The source holds the frames that may be wanted next, which spares a second decoding."""
        held = tuple(each.frame_spec(span) for each in (*later, *self._usual(span)))
        spec = replace(first.spec_for(span), held=held)
        ((_, features),) = self._read({span: [replace(first, spec_for=lambda _: spec)]})
        return features

    def _tracked(self, span: Span, features: WindowFeatures) -> Tracked:
        return Tracked(span, Track.of(features[self._track.feature_key].array), features)

    def _looked_at(self, looks: list[_Look], is_held: bool) -> Windows:
        wanted: dict[Span, list[Extractor]] = {}
        for look in looks:
            self._compare_with_last(look)
            known = self._keys(look.same_as.span) if look.same_as else ()
            if own := [each for each in self._extractors(look) if each.feature_key not in known]:
                wanted.setdefault(look.span, []).extend(own)
        scenes = {s.span: s for look in looks if (s := look.scene) and not s.features}
        shown = {span: self._scene_extractors(scene, is_held) for span, scene in scenes.items()}
        for span, own in shown.items():
            wanted.setdefault(span, []).extend(own)
        wanted = {span: wanted[span] for span in sorted(wanted, key=max) if wanted[span]}
        found = dict(self._read(wanted)) if wanted else {}
        for span, own in shown.items():
            scenes[span].features = {e.feature_key: found[span].pop(e.feature_key) for e in own}
        for look in looks:
            look.features = found.get(look.span, {}) | (look.scene.features if look.scene else {})
            if last := look.same_as:
                shared = self._keys(look.span)
                look.features |= {key: f for key, f in last.features.items() if key in shared}
            yield look.span, self._with_subjects(look)

    def _keys(self, span: Span) -> set[FeatureKey]:
        """Only some spans have those of an explanation, which must not change the others."""
        return {each.feature_key for each in self._usual(span)}

    def _compare_with_last(self, look: _Look) -> None:
        last = self._still
        if look.subjects is None or look.subjects:
            self._still = last if self._ignores_stills else None
        elif last and (
            self._ignores_stills
            or np.abs(last.tracked.track.blocks - look.tracked.track.blocks).max() <= _SAME_PICTURE
        ):
            look.same_as = last
        else:
            self._still = look

    def _extractors(self, look: _Look) -> list[Extractor]:
        """Those whose features are not at hand yet."""
        span, (tracked_span, track, at_hand) = look.span, look.tracked
        own: list[Extractor] = []
        for each in self._usual(span):
            if isinstance(each, DerivedExtractor) or not each.close_up:
                own.append(each)
            elif not look.subjects:
                own.append(_brightening(each, track.gamma))
            else:
                for number, steps in enumerate(look.subjects):
                    moments = moments_in(span, each.close_up.moments)
                    crops = crops_of(steps, track.size, moments, each.close_up.margin)
                    spec = FrameSpec(len(crops), each.frame_spec(span).framing, crops=crops)
                    shown = _shown(each, spec, self._view._replace(subject=number))
                    own.append(_brightening(shown, track.gamma))
        is_at_hand = look.subjects is None and span == tracked_span and track.gamma == 1
        return [each for each in own if not (is_at_hand and each.feature_key in at_hand)]

    def _scene_extractors(self, scene: _Scene, is_held: bool) -> list[Extractor]:
        span, gamma = scene.span, scene.gamma
        crops = tuple(Crop(moment, FULL) for moment in moments_in(span, _SCENE_MOMENTS))
        own: list[Extractor] = []
        for each in self._usual(span):
            if isinstance(each, FrameExtractor) and each.close_up and each.close_up.sees_scene:
                spec = FrameSpec(len(crops), each.frame_spec(span).framing)
                spec = (
                    replace(spec, crops=crops) if is_held else replace(spec, snap_to_keyframes=True)
                )
                shown = _shown(each, spec, self._view._replace(is_scene=True))
                own.append(_after(_median, "median", _brightening(shown, gamma)))
        return own

    def _with_subjects(self, look: _Look) -> WindowFeatures:
        """With the features of each subject complete, and under the keys that descriptors know."""
        _, track, at_hand = look.tracked
        if look.subjects is None:
            return at_hand | look.features
        features, is_damaged = {**look.features}, at_hand[self._track.feature_key].is_damaged
        subjects = [measured(steps, track.size, self._view.region) for steps in look.subjects]
        edges = {"starts_naturally": look.starts_naturally, "ends_naturally": look.ends_naturally}
        for number, subject in enumerate(subjects or [Subject()]):
            view = self._view._replace(subject=number)
            array = subject._replace(**edges).as_array()
            features[subject_key(view)] = Features(array, is_damaged)
            if look.subjects:
                features[flow_key(view)] = Features(flow_of(look.subjects[number]), is_damaged)
            for (key, own), each in look.features.items():
                if own == self._view:
                    features.setdefault((key, view), each)
        return features


def _shown(extractor: FrameExtractor, spec: FrameSpec, view: View) -> FrameExtractor:
    assert extractor.close_up
    return replace(
        extractor, spec_for=lambda _: spec, extract=extractor.close_up.extract, view=view
    )


def _after(step: Callable[[Pixels], Pixels], name: str, then: FrameExtractor) -> FrameExtractor:
    steps = f"-{name}{then.preprocessing}"
    return replace(then, preprocessing=steps, extract=lambda frames: then.extract(step(frames)))


def _median(frames: Pixels) -> Pixels:
    return median_frame(frames)[np.newaxis]


def _brightening(extractor: FrameExtractor, gamma: float) -> FrameExtractor:
    if gamma == 1:
        return extractor
    return _after(lambda frames: brightened(frames, gamma), f"gamma{gamma}", extractor)


def _chosen(windows: Iterable[Tracked]) -> Iterator[list[_Look]]:
    """For each window, the spans that are known once it has ended."""
    reached, gaps = None, 0

    def stretch(window: Tracked) -> tuple[bool, int]:
        nonlocal reached, gaps
        gaps, reached = gaps + (window.span.start_ms != reached), window.span.end_ms
        return window.track.is_fixed, gaps

    for (is_fixed, _), run in groupby(windows, stretch):
        yield from (_proposed if is_fixed else _as_they_are)(run)


def _as_they_are(windows: Iterator[Tracked]) -> Iterator[list[_Look]]:
    return ([_Look(each.span, each)] for each in windows)


def _proposed(windows: Iterator[Tracked]) -> Iterator[list[_Look]]:
    """A motion that has only just begun waits for the next window, so that it is seen whole."""
    first = next(windows)
    start, scene, is_still = first.span.start_ms, None, False
    held: list[Tracked] = []
    waiting: list[_Look] = []
    for each in chain([first], windows):
        held = [*(window for window in held if window.span.end_ms >= start), each]
        (looks, waiting), now = _looks(held, start, is_still), each.span.end_ms
        if moving := [look for look in looks + waiting if look.subjects]:
            gamma = min(look.tracked.track.gamma for look in moving)
            if not (scene and scene.gamma == gamma and scene.is_recent(now)):
                earliest = max(now - 1000 * SCENE_SECONDS, first.span.start_ms)
                scene = _Scene(Span(earliest, now), gamma)
            for look in moving:
                look.scene = scene
        if looks:
            start, is_still = looks[-1].span.end_ms, not looks[-1].subjects
        yield looks
    yield waiting


def _looks(
    held: Sequence[Tracked], start_ms: int, follows_stillness: bool
) -> tuple[list[_Look], list[_Look]]:
    """Those that are ready, and the one that waits if there is one."""
    whole, steps, looks = Span(start_ms, held[-1].span.end_ms), _steps_of(held), []
    proposals = propose(areas := _areas(steps, whole), follows_stillness)
    for first, last, is_active, ends_naturally in proposals:
        end_ms = whole.end_ms if last == len(areas) else start_ms + last * _STEP_MS
        span = Span(start_ms + first * _STEP_MS, end_ms)
        is_within = (span.start_ms <= 1000 * steps["time"]) & (1000 * steps["time"] < end_ms)
        tracked = next(each for each in held if 2 * each.span.end_ms >= sum(span))
        subjects = grouped(steps[is_within]) * is_active
        looks.append(_Look(span, tracked, subjects, ends_naturally=ends_naturally))
    if (earliest := held[0].span.start_ms) < start_ms:
        looks[0].starts_naturally = changes_between(_areas(steps, Span(earliest, start_ms)), areas)
    ready = len(looks) - proposals[-1].is_too_young
    return looks[:ready], looks[ready:]


def _steps_of(windows: Sequence[Tracked]) -> Array:
    """Their times are on the video's clock, and no two windows share a part's number."""
    fine = np.dtype([*((name, np.float64) for name in MEASURES), ("flow", np.float32, flow.SHAPE)])
    parts = [each.track.steps.astype(fine) for each in windows]
    for number, (steps, each) in enumerate(zip(parts, windows, strict=True)):
        steps["time"] += each.span.start_ms / 1000
        steps["part"] += number * _PARTS_OF_A_WINDOW
    return np.concatenate(parts)


def _areas(steps: Array, span: Span) -> Array:
    count = max(round(RATE * span.seconds), 1)
    places = np.floor((steps["time"] - span.start_ms / 1000) * RATE).astype(int)
    is_within = (places >= 0) & (places < count)
    return np.bincount(places[is_within], steps["area"][is_within], count)
