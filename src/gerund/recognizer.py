"""Labelling videos with actions."""

import math
import os
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing
from typing import Any, TypeAlias

from gerund import pipeline
from gerund.actions.action_list import Actions, action_list
from gerund.actions.descriptions import with_descriptions
from gerund.actions.matching import NONE
from gerund.descriptors.descriptor import Setup
from gerund.descriptors.sparsity import top as top_places
from gerund.ensemble import Ensemble
from gerund.errors import UsageError, VideoError
from gerund.explaining import Explainer
from gerund.judging.examples import GivenExamples, find_examples, watch_examples
from gerund.judging.judge import Judge
from gerund.judging.rule import rule_for
from gerund.methods import check_observers_are_read, parse_method, toolkit_for
from gerund.observers.activitynet import rival_files
from gerund.observers.caption_file import CaptionFile, captioned_in
from gerund.paths import File, Files, distinct_paths
from gerund.results import Prediction, Scored
from gerund.settings import Settings
from gerund.vectors import Array
from gerund.video.discovery import Unreadable, find_videos
from gerund.video.frames import FrameArray, Frames
from gerund.video.sampling import label_spans

Video: TypeAlias = File | Frames


class Recognizer:
    """Labels videos with one list of actions.

    Args:
        actions: Names, one string with commas between them, a mapping from names to the
            sentences that describe them, or the `Path` of a file.
        method: `default`, `fast`, `best`, `paper`, `paper-exact`, or a sum: `default+0.2*objects`.
        language: The code of the language that the actions are in.
        top: How many actions `Prediction.top` ranks.
        strictness: How likely it must be that a video shows any of the actions, or else the answer
            is None. Between 0 and 1, and 0.5 by default.
        forced_choice: Whether every video is known to show one of the actions.
        multi_label: Whether each `Prediction` lists every action that is `present`.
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
        self._top, self._actions = top, action_list(actions, language)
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
        self._explainer = Explainer(chosen, setup, self.actions) if explain else None
        setup.toolkit.prepare()
        self._actions = ensemble.keep_sentences(self._actions, setup.settings)
        jury = ensemble.fit(self._actions, setup.settings)
        self._judge = Judge(jury, watch_examples(example_clips, ensemble, cache))
        extras = self._explainer.extras if self._explainer else {}
        self._job = pipeline.Job(ensemble.descriptors, label_spans, cache, extras)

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
        if isinstance(video, str | os.PathLike) and os.path.isdir(video):
            raise VideoError(f"{os.fspath(video)} is a folder; give it to label_many")
        (prediction,) = self.label_many([video], fps=fps)
        if prediction.error is not None:
            place = "" if prediction.video is None else f"{prediction.video}: "
            raise VideoError(place + prediction.error)
        return prediction

    def label_many(
        self, videos: File | Iterable[Video], *, fps: float = 25.0
    ) -> Generator[Prediction, None, None]:
        """Label files, folders and arrays, in order and as each is done.

        One that cannot be read gives a `Prediction` with `error`, and the rest go on.
        """
        if not 0 < fps < math.inf:
            raise UsageError(f"fps must be a positive number, not {fps!r}")
        if getattr(videos, "ndim", None) == 4:
            raise UsageError("this array is one video; give it to label, or put it in a list")
        inputs = _inputs([videos] if isinstance(videos, str | os.PathLike) else videos, fps)
        if self._caption_files:
            inputs = _without_rivals(list(inputs), set(self.captioned))
        with closing(pipeline.describe(inputs, self._job)) as run:
            for result in run:
                if isinstance(result, Unreadable):
                    yield Prediction(result.video, error=result.error)
                else:
                    yield self._predict(result)

    def _predict(self, video: pipeline.Described) -> Prediction:
        verdicts = self._judge.hear({name: [each] for name, each in video.summaries.items()})
        (action,), (score,), (chances,) = self._rule.answers(verdicts)
        ranking, has_score = top_places(verdicts.shares[0], 0), not math.isnan(score)
        explanation = None
        if self._explainer:
            is_none = action == NONE and has_score
            explanation = self._explainer.explain(video.summaries, self._judge, verdicts, is_none)
        return Prediction(
            video.video,
            None if action == NONE else self.actions[action],
            round(float(score), 4) if has_score else None,
            self._scored(ranking[: self._top], chances),
            video.extent.duration if video.extent else None,
            self._warning(video),
            explanation=explanation,
            present=self._present(verdicts.each[0], action) if self._rule.is_multi_label else None,
        )

    def _present(self, chances: Array, answer: int) -> tuple[Scored, ...]:
        if answer == NONE:
            return ()
        others = (at for at in top_places(chances, 0) if chances[at] >= self._rule.strictness)
        return self._scored(dict.fromkeys([answer, *others]), chances)

    def _scored(self, places: Iterable[int], chances: Array) -> tuple[Scored, ...]:
        return tuple(Scored(self.actions[at], round(float(chances[at]), 4)) for at in places)

    def _warning(self, video: pipeline.Described) -> str | None:
        warnings = [video.extent.warning] if video.extent and video.extent.warning else []
        if lacking := [each.name for each in self._caption_files if not each.said_of(video.video)]:
            warnings.append(f"it has no captions in {', '.join(lacking)}")
        return "; ".join(warnings) or None


def label(
    video: Video, actions: Actions, method: str = "default", *, fps: float = 25.0, **options: Any
) -> Prediction:
    """Label one video. `options` are those of `Recognizer`, which is quicker for several."""
    return Recognizer(actions, method, **options).label(video, fps=fps)


def _inputs(videos: Iterable[Video], fps: float) -> Iterator[pipeline.Input]:
    for video in videos:
        if isinstance(video, str | os.PathLike):
            yield from find_videos(os.fspath(video))
            continue
        try:
            yield FrameArray(video, fps)
        except VideoError as error:
            yield Unreadable(None, str(error))


def _without_rivals(inputs: list[pipeline.Input], ids: set[str]) -> Iterator[pipeline.Input]:
    problems = rival_files((each for each in inputs if isinstance(each, str)), ids)
    for each in inputs:
        is_rival = isinstance(each, str) and each in problems
        yield Unreadable(str(each), problems[str(each)]) if is_rival else each
