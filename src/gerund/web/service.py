"""The service behind the page's API: labels, explanations, timelines and searches."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import lru_cache
from itertools import islice
from threading import Lock
from typing import Any, NamedTuple

from gerund import Clip, Recognizer, Second, Segment, UsageError, VideoError
from gerund.io.actions import ActionList, Matcher, action_list
from gerund.messages import listed
from gerund.scoring.decision import rule_for
from gerund.scoring.methods import parse_method
from gerund.scoring.pooling import PooledFiles
from gerund.tasks.examples import MAX_EXAMPLES, Marks, find_examples
from gerund.tasks.search import search_in
from gerund.tasks.session import Session
from gerund.tasks.teach import detector_of, gather
from gerund.video.discovery import Unreadable
from gerund.video.identity import Stamp
from gerund.web.corrections import Corrections
from gerund.web.jobs import MAX_KEPT, Job
from gerund.web.library import ApiError, Library, LibraryVideo, Media

Actions = str | tuple[str, ...]


class _Example(NamedTuple):
    path: str
    stamp: Stamp
    action: str | None
    start: float | None = None
    end: float | None = None


class Service:
    """Carries out the page's jobs. They all share one session, and so one copy of each model."""

    def __init__(self, library: Library, corrections: Corrections, session: Session) -> None:
        self._library, self._corrections, self._session = library, corrections, session
        session.models.keeps_text_towers, config = True, session.config
        self._recognizers, self._fitting = lru_cache(16)(self._fit), (Lock(), Lock())
        self._pooled = PooledFiles()  # After a correction, every video is scored again.
        self.media, self.region = Media(), config.view.region
        self.fixed_actions = ", ".join(session.detector.actions.names) if session.detector else None
        """With a detector, the page shows these in place of a field to type in."""
        # For each list of actions, the row that each video got last, from whichever task.
        self._latest = lru_cache(MAX_KEPT)(lambda actions: dict[LibraryVideo, dict[str, Any]]())
        # A wrong option or a failed download should stop the command, and not the first job.
        rule_for(action_list("a, b"), session.method, config.strictness, config.forced_choice)
        session.ensemble().context.models.prepare()

    def label(self, job: Job, actions: Actions, videos: Sequence[LibraryVideo] | None) -> None:
        """Without `videos`, all of them."""
        everything = self._library.scan() if videos is None else None
        recognizer, corrected = self._taught(job, actions, everything)
        if everything is not None and isinstance(actions, str) and not self.fixed_actions:
            self._corrections.remember_actions(self._library.key, actions)
        job.lapsed = self._corrections.lapsed(everything, job.actions) if everything else []
        self._label(job, recognizer, corrected, everything or videos or [])

    def labels(self, job: Job) -> Iterator[dict[str, Any]]:
        """Of the task's videos, as the page shows them now: a new run may not have reached some."""
        corrected = self._corrections.of(job.videos, job.actions)
        own = {row["id"]: row for row in [*job.rows] if not row["is_corrected"]}
        for video in job.videos:
            row = self._latest(job.actions).get(video) or own.get(video.id)
            waiting = _named(video) | {"error": "it has not been labelled yet"}
            yield _with_correction(row or waiting, video, corrected)

    def explain(self, job: Job, actions: Actions, video: LibraryVideo) -> None:
        self._label(job, *self._taught(job, actions, explain=True), [video])

    def timeline(self, job: Job, actions: Actions, video: LibraryVideo) -> None:
        recognizer, _ = self._taught(job, actions)
        stretches = self._corrections.stretches([video], job.actions).get(video, ())
        job.stretches = [each._asdict() for each in sorted(stretches, key=lambda s: s.start)]
        duration = self.media.info(path := video.path()).duration
        job.advance(0)
        with closing(recognizer.follow(path, per_second=True)) as events:
            for each in events:
                if isinstance(each, Second):
                    job.advance(each.end / duration)
                elif isinstance(each, Segment):
                    job.rows.append(each.to_dict() | _named(video))
                elif each.error:
                    raise VideoError(each.error)

    def search(self, job: Job, query: str, top: int, actions: Actions | None) -> None:
        """A query that is one of the actions is answered with their corrections."""
        paths = ((_path(each), each) for each in self._library.scan())
        videos = {path: each for path, each in paths if isinstance(path, str)}
        method = self._session.method
        if not all(each.can_search for each in method.capabilities):
            method = parse_method("default", self._session.language)
        taught = None
        if actions is not None and method is self._session.method:
            offered = self._offered(actions)
            if len(Matcher(offered).matches(query)) == 1:
                marks = self._marks(offered, [*videos.values()])
                taught = (offered, marks) if marks or self._session.detector else None
        hits = search_in(self._session, method, query, videos, top, False, job.advance, taught)
        job.rows += (hit.to_dict() | _named(videos[hit.video or ""]) for hit in hits)
        job.rows += (_named(videos[path]) | {"error": e} for path, e in hits.errors.items())

    def detector(self, actions: Actions) -> bytes:
        """A file of the corrections, with the examples of the detector that is being served."""
        session, offered = self._session, self._offered(actions)
        if not ((marks := self._marks(offered, self._library.scan())) or session.detector):
            raise UsageError("a detector learns from your corrections; correct some videos first")
        ensemble, offered, _, shown = gather(session, offered, marks)
        return detector_of(session, ensemble, offered, marks, shown, session.thresholds).as_bytes()

    def _offered(self, actions: Actions) -> ActionList:
        if not (detector := self._session.detector):
            return action_list(actions, self._session.config.language)
        if actions not in (self.fixed_actions, detector.actions.names):
            raise UsageError(f"the detector's actions are {listed(detector.actions.names, 10)}")
        return detector.actions

    def _marks(self, actions: ActionList, videos: Sequence[LibraryVideo]) -> Marks:
        corrected = self._corrections.of(videos, actions.names)
        return find_examples(_clips(self._examples(videos, actions.names, corrected)), actions)

    def _examples(
        self,
        videos: Sequence[LibraryVideo],
        actions: Sequence[str],
        corrected: Mapping[LibraryVideo, str | None],
    ) -> tuple[_Example, ...]:
        given: list[tuple[LibraryVideo, str | None, float | None, float | None]]
        given = [(video, action, None, None) for video, action in corrected.items()]
        for video, own in self._corrections.stretches(videos, actions).items():
            given += [(video, each.action, each.start, each.end) for each in own]
        examples = []
        for video, action, start, end in islice(given, MAX_EXAMPLES):
            with suppress(ApiError, VideoError):
                examples.append(_Example(path := video.path(), Stamp.of(path), action, start, end))
        return tuple(sorted(examples, key=lambda each: (each.path, each.end or 0)))

    def _taught(
        self,
        job: Job,
        actions: Actions,
        videos: Sequence[LibraryVideo] | None = None,
        explain: bool = False,
    ) -> tuple[Recognizer, dict[LibraryVideo, str | None]]:
        """A recognizer with the corrections as its examples, and those of whole videos."""
        job.actions, videos = self._offered(actions).names, videos or self._library.known()
        corrected = self._corrections.of(videos, job.actions)
        examples = self._examples(videos, job.actions, corrected)
        with self._fitting[explain]:  # Labels need not wait for an explanation's downloads.
            return self._recognizers(actions, examples, explain), corrected

    def _fit(self, actions: Actions, examples: tuple[_Example, ...], explain: bool) -> Recognizer:
        offered = None if self._session.detector else actions
        return Recognizer._in_session(
            self._session, offered, _clips(examples), explain, self._pooled
        )

    def _label(
        self,
        job: Job,
        recognizer: Recognizer,
        corrected: Mapping[LibraryVideo, str | None],
        videos: Sequence[LibraryVideo],
    ) -> None:
        job.videos, latest = videos, self._latest(job.actions)

        def advance(share: float) -> None:
            job.advance((len(job.rows) + share) / max(len(videos), 1))

        advance(0)
        clips = (Clip(_path(each)) for each in videos)
        with closing(recognizer.label_many(clips, on_progress=advance)) as predictions:
            for video, prediction in zip(videos, predictions, strict=True):
                advance(0)  # A row that comes after a cancel would not reach the screen.
                row = prediction.to_row() | _named(video)
                del row["start"], row["end"]
                latest[video] = row
                job.rows.append(_with_correction(row, video, corrected))
                advance(0)


def _clips(examples: Sequence[_Example]) -> dict[str | None, list[Clip]]:
    clips: dict[str | None, list[Clip]] = {}
    for each in examples:
        clips.setdefault(each.action, []).append(Clip(each.path, start=each.start, end=each.end))
    return clips


def _with_correction(
    row: Mapping[str, Any], video: LibraryVideo, corrected: Mapping[LibraryVideo, str | None]
) -> dict[str, Any]:
    own = {"action": corrected.get(video), **dict.fromkeys(("score", "present", "error", "box"))}
    return {**row, "is_corrected": video in corrected} | (own if video in corrected else {})


def _named(video: LibraryVideo) -> dict[str, str]:
    return {"id": video.id, "video": video.name}


def _path(video: LibraryVideo) -> str | Unreadable:
    try:
        return video.path()
    except ApiError as error:
        return Unreadable(None, str(error))
