"""Pools the pipeline's features into one value for each descriptor: of a video, or of a window."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import compress
from typing import Any, NamedTuple, TypeAlias

from gerund.descriptors.base import BaseDescriptor, Evidence
from gerund.errors import VideoError
from gerund.features.changes import CHANGES, cuts_in
from gerund.features.extractor import WHOLE, Extractor, Pooler, VideoFeatures, View
from gerund.features.inputs import VideoInput
from gerund.features.pipeline import Request, WindowBatch
from gerund.features.subjects import Subject, subject_count, subjects_in
from gerund.video.identity import Stamp
from gerund.video.sampling import Region, Span, enclosing, label_spans, label_windows, windows
from gerund.video.source import VideoInfo

Descriptors: TypeAlias = Mapping[str, BaseDescriptor]

_MOST_REMEMBERED = 10_000  # videos and windows, of about 18 kB each


@dataclass(frozen=True, slots=True)
class Pooled:
    """What is scored: the pooled values of some videos, or of some windows."""

    values: Mapping[str, Sequence[Any]]
    """By descriptor, a value for each video."""
    windows: Mapping[int, "PooledWindows"] = field(default_factory=dict)
    """By the index of each video that was also pooled window by window."""
    boxes: Sequence[Region | None] = ()
    """If any is known: for each video, where its main subject moves."""

    @classmethod
    def of(cls, videos: Sequence["PooledVideo"]) -> "Pooled":
        names = videos[0].values if videos else ()
        return cls(
            {name: [each.values[name] for each in videos] for name in names},
            {i: each.windows for i, each in enumerate(videos) if each.windows},
            [each.box for each in videos],
        )

    def take(self, indices: Sequence[int]) -> "Pooled":
        return Pooled(
            {name: [each[i] for i in indices] for name, each in self.values.items()},
            {new: self.windows[i] for new, i in enumerate(indices) if i in self.windows},
            [self.boxes[i] for i in indices] if self.boxes else (),
        )


class PooledWindows(NamedTuple):
    """The windows of one video that could be decoded, each pooled on its own.

    A window in which several subjects move comes once for each.
    """

    spans: list[Span]
    pooled: Pooled
    cuts: list[list[float]] | None
    """The cuts in each window. It is None where only a sample of the windows was looked at."""


@dataclass(frozen=True, slots=True)
class PooledVideo:
    """One video after pooling, which still knows nothing of the actions."""

    input: VideoInput
    info: VideoInfo | None
    """It is None where the video itself was not needed."""
    values: dict[str, Any]
    """By descriptor, for the whole video."""
    windows: PooledWindows | None
    seen: float
    """The seconds that its spans cover."""
    context: Evidence | None
    features: VideoFeatures | None
    box: Region | None = None

    @property
    def warning(self) -> str | None:
        return self.info.warning if self.info else None


class PooledFiles:
    """Whole files that one pooler has pooled, for a process that scores them again and again."""

    def __init__(self) -> None:
        self._videos: dict[tuple[str, Stamp], PooledVideo] = {}
        self._room = _MOST_REMEMBERED

    def pooled(self, video: VideoInput, pool: Callable[[], PooledVideo]) -> PooledVideo:
        if not isinstance(video.source, str) or video.time_range:
            return pool()
        key = video.source, Stamp.of(video.source)
        if known := self._videos.get(key):
            return replace(known, input=video)
        is_settled, made = key[1].is_settled(), pool()
        size = 1 + (len(made.windows.spans) if made.windows else 0)
        if is_settled and size <= self._room:
            self._videos[key], self._room = made, self._room - size
        return made


@dataclass(frozen=True)
class VideoPooler:
    """The stage that pools a whole video, and the request that it needs of the pipeline."""

    descriptors: Descriptors
    sample: int | None = None
    """The most spans of a video that are looked at."""
    context: Pooler[Evidence] | None = None
    """It gathers what else an explanation shows."""
    keeps_features: bool = False
    has_every_window: bool = False
    """Whether every video is divided into windows, however short it is."""
    view: View = WHOLE
    memory: PooledFiles | None = None

    @property
    def request(self) -> Request:
        usual = partial(label_windows if self._has_windows else label_spans, most=self.sample)
        return Request(
            extractors_of(self.descriptors),
            windows if self.has_every_window else usual,
            [self.view],
            optional=self.context.extractors if self.context else (),
            is_adaptive=self._has_windows and self.sample is None,
            follows_motion=follows_motion(self.descriptors) and not self.has_every_window,
            is_sampled=self.sample is not None,
        )

    @property
    def is_quick(self) -> bool:
        is_quick = all(each.capabilities.pools_quickly for each in self.descriptors.values())
        return is_quick and self.context is None

    def __call__(self, video: VideoInput, batches: Iterator[WindowBatch]) -> PooledVideo:
        pool = partial(self._pool, video, batches)
        return self.memory.pooled(video, pool) if self.memory else pool()

    def _pool(self, video: VideoInput, batches: Iterator[WindowBatch]) -> PooledVideo:
        found: list[WindowBatch] = []
        if any(each.extractors for each in self.descriptors.values()):
            found = [*batches]
        elif self.context and self.context.extractors:
            with suppress(VideoError, OSError):  # Captions alone can answer for a missing video.
                found = [*batches]
        by_span = {span: each for batch in found for span, each in batch.windows.items()}
        part = video.time_range.span if video.time_range else None
        features = VideoFeatures(video.name, by_span, self.view, video.is_file, part)
        return PooledVideo(
            video,
            found[-1].info if found else None,
            {name: each.pool(features) for name, each in self.descriptors.items()},
            self._by_window(features),
            sum(span.end_ms - span.start_ms for span in by_span) / 1000,
            self.context.pool(features) if self.context else None,
            features if self.keeps_features else None,
            enclosing(each.box for each in subjects_in(features).values()),
        )

    @cached_property
    def _has_windows(self) -> bool:
        return any(each.capabilities.scores_windows for each in self.descriptors.values())

    def _by_window(self, video: VideoFeatures) -> PooledWindows | None:
        has_subjects = any(subject_count(w, self.view) > 1 for w in video.windows.values())
        if not (self._has_windows and (has_subjects or len(video.windows) > 1)):
            return None
        decoded = [
            s for s, w in video.windows.items() if any(f.array is not None for f in w.values())
        ]
        pooled = _pool_each(
            self.descriptors, video, decoded if len(decoded) > 1 or has_subjects else ()
        )
        if not pooled.spans:
            return None
        return pooled if self.sample is None else pooled._replace(cuts=None)


def extractors_of(descriptors: Descriptors) -> list[Extractor]:
    return [each for descriptor in descriptors.values() for each in descriptor.extractors]


def follows_motion(descriptors: Descriptors) -> bool:
    return any(each.capabilities.follows_motion for each in descriptors.values())


def window_request(descriptors: Descriptors, view: View) -> Request:
    """For every window of a video, as a timeline has them."""
    extractors, follows = extractors_of(descriptors), follows_motion(descriptors)
    return Request(extractors, views=[view], finds_cuts=True, follows_motion=follows)


def pool_windows(
    descriptors: Descriptors, view: View, video: VideoInput, batches: Iterator[WindowBatch]
) -> Iterator[tuple[WindowBatch, PooledWindows]]:
    """The stage that pools each window on its own, as soon as it comes."""
    has_any = False
    for batch in batches:
        pooled = _pool_each(descriptors, features := batch.in_view(view), batch.windows)
        has_any |= bool(pooled.spans)
        if batch.is_last and not has_any:
            _pool_window(descriptors, features.only(max(batch.windows)))  # It raises the cause.
        yield batch, pooled


def _pool_each(
    descriptors: Descriptors, video: VideoFeatures, spans: Iterable[Span]
) -> PooledWindows:
    seen, values, cuts, boxes = [], [], [], []
    for span in spans:
        for number in range(subject_count(video.windows[span], video.view)):
            with suppress(VideoError):
                values.append(_pool_window(descriptors, window := video.only(span, number)))
                subject = subjects_in(window).get(span)
                seen.append(span)
                cuts.append(_cuts(window, span, subject))
                boxes.append(subject.box if subject else None)
    columns = {name: [each[name] for each in values] for name in descriptors}
    return PooledWindows(seen, Pooled(columns, boxes=boxes), cuts)


def _pool_window(descriptors: Descriptors, window: VideoFeatures) -> dict[str, Any]:
    return {name: each.pool(window) for name, each in descriptors.items()}


def _cuts(window: VideoFeatures, span: Span, subject: Subject | None) -> list[float]:
    """An action is as likely to end where the motion changes as at a cut."""
    if subject:
        is_natural = subject.starts_naturally, subject.ends_naturally
        return [edge / 1000 for edge in compress(span, is_natural)]
    if changes := window.under(CHANGES.feature_key):
        return cuts_in(span, changes[span])
    # Where cuts were not looked for, each window may end on one, so that no segment is lost.
    return [span.end_ms / 1000]
