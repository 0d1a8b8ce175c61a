"""Labelling videos with actions."""

import math
import os
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing
from typing import Any, TypeAlias

import numpy as np

from gerund import pipeline
from gerund.actions.action_list import Actions, action_list
from gerund.errors import UsageError, VideoError
from gerund.methods import build_descriptors, parse_method
from gerund.models.devices import choose_engine
from gerund.results import Prediction, Scored
from gerund.vectors import softmax
from gerund.video.discovery import Unreadable, find_videos
from gerund.video.frames import FrameArray, Frames
from gerund.video.sampling import label_spans

Video: TypeAlias = str | os.PathLike[str] | Frames


class Recognizer:
    """Labels videos with one list of actions.

    Args:
        actions: Names, one string with commas between them, or the `Path` of a file of them.
        method: `default`, `fast`, or a sum of descriptors such as `appearance+0.25*motion`.
        language: The code of the language that the actions are in.
        top: How many actions `Prediction.top` ranks.
        models: By descriptor, an alias, Hugging Face id or folder in place of its default model.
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
        models: Mapping[str, str | os.PathLike[str]] | None = None,
        device: str = "auto",
        engine: str = "auto",
        cache: bool = True,
    ) -> None:
        if not isinstance(top, int) or top < 1:
            raise UsageError(f"top must be a whole number from 1 up, not {top!r}")
        self._actions = action_list(actions, language)
        terms = parse_method(method, self._actions.language)
        names = {descriptor: os.fspath(model) for descriptor, model in (models or {}).items()}
        self._descriptors = build_descriptors(terms, names, choose_engine(device, engine))
        self._scorers = [descriptor.fit(self._actions) for descriptor in self._descriptors]
        self._weights = [term.weight for term in terms]
        self._top, self._cache = top, cache

    @property
    def actions(self) -> tuple[str, ...]:
        """The actions, named as the results name them."""
        return self._actions.names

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
        self, videos: str | os.PathLike[str] | Iterable[Video], *, fps: float = 25.0
    ) -> Generator[Prediction, None, None]:
        """Label files, folders and arrays, in order and as each is done.

        One that cannot be read gives a `Prediction` with `error`, and the rest go on.
        """
        if not 0 < fps < math.inf:
            raise UsageError(f"fps must be a positive number, not {fps!r}")
        if getattr(videos, "ndim", None) == 4:
            raise UsageError("this array is one video; give it to label, or put it in a list")
        inputs = _inputs([videos] if isinstance(videos, str | os.PathLike) else videos, fps)
        with closing(pipeline.describe(inputs, self._descriptors, label_spans, self._cache)) as run:
            for result in run:
                if isinstance(result, Unreadable):
                    yield Prediction(result.video, error=result.error)
                else:
                    yield self._predict(result)

    def _predict(self, video: pipeline.Described) -> Prediction:
        """Eq. 1. The weights are scaled to sum to 1, so only their ratios matter."""
        pairs = zip(self._scorers, video.descriptions, strict=True)
        logits = [score([description])[0] for score, description in pairs]
        shares = softmax(np.average(logits, axis=0, weights=self._weights))
        ranking = np.argsort(-shares, kind="stable")[: self._top]
        top = tuple(Scored(self.actions[at], round(float(shares[at]), 4)) for at in ranking)
        best = top[0]
        return Prediction(video.video, best.action, best.score, top, video.duration, video.warning)


def label(
    video: Video, actions: Actions, method: str = "default", *, fps: float = 25.0, **settings: Any
) -> Prediction:
    """Label one video. `settings` are those of `Recognizer`, which is quicker for several."""
    return Recognizer(actions, method, **settings).label(video, fps=fps)


def _inputs(videos: Iterable[Video], fps: float) -> Iterator[pipeline.Input]:
    for video in videos:
        if isinstance(video, str | os.PathLike):
            yield from find_videos(os.fspath(video))
            continue
        try:
            yield FrameArray(video, fps)
        except VideoError as error:
            yield Unreadable(None, str(error))
