"""Each video's windows, packed so that a search reads an hour in a few rows.

It is made from the stored descriptions and lies beside them, under a key of its own.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gerund.job import Job
from gerund.shelf import stored_key
from gerund.shift import STRETCH_SPANS
from gerund.store import SpanDescription, Store
from gerund.vectors import Array, Floats
from gerund.video.sampling import WINDOW_MS, Span, window_count

PAGE_WINDOWS = 128 * STRETCH_SPANS

_STEP_BYTES = 4


@dataclass(frozen=True)
class Page:
    """Some windows in a row: a byte for each number of their vectors, and each one's step."""

    first: int
    """The number of its first window."""
    packed: Array

    @classmethod
    def of(cls, first: int, vectors: Floats) -> "Page":
        """A window that was not seen has a vector of zeros."""
        steps = (np.abs(vectors).max(axis=1, keepdims=True) / 127).astype("<f4")
        counts = np.rint(vectors / steps.clip(min=1e-30)).astype(np.int8)
        return cls(first, np.hstack([counts, steps.view(np.int8)]))

    def logits(self, query: Floats) -> Array:
        """A window that was not seen, as between keyframes, is like the last one that was."""
        steps = self._steps(slice(None))
        logits = steps * (self.packed[:, :-_STEP_BYTES].astype(np.float32) @ query)
        last_seen = np.maximum.accumulate(np.where(steps > 0, np.arange(len(steps)), -1))
        return np.where(last_seen >= 0, logits[last_seen], -np.inf)

    def vectors(self, places: slice) -> Floats:
        return np.asarray(self._steps(places)[:, np.newaxis] * self.packed[places, :-_STEP_BYTES])

    def _steps(self, places: slice) -> Floats:
        return self.packed[places, -_STEP_BYTES:].copy().view("<f4")[:, 0]


class Catalogue:
    """In the store, a page is the description of a span of window numbers."""

    def __init__(self, store: Store, job: Job) -> None:
        self._keys = keys = [stored_key(each, Span(0, WINDOW_MS)) for each in job.describers]
        self._store, self._key = store, f"pages1/{PAGE_WINDOWS}x{WINDOW_MS}/{'+'.join(keys)}"

    def pages(self, content: str, duration: float) -> Iterator[Page | None]:
        """None for one that is not stored."""
        for first in range(0, window_count(duration), PAGE_WINDOWS):
            found = self._store.description(content, self._key, Span(first, first + PAGE_WINDOWS))
            yield None if found is None or found.array is None else Page(first, found.array)

    def damaged_spans(self, content: str) -> list[Span]:
        return self._store.damaged_spans(content, self._keys)

    def put(self, content: str, page: Page) -> None:
        span = Span(page.first, page.first + PAGE_WINDOWS)
        self._store.put_description(content, self._key, span, SpanDescription(page.packed, False))


def window_vectors(
    spans: Sequence[Span],
    seen: Sequence[Span],
    summaries: Mapping[str, Sequence[Floats]],
    size: int,
) -> Floats:
    """Those of all the descriptors, side by side."""
    vectors = np.zeros((len(spans), size), np.float32)
    if seen:
        vectors[[*map(spans.index, seen)]] = np.hstack([*summaries.values()])
    return vectors
