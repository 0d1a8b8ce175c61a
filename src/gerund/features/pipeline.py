"""The one pipeline: it decodes each video once, and yields features for each window and view.

It knows nothing of pooling or of the actions. A task gives it a `Request`, and a stage that
consumes one video's features. The stage runs on that video's thread, so it is parallel too.
"""

from bisect import bisect_left
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import islice
from threading import Event, Lock
from typing import NamedTuple, TypeAlias, TypeVar
from weakref import WeakValueDictionary

import numpy as np

from gerund.errors import VideoError, cause
from gerund.features.cache import CacheMissError, StoredCache, VideoCache
from gerund.features.changes import CHANGES, UNEVENNESS, is_even
from gerund.features.extractor import (
    WHOLE,
    DerivedExtractor,
    Extractor,
    FrameExtractor,
    Read,
    VideoFeatures,
    View,
    WindowFeatures,
    Windows,
    damaged_among,
)
from gerund.features.following import Follower
from gerund.features.inputs import VideoInput
from gerund.features.tracks import TRACK
from gerund.features.workers import InputQueue, Prefetcher, WorkerPool
from gerund.store import Store
from gerund.threads import workers
from gerund.video.identity import Stamp
from gerund.video.memory import FrameArray, TempVideo
from gerund.video.reader import VideoFile
from gerund.video.sampling import WINDOW_MS, Sampler, Span, spread, windows
from gerund.video.source import Section, Stream, VideoInfo
from gerund.video.time_range import section_of

BATCH_WINDOWS = 8

_OPTIONAL_SPANS, _FILES_KEPT = 32, 64
_VIDEO_LOCKS: WeakValueDictionary[object, Lock] = WeakValueDictionary()
_FINDING_A_LOCK = Lock()

Result = TypeVar("Result")
Progress: TypeAlias = Callable[[float], None]


@dataclass(frozen=True)
class Request:
    """What to extract from each video: which features, of which spans, and in which views."""

    extractors: Sequence[Extractor]
    sampler: Sampler = windows
    views: Sequence[View] = (WHOLE,)
    optional: Sequence[Extractor] = ()
    """These are costly and only explain an answer, so they see at most 32 spans of a video."""
    is_adaptive: bool = False
    """Whether a long video's cuts are found, and an uneven short clip is divided into windows."""
    finds_cuts: bool = False
    """Whether they are found in a video of any length."""
    follows_motion: bool = False
    """Whether a fixed camera's subjects are looked at, as `following` says. It takes one view."""
    is_sampled: bool = False
    """Whether the spans may have gaps between them. Each is then looked at by itself."""
    ignores_stills: bool = False
    """Whether no action can show where nothing moves. A stream's stills are then seen only once."""

    @cached_property
    def all_extractors(self) -> list[Extractor]:
        """Every one that it may run, in each view."""
        pixels = [UNEVENNESS] * self.is_adaptive + [CHANGES] * (self.is_adaptive or self.finds_cuts)
        return self._with_optional + pixels + [TRACK] * self.follows_motion

    def windows(self, spans: list[Span], read: Read) -> Windows:
        """A video's features, from the spans that the sampler gave."""
        some = [sum(each) // 2 for each in spread(spans, _OPTIONAL_SPANS)] if self.optional else []

        def usual(span: Span) -> list[Extractor]:
            has_optional = some and bisect_left(some, span[0]) < bisect_left(some, span[1])
            is_part = self.optional and len(spans) == 1
            return self._with_optional if has_optional or is_part else self._required

        is_short = self.is_adaptive and len(spans) == 1
        added = [CHANGES] * (self.finds_cuts or (self.is_adaptive and not is_short))
        if self.follows_motion and (is_short or self.is_sampled):
            follower = Follower(read, self.views[0], usual)
            for span in spans:
                yield from follower.short_clip(span, is_divisible=is_short)
        elif self.follows_motion:
            yield from Follower(read, self.views[0], usual, added).follow(spans)
        elif is_short and len(parts := spans[0].windows()) > 1:
            ((span, whole),) = read({spans[0]: [*usual(spans[0]), UNEVENNESS]})
            if is_even(whole[UNEVENNESS.feature_key].array):
                yield span, whole
            else:  # Finding its cuts would take all its frames.
                yield from read({each: usual(each) for each in parts})
        else:
            yield from read({each: usual(each) + added for each in spans})

    def live_windows(self, stream: Stream, read: Read) -> Iterator[dict[Span, WindowFeatures]]:
        """A stream's features, each as soon as it is known. They are those of the same file."""
        added = [CHANGES] * self.finds_cuts
        if self.follows_motion:
            follower = Follower(
                read, self.views[0], lambda _: self._required, added, self.ignores_stills
            )
            return follower.follow_live(stream)
        return (dict(read({span: self._required + added})) for span in stream.windows())

    @cached_property
    def _required(self) -> list[Extractor]:
        return self._in_views(self.extractors)

    @cached_property
    def _with_optional(self) -> list[Extractor]:
        return self._in_views([*self.extractors, *self.optional])

    def _in_views(self, asked: Sequence[Extractor]) -> list[Extractor]:
        """Extractors that share a key and a view are run once."""
        bases = [each.basis for each in asked if isinstance(each, DerivedExtractor)]
        shown = (each.in_view(view) for view in self.views for each in [*asked, *bases])
        return [*{each.feature_key: each for each in shown}.values()]


@dataclass(frozen=True, slots=True)
class WindowBatch:
    """What the pipeline yields: the features of a few windows in a row, with their input."""

    input: VideoInput
    info: VideoInfo
    """Its warning tells of the damage so far."""
    windows: dict[Span, WindowFeatures]
    is_last: bool
    """That is never known of a stream's."""
    content: str | None
    """The hash that the video is stored under, if it is."""

    def in_view(self, view: View) -> VideoFeatures:
        return VideoFeatures(self.input.name, self.windows, view, self.input.is_file)


class Failed(NamedTuple):
    """An input that could not be read. It keeps its place among the results."""

    input: VideoInput
    error: str


Stage: TypeAlias = Callable[[VideoInput, Iterator[WindowBatch]], Result]
"""What a task does with one video's features. They are extracted as it asks for them."""
Batches: TypeAlias = Callable[[VideoInput, Request], Generator[WindowBatch, None, None]]


class Pipeline:
    """Runs a stage on many videos at once, and gives the results in the order of the inputs.

    It reads only a few inputs ahead, so memory stays flat. Each run has threads of its own, so one
    that stalls holds up no other, and an idle pipeline holds neither a thread nor the store's file.
    """

    def __init__(self, store: Store, use_store: bool = True) -> None:
        self._close_store, self.store = store.close, store if use_store else None
        self._runs: set[_Run] = set()

    def collect(
        self,
        inputs: Iterable[VideoInput],
        request: Request,
        stage: Stage[Result],
        bundle_size: int = 0,
        on_progress: Progress | None = None,
    ) -> Generator[list[Result | Failed], None, None]:
        """One result for each input, in bundles.

        Args:
            bundle_size: For a stage that takes less time than handing a video to another thread.
                Stored videos then need no thread, and up to this many in a row come together.
            on_progress: It is told the share that is done of the video whose result comes next.
        """

        def whole(video: VideoInput, batches: Iterator[WindowBatch]) -> Iterator[Result]:
            with _lock_for(video) if self.store else nullcontext():
                result = stage(video, batches)
            yield result

        def start(video: VideoInput) -> Prefetcher[Result | Failed] | Result | Failed:
            if video.error is not None:
                return Failed(video, video.error)
            if bundle_size:
                with suppress(CacheMissError, VideoError, OSError):  # A thread will meet it again.
                    return stage(video, run.batches(video, is_cached_only=True))
            return run.start(video, whole, on_progress)

        with self._running(request, is_streamed=False) as run:
            for entry in run.queue.read(map(start, inputs), bundle_size or 1):
                yield [*entry]

    def stream(
        self, inputs: Iterable[VideoInput], request: Request, stage: Stage[Iterator[Result]]
    ) -> Generator[Iterable[Result | Failed], None, None]:
        """For each input, the stage's results as they come. `Failed` takes the place of the rest.

        Each must be read to its end before the next is asked for.
        """
        with self._running(request, is_streamed=True) as run:
            yield from run.queue.read(run.start(video, stage) for video in inputs)

    @contextmanager
    def sharing(self, extractors: Sequence[Extractor], uses_store: bool) -> Iterator[Batches]:
        """For threads that each follow videos of their own, and take turns at the models."""
        for each in {each.key: each for each in extractors}.values():
            if isinstance(each, FrameExtractor) and each.close_up:
                # A model's first call takes seconds, which the first alert would be late by.
                spec = each.frame_spec(Span(0, WINDOW_MS))
                each.extract(np.zeros((spec.frames, *[spec.framing.side] * 2, 3), np.uint8))
        with self._running(Request(extractors), is_streamed=True, uses_store=uses_store) as run:
            yield lambda video, request: run.batches(video, request=request)

    def are_cached(self, inputs: Iterable[VideoInput], request: Request) -> Iterator[bool]:
        """Whether each can be answered without reading its file."""
        with self._running(request, is_streamed=False) as run:
            for video in inputs:
                try:
                    yield video.error is not None or all(run.batches(video, is_cached_only=True))
                except CacheMissError:
                    yield False
                except (VideoError, OSError):  # That is its answer.
                    yield True

    def close(self) -> None:
        """Stops the runs that are still open, and waits for their threads."""
        for run in [*self._runs]:
            run.end()
        self._close_store()

    @contextmanager
    def _running(
        self, request: Request, is_streamed: bool, uses_store: bool = True
    ) -> Iterator["_Run"]:
        self._runs.add(run := _Run(request, self.store if uses_store else None, is_streamed))
        try:
            yield run
        finally:
            run.end()
            self._runs.discard(run)
            if not self._runs:
                self._close_store()


class _Run:
    """One request at work. Each of its video threads sees one video through."""

    def __init__(self, request: Request, store: Store | None, is_streamed: bool) -> None:
        self._request, self._store, self._stop = request, store, Event()
        self._workers = WorkerPool(request.all_extractors)
        # A streamed video has spans enough to fill a GPU's batches, where a whole one may have one.
        at_once = 2 + (workers() if is_streamed else self._workers.calls_at_once)
        self._videos = ThreadPoolExecutor(at_once, "gerund-video")
        self.queue = InputQueue(at_once + 6 * workers())
        # The parts of one file share its hash and its table of frames, which each take a reading.
        stop, self._choosing = self._stop, Lock()
        self._shared_file = lru_cache(_FILES_KEPT)(lambda path, _: VideoFile(path, stop))

    def start(
        self, video: VideoInput, stage: Stage[Iterator[Result]], on_progress: Progress | None = None
    ) -> Prefetcher[Result | Failed]:
        share_done = [0.0]

        def results() -> Generator[Result | Failed, None, None]:
            try:
                if video.error is not None:
                    yield Failed(video, video.error)
                    return
                with closing(self.batches(video, partial(share_done.__setitem__, 0))) as batches:
                    yield from stage(video, batches)
            except (VideoError, OSError) as error:
                yield Failed(video, cause(error))

        def tell() -> None:
            if on_progress:
                on_progress(share_done[0])

        return Prefetcher(self._videos, results(), self._stop, tell)

    def end(self) -> None:
        self._stop.set()
        self.queue.close()
        pools = (self._videos, *self._workers.pools)
        for pool in pools:
            pool.shutdown(wait=False, cancel_futures=True)
        for pool in pools:
            pool.shutdown()

    def batches(
        self,
        video: VideoInput,
        on_share: Progress | None = None,
        is_cached_only: bool = False,
        request: Request | None = None,
    ) -> Generator[WindowBatch, None, None]:
        """Extracts one video's features. With `is_cached_only`, it runs no decoder and no model."""
        given, request = video.source, request or self._request
        if is_cached_only and not isinstance(given, str):
            raise CacheMissError
        if not isinstance(given, str | TempVideo | FrameArray):
            yield from self._live_batches(video, given, request)
            return
        damaged: list[Span] = []
        with self._section(video, given, request.sampler, is_cached_only) as (section, cache):
            source, spans, info = section
            read = (
                cache.windows if is_cached_only else partial(self._workers.extract, source, cache)
            )
            with closing(request.windows(spans, read)) as windows:
                coming = _telling(windows, spans, on_share) if on_share else windows
                while found := dict(islice(coming, BATCH_WINDOWS)):
                    damaged += damaged_among(found)
                    is_last = max(found).end_ms == spans[-1].end_ms
                    yield WindowBatch(
                        video, info.with_damage(damaged), found, is_last, cache.content
                    )

    def _live_batches(
        self, video: VideoInput, stream: Stream, request: Request
    ) -> Iterator[WindowBatch]:
        read = partial(self._workers.extract, stream, VideoCache())
        for found in filter(None, request.live_windows(stream, read)):
            yield WindowBatch(video, stream.info(), found, False, None)

    @contextmanager
    def _section(
        self,
        video: VideoInput,
        given: str | TempVideo | FrameArray,
        sampler: Sampler,
        is_cached_only: bool,
    ) -> Iterator[tuple[Section, VideoCache]]:
        if isinstance(given, FrameArray):
            yield section_of(given, given.info(), video.time_range, sampler), VideoCache()
            return
        with closing(self._file(video, given if isinstance(given, str) else given.path)) as file:
            cache = video.cache or self._cache(file, isinstance(given, str), is_cached_only)
            if (info := cache.info) is None:
                if is_cached_only:
                    raise CacheMissError
                cache.put_info(info := file.info(), file)
            yield section_of(file, info, video.time_range, sampler), cache

    def _file(self, video: VideoInput, path: str) -> VideoFile:
        if video.time_range is None:
            return VideoFile(path, self._stop)
        stamp = Stamp.of(path)
        with self._choosing:
            return self._shared_file(path, stamp)

    def _cache(self, file: VideoFile, is_lasting: bool, is_cached_only: bool) -> VideoCache:
        known = self._store and StoredCache.known(self._store, file)
        if known or not self._store or is_cached_only:
            return known or VideoCache()
        return StoredCache.hashed(self._store, file, is_lasting)


def _telling(windows: Windows, spans: list[Span], on_share: Progress) -> Windows:
    start, end = spans[0].start_ms, spans[-1].end_ms
    for span, features in windows:
        on_share((span.start_ms - start) / (end - start))
        yield span, features


def _lock_for(video: VideoInput) -> Lock:
    """If two threads want one video, the second waits, and then finds it stored."""
    with _FINDING_A_LOCK:
        return _VIDEO_LOCKS.setdefault((video.source, video.time_range), Lock())
