"""Shows the models what matters of each span that is looked at.

With a moving camera they see the whole picture of each window. With a fixed one the spans follow
the motion, and the models see each subject in close-up, and the scene without it. While nothing
changes they see nothing new. Dark frames are brightened.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice

import numpy as np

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
from gerund.features.looks import Look, Scene, Tracked, areas_of, choose_looks, steps_of
from gerund.features.proposals import has_event, has_motion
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
from gerund.features.tracks import TRACK, Track
from gerund.linalg import Pixels
from gerund.store import Features
from gerund.video.sampling import FULL, Crop, FrameSpec, Span
from gerund.video.source import Stream
from gerund.video.transforms import brightened, median_frame

_AT_ONCE = 8  # windows of a file
_SCENE_MOMENTS = tuple(np.linspace(0, 1, 7).tolist())
_SAME_PICTURE = 6  # of 255, in the block that changed most


class Follower:
    """Reads one video's features, in one view."""

    def __init__(
        self,
        read: Read,
        view: View,
        usual: Callable[[Span], list[Extractor]],
        added: Sequence[Extractor] = (),
        ignores_stills: bool = False,
    ) -> None:
        """`usual` gives the extractors of a span, as they would see the whole picture.

        `added` see the windows themselves.
        """
        self._read, self._view, self._usual = read, view, usual
        self._track = TRACK.in_view(view)
        self._still: Look | None = None
        self._added, self._ignores_stills = added, ignores_stills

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
        steps, is_fixed = steps_of([tracked]), tracked.track.is_fixed
        areas = areas_of(steps, span)
        if len(parts) > 1 and (
            has_event(areas) if is_fixed else not is_even(features[UNEVENNESS.feature_key].array)
        ):
            yield from self._follow(parts, expects_plain=not is_steady and gamma == 1)
        else:
            subjects = grouped(steps) * has_motion(areas) if is_fixed else None
            scene = Scene(span, tracked.track.gamma) if subjects else None
            yield from self._looked_at([Look(span, tracked, subjects, scene=scene)], is_held=True)

    def follow(self, spans: list[Span]) -> Windows:
        """Spans that tile the same time as these windows do."""
        expects_plain = False
        if len(spans) > 2:
            ((span, features),) = self._read({spans[len(spans) // 2]: [self._track]})
            middle = self._tracked(span, features).track
            expects_plain = not middle.is_fixed and middle.gamma == 1
        yield from self._follow(spans, expects_plain)

    def follow_live(self, stream: Stream) -> Iterator[dict[Span, WindowFeatures]]:
        """Each window is dealt with before the next is asked for. There may be gaps."""
        read = (self._read({span: [self._track, *self._added]}) for span in stream.windows())

        def reaches(end_ms: int, scene: Scene) -> bool:
            self._features([], [scene], is_held=False)  # The models would idle during the wait.
            return stream.reaches(end_ms)

        for looks in self._chosen(chain.from_iterable(read), reaches):
            yield dict(self._looked_at(looks, is_held=False))

    def _follow(self, spans: list[Span], expects_plain: bool) -> Windows:
        """Where the whole picture is likely to be wanted, one decoding serves it and the track."""
        wanted = {s: [self._track, *self._added, *(self._usual(s) * expects_plain)] for s in spans}
        with closing(self._read(wanted)) as windows:
            chosen = self._chosen(windows, lambda end_ms, _: end_ms <= spans[-1].end_ms)
            while batch := [*islice(chosen, _AT_ONCE)]:
                yield from self._looked_at([*chain(*batch)], is_held=False)

    def _chosen(
        self,
        windows: Iterable[tuple[Span, WindowFeatures]],
        reaches: Callable[[int, Scene], bool],
    ) -> Iterator[list[Look]]:
        def track_of(span: Span, scene: Scene) -> Tracked | None:
            if not reaches(span.end_ms, scene):
                return None
            ((_, features),) = self._read({span: [self._track]})
            return self._tracked(span, features)

        return choose_looks((self._tracked(*each) for each in windows), track_of)

    def _holding(self, first: FrameExtractor, span: Span, *later: Extractor) -> WindowFeatures:
        """The source holds the frames that may be wanted next, which spares a second decoding."""
        held = tuple(each.frame_spec(span) for each in (*later, *self._usual(span)))
        spec = replace(first.spec_for(span), held=held)
        ((_, features),) = self._read({span: [replace(first, spec_for=lambda _: spec)]})
        return features

    def _tracked(self, span: Span, features: WindowFeatures) -> Tracked:
        return Tracked(span, Track.of(features[self._track.feature_key].array), features)

    def _looked_at(self, looks: list[Look], is_held: bool) -> Windows:
        found = self._features(looks, [look.scene for look in looks if look.scene], is_held)
        for look in looks:
            look.features = found.get(look.span, {}) | (look.scene.features if look.scene else {})
            if last := look.same_as:
                shared = self._keys(look.span)
                look.features |= {key: f for key, f in last.features.items() if key in shared}
            yield look.span, self._with_subjects(look)

    def _features(
        self, looks: list[Look], scenes: list[Scene], is_held: bool
    ) -> dict[Span, WindowFeatures]:
        """Those of the looks, from one reading that also gives the scenes theirs."""
        wanted: dict[Span, list[Extractor]] = {}
        for look in looks:
            self._compare_with_last(look)
            known = self._keys(look.same_as.span) if look.same_as else ()
            wanted[look.span] = [e for e in self._extractors(look) if e.feature_key not in known]
        new = {scene.span: scene for scene in scenes if not scene.features}
        shown = {span: self._scene_extractors(scene, is_held) for span, scene in new.items()}
        for span, own in shown.items():
            wanted.setdefault(span, []).extend(own)
        wanted = {span: wanted[span] for span in sorted(wanted, key=max) if wanted[span]}
        found = dict(self._read(wanted)) if wanted else {}
        for span, own in shown.items():
            new[span].features = {e.feature_key: found[span].pop(e.feature_key) for e in own}
        return found

    def _keys(self, span: Span) -> set[FeatureKey]:
        """Only some spans have those of an explanation, which must not change the others."""
        return {each.feature_key for each in self._usual(span)}

    def _compare_with_last(self, look: Look) -> None:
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

    def _extractors(self, look: Look) -> list[Extractor]:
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
        if look.subjects is None and span != tracked_span:  # The cuts are counted from its start.
            own += self._added
        is_at_hand = look.subjects is None and span == tracked_span and track.gamma == 1
        return [each for each in own if not (is_at_hand and each.feature_key in at_hand)]

    def _scene_extractors(self, scene: Scene, is_held: bool) -> list[Extractor]:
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

    def _with_subjects(self, look: Look) -> WindowFeatures:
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
