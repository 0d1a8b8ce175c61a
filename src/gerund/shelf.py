"""One video's place in the store."""

from collections.abc import Sequence
from threading import Event

from gerund.store import SpanDescription, Store
from gerund.video.file import VideoFile
from gerund.video.identity import Stamp, content_hash
from gerund.video.sampling import READER_VERSION, Span
from gerund.video.source import Extent, Source
from gerund.watching import Describer

_QUICKLY_HASHED_BYTES = 50_000_000


class Shelf:
    """For a video that is not stored: it holds nothing and keeps nothing."""

    content: str | None = None
    """The hash that the video is stored under."""

    def extent(self, source: Source) -> Extent:
        return source.extent()

    def row(self, describers: Sequence[Describer], span: Span) -> dict[str, SpanDescription]:
        """What is stored of the span, by describer's key."""
        return {}

    def put(self, describer: Describer, span: Span, description: SpanDescription) -> None:
        pass


class _StoredShelf(Shelf):
    content: str

    def __init__(self, store: Store, file: VideoFile, video: str) -> None:
        self._store, self._file, self.content = store, file, video

    def extent(self, source: Source) -> Extent:
        extent = self._store.extent(self.content)
        if extent is None:
            extent = source.extent()
            self._file.check_unchanged()
            self._store.put_extent(self.content, extent)
        return extent

    def row(self, describers: Sequence[Describer], span: Span) -> dict[str, SpanDescription]:
        return stored_row(self._store, self.content, describers, span)

    def put(self, describer: Describer, span: Span, description: SpanDescription) -> None:
        self._file.check_unchanged()  # Or new pictures would be filed under the old content's hash.
        self._store.put_description(self.content, stored_key(describer, span), span, description)


def shelf_for(file: VideoFile, store: Store | None, stop: Event) -> Shelf:
    if store is None:
        return Shelf()
    video = store.video_at(file.path, file.stamp)
    if video is None:
        if file.stamp.size > _QUICKLY_HASHED_BYTES:
            file.check_header()
        is_settled = file.stamp.is_settled()
        video = content_hash(file.path, stop)
        file.check_unchanged()
        if is_settled:
            store.put_file(file.path, file.stamp, video)
    return _StoredShelf(store, file, video)


def known_video(path: str, store: Store) -> tuple[str, Extent] | None:
    """The hash and extent of a file that has not changed since it was read."""
    content = store.video_at(path, Stamp.of(path))
    extent = None if content is None else store.extent(content)
    return None if content is None or extent is None else (content, extent)


def stored_row(
    store: Store, content: str, describers: Sequence[Describer], span: Span
) -> dict[str, SpanDescription]:
    return {
        each.key: found
        for each in describers
        if (found := store.description(content, stored_key(each, span), span))
    }


def stored_key(describer: Describer, span: Span) -> str:
    return f"{describer.key}/{describer.view(span).key}/r{READER_VERSION}"
