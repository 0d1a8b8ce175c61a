"""Labelling videos with actions, and finding when they happen."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from copy import copy
from typing import Any

from gerund.actions.action_list import ActionList, Actions, action_list
from gerund.actions.descriptions import with_descriptions
from gerund.arrays import check_npz, export_arrays
from gerund.descriptors.loading import GivenDescriptors
from gerund.errors import UsageError
from gerund.inputs import Video, Videos, raise_if_failed, refuse_folder
from gerund.judging.examples import GivenExamples, find_examples, watch_examples
from gerund.judging.judge import Judge
from gerund.judging.rule import rule_for
from gerund.judging.teaching import with_stand_ins
from gerund.labelling import Labeller
from gerund.moments import Second, Segment, Timeline
from gerund.observers.caption_file import captioned_in
from gerund.paths import File, Files
from gerund.results import Prediction
from gerund.settings import Settings
from gerund.timelines.following import Timeliner
from gerund.vectors import Array
from gerund.video.region import region_of
from gerund.viewer import viewer_for


class Recognizer:
    """Labels videos, and makes their timelines, with one list of actions.

    Args:
        actions: Names, one string with commas between them, a mapping from names to the
            sentences that describe them, or the `Path` of a file.
        method: `default`, `fast`, `best`, `paper`, `paper-exact`, or a sum: `default+0.2*objects`.
        language: The code of the language that the actions are in.
        top: How many actions `Prediction.top` ranks.
        strictness: How likely it must be that a video shows any of the actions, or else the answer
            is None. Between 0 and 1, and 0.5 by default.
        forced_choice: Whether every video is known to show one of the actions.
        multi_label: Whether each `Prediction` lists every action that is `present`, and whether
            segments may overlap.
        examples: A folder with a folder of clips for some actions, or a mapping from actions to
            clips. Those of the folder `none`, or of the key None, show no action.
        explain: Whether each `Prediction` gets an `explanation`.
        sample: The most windows of a video that are looked at, spread evenly. By default, all.
        descriptors: Your own `Descriptor`s, which `method` may then name: objects, classes, or
            texts such as `pose.py:Pose`.
        descriptions: A folder of raw text, with a file for each action.
        observers: Captioners, and folders that `train_observer` wrote.
        captions: Files of captions in ActivityNet's format, each a further observer.
        settings: The paper's sparsity thresholds, and the like.
        models: By role, an alias, Hugging Face id or folder in place of the default model.
        device: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.
        engine: `auto`, `openvino` or `torch`.
        cache: Whether descriptions of videos are read from the store and written to it.
        ray: The address of a Ray cluster, which then describes the files that are labelled.
    """

    def __init__(
        self,
        actions: Actions,
        method: str = "default",
        *,
        language: str = "en",
        top: int = 5,
        strictness: float | None = None,
        forced_choice: bool = False,
        multi_label: bool = False,
        examples: GivenExamples | None = None,
        explain: bool = False,
        sample: int | None = None,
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
        offered = action_list(actions, language)
        self._viewer = viewer_for(
            method,
            language=language,
            descriptors=descriptors,
            observers=observers,
            captions=captions,
            explain=explain,
            sample=sample,
            settings=settings,
            models=models,
            device=device,
            engine=engine,
            cache=cache,
            ray=ray,
        )
        self._language, self._is_sampled = language, sample is not None
        self._top, self._choices = top, (strictness, forced_choice, multi_label)
        self._labeller = self._fit(offered, examples, descriptions)

    def with_actions(
        self,
        actions: Actions,
        *,
        examples: GivenExamples | None = None,
        descriptions: File | None = None,
    ) -> "Recognizer":
        """Another one, with the same options and models. It keeps those for text loaded too."""
        for runner in self._viewer.ensemble.setup.toolkit.runners:
            runner.stays_loaded = True
        other = copy(self)
        other._labeller = self._fit(action_list(actions, self._language), examples, descriptions)
        return other

    def _fit(
        self, actions: ActionList, examples: GivenExamples | None, descriptions: File | None
    ) -> Labeller:
        viewer, ensemble = self._viewer, self._viewer.ensemble
        rule = rule_for(actions, ensemble.method, *self._choices)
        example_clips = find_examples(examples, actions)
        if descriptions is not None:
            actions = with_descriptions(actions, descriptions, self._language)
        ensemble.setup.toolkit.prepare()
        actions = ensemble.keep_sentences(actions, ensemble.setup.settings)
        shown = watch_examples(example_clips, ensemble, viewer.job.use_store)
        jury = ensemble.fit(actions, settings := ensemble.setup.settings)
        judge = Judge(jury, with_stand_ins(shown, ensemble, jury, settings))
        return Labeller(
            judge, rule, self._top, viewer.explainer, viewer.caption_files, self._is_sampled
        )

    @property
    def actions(self) -> tuple[str, ...]:
        """The actions, named as the results name them."""
        return self._labeller.judge.jury.actions.names

    @property
    def captioned(self) -> list[str]:
        """The ids in the files of captions. `label_many` takes them where no video is needed."""
        return captioned_in(self._viewer.caption_files)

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
        viewer, size = self._viewer, self._labeller.videos_at_once
        inputs = viewer.inputs(videos, fps)
        with closing(viewer.view(inputs, viewer.job, size, on_progress)) as results:
            for viewed in results:
                yield from self._labeller.predict(viewed)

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
            windows: Whether to describe every 2.5 s, and not only the spans that `label` does.
            output: An .npz file. The arrays then grow there and not in memory.
        """
        inputs = self._viewer.inputs(videos, fps)
        return export_arrays(self._viewer, self._labeller, inputs, windows, output)

    def timeline(self, video: Video, **options: Any) -> Timeline:
        """When each action happens in a file or an array. `options` are those of `follow`.

        Raises `VideoError` if it cannot be read.
        """
        refuse_folder(video, "follow")
        (timeline,) = (
            each for each in self.follow([video], **options) if isinstance(each, Timeline)
        )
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
            region: x, y, width and height in pixels of the one part that is looked at.
            per_second: Whether to give a `Second` for each second too.
        """
        part = None if region is None else region_of(region)
        judge, rule, viewer = self._labeller.judge, self._labeller.rule, self._viewer
        timeliner = Timeliner(judge, rule, viewer.job.use_store, min_duration, part, per_second)
        return timeliner.follow(viewer.inputs(videos, fps).whole())


def label(
    video: Video, actions: Actions, method: str = "default", *, fps: float = 25.0, **options: Any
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
    if actions is not None:
        recognizer = Recognizer(actions, method, **options)
        return recognizer.export(videos, windows=windows, output=output, fps=fps)
    for name in ("examples", "descriptions", "forced_choice", "strictness"):
        if options.pop(name, None):
            raise UsageError(f"without actions there are no scores for {name} to change")
    viewer = viewer_for(method, **options)
    viewer.ensemble.setup.toolkit.prepare()
    return export_arrays(viewer, None, viewer.inputs(videos, fps), windows, output)
