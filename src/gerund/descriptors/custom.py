"""Loads and checks the descriptors that a user names, and adapts them to the built-in interface."""

import os
import re
import sys
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from threading import Lock
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
import xxhash

from gerund.descriptors.base import BaseDescriptor, Capabilities, DescriptorContext, Scorer
from gerund.errors import GerundError, ModelError, UsageError, VideoError, cause
from gerund.features.extractor import FrameExtractor, VideoFeatures
from gerund.io.actions import ActionList
from gerund.linalg import Floats, Pixels, unit
from gerund.types import Descriptor, Settings
from gerund.video.sampling import FrameSpec, Framing

NAME = r"[a-z][a-z0-9_-]*"
MAX_SPAN_MEGAPIXELS = 100

_MEMBERS = ("name", "version", "frames", "size", "describe", "fit")

GivenDescriptor: TypeAlias = Descriptor | type[Descriptor] | str
GivenDescriptors: TypeAlias = GivenDescriptor | Iterable[GivenDescriptor]


class CustomDescriptor(BaseDescriptor):
    """Adapts a user's `Descriptor`. It is its own factory, since it is made before any model."""

    def __init__(self, descriptor: Descriptor) -> None:
        _check(descriptor)

        def declares(name: str, default: bool = False) -> bool:
            return bool(getattr(descriptor, name, default))

        self._descriptor, self.name = descriptor, descriptor.name
        self.source, self.version = type(descriptor).__qualname__, str(descriptor.version)
        self.capabilities = Capabilities(
            gives_probabilities=declares("gives_probabilities"),
            can_search=declares("can_search", True),
            needs_motion=declares("needs_motion", descriptor.frames > 1),
        )
        self._turn = nullcontext() if declares("is_thread_safe") else Lock()
        framing = Framing(descriptor.size, "crop" if declares("crop") else "squash")
        spec, key = FrameSpec(descriptor.frames, framing), f"own/{self.name}/{self.source}"
        self.extractors = [FrameExtractor(f"{key}/{self.version}", lambda _: spec, self._describe)]

    def __call__(self, context: DescriptorContext, frames: int | None) -> "CustomDescriptor":
        return self

    def pool(self, video: VideoFeatures) -> Floats:
        spans = [*video.by(self.extractors[0]).values()]
        self._check_one_width(spans)
        return np.asarray(np.concatenate(spans).mean(axis=0, dtype=np.float32))

    def vector(self, value: Floats) -> Floats:
        return unit(value)

    def fit(self, actions: ActionList, settings: Settings) -> Scorer:
        with self._blamed(ModelError):
            scorer = self._descriptor.fit([*actions.words])

        def score(pooled: Sequence[Floats]) -> Floats:
            self._check_one_width(pooled)
            with self._blamed(ModelError):
                scores = _finite(scorer(np.stack(pooled)), "its scores")
                if scores.shape != (shape := (len(pooled), len(actions.names))):
                    raise UsageError(f"its scores are shaped {scores.shape}, and not {shape}")
                if self.capabilities.gives_probabilities and (scores < 0).any():
                    raise UsageError("it gives probabilities, but some are negative")
            return scores

        return score

    def _describe(self, frames: Pixels) -> Floats:
        with self._turn, self._blamed(VideoError):
            rows = np.atleast_2d(_finite(self._descriptor.describe(frames), "its description"))
            if rows.ndim != 2 or not rows.size or len(rows) not in (1, len(frames)):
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
            raise kind(f"the descriptor {self.name} failed: {_located(error)}") from error


def _located(error: Exception) -> str:
    """An error as one line, with its place in the user's code."""
    if isinstance(error, GerundError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    ours = max(i for i, each in enumerate(frames) if i == 0 or each.filename == __file__)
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


def as_list(given: GivenDescriptors) -> list[GivenDescriptor]:
    is_many = isinstance(given, Iterable) and not isinstance(given, str | Descriptor)
    return [*given] if is_many else [given]  # type: ignore[misc, list-item]


def custom_descriptors(given: GivenDescriptors) -> dict[str, CustomDescriptor]:
    """By name. Each is an object, a class, `file.py:Name` or `module:Name`."""
    found: dict[str, CustomDescriptor] = {}
    for own in (CustomDescriptor(_made(each)) for each in as_list(given)):
        if found.setdefault(own.name, own) is not own:
            raise UsageError(f"two descriptors are named {own.name}")
    return found


def _made(given: Any) -> Any:
    try:
        found = _named(given) if isinstance(given, str) else given
        return found() if isinstance(found, type) else found
    except Exception as error:  # The user's code may raise anything.
        raise UsageError(f"cannot load the descriptor {given}: {_located(error)}") from error


def _named(text: str) -> Any:
    place, _, name = text.rpartition(":")
    if not place or not name.isidentifier():
        raise UsageError("name it as in pose.py:Pose, or package.module:Pose")
    if not place.endswith(".py") and os.path.isfile(f"{place}.py"):
        place += ".py"
    module = _from_file(place) if place.endswith(".py") else import_module(place)
    if not hasattr(module, name):
        raise UsageError(f"{place} has no {name}")
    return getattr(module, name)


def _from_file(file: str) -> ModuleType:
    """As when Python runs a script, it may import the modules beside it."""
    path = os.path.abspath(os.path.expanduser(file))
    name = f"gerund_own_{xxhash.xxh3_64_hexdigest(os.fsencode(path))}"
    spec = spec_from_file_location(name, path)
    if spec is None or spec.loader is None or not os.path.isfile(path):
        raise UsageError("no such file")
    if (folder := os.path.dirname(path)) not in sys.path:
        sys.path.append(folder)
    sys.modules[name] = module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
