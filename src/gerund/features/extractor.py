"""What the pipeline is asked to compute of a span, and the features that it gives back."""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

from gerund.errors import VideoError
from gerund.linalg import Array, Pixels
from gerund.store import Features
from gerund.video.sampling import FrameSpec, Region, Span

Value_co = TypeVar("Value_co", covariant=True)


class View(NamedTuple):
    """What the models are shown of a window. By default it is the whole picture."""

    region: Region | None = None
    keyframes_only: bool = False
    subject: int = 0
    """Where several things move apart, which of them. The first moves most."""
    is_scene: bool = False
    """Whether it is the median picture, which lacks what moves."""


WHOLE = View()

FeatureKey: TypeAlias = tuple[str, View]
"""An extractor's key, and the view that it was shown."""
WindowFeatures: TypeAlias = dict[FeatureKey, Features]
"""The features of one window, from every extractor and in every view."""


def damaged_among(windows: Mapping[Span, WindowFeatures]) -> list[Span]:
    return [span for span, own in windows.items() if any(each.is_damaged for each in own.values())]


class CloseUp(NamedTuple):
    """How an extractor looks at a subject."""

    moments: Sequence[float]
    """In shares of the span."""
    margin: float
    """How many times as large as the subject the crop is."""
    extract: Callable[[Pixels], Array]
    sees_scene: bool
    """Whether it is shown the scene too."""


@dataclass(frozen=True)
class FrameExtractor:
    """Computes a span's features from its frames. That is costly, so the features are stored."""

    key: str
    """It must differ whenever `extract` would give another array for the same frames."""
    spec_for: Callable[[Span], FrameSpec]
    extract: Callable[[Any], Array]
    """From the frames, it makes an array of the very type that is to be stored."""
    calls_at_once: int = 1
    """It is more than one a core if it takes that many to keep the model's device busy."""
    has_fixed_view: bool = False
    """Whether it keeps to the whole picture, whatever view the others are shown."""
    view: View = WHOLE
    takes_batch: bool = False
    """Whether `extract` gets the whole `FrameBatch`, with the frames' times and size."""
    close_up: CloseUp | None = None
    """It is set if it can be shown a subject in place of the picture."""
    preprocessing: str = ""
    """It names what is done to the frames first. Like `key`, it is part of the stored key."""

    @cached_property
    def feature_key(self) -> FeatureKey:
        return self.key, self.view

    def frame_spec(self, span: Span) -> FrameSpec:
        spec = self.spec_for(span)
        if self.view == WHOLE:
            return spec
        return replace(spec, region=self.view.region, keyframes_only=self.view.keyframes_only)

    def in_view(self, view: View) -> "FrameExtractor":
        return self if self.has_fixed_view or view == self.view else replace(self, view=view)


@dataclass(frozen=True)
class DerivedExtractor:
    """Computes a span's features from those of a frame extractor. They are stored too."""

    name: str
    """It must differ whenever `extract` would give another array for the same features."""
    basis: FrameExtractor
    extract: Callable[[Array], Array]

    @property
    def key(self) -> str:
        return f"{self.name}/{self.basis.key}"

    @cached_property
    def feature_key(self) -> FeatureKey:
        return self.key, self.basis.view

    def frame_spec(self, span: Span) -> FrameSpec:
        return self.basis.frame_spec(span)

    def in_view(self, view: View) -> "DerivedExtractor":
        return replace(self, basis=self.basis.in_view(view))


Extractor: TypeAlias = FrameExtractor | DerivedExtractor
Wanted: TypeAlias = Mapping[Span, Sequence[Extractor]]
"""For each span, the extractors whose features are wanted."""
Windows: TypeAlias = Generator[tuple[Span, WindowFeatures], None, None]
Read: TypeAlias = Callable[[Wanted], Windows]
"""Looks the wanted features up, or computes them, and gives them in the order of the spans."""


@dataclass(frozen=True, slots=True)
class VideoFeatures:
    """The features of some windows of one video, as a descriptor reads them: in one view."""

    path: str | None
    windows: Mapping[Span, WindowFeatures]
    view: View = WHOLE
    may_store: bool = False
    """Whether what is computed from them may be kept, if the store is in use."""
    span: Span | None = None
    """It is set where they stand for only this part of the video."""

    def only(self, span: Span, subject: int = 0) -> "VideoFeatures":
        view = self.view._replace(subject=subject) if subject else self.view
        return VideoFeatures(self.path, {span: self.windows[span]}, view, self.may_store, span)

    def by(self, extractor: Extractor) -> dict[Span, Array]:
        """An array for each window that could be decoded, in order. There is at least one."""
        if arrays := self.under(extractor.in_view(self.view).feature_key):
            return arrays
        raise VideoError("its pictures cannot be decoded; the file is damaged or encrypted")

    def scenes(self, extractor: Extractor) -> dict[Span, Array]:
        """What it made of the scene, for each window in which it was shown a subject."""
        return self.under((extractor.key, self.view._replace(subject=0, is_scene=True)))

    def under(self, key: FeatureKey) -> dict[Span, Array]:
        found = ((span, each[key].array) for span, each in self.windows.items() if key in each)
        return {span: array for span, array in found if array is not None}


class Pooler(Protocol[Value_co]):
    """Sums up the features of some windows in one value, without knowing the actions."""

    @property
    def extractors(self) -> Sequence[Extractor]:
        """With none, it needs only the video's name."""

    def pool(self, video: VideoFeatures) -> Value_co: ...
