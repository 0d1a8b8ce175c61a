"""One video's place in the store."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import Lock
from weakref import WeakValueDictionary

from gerund.errors import VideoError
from gerund.job import Findings, Footage, Job, Row, Wanted
from gerund.store import SpanDescription, Store
from gerund.video.file import VideoFile
from gerund.video.identity import Stamp
from gerund.video.sampling import READER_VERSION, Span
from gerund.video.source import Extent, Source
from gerund.watching import Describer

_TURNS: WeakValueDictionary[object, Lock] = WeakValueDictionary()
_TURNS_LOCK = Lock()


class NotStoredError(Exception):
    pass


class Shelf:
    """For a video that is not stored: it holds nothing and keeps nothing."""

    content: str | None = None
    """The hash that the video is stored under."""

    def extent(self, source: Source) -> Extent:
        return source.extent()

    def row(self, describers: Sequence[Describer], span: Span) -> Row:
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

    def row(self, describers: Sequence[Describer], span: Span) -> Row:
        return stored_row(self._store, self.content, describers, span)

    def put(self, describer: Describer, span: Span, description: SpanDescription) -> None:
        self._file.check_unchanged()  # Or new pictures would be filed under the old content's hash.
        self._store.put_description(self.content, stored_key(describer, span), span, description)


def shelf_for(file: VideoFile, store: Store | None, is_lasting: bool) -> Shelf:
    """A file that is not lasting is known by its content alone."""
    if store is None:
        return Shelf()
    video = store.video_at(file.path, file.stamp)
    if video is None:
        video = file.content()
        if file.is_settled and is_lasting:
            store.put_file(file.path, file.stamp, video)
    return _StoredShelf(store, file, video)


@contextmanager
def turn_at(video: Footage) -> Iterator[None]:
    """Of two threads that want one video, the second waits, and then finds it stored."""
    with _TURNS_LOCK:
        turn = _TURNS.setdefault((video.source, video.part), Lock())
    with turn:
        yield


def stored_footage(video: Footage, job: Job, store: Store) -> tuple[Extent, dict[Span, Row]] | None:
    """Where all of it is stored. It costs one `stat`."""
    if not (isinstance(video.source, str) and (known := known_video(video.source, store))):
        return None

    def rows_of(wanted: Wanted) -> dict[Span, Row]:
        rows = {}
        for span, describers in wanted.items():
            rows[span] = stored_row(store, known[0], describers, span)
            if len(rows[span]) < len(describers):
                raise NotStoredError
        return rows

    extent, spans = video.planned(known[1], job.plan)
    with suppress(NotStoredError):
        return extent, job.gather(spans, rows_of)
    return None


def file_findings(
    path: str, findings: Findings, describers: Sequence[Describer], store: Store | None
) -> None:
    stamp, seen = Stamp.of(path), findings.stamp
    if (stamp.size, stamp.modified_ns) != (seen.size, seen.modified_ns):
        raise VideoError("the worker read another file at this path, or the file has changed since")
    if store is None:
        return
    store.put_extent(findings.content, findings.extent)
    for span, row in findings.rows.items():
        for each in (each for each in describers if each.key in row):
            store.put_description(findings.content, stored_key(each, span), span, row[each.key])
    if findings.is_settled and stamp.is_settled():
        store.put_file(path, stamp, findings.content)


def known_video(path: str, store: Store) -> tuple[str, Extent] | None:
    """The hash and extent of a file that has not changed since it was read."""
    content = store.video_at(path, Stamp.of(path))
    extent = None if content is None else store.extent(content)
    return None if content is None or extent is None else (content, extent)


def stored_row(store: Store, content: str, describers: Sequence[Describer], span: Span) -> Row:
    return {
        each.key: found
        for each in describers
        if (found := store.description(content, stored_key(each, span), span))
    }


def stored_key(describer: Describer, span: Span) -> str:
    return f"{describer.key}/{describer.view(span).key}/r{READER_VERSION}"
