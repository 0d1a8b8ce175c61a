"""Work that may take long: each on a thread of its own, with its progress, and to be cancelled."""

import logging
import secrets
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from threading import Lock, Thread, current_thread
from typing import Any, Literal

from gerund.errors import GerundError, cause
from gerund.messages import log
from gerund.web.library import ApiError, LibraryVideo

MAX_RUNNING, MAX_KEPT, MAX_ROWS_AT_ONCE = 32, 16, 1000


class Job(Thread):
    """One piece of work on its own thread. The API calls it a task, and polls it for rows."""

    def __init__(self, kind: str, work: Callable[["Job"], None]) -> None:
        super().__init__(name=f"gerund-{kind}", daemon=True)
        self.id, self.kind, self._work = secrets.token_hex(8), kind, work
        self.state: Literal["running", "done", "cancelled", "failed"] = "running"
        self.progress: float | None = None
        """From 0 to 1. None while the models are fetched and the actions are read."""
        self.message: str | None = None
        self.error: str | None = None
        self.actions: tuple[str, ...] = ()
        self.videos: Sequence[LibraryVideo] = ()
        """Those that it is to label."""
        self.lapsed: list[dict[str, Any]] = []
        """Corrections that the change to these actions has put out of use."""
        self.stretches: list[dict[str, Any]] = []
        """For a timeline, the corrected stretches of its video."""
        self.rows: list[dict[str, Any]] = []

    def run(self) -> None:
        try:
            with suppress(CancelledError):
                self._work(self)
                self.advance(1)
                self.state = "done"
        except Exception as error:
            self.error = str(error) if isinstance(error, GerundError) else cause(error)
            self.state = "failed"
            if not isinstance(error, GerundError | OSError):
                raise

    def advance(self, progress: float) -> None:
        """The work calls it often, and is stopped by it."""
        if self.state == "cancelled":
            raise CancelledError
        self.progress, self.message = round(min(progress, 1), 4), None

    def cancel(self) -> None:
        if self.state == "running":
            self.state = "cancelled"

    def to_dict(self, after: int = 0) -> dict[str, Any]:
        """It counts as running until its last row has been given."""
        state = self.state  # Before the rows, which are all there once it has changed.
        rows = self.rows[after : after + MAX_ROWS_AT_ONCE + 1]
        return {
            "id": self.id,
            "state": "running" if len(rows) > MAX_ROWS_AT_ONCE else state,
            "progress": self.progress,
            "message": self.message,
            "error": self.error,
            "actions": self.actions,
            "lapsed": self.lapsed,
            "stretches": self.stretches,
            "rows": rows[:MAX_ROWS_AT_ONCE],
        }


class Jobs(logging.Handler):
    """The running and latest jobs. As a log handler, it shows a job's notices as its message."""

    def __init__(self) -> None:
        super().__init__()
        self._tasks: dict[str, Job] = {}
        self._changing = Lock()
        log.addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        if isinstance(job := current_thread(), Job):
            job.message = record.getMessage()

    def close(self) -> None:
        log.removeHandler(self)
        for job in [*self._tasks.values()]:
            job.cancel()
        super().close()

    def start(self, kind: str, work: Callable[[Job], None]) -> Job:
        with self._changing:
            ended = [each for each in self._tasks.values() if not each.is_alive()]
            if len(self._tasks) - len(ended) >= MAX_RUNNING:
                raise ApiError(429, f"{MAX_RUNNING} tasks are running; wait, or cancel some")
            for own_kind in {each.kind for each in ended}:
                for old in [each for each in ended if each.kind == own_kind][:-MAX_KEPT]:
                    del self._tasks[old.id]
            job = Job(kind, work)
            self._tasks[job.id] = job
            job.start()
        return job

    def get(self, job: str) -> Job:
        if (found := self._tasks.get(job)) is None:
            raise ApiError(404, "there is no such task; start it again")
        return found
