"""The index that search reads: each video's window vectors, in shards of about 40 minutes.

It is made from the stored features and lies beside them in the store, under keys of its own.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from typing import TypeAlias

import numpy as np

from gerund.errors import VideoError, cause
from gerund.features.cache import CacheMissError, StoredCache, stored_key
from gerund.features.extractor import View
from gerund.features.inputs import VideoInput
from gerund.features.pipeline import BATCH_WINDOWS, Failed, Pipeline, Progress, Request, WindowBatch
from gerund.linalg import Array, Floats
from gerund.messages import meter
from gerund.scoring.pooling import Descriptors, PooledWindows, extractors_of, pool_windows
from gerund.store import Features
from gerund.video.discovery import Unreadable
from gerund.video.reader import VideoFile
from gerund.video.sampling import WINDOW_MS, Span, window_count

SHARD_WINDOWS = 128 * BATCH_WINDOWS

_STEP_BYTES = 4

_Batch: TypeAlias = tuple[WindowBatch, PooledWindows]
Reader: TypeAlias = Callable[[str, float, Iterator["Shard"]], None]
"""Takes a video, its duration and its shards. It must keep nothing if reading them fails."""


@dataclass(frozen=True)
class Shard:
    """The vectors of some windows in a row. One that was not seen is like the last that was."""

    first: int
    """The number of its first window."""
    packed: Array
    """The embeddings side by side: a byte for each number, and then each window's step."""
    exact: Mapping[str, Floats] = field(default_factory=dict)
    """By descriptor, the vectors that have no known scale to round them to. NaN is unseen."""

    @classmethod
    def of(cls, first: int, vectors: Floats, exact: Mapping[str, Floats] | None = None) -> "Shard":
        """In `vectors`, a window that was not seen has zeros."""
        steps = (np.abs(vectors).max(axis=1, keepdims=True, initial=0) / 127).astype("<f4")
        counts = np.rint(vectors / steps.clip(min=1e-30)).astype(np.int8)
        filled = {
            n: x[_last_seen(~np.isnan(x[:, 0])).clip(min=0)] for n, x in (exact or {}).items()
        }
        return cls(first, np.hstack([counts, steps.view(np.int8)]), filled)

    def logits(self, direction: Floats) -> Array:
        """Each window's product with a direction in the space of the embeddings."""
        steps = self._steps(slice(None))
        logits = steps * (self.packed[:, :-_STEP_BYTES].astype(np.float32) @ direction)
        last_seen = _last_seen(steps > 0)
        return np.where(last_seen >= 0, logits[last_seen], -np.inf)

    def vectors(self, rows: slice) -> Floats:
        return np.asarray(self._steps(rows)[:, np.newaxis] * self.packed[rows, :-_STEP_BYTES])

    def _steps(self, rows: slice) -> Floats:
        return self.packed[rows, -_STEP_BYTES:].copy().view("<f4")[:, 0]


def _last_seen(is_seen: Array) -> Array:
    """For each window, the index of the last one up to it that was seen, or -1."""
    return np.asarray(np.maximum.accumulate(np.where(is_seen, np.arange(len(is_seen)), -1)))


class VectorIndex:
    """Reads the shards of many videos, and first runs those that are new through the pipeline."""

    def __init__(
        self, pipeline: Pipeline, descriptors: Descriptors, sizes: Mapping[str, int], view: View
    ) -> None:
        """`sizes` has the width of each descriptor whose vectors are embeddings."""
        self._pipeline, self._store, self._sizes = pipeline, pipeline.store, sizes
        self._request = Request(extractors_of(descriptors), views=[view])
        self._stage = partial(pool_windows, descriptors, view)
        self._feature_keys = keys = {
            name: stored_key(each.extractors[0].in_view(view), Span(0, WINDOW_MS))
            for name, each in descriptors.items()
        }
        shape = f"{SHARD_WINDOWS}x{WINDOW_MS}"
        self._key = f"pages1/{shape}/{'+'.join(map(keys.__getitem__, sizes))}"
        self._exact_keys = {n: f"exact1/{shape}/{key}" for n, key in keys.items() if n not in sizes}
        self.errors: dict[str, str] = {}
        self.warnings: dict[str, str] = {}

    def read(
        self, videos: Sequence[str | Unreadable], reader: Reader, on_progress: Progress
    ) -> None:
        new: dict[str, int] = {}
        for video in videos:
            if isinstance(video, Unreadable):
                self.errors[str(video.video)] = video.error
                continue
            try:
                self._read_stored(file := VideoFile(video), reader)
            except CacheMissError:
                new[video] = file.stamp.size
            except (VideoError, OSError) as error:
                self.errors[video] = cause(error)
        if new:
            self._read_new(new, reader, on_progress)

    def put(self, content: str, shard: Shard) -> None:
        """In the store, a shard is the features of a span of window numbers."""
        arrays = {
            self._key: shard.packed,
            **{self._exact_keys[n]: x for n, x in shard.exact.items()},
        }
        assert self._store is not None
        span = Span(shard.first, shard.first + SHARD_WINDOWS)
        for key, array in arrays.items():
            self._store.put_features(content, key, span, Features(array, False))

    def _read_stored(self, file: VideoFile, reader: Reader) -> None:
        """The file's size and times vouch for its content, so an edited one is new."""
        if not (self._store and (cache := StoredCache.known(self._store, file)) and cache.info):
            raise CacheMissError

        def stored(key: str, first: int) -> Array:
            found = cache.get(key, Span(first, first + SHARD_WINDOWS))
            if found is None or found.array is None:
                raise CacheMissError
            return found.array

        shards = (
            Shard(
                i, stored(self._key, i), {n: stored(key, i) for n, key in self._exact_keys.items()}
            )
            for i in range(0, window_count(cache.info.duration), SHARD_WINDOWS)
        )
        reader(file.path, cache.info.duration, shards)
        damaged = self._store.damaged_spans(cache.content, self._feature_keys.values())
        if warning := cache.info.with_damage(damaged).warning:
            self.warnings[file.path] = warning

    def _read_new(self, sizes: dict[str, int], reader: Reader, on_progress: Progress) -> None:
        """The time left is estimated from bytes, since lengths are not known beforehand."""
        task, done = f"Watching {len(sizes):,} new video" + "s" * (len(sizes) > 1), 0
        found = self._pipeline.stream(map(VideoInput.of, sizes), self._request, self._stage)

        def advance(of_this_video: int) -> None:
            bar.update(done + of_this_video - bar.n)
            on_progress((done + of_this_video) / total)

        def checked(video: str, batches: Iterable[_Batch | Failed]) -> Iterator[_Batch]:
            for each in batches:
                if isinstance(each, Failed):
                    raise VideoError(each.error)
                info, reached = each[0].info, max(each[0].windows).end_ms / 1000
                if info.warning:
                    self.warnings[video] = info.warning
                advance(int(sizes[video] * reached / max(info.duration, reached)))
                yield each

        with closing(found), meter(task, "B", total := sum(sizes.values())) as bar:
            advance(0)
            for video, results in zip(sizes, found, strict=True):
                try:
                    first = next(batches := checked(video, results))
                    reader(video, first[0].info.duration, self._shards(chain([first], batches)))
                except VideoError as error:
                    self.errors[video] = str(error)
                done += sizes[video]
                advance(0)

    def _shards(self, batches: Iterator[_Batch]) -> Iterator[Shard]:
        first = 0
        while own := [*islice(batches, SHARD_WINDOWS // BATCH_WINDOWS)]:
            embeddings = [_rows(own, name, size, 0) for name, size in self._sizes.items()]
            no_columns = np.zeros((sum(len(batch.windows) for batch, _ in own), 0), np.float32)
            exact = {name: _rows(own, name, 1, np.nan) for name in self._exact_keys}
            shard = Shard.of(first, np.hstack([no_columns, *embeddings]), exact)
            if content := own[0][0].content:
                self.put(content, shard)
            yield shard
            first += SHARD_WINDOWS


def _rows(batches: Sequence[_Batch], name: str, width: int, gap: float) -> Floats:
    """One descriptor's vector of each window. `width` is for where none was seen."""
    seen = {s: v for _, w in batches for s, v in zip(w.spans, w.pooled.values[name], strict=True)}
    blank = np.full(max(map(len, seen.values()), default=width), gap, np.float32)
    return np.stack([seen.get(span, blank) for batch, _ in batches for span in batch.windows])
