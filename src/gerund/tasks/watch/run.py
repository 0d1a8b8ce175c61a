"""Runs a watcher for each source and a delivery for each receiver, and yields the events."""

import math
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from gerund.errors import UsageError, VideoError, require
from gerund.features.pipeline import Pipeline
from gerund.files import File
from gerund.messages import notice
from gerund.results import Event
from gerund.tasks.timeline import TimelineBuilder
from gerund.tasks.watch.events import EventTracker
from gerund.tasks.watch.journal import Journal
from gerund.tasks.watch.receivers import Command, Receiver, Webhook, deliver
from gerund.tasks.watch.recordings import Recordings
from gerund.tasks.watch.sources import Located
from gerund.tasks.watch.watcher import Shared, Watcher

if TYPE_CHECKING:
    from gerund.tasks.watch.mqtt import Broker

_CALLER = "the caller"
_POLL_SECONDS = 0.2
_PARTING_SECONDS = 5.0  # that the receivers may take without progress, once the watching is over
_LONGEST_BEFORE = 120


@dataclass(frozen=True)
class WatchOptions:
    """As `Recognizer.watch` explains them."""

    cooldown: float
    webhook: str | None
    mqtt: str | None
    command: str | Sequence[str] | None
    keep: File | None
    keep_gb: float
    before: float

    def __post_init__(self) -> None:
        for value, most, rule in (
            (self.cooldown, math.inf, "the cooldown must be seconds from 0 up"),
            (self.before, _LONGEST_BEFORE, f"a clip begins 0 to {_LONGEST_BEFORE} s before"),
            (self.keep_gb or -1, math.inf, "the cap on kept files must be gigabytes above 0"),
        ):
            if not (isinstance(value, int | float) and 0 <= value <= most):
                raise UsageError(f"{rule}, not {value!r}")


class Watch:
    """Making one checks everything, and contacts nothing."""

    def __init__(self, sources: Sequence[Located], options: WatchOptions) -> None:
        self.sources, self._cooldown = sources, options.cooldown
        self._broker: Broker | None = None
        if options.mqtt is not None:
            require("watch", "MQTT", "paho")
            from gerund.tasks.watch import mqtt

            self._broker = mqtt.Broker(options.mqtt)
        self._receivers: list[Receiver] = [self._broker] if self._broker else []
        self._receivers += [] if options.webhook is None else [Webhook(options.webhook)]
        self._receivers += [] if options.command is None else [Command(options.command)]
        self._recordings: Recordings | None = None
        if options.keep is not None:
            for each in sources:
                kept, watched = Path(options.keep).resolve(), Path(each.place).resolve()
                if each.kind == "folder" and kept.is_relative_to(watched):
                    raise UsageError(
                        f"clips in {options.keep} would be watched too; keep them elsewhere"
                    )
            self._recordings = Recordings(options.keep, options.keep_gb, options.before)
        self._crashes: list[BaseException] = []

    def events(
        self,
        builders: Sequence[TimelineBuilder],
        pipeline: Pipeline,
        uses_store: bool,
        stop: threading.Event | None,
    ) -> Generator[Event, None, None]:
        """`builders` has one for each source."""
        names = [each.name for each in self.sources]
        journal = Journal(names, [_CALLER, *(each.name for each in self._receivers)])
        extractors = [each for builder in builders for each in builder.request.all_extractors]
        errors: list[str] = []
        with ExitStack() as stack:
            stack.enter_context(journal.locked())
            trackers = [EventTracker(n, self._cooldown, journal, self._recordings) for n in names]
            self._forget_replays(journal, trackers)
            if self._broker:
                ongoing = {
                    name: {action: action in tracker.ongoing for action in builder.names}
                    for name, builder, tracker in zip(names, builders, trackers, strict=True)
                }
                stack.enter_context(self._broker.connected(ongoing))
            stack.enter_context(self._delivering(journal))
            batches = stack.enter_context(pipeline.sharing(extractors, uses_store))
            on_status = self._broker.set_status if self._broker else lambda name, is_up: None
            shared = Shared(batches, journal, self._recordings, threading.Event(), on_status)

            def watch(source: Located, builder: TimelineBuilder, tracker: EventTracker) -> None:
                if error := Watcher(source, builder, tracker, shared).run():
                    errors.append(f"{source.name}: {error}")
                    if len(names) > 1:  # The others may go on for months.
                        notice(errors[-1])

            threads = [
                self._started(partial(watch, *each), journal)
                for each in zip(self.sources, builders, trackers, strict=True)
            ]
            try:
                yield from self._taken(journal, threads, stop or threading.Event(), shared.stop)
            finally:
                shared.stop.set()
                for each in threads:
                    each.join()
        if self._crashes:
            raise self._crashes[0]
        if errors:
            raise VideoError(
                errors[0] if len(names) == 1 else f"{len(errors)} of the sources failed"
            )

    def _taken(
        self,
        journal: Journal,
        threads: Sequence[threading.Thread],
        asked: threading.Event,
        stop: threading.Event,
    ) -> Iterator[Event]:
        """The caller is one more receiver, so it neither holds up the watching nor misses any."""
        while True:
            if asked.is_set() or self._crashes:
                stop.set()
            is_over = not any(each.is_alive() for each in threads)
            if waiting := journal.next_for(_CALLER, 0 if is_over else _POLL_SECONDS):
                try:
                    yield waiting.event
                finally:
                    journal.delivered(waiting)
            elif is_over:
                return

    def _forget_replays(self, journal: Journal, trackers: Sequence[EventTracker]) -> None:
        """A complete file is played from its start, so what an earlier caller left would repeat."""
        for source, tracker in zip(self.sources, trackers, strict=True):
            if source.kind == "file" and tracker.key is None:
                tracker.end_all()
                journal.discard(_CALLER, [source.name])

    @contextmanager
    def _delivering(self, journal: Journal) -> Iterator[None]:
        ending, stop = threading.Event(), threading.Event()
        deliveries = (partial(deliver, each, journal, ending, stop) for each in self._receivers)
        threads = [self._started(each, journal) for each in deliveries]
        try:
            yield
        finally:
            ending.set()
            journal.wake()
            deadline = time.monotonic() + _PARTING_SECONDS
            for receiver, thread in zip(self._receivers, threads, strict=True):
                count = journal.count(receiver.name)
                thread.join(max(deadline - time.monotonic(), 0))
                while count > (count := journal.count(receiver.name)) and thread.is_alive():
                    thread.join(_PARTING_SECONDS)
                if count:
                    notice(f"left for {receiver.name} until the next run: {count:,} events")
            stop.set()

    def _started(self, work: Callable[[], None], journal: Journal) -> threading.Thread:
        def run() -> None:
            try:
                work()
            except BaseException as error:  # It is raised on the caller's thread.
                self._crashes.append(error)
            journal.wake()

        (thread := threading.Thread(target=run, name="gerund-watch", daemon=True)).start()
        return thread
