"""Labelling videos with actions, and finding when they happen."""

from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from gerund import pipeline
from gerund.actions.action_list import Actions, action_list
from gerund.actions.descriptions import with_descriptions
from gerund.descriptors.descriptor import Setup
from gerund.ensemble import Ensemble
from gerund.errors import UsageError
from gerund.explaining import Explainer
from gerund.inputs import Video, inputs_of, raise_if_failed, refuse_folder
from gerund.judging.examples import GivenExamples, find_examples, watch_examples
from gerund.judging.judge import Judge
from gerund.judging.rule import rule_for
from gerund.judging.teaching import taught_jury
from gerund.labelling import Labeller
from gerund.methods import check_observers_are_read, parse_method, toolkit_for
from gerund.moments import Second, Segment, Timeline
from gerund.observers.caption_file import CaptionFile, captioned_in
from gerund.paths import File, Files, distinct_paths
from gerund.results import Prediction
from gerund.settings import Settings
from gerund.timelines.following import Timeliner
from gerund.video.region import region_of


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
        descriptions: A folder of raw text, with a file for each action.
        observers: Captioners, and folders that `train_observer` wrote.
        captions: Files of captions in ActivityNet's format, each a further observer.
        settings: The paper's sparsity thresholds, and the like.
        models: By role, an alias, Hugging Face id or folder in place of the default model.
        device: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.
        engine: `auto`, `openvino` or `torch`.
        cache: Whether descriptions of videos are read from the store and written to it.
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
        descriptions: File | None = None,
        observers: Files = (),
        captions: Files = (),
        settings: Settings | None = None,
        models: Mapping[str, File] | None = None,
        device: str = "auto",
        engine: str = "auto",
        cache: bool = True,
    ) -> None:
        if not isinstance(top, int) or top < 1:
            raise UsageError(f"top must be a whole number from 1 up, not {top!r}")
        self._actions = action_list(actions, language)
        chosen = parse_method(method, self._actions.language)
        observer_names, caption_names = distinct_paths(observers), distinct_paths(captions)
        is_observed = bool(observer_names or caption_names) and not explain
        check_observers_are_read({method: chosen}, is_observed)
        self._rule = rule_for(self._actions, strictness, forced_choice, multi_label)
        example_clips = find_examples(examples, self._actions)
        if descriptions is not None:
            self._actions = with_descriptions(self._actions, descriptions)
        setup = Setup(
            toolkit_for(chosen, models or {}, self._actions.language, device, engine),
            settings or Settings(),
            observer_names,
            [CaptionFile(name) for name in caption_names],
            chosen.follows_authors,
        )
        self._caption_files = setup.caption_files if chosen.has("sentences") else ()
        ensemble = Ensemble(chosen, setup)
        explainer = Explainer(chosen, setup) if explain else None
        setup.toolkit.prepare()
        self._actions = ensemble.keep_sentences(self._actions, setup.settings)
        shown = watch_examples(example_clips, ensemble, cache)
        self._judge = Judge(taught_jury(ensemble, self._actions, setup.settings, shown), shown)
        self._labeller = Labeller(self._judge, self._rule, top, explainer, self._caption_files)
        self._job = ensemble.labelling_job(cache)
        if explainer:
            self._job = replace(self._job, extras=explainer.extras, is_light=False)

    @property
    def actions(self) -> tuple[str, ...]:
        """The actions, named as the results name them."""
        return self._actions.names

    @property
    def captioned(self) -> list[str]:
        """The ids in the files of captions. `label_many` takes them where no video is needed."""
        return captioned_in(self._caption_files)

    def label(self, video: Video, *, fps: float = 25.0) -> Prediction:
        """Label a file, or uint8 RGB frames that were taken at `fps`.

        Raises `VideoError` if it cannot be read.
        """
        refuse_folder(video, "label_many")
        (prediction,) = self.label_many([video], fps=fps)
        raise_if_failed(prediction.video, prediction.error)
        return prediction

    def label_many(
        self, videos: File | Iterable[Video], *, fps: float = 25.0
    ) -> Generator[Prediction, None, None]:
        """Label files, folders and arrays, in order and as each is done.

        One that cannot be read gives a `Prediction` with `error`, and the rest go on.
        """
        inputs = inputs_of(videos, fps, self.captioned)
        size = self._labeller.videos_at_once
        with closing(pipeline.describe_in_bundles(inputs, self._job, size)) as bundles:
            for bundle in bundles:
                yield from self._labeller.predict(bundle)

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
        videos: File | Iterable[Video],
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
        timeliner = Timeliner(
            self._judge, self._rule, self._job.use_store, min_duration, part, per_second
        )
        return timeliner.follow(inputs_of(videos, fps, self.captioned))


def label(
    video: Video, actions: Actions, method: str = "default", *, fps: float = 25.0, **options: Any
) -> Prediction:
    """Label one video. `options` are those of `Recognizer`, which is quicker for several."""
    return Recognizer(actions, method, **options).label(video, fps=fps)
