"""Watches one source for as long as it lasts: connects, reconnects, and follows its files."""

import math
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice

import av

from gerund.errors import VideoError, cause
from gerund.features.extractor import View
from gerund.features.inputs import VideoInput
from gerund.features.looks import SCENE_SECONDS
from gerund.features.pipeline import Batches, WindowBatch
from gerund.features.tracks import TRACK, are_alike
from gerund.messages import notice, time_text
from gerund.tasks.timeline import SegmentFinder, TimelineBuilder
from gerund.tasks.watch.events import LONGEST_OUTAGE, EventTracker
from gerund.tasks.watch.folder import Recorded, RecorderFolder
from gerund.tasks.watch.journal import Journal
from gerund.tasks.watch.recordings import CLIP_SECONDS, FileFootage, Footage, Recordings
from gerund.tasks.watch.sources import Located
from gerund.video import live
from gerund.video.quiet import Comparison, DecodingLoad
from gerund.video.reader import VideoFile, unconvertible
from gerund.video.sampling import WINDOW_MS, Span, windows
from gerund.video.stream import PacketStream, StreamOptions

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.5, 5.0  # seconds between two tries to connect
_POLL_SECONDS, _LISTING_SHARE = 0.5, 0.02  # A large folder is listed less often.
_FOLDER_LAG = 60.0  # seconds of delay, for each of which a folder is looked at more sparsely
_REMINDER_SECONDS = 600


@dataclass(frozen=True)
class Shared:
    """What the watchers of one run have in common."""

    batches: Batches
    journal: Journal
    recordings: Recordings | None
    stop: threading.Event
    on_status: Callable[[str, bool], None]
    load: DecodingLoad = field(default_factory=DecodingLoad)


class Watcher:
    def __init__(
        self, source: Located, builder: TimelineBuilder, tracker: EventTracker, shared: Shared
    ) -> None:
        self._source, self._builder, self._tracker, self._shared = source, builder, tracker, shared
        self._stop, self._request = shared.stop, builder.request
        self._problem: str | None = None
        self._is_up, self._was_up, self._down_since = False, False, time.monotonic()
        self._first_size: tuple[int, int] | None = None
        self._size: tuple[int, int] | None = None
        self._skipped, self._reminded = 0.0, -math.inf

    def run(self) -> str | None:
        """Gives the error that ended it, if one did. A camera or a folder never ends."""
        kind, place, address = self._source.kind, self._source.place, self._source.address
        try:
            if kind == "folder":
                self._watch_folder()
            elif kind == "file":
                self._watch_file()
            elif kind == "pipe":
                self._watch_stream(live.pipe(place), on_stall=self._on_stall)
            else:
                self._watch_camera(
                    partial(live.connect, address) if address else partial(live.webcam, place)
                )
        except (VideoError, OSError) as error:
            return cause(error)
        finally:
            self._tracker.end_all()
            self._shared.on_status(self._source.name, False)
        return None

    def _watch_camera(self, connect: Callable[[], AbstractContextManager[live.Feed]]) -> None:
        pause = _SHORTEST_PAUSE
        while not self._stop.is_set():
            try:
                if not self._watch_stream(connect(), on_stall=self._end_stale_events).is_live:
                    return  # It was a recording, which would only be told again.
                problem = "it has ended"
            except VideoError as error:
                problem = str(error)
            pause = _SHORTEST_PAUSE if self._is_up else min(2 * pause, _LONGEST_PAUSE)
            if not self._stop.is_set():
                self._set_down(problem, "; trying again")
            self._stop.wait(pause)

    def _watch_stream(
        self,
        opening: AbstractContextManager[live.Feed],
        on_stall: Callable[[], None] = lambda: None,
        key: str | None = None,
    ) -> PacketStream:
        recordings, margin = self._shared.recordings, 2 * WINDOW_MS / 1000
        history = max(SCENE_SECONDS, recordings.before + CLIP_SECONDS if recordings else 0) + margin
        region = self._builder.region
        comparison = Comparison(
            TRACK.in_view(View(region)).frame_spec(Span(0, WINDOW_MS)), are_alike
        )
        # A region is in the pixels of the first picture, whatever the camera changes to.
        options = StreamOptions(
            history, self._shared.load, comparison, bool(region), self._first_size, on_stall
        )
        with closing(PacketStream(opening, options, self._stop)) as stream:
            video = VideoInput(stream, self._source.place if key else None)

            def noted() -> Iterator[WindowBatch]:
                skipped = 0.0
                with closing(self._shared.batches(video, self._request)) as batches:
                    for batch in batches:
                        self._note_size(stream.size)
                        self._note_skipping(stream.skipped - skipped)
                        skipped = stream.skipped
                        yield batch

            try:
                first = [*islice(batches := noted(), 1)]
                if self._source.address and not stream.is_live:
                    key = self._source.name  # A download that breaks off is played again.
                self._follow(video, chain(first, batches), lambda _: stream, key, {})
            except av.FFmpegError as error:
                raise unconvertible(error) from None
            finally:
                self._tracker.leave(is_done=not (self._stop.is_set() or stream.error))
        if stream.error and not self._stop.is_set():
            raise VideoError(stream.error)
        return stream

    def _watch_file(self) -> None:
        path = self._source.place
        key = _key_of(path)
        if live.may_grow(path) and not live.can_be_read_early(path):
            notice(f"{self._source.name} cannot be read yet; waiting until more of it is written")
            while live.may_grow(path) and not live.can_be_read_early(path):
                if self._stop.wait(_POLL_SECONDS):
                    return
        if live.may_grow(path):
            self._watch_stream(live.growing_file(path, self._stop), key=key)
            return
        # Only what was begun while it grew is resumed. Any other file is played from its start.
        self._follow_file(path, key if key == self._tracker.key else None, {})
        self._tracker.leave(is_done=not self._stop.is_set())

    def _watch_folder(self) -> None:
        name = self._source.name
        folder, due = RecorderFolder(self._source.place, name, self._shared.journal), 0.0
        last: str | None = None
        listed = time.monotonic()
        while not self._stop.is_set():
            earlier, listed = listed, time.monotonic()
            try:
                files = folder.complete_files()
                self._set_up()
            except VideoError as error:
                files = []
                self._set_down(str(error), "; trying again")
            pause = max((time.monotonic() - listed) / _LISTING_SHARE, _POLL_SECONDS)
            # The one that a crash interrupted comes first, while its progress is still known.
            for file in sorted(files, key=lambda each: _key_of(each.path) != self._tracker.key):
                if last and os.path.dirname(last) != os.path.dirname(file.path):
                    self._tracker.end_all()  # That is another camera's.
                # It is behind only if it is slower than the recorder, however many files wait.
                due, last = max(due, earlier), file.path
                stride = 1 + int(max(time.monotonic() - due, 0) / _FOLDER_LAG)
                due += self._watch_recorded(folder, file, stride)
                if self._stop.is_set():
                    return
            if not files and not (folder.has_more_beside(last) if last else folder.has_more):
                self._tracker.end_all()
            self._stop.wait(pause)

    def _watch_recorded(self, folder: RecorderFolder, file: Recorded, stride: int) -> float:
        """Gives its duration."""
        try:
            duration = self._follow_file(file.path, _key_of(file.path), file.told, stride)
            told = self._tracker.told
        except (VideoError, OSError) as error:
            if folder.put_off(file):
                return 0
            notice(f"{file.path}: {cause(error)}")
            duration, told = 0, file.told
        is_done = not self._stop.is_set()
        self._tracker.leave(is_done, folder.finish(file, told) if is_done else None)
        self._note_skipping(duration - duration / stride)
        return duration

    def _follow_file(
        self, path: str, key: str | None, told: Mapping[str, float], stride: int = 1
    ) -> float:
        request = replace(self._request, sampler=lambda seconds: windows(seconds)[::stride])
        video, file = VideoInput.of(path), VideoFile(path)
        with closing(file), closing(self._shared.batches(video, request)) as batches:
            last = self._follow(video, batches, partial(FileFootage, file), key, told)
        if last and last.info.warning:
            notice(f"{path}: {last.info.warning}")
        return last.info.duration if last else 0

    def _follow(
        self,
        video: VideoInput,
        batches: Iterator[WindowBatch],
        footage: Callable[[float], Footage],
        key: str | None,
        told: Mapping[str, float],
    ) -> WindowBatch | None:
        """Gives the last batch. `footage` is made from the duration, once that is known."""
        if not (batch := next(batches, None)):
            return None
        finder, reached = SegmentFinder(self._builder, batch), 0.0
        self._tracker.begin(footage(batch.info.duration), key, told)
        for batch, pooled in self._builder.pool(video, chain([batch], batches)):  # noqa: B020
            if pooled.spans:
                self._set_up()
            _, settled = finder.add(batch, pooled)
            reached = max(batch.windows).end_ms / 1000
            self._tracker.update(settled, *finder.begun(), reached)
            if self._stop.is_set():
                break
        self._tracker.update(finder.finish(), (), reached, reached)
        return batch

    def _set_up(self) -> None:
        if not self._is_up:
            outage = time_text(time.monotonic() - self._down_since, 0)
            again = f" again, after {outage}" if self._problem and self._was_up else ""
            if again or self._source.kind != "file":
                notice(f"watching {self._source.name}{again}")
            self._is_up, self._was_up, self._problem = True, True, None
            self._shared.on_status(self._source.name, True)

    def _set_down(self, problem: str, outlook: str = "") -> None:
        if self._is_up:
            self._is_up, self._down_since = False, time.monotonic()
            self._shared.on_status(self._source.name, False)
        if problem != self._problem:
            self._problem = problem
            notice(f"{self._source.name} is down: {problem}{outlook}")
        self._end_stale_events()

    def _end_stale_events(self) -> None:
        if time.monotonic() - self._down_since > LONGEST_OUTAGE:
            self._tracker.end_all()

    def _on_stall(self) -> None:
        self._set_down("it sends no pictures")
        self._tracker.end_all()

    def _note_size(self, size: tuple[int, int] | None) -> None:
        if size and self._size and size != self._size:
            notice("{} now sends pictures of {} x {}".format(self._source.name, *size))
        self._size, self._first_size = size or self._size, self._first_size or size

    def _note_skipping(self, seconds: float) -> None:
        self._skipped += seconds
        if self._skipped and time.monotonic() - self._reminded > _REMINDER_SECONDS:
            notice(
                f"this machine cannot keep up, and looks at {self._source.name} less often: "
                f"{self._skipped:.0f} s were passed over"
            )
            self._skipped, self._reminded = 0, time.monotonic()


def _key_of(path: str) -> str | None:
    """It stays the same while the file grows."""
    with suppress(OSError):
        return f"{os.path.abspath(path)}:{os.stat(path).st_ino}"
    return None
