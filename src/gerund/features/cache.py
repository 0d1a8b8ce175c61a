"""Where the pipeline looks for one video's features before it computes them, and keeps them."""

from collections.abc import Sequence

from gerund.errors import VideoError
from gerund.features.extractor import Extractor, FrameExtractor, Wanted, WindowFeatures, Windows
from gerund.store import Features, Store
from gerund.video.identity import Stamp
from gerund.video.reader import VideoFile
from gerund.video.sampling import READER_VERSION, Span
from gerund.video.source import VideoInfo


class CacheMissError(Exception):
    """Something would have to be read from the video, where only the cache was to be asked."""


class VideoCache:
    """One video's cached features. This base holds nothing, for a video that is not stored."""

    content: str | None = None
    """The hash that the video is stored under."""
    info: VideoInfo | None = None

    def get(self, key: str, span: Span) -> Features | None:
        return None

    def put(self, key: str, span: Span, features: Features) -> None:
        pass

    def put_info(self, info: VideoInfo, file: VideoFile) -> None:
        pass

    def window(self, extractors: Sequence[Extractor], span: Span) -> WindowFeatures:
        """Whichever of the extractors' features are here."""
        found = ((each.feature_key, self.get(stored_key(each, span), span)) for each in extractors)
        return {key: features for key, features in found if features}

    def windows(self, wanted: Wanted) -> Windows:
        """All that is wanted, in order. Raises `CacheMissError` at the first gap."""
        for span, extractors in wanted.items():
            if len(window := self.window(extractors, span)) < len(extractors):
                raise CacheMissError
            yield span, window


class StoredCache(VideoCache):
    """A file's rows in the store. They are filed under its content, so a copy shares them."""

    content: str

    def __init__(self, store: Store, file: VideoFile, content: str) -> None:
        self._store, self._file, self.content = store, file, content
        self.info = store.info(content)

    @classmethod
    def known(cls, store: Store, file: VideoFile) -> "StoredCache | None":
        """For a file that has not changed since it was hashed. Nothing of it is read."""
        content = store.video_at(file.path, file.stamp)
        return None if content is None else cls(store, file, content)

    @classmethod
    def hashed(cls, store: Store, file: VideoFile, is_lasting: bool) -> "StoredCache":
        """The path of a file that is not lasting is not remembered."""
        content = file.content()
        if file.is_settled and is_lasting:
            store.put_file(file.path, file.stamp, content)
        return cls(store, file, content)

    def get(self, key: str, span: Span) -> Features | None:
        return self._store.features(self.content, key, span)

    def put(self, key: str, span: Span, features: Features) -> None:
        self._file.check_unchanged()  # Or new frames would be filed under the old content's hash.
        self._store.put_features(self.content, key, span, features)

    def put_info(self, info: VideoInfo, file: VideoFile) -> None:
        file.check_unchanged()
        self._store.put_info(self.content, info)


class RemoteCache(VideoCache):
    """A file's features in memory. A worker's pipeline fills it, and the driver's reads it."""

    def __init__(self) -> None:
        self._features: dict[tuple[str, Span], Features] = {}

    def get(self, key: str, span: Span) -> Features | None:
        return self._features.get((key, span))

    def put(self, key: str, span: Span, features: Features) -> None:
        self._features[key, span] = features

    def put_info(self, info: VideoInfo, file: VideoFile) -> None:
        self.info, self.content = info, file.content()
        self.stamp, self._was_settled = file.stamp, file.is_settled

    def save(self, path: str, store: Store | None) -> None:
        """On the driver, checks that the worker read this very file, and stores what it found."""
        stamp = Stamp.of(path)
        if (stamp.size, stamp.modified_ns) != (self.stamp.size, self.stamp.modified_ns):
            raise VideoError(
                "the worker read another file at this path, or the file has changed since"
            )
        if store and self.content and self.info:
            store.put_info(self.content, self.info)
            for (key, span), features in self._features.items():
                store.put_features(self.content, key, span, features)
            if self._was_settled and stamp.is_settled():
                store.put_file(path, stamp, self.content)


def stored_key(extractor: Extractor, span: Span) -> str:
    steps = extractor.preprocessing if isinstance(extractor, FrameExtractor) else ""
    return f"{extractor.key}/{extractor.frame_spec(span).key}{steps}/r{READER_VERSION}"
