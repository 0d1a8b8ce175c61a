"""A user's own descriptor, checked and made to work like the built-in ones."""

import re
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from threading import Lock
from typing import Any

import numpy as np

from gerund.actions.action_list import ActionList
from gerund.descriptor import Descriptor
from gerund.descriptors.juror import Scorer, Setup
from gerund.errors import GerundError, ModelError, UsageError, VideoError, cause
from gerund.models.toolkit import Role
from gerund.settings import Settings
from gerund.vectors import Floats, Pixels, unit
from gerund.video.framing import Framing
from gerund.video.sampling import View
from gerund.watching import Watched, Watcher

NAME = r"[a-z][a-z0-9_-]*"
MAX_SPAN_MEGAPIXELS = 100

_MEMBERS = ("name", "version", "frames", "size", "describe", "fit")


class Own:
    """It is its own kind too, since it is made before any run."""

    roles: tuple[Role, ...] = ()
    is_english_only = False

    def __init__(self, descriptor: Descriptor) -> None:
        _check(descriptor)
        self._descriptor, self.name = descriptor, descriptor.name
        self.source, self.version = type(descriptor).__qualname__, str(descriptor.version)
        self.gives_probabilities = bool(getattr(descriptor, "gives_probabilities", False))
        self._turn = nullcontext() if getattr(descriptor, "is_thread_safe", False) else Lock()
        framing = Framing(
            descriptor.size, "crop" if getattr(descriptor, "crop", False) else "squash"
        )
        view, key = (
            View(descriptor.frames, framing),
            f"own/{self.name}/{self.source}/{self.version}",
        )
        self.describers = [Watcher(key, lambda _: view, self._describe)]

    def __call__(self, setup: Setup, frames: int | None) -> "Own":
        return self

    def summarise(self, video: Watched) -> Floats:
        spans = [*video.by(self.describers[0]).values()]
        self._check_one_width(spans)
        return np.asarray(np.concatenate(spans).mean(axis=0, dtype=np.float32))

    def vector(self, summary: Floats) -> Floats:
        return unit(summary)

    def fit(self, actions: ActionList, settings: Settings) -> Scorer:
        with self._blamed(ModelError):
            scorer = self._descriptor.fit([*actions.words])

        def score(summaries: Sequence[Floats]) -> Floats:
            self._check_one_width(summaries)
            with self._blamed(ModelError):
                scores = _finite(scorer(np.stack(summaries)), "its scores")
                if scores.shape != (shape := (len(summaries), len(actions.names))):
                    raise UsageError(f"its scores are shaped {scores.shape}, and not {shape}")
                if self.gives_probabilities and (scores < 0).any():
                    raise UsageError("it gives probabilities, but some are negative")
            return scores

        return score

    def _describe(self, pictures: Pixels) -> Floats:
        with self._turn, self._blamed(VideoError):
            rows = np.atleast_2d(_finite(self._descriptor.describe(pictures), "its description"))
            if rows.ndim != 2 or not rows.size or len(rows) not in (1, len(pictures)):
                raise UsageError(
                    f"its description is shaped {rows.shape}; give one vector, or one a frame"
                )
        return rows

    def _check_one_width(self, arrays: Sequence[Floats]) -> None:
        if len({each.shape[-1] for each in arrays}) > 1:
            raise ModelError(
                f"the vectors of the descriptor {self.name} differ in length; "
                "if its describe has changed, change its version"
            )

    @contextmanager
    def _blamed(self, kind: type[GerundError]) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # The user's code may raise anything.
            raise kind(f"the descriptor {self.name} failed: {located(error)}") from error


def located(error: Exception, caller: str = __file__) -> str:
    """An error as one line, with its place in the user's code, which the file `caller` ran."""
    if isinstance(error, GerundError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    ours = max(at for at, each in enumerate(frames) if at == 0 or each.filename == caller)
    theirs = [each for each in frames[ours + 1 :] if not each.filename.startswith("<")]
    where = f" ({theirs[0].filename}, line {theirs[0].lineno})" if theirs else ""
    return f"{type(error).__name__}: {cause(error)}{where}"


def _finite(given: Any, what: str) -> Floats:
    """A copy, since the user's code may use its array again."""
    numbers = np.asarray(given, np.float32).copy()
    if not np.isfinite(numbers).all():
        raise UsageError(f"there is a NaN or an infinity in {what}")
    return numbers


def _check(descriptor: Descriptor) -> None:
    called = type(descriptor).__qualname__
    if lacking := [each for each in _MEMBERS if getattr(descriptor, each, None) is None]:
        raise UsageError(f"{called} is no descriptor: it lacks {', '.join(lacking)}")
    if not (isinstance(descriptor.name, str) and re.fullmatch(NAME, descriptor.name)):
        raise UsageError(
            f"the name of {called}, {descriptor.name!r}, must be a lower-case word such as pose"
        )
    frames, size = descriptor.frames, descriptor.size
    if not all(isinstance(each, int) and each > 0 for each in (frames, size)):
        raise UsageError(f"the frames and the size of {called} must be whole numbers from 1 up")
    if frames * size**2 > MAX_SPAN_MEGAPIXELS * 10**6:
        raise UsageError(
            f"{called} asks for more than the limit of {MAX_SPAN_MEGAPIXELS} megapixels a span"
        )
