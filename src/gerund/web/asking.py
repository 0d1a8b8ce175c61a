"""The page's questions, put to gerund's public API."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import lru_cache
from itertools import islice
from threading import Lock
from typing import Any, NamedTuple

from gerund import Clip, Recognizer, Second, Segment, VideoError, search
from gerund.judging.examples import MAX_EXAMPLES
from gerund.methods import parse_method
from gerund.once import once
from gerund.video.discovery import Unreadable
from gerund.video.identity import Stamp
from gerund.web.corrections import Corrections
from gerund.web.library import Entry, Library
from gerund.web.media import Media
from gerund.web.refusal import RefusalError
from gerund.web.tasks import MAX_KEPT, Task

Actions = str | tuple[str, ...]

_FIRST_ACTIONS = "walking, sitting"


class _Example(NamedTuple):
    path: str
    stamp: Stamp
    action: str | None


class _Recognizers:
    """They share their models, so that other actions cost only their own reading."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.first = once(lambda: Recognizer(_FIRST_ACTIONS, **options))
        self._kept, self._fitting = lru_cache(16)(self._fit), Lock()

    def of(self, actions: Actions, examples: tuple[_Example, ...] = ()) -> Recognizer:
        with self._fitting:
            return self._kept(actions, examples)

    def _fit(self, actions: Actions, examples: tuple[_Example, ...]) -> Recognizer:
        clips: dict[str | None, list[str]] = {}
        for each in examples:
            clips.setdefault(each.action, []).append(each.path)
        return self.first().with_actions(actions, examples=clips or None)


class Asker:
    def __init__(
        self, library: Library, corrections: Corrections, options: Mapping[str, Any]
    ) -> None:
        self._library, self._corrections, self._options = library, corrections, options
        reads_captions = parse_method(options["method"]).has("sentences")
        self._plain = _Recognizers(options if reads_captions else {**options, "observers": ()})
        self._explaining = _Recognizers({**options, "explain": True})
        self.media = Media()
        # For each list of actions, the row that each video got last, from whichever task.
        self._latest = lru_cache(MAX_KEPT)(lambda actions: dict[Entry, dict[str, Any]]())
        self._plain.first()  # so that a wrong option or a failed download stops the command

    def label(self, task: Task, actions: Actions, videos: Sequence[Entry] | None) -> None:
        """Without `videos`, all of them."""
        everything = self._library.scan() if videos is None else None
        recognizer, corrected = self._taught(task, self._plain, actions, everything)
        if everything is not None and isinstance(actions, str):
            self._corrections.remember_actions(self._library.key, actions)
        task.lapsed = self._corrections.lapsed(everything, task.actions) if everything else []
        self._label(task, recognizer, corrected, everything or videos or [])

    def labels(self, task: Task) -> Iterator[dict[str, Any]]:
        """Of the task's videos, as the page shows them now: a new run may not have reached some."""
        corrected = self._corrections.of(task.videos, task.actions)
        own = {row["id"]: row for row in [*task.rows] if not row["is_corrected"]}
        for video in task.videos:
            row = self._latest(task.actions).get(video) or own.get(video.id)
            waiting = _named(video) | {"error": "it has not been labelled yet"}
            yield _with_correction(row or waiting, video, corrected)

    def explain(self, task: Task, actions: Actions, video: Entry) -> None:
        self._label(task, *self._taught(task, self._explaining, actions), [video])

    def timeline(self, task: Task, actions: Actions, video: Entry) -> None:
        recognizer, _ = self._taught(task, self._plain, actions)
        duration = self.media.extent(path := video.path()).duration
        task.advance(0)
        with closing(recognizer.follow(path, per_second=True)) as news:
            for each in news:
                if isinstance(each, Second):
                    task.advance(each.end / duration)
                elif isinstance(each, Segment):
                    task.rows.append(each.to_dict() | _named(video))
                elif each.error:
                    raise VideoError(each.error)

    def search(self, task: Task, query: str, top: int) -> None:
        paths = ((_path(each), each) for each in self._library.scan())
        videos = {path: each for path, each in paths if isinstance(path, str)}
        options = {name: self._options[name] for name in ("language", "models", "device", "engine")}
        method = self._options["method"]
        hits = search(
            query,
            videos,
            None if parse_method(method).has_embedder else method,
            top=top,
            on_progress=task.advance,
            **options,
        )
        task.rows += (hit.to_dict() | _named(videos[hit.video or ""]) for hit in hits)
        task.rows += (_named(videos[path]) | {"error": e} for path, e in hits.errors.items())

    def _taught(
        self,
        task: Task,
        recognizers: _Recognizers,
        actions: Actions,
        videos: Sequence[Entry] | None = None,
    ) -> tuple[Recognizer, dict[Entry, str | None]]:
        """With the corrections as its examples."""
        task.actions = self._plain.of(actions).actions
        corrected = self._corrections.of(videos or self._library.known(), task.actions)
        examples = []
        for video, action in islice(corrected.items(), MAX_EXAMPLES):
            with suppress(RefusalError, VideoError):
                examples.append(_Example(path := video.path(), Stamp.of(path), action))
        return recognizers.of(actions, tuple(sorted(examples, key=lambda e: e.path))), corrected

    def _label(
        self,
        task: Task,
        recognizer: Recognizer,
        corrected: Mapping[Entry, str | None],
        videos: Sequence[Entry],
    ) -> None:
        task.videos, latest = videos, self._latest(task.actions)

        def advance(share: float) -> None:
            task.advance((len(task.rows) + share) / max(len(videos), 1))

        advance(0)
        clips = (Clip(_path(each)) for each in videos)
        with closing(recognizer.label_many(clips, on_progress=advance)) as predictions:
            for video, prediction in zip(videos, predictions, strict=True):
                advance(0)  # A row that comes after a cancel would not reach the screen.
                row = prediction.to_row() | _named(video)
                del row["start"], row["end"]
                latest[video] = row
                task.rows.append(_with_correction(row, video, corrected))
                advance(0)


def _with_correction(
    row: Mapping[str, Any], video: Entry, corrected: Mapping[Entry, str | None]
) -> dict[str, Any]:
    own = (
        {"action": corrected[video], "score": None, "present": None, "error": None}
        if video in corrected
        else {}
    )
    return {**row, "is_corrected": video in corrected, **own}


def _named(video: Entry) -> dict[str, str]:
    return {"id": video.id, "video": video.name}


def _path(video: Entry) -> str | Unreadable:
    try:
        return video.path()
    except RefusalError as error:
        return Unreadable(None, str(error))
