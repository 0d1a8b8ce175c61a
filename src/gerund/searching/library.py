"""Reading the pages of many videos, and first describing those that are new."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from typing import TypeAlias

import numpy as np

from gerund import pipeline
from gerund.errors import VideoError, cause
from gerund.job import Job, Stretch
from gerund.messages import meter
from gerund.searching.catalogue import PAGE_WINDOWS, Catalogue, Page, window_vectors
from gerund.shelf import NotStoredError, known_video
from gerund.shift import STRETCH_SPANS
from gerund.store import Store
from gerund.video.discovery import Unreadable
from gerund.video.identity import Stamp

Reader: TypeAlias = Callable[[str, float, Iterator[Page]], None]
"""Takes a video, its duration and its pages. It must keep nothing if reading them fails."""


class Library:
    def __init__(
        self, job: Job, store: Store | None, vector_size: int, on_progress: Callable[[float], None]
    ) -> None:
        self._job, self._store, self._vector_size = job, store, vector_size
        self._catalogue = store and Catalogue(store, job)
        self._on_progress = on_progress
        self.errors: dict[str, str] = {}
        self.warnings: dict[str, str] = {}

    def read(self, videos: Sequence[str | Unreadable], reader: Reader) -> None:
        new: dict[str, int] = {}
        for video in videos:
            if isinstance(video, Unreadable):
                self.errors[str(video.video)] = video.error
                continue
            try:
                size = Stamp.of(video).size
                self._read_stored(video, reader)
            except NotStoredError:
                new[video] = size
            except (VideoError, OSError) as error:
                self.errors[video] = cause(error)
        if new:
            self._read_new(new, reader)

    def _read_stored(self, video: str, reader: Reader) -> None:
        """The file's size and times vouch for its content, so an edited one is new."""
        if not (self._store and self._catalogue and (known := known_video(video, self._store))):
            raise NotStoredError
        content, extent = known
        reader(
            video, extent.duration, map(_stored, self._catalogue.pages(content, extent.duration))
        )
        if warning := extent.with_damage(self._catalogue.damaged_spans(content)).warning:
            self.warnings[video] = warning

    def _read_new(self, sizes: dict[str, int], reader: Reader) -> None:
        """The time left is judged by bytes, since lengths are not known beforehand."""
        task = f"Watching {len(sizes):,} new video" + "s" * (len(sizes) > 1)
        with (
            closing(pipeline.stream(sizes, self._job)) as stretches,
            meter(task, "B", total := sum(sizes.values())) as bar,
        ):
            done = 0

            def advance(of_this_video: int) -> None:
                bar.update(done + of_this_video - bar.n)
                self._on_progress((done + of_this_video) / total)

            advance(0)
            for (video, size), first in zip(sizes.items(), stretches, strict=True):
                try:
                    own = self._own(video, chain([first], stretches), advance, size)
                    reader(video, _duration(first), self._pages(own))
                except VideoError as error:
                    self.errors[video] = str(error)
                done += size
                advance(0)

    def _own(
        self,
        video: str,
        stretches: Iterator[Stretch | Unreadable],
        advance: Callable[[int], None],
        size: int,
    ) -> Iterator[Stretch]:
        for stretch in stretches:
            if isinstance(stretch, Unreadable):
                raise VideoError(stretch.error)
            if stretch.extent.warning:
                self.warnings[video] = stretch.extent.warning
            reached = stretch.spans[-1].end_ms / 1000
            advance(int(size * reached / max(stretch.extent.duration, reached)))
            yield stretch
            if stretch.is_last:
                return

    def _pages(self, stretches: Iterator[Stretch]) -> Iterator[Page]:
        first = 0
        while own := [*islice(stretches, PAGE_WINDOWS // STRETCH_SPANS)]:
            vectors = [window_vectors(s.spans, s.seen, s.summaries, self._vector_size) for s in own]
            page = Page.of(first, np.vstack(vectors))
            if self._catalogue and own[0].content:
                self._catalogue.put(own[0].content, page)
            yield page
            first += PAGE_WINDOWS


def _stored(page: Page | None) -> Page:
    if page is None:
        raise NotStoredError
    return page


def _duration(first: Stretch | Unreadable) -> float:
    return 0 if isinstance(first, Unreadable) else first.extent.duration
