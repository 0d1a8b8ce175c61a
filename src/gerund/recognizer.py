"""Labels videos with actions, and finds when they happen."""

import threading
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from gerund.descriptors.custom import GivenDescriptors
from gerund.errors import UsageError
from gerund.features.inputs import Video, Videos, raise_if_failed, read_inputs, refuse_folder
from gerund.files import File, Files
from gerund.io.actions import ActionList, Actions, action_list, with_descriptions
from gerund.io.activitynet import captioned_in
from gerund.linalg import Array
from gerund.results import Event, Prediction, Second, Segment, Timeline
from gerund.scoring.classifier import Classifier
from gerund.scoring.decision import rule_for
from gerund.scoring.pooling import PooledFiles
from gerund.tasks.examples import GivenExamples, find_examples, fit_with_examples, pool_examples
from gerund.tasks.export import check_npz, export_arrays
from gerund.tasks.label import Labeller
from gerund.tasks.session import Config, Session
from gerund.tasks.timeline import TimelineBuilder
from gerund.types import Settings, Source
from gerund.video.sampling import region_of

if TYPE_CHECKING:
    from gerund.tasks.watch.sources import Sources


class Recognizer:
    """Labels videos, and makes their timelines, with one list of actions.

    It is a context manager, which calls `close` at the end.

    Args:
        actions: Names, one string with commas between them, a mapping from names to the
            sentences that describe them, or the `Path` of a file.
        method: `default`, `fast`, `best`, `paper`, `paper-exact`, or a sum: `default+0.2*objects`.
        detector: A file that `teach` wrote. It takes the place of the actions and the method.
        language: The code of the language that the actions are in.
        top: How many actions `Prediction.top` ranks.
        strictness: How likely it must be that a video shows any of the actions, or else the answer
            is None. Between 0 and 1, and 0.5 by default.
        forced_choice: Whether every video is known to show one of the actions.
        multi_label: Whether each `Prediction` lists every action that is `present`, and whether
            segments may overlap.
        examples: A folder with a folder of clips for some actions, a CSV file of time ranges, or a
            mapping from actions to files and `Clip`s. Those of `none` or None show no action.
        explain: Whether each `Prediction` gets an `explanation`.
        sample: The most windows of a video that are looked at, spread evenly. By default, all.
        region: x, y, width and height in pixels of the one part of the picture that is looked at.
        descriptors: Your own `Descriptor`s, which `method` may then name: objects, classes, or
            texts such as `pose.py:Pose`.
        descriptions: A folder of raw text, with a file for each action.
        observers: Captioners, and folders that `train_observer` wrote.
        captions: Files of captions in ActivityNet's format, each a further observer.
        settings: The paper's sparsity thresholds, and the like.
        models: By role, an alias, Hugging Face id or folder in place of the default model.
        device: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.
        engine: `auto`, `openvino` or `torch`.
        cache: Whether the features of videos are read from the store and written to it.
        ray: The address of a Ray cluster, which then does the costly work of labelling files.
    """

    def __init__(
        self,
        actions: Actions | None = None,
        method: str = "default",
        *,
        detector: File | None = None,
        language: str = "en",
        top: int = 5,
        strictness: float | None = None,
        forced_choice: bool = False,
        multi_label: bool = False,
        examples: GivenExamples | None = None,
        explain: bool = False,
        sample: int | None = None,
        region: str | Sequence[int] | None = None,
        descriptors: GivenDescriptors = (),
        descriptions: File | None = None,
        observers: Files = (),
        captions: Files = (),
        settings: Settings | None = None,
        models: Mapping[str, File] | None = None,
        device: str = "auto",
        engine: str = "auto",
        cache: bool = True,
        ray: str | None = None,
    ) -> None:
        if not isinstance(top, int) or top < 1:
            raise UsageError(f"top must be a whole number from 1 up, not {top!r}")
        session = Session(Config.of(locals()))
        offered = _action_list(session, actions)
        session.check_observers_are_read()
        self._join(session, explain)
        self._labeller = self._fit(offered, examples, descriptions)

    @classmethod
    def _in_session(
        cls,
        session: Session,
        actions: Actions | None,
        examples: GivenExamples,
        explain: bool,
        memory: PooledFiles,
    ) -> Self:
        """For the page, whose recognizers and searches share one session."""
        recognizer = cls.__new__(cls)
        recognizer._join(session, explain)
        recognizer._pooler = replace(recognizer._pooler, memory=None if explain else memory)
        return recognizer.with_actions(actions, examples=examples)

    def _join(self, session: Session, explain: bool) -> None:
        self._session, self._ensemble = session, session.ensemble()
        self._pooler = self._ensemble.pooler(session.config.sample, explain)
        session.join_cluster()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop what is still running, and free the models. A later call loads them again.

        It closes those that `with_actions` made too, since they share the models.
        """
        self._session.close()

    def with_actions(
        self,
        actions: Actions | None,
        *,
        examples: GivenExamples | None = None,
        descriptions: File | None = None,
    ) -> Self:
        """Another recognizer with the same options and models. The text models then stay loaded."""
        self._session.models.keeps_text_towers = True
        other, offered = copy(self), _action_list(self._session, actions)
        other._labeller = self._fit(offered, examples, descriptions)
        return other

    def _fit(
        self, actions: ActionList, examples: GivenExamples | None, descriptions: File | None
    ) -> Labeller:
        session, ensemble, config = self._session, self._ensemble, self._session.config
        choices = config.strictness, config.forced_choice, config.multi_label, session.thresholds
        rule, clips = rule_for(actions, ensemble.method, *choices), find_examples(examples, actions)
        if descriptions is not None:
            actions = with_descriptions(actions, descriptions, config.language)
        ensemble.context.models.prepare()
        with closing(session.store):
            actions = ensemble.keep_sentences(actions, config.settings)
            shown = pool_examples(session, ensemble, clips)
            classifier = Classifier(*fit_with_examples(ensemble, actions, config.settings, shown))
        return Labeller(classifier, rule, config.top, ensemble.caption_files, bool(config.sample))

    @property
    def actions(self) -> tuple[str, ...]:
        """The actions, named as the results name them."""
        return self._labeller.actions

    @property
    def captioned(self) -> list[str]:
        """The ids in the files of captions. `label_many` takes them where no video is needed."""
        return captioned_in(self._ensemble.caption_files)

    def label(self, video: Video, *, fps: float = 25.0) -> Prediction:
        """Label a file, its bytes, a file object, a `Clip`, or uint8 RGB frames taken at `fps`.

        Raises `VideoError` if it cannot be read.
        """
        refuse_folder(video, "label_many")
        (prediction,) = self.label_many([video], fps=fps)
        raise_if_failed(prediction.video, prediction.error)
        return prediction

    def label_many(
        self,
        videos: Videos,
        *,
        fps: float = 25.0,
        on_progress: Callable[[float], None] | None = None,
    ) -> Generator[Prediction, None, None]:
        """Label folders, and all that `label` takes, in order and as each is done.

        One that cannot be read gives a `Prediction` with `error`, and the rest go on.

        Args:
            videos: An iterator is read on another thread, so it may wait for earlier answers.
            on_progress: While a video takes long, it is told the share of it that is done. What it
                raises stops the labelling.
        """
        inputs, size = read_inputs(videos, fps, self.captioned), self._labeller.videos_at_once
        bundles = self._session.pool_bundles(inputs, self._pooler, size, on_progress)
        with closing(bundles):
            for bundle in bundles:
                yield from self._labeller.predict(bundle)

    def export(
        self,
        videos: Videos,
        *,
        windows: bool = False,
        output: File | None = None,
        fps: float = 25.0,
    ) -> Mapping[str, Array]:
        """Embeddings with their times, and each descriptor's scores, as named arrays.

        Args:
            windows: Whether to cover every 2.5 s, and not only the spans that `label` sees.
            output: An .npz file. The arrays then grow there and not in memory.
        """
        inputs = read_inputs(videos, fps, self.captioned)
        return export_arrays(self._session, self._pooler, self._labeller, inputs, windows, output)

    def timeline(self, video: Video, **options: Any) -> Timeline:
        """When each action happens in a file or an array. `options` are those of `follow`.

        Raises `VideoError` if it cannot be read.
        """
        refuse_folder(video, "follow")
        *_, timeline = self.follow([video], **options)
        assert isinstance(timeline, Timeline)
        raise_if_failed(timeline.video, timeline.error)
        return timeline

    def follow(
        self,
        videos: Videos,
        *,
        fps: float = 25.0,
        min_duration: float | None = None,
        region: str | Sequence[int] | None = None,
        per_second: bool = False,
    ) -> Generator[Segment | Second | Timeline, None, None]:
        """Each `Segment` as soon as it is settled, and after each video its whole `Timeline`.

        That of a video which cannot be read has `error`, and the rest go on.

        Args:
            min_duration: The seconds below which a segment is dropped. By default 1.
            region: It takes the place of the recognizer's own.
            per_second: Whether to give a `Second` for each second too.
        """
        builder = self._builder(min_duration, region, per_second)
        inputs = read_inputs(videos, fps, self.captioned, allows_clips=False)
        return builder.follow(self._session.pipeline, inputs)

    def watch(
        self,
        sources: "Sources",
        *,
        cooldown: float = 10.0,
        min_duration: float | None = None,
        webhook: str | None = None,
        mqtt: str | None = None,
        command: str | Sequence[str] | None = None,
        keep: File | None = None,
        keep_gb: float = 1.0,
        before: float = 5.0,
        store: bool = False,
        stop: threading.Event | None = None,
    ) -> Generator[Event, None, None]:
        """Watch cameras live, and yield an `Event` when an action starts and when it ends.

        Raises `VideoError` at the end if a file or a pipe could not be read.

        Args:
            sources: Addresses, `webcam`, `-`, files, folders, `Source`s, and YAML files of them.
            cooldown: An action that resumes within so many seconds is still the same event.
            min_duration: As for `follow`.
            webhook: An address to which each event is posted.
            mqtt: A broker's address, such as `mqtt://user:${PASSWORD}@host`.
            command: A program with its arguments, which is run for each event.
            keep: A folder for each event's snapshot and clip.
            keep_gb: The most gigabytes in that folder. The oldest files make room.
            before: The seconds by which a clip begins before its event.
            store: Whether the features of complete files are kept in the store.
            stop: Once it is set, the open events end, and then the generator does.
        """
        from gerund.tasks.watch.run import Watch, WatchOptions
        from gerund.tasks.watch.sources import locate

        options = WatchOptions(cooldown, webhook, mqtt, command, keep, keep_gb, before)
        watch = Watch(locate(sources), options)
        if self._ensemble.caption_files:
            raise UsageError("files of captions cannot describe a live camera")
        builders = []
        for source in watch.sources:
            try:
                builders.append(self._for(source.given)._builder(min_duration, source.given.region))
            except UsageError as error:
                raise UsageError(f"{source.name}: {error}") from None
        return watch.events(builders, self._session.pipeline, store, stop)

    def _for(self, source: Source) -> Self:
        """One with the source's own actions or detector, and with these models."""
        if source.detector is None and source.actions is None:
            return self
        other = copy(self)
        if source.detector is not None or self._session.detector:
            other._join(self._session.with_detector(source.detector), explain=False)
        other._labeller = other._fit(_action_list(other._session, source.actions), None, None)
        return other

    def _builder(
        self,
        min_duration: float | None,
        region: str | Sequence[int] | None,
        per_second: bool = False,
    ) -> TimelineBuilder:
        part = self._ensemble.view.region if region is None else region_of(region)
        classifier, rule = self._labeller.classifier, self._labeller.rule
        return TimelineBuilder(classifier, rule, min_duration, part, per_second)


def _action_list(session: Session, actions: Actions | None) -> ActionList:
    if (offered := session.offered(actions)) is None:
        raise UsageError('name the actions, such as "surfing, hiking", or give a detector')
    return action_list(offered, session.config.language)


def label(
    video: Video,
    actions: Actions | None = None,
    method: str = "default",
    *,
    fps: float = 25.0,
    **options: Any,
) -> Prediction:
    """Label one video. `options` are those of `Recognizer`, which is quicker for several."""
    return Recognizer(actions, method, **options).label(video, fps=fps)


def export(
    videos: Videos,
    actions: Actions | None = None,
    method: str = "default",
    *,
    windows: bool = False,
    output: File | None = None,
    fps: float = 25.0,
    **options: Any,
) -> Mapping[str, Array]:
    """`Recognizer(...).export(videos)` in one call. Without actions there are no scores."""
    check_npz(output)
    if actions is not None or options.get("detector") is not None:
        recognizer = Recognizer(actions, method, **options)
        return recognizer.export(videos, windows=windows, output=output, fps=fps)
    for name in ("examples", "descriptions", "forced_choice", "strictness"):
        if options.pop(name, None):
            raise UsageError(f"without actions there are no scores for {name} to change")
    with Session(Config(method, **options), keeps_models=True) as session:
        session.check_observers_are_read()
        ensemble = session.ensemble()
        pooler = ensemble.pooler(session.config.sample)
        session.join_cluster()
        ensemble.context.models.prepare()
        inputs = read_inputs(videos, fps, captioned_in(ensemble.caption_files))
        return export_arrays(session, pooler, None, inputs, windows, output)
