"""The index that search reads: each video's window vectors, in shards of about 40 minutes.

It is made from the stored features and lies beside them in the store, under keys of its own.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, count, islice
from typing import TypeAlias

import numpy as np

from gerund.errors import VideoError, cause
from gerund.features.cache import CacheMissError, StoredCache, stored_key
from gerund.features.extractor import View, damaged_among
from gerund.features.inputs import VideoInput
from gerund.features.pipeline import BATCH_WINDOWS, Failed, Pipeline, Progress, Request, WindowBatch
from gerund.features.tracks import TRACK
from gerund.linalg import Array, Floats
from gerund.messages import meter
from gerund.scoring.pooling import (
    Descriptors,
    PooledWindows,
    extractors_of,
    follows_motion,
    pool_windows,
)
from gerund.store import Features
from gerund.video.discovery import Unreadable
from gerund.video.reader import VideoFile
from gerund.video.sampling import WINDOW_MS, Region, Span, window

SHARD_WINDOWS = 128 * BATCH_WINDOWS

_STEP_BYTES = 4

_Batch: TypeAlias = tuple[WindowBatch, PooledWindows]
_Row: TypeAlias = tuple[Span, Region | None, Mapping[str, Floats]]
Reader: TypeAlias = Callable[[str, float, Iterator["Shard"]], None]
"""Takes a video, its duration and its shards. It must keep nothing if reading them fails."""


@dataclass(frozen=True)
class Shard:
    """The vectors of some windows in a row. One that was not seen is like the last that was.

    Where the windows follow the motion, each of their subjects has a row.
    """

    first: int
    """The number of its first window."""
    packed: Array
    """The embeddings side by side: a byte for each number, and then each window's step."""
    exact: Mapping[str, Floats] = field(default_factory=dict)
    """By descriptor, the vectors that have no known scale to round them to. NaN is unseen."""
    places: Array | None = None
    """Where the windows follow the motion: each row's span, and its subject's box or zeros."""

    @classmethod
    def of(
        cls,
        first: int,
        vectors: Floats,
        exact: Mapping[str, Floats] | None = None,
        places: Array | None = None,
    ) -> "Shard":
        """In `vectors`, a window that was not seen has zeros."""
        steps = (np.abs(vectors).max(axis=1, keepdims=True, initial=0) / 127).astype("<f4")
        counts = np.rint(vectors / steps.clip(min=1e-30)).astype(np.int8)
        filled = {
            n: x[_last_seen(~np.isnan(x[:, 0])).clip(min=0)] for n, x in (exact or {}).items()
        }
        return cls(first, np.hstack([counts, steps.view(np.int8)]), filled, places)

    def span(self, first: int, last: int, duration: float) -> Span:
        """From the start of one row to the end of another."""
        if self.places is None:
            return Span(
                window(self.first + first, duration)[0], window(self.first + last, duration)[1]
            )
        return Span(int(self.places[first, 0]), int(self.places[last, 1]))

    def box(self, row: int) -> Region | None:
        if self.places is None or not self.places[row, -1]:
            return None
        return Region(*self.places[row, 2:].tolist())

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
        self,
        pipeline: Pipeline,
        descriptors: Descriptors,
        sizes: Mapping[str, int],
        view: View,
        unread: Collection[str] = (),
    ) -> None:
        """`sizes` has the width of each descriptor whose vectors are embeddings.

        The vectors of the `unread` descriptors are stored, but a stored shard comes without them.
        """
        self._follows, self._unread = follows_motion(descriptors), unread
        self._halved = [n for n, each in descriptors.items() if each.capabilities.follows_motion]
        self._pipeline, self._store, self._sizes = pipeline, pipeline.store, sizes
        self._request = Request(
            extractors_of(descriptors), views=[view], follows_motion=self._follows
        )
        self._stage = partial(pool_windows, descriptors, view)
        keys = {
            name: stored_key(each.extractors[0].in_view(view), Span(0, WINDOW_MS))
            for name, each in descriptors.items()
        }
        track = stored_key(TRACK.in_view(view), Span(0, WINDOW_MS))
        shape = f"{SHARD_WINDOWS}x{WINDOW_MS}" + f"/followed2/{track}" * self._follows
        self._places_key = f"places1/{shape}"
        # A close-up's key depends on its crop, so the index notes the damaged spans itself.
        self._damage_key = f"damage1/{shape}/{'+'.join(keys.values())}"
        self._damage_keys = [self._damage_key] if self._follows else [*keys.values()]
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
        arrays |= {} if shard.places is None else {self._places_key: shard.places}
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

        def shards(duration: float) -> Iterator[Shard]:
            for i in count(0, SHARD_WINDOWS):
                exact = {
                    n: stored(k, i) for n, k in self._exact_keys.items() if n not in self._unread
                }
                places = stored(self._places_key, i) if self._follows else None
                yield (shard := Shard(i, stored(self._key, i), exact, places))
                if shard.span(0, len(shard.packed) - 1, duration).end_ms >= round(1000 * duration):
                    return

        reader(file.path, cache.info.duration, shards(cache.info.duration))
        damaged = self._store.damaged_spans(cache.content, self._damage_keys)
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
            rows = [row for batch in own for row in _rows(*batch)]
            embeddings = [_column(rows, name, size, 0) for name, size in self._sizes.items()]
            exact = {name: _column(rows, name, 1, np.nan) for name in self._exact_keys}
            exact |= {name: exact[name].astype(np.float16) for name in self._halved}
            places = [(*span, *(box or (0, 0, 0, 0))) for span, box, _ in rows]
            vectors = np.hstack([np.zeros((len(rows), 0), np.float32), *embeddings])
            shard = Shard.of(first, vectors, exact, np.array(places) if self._follows else None)
            if content := own[0][0].content:
                self._put_damage(content, [batch for batch, _ in own])
                self.put(content, shard)
            yield shard
            first += SHARD_WINDOWS

    def _put_damage(self, content: str, batches: Sequence[WindowBatch]) -> None:
        assert self._store is not None
        for batch in batches if self._follows else ():
            for span in damaged_among(batch.windows):
                self._store.put_features(content, self._damage_key, span, Features(None, True))


def _rows(batch: WindowBatch, windows: PooledWindows) -> list[_Row]:
    """One for each subject of each window. A window that was not seen has no vectors."""
    values, boxes = windows.pooled.values, windows.pooled.boxes
    rows = [(s, boxes[i], {n: values[n][i] for n in values}) for i, s in enumerate(windows.spans)]
    rows += [(span, None, {}) for span in batch.windows if span not in windows.spans]
    return sorted(rows, key=lambda row: row[0])


def _column(rows: Sequence[_Row], name: str, width: int, gap: float) -> Floats:
    """One descriptor's vector of each row. `width` is for where none was seen."""
    vectors = [own.get(name) for *_, own in rows]
    blank = np.full(next((len(v) for v in vectors if v is not None), width), gap, np.float32)
    return np.stack([blank if each is None else each for each in vectors])
