"""The one configuration, and the session that every task runs in."""

from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING, Any, Self

from gerund.descriptors.base import DescriptorContext
from gerund.descriptors.custom import GivenDescriptor, as_list, custom_descriptors
from gerund.errors import UsageError, require
from gerund.features.extractor import View
from gerund.features.inputs import VideoInput
from gerund.features.pipeline import Failed, Pipeline, Progress, Request
from gerund.files import File, distinct_paths
from gerund.io.actions import Actions
from gerund.io.activitynet import CaptionFile
from gerund.io.language import ENGLISH, language_code
from gerund.models.pool import ModelPool, ModelSet
from gerund.scoring.ensemble import Ensemble
from gerund.scoring.methods import Method, model_choices, parse_method
from gerund.scoring.pooling import PooledVideo, VideoPooler
from gerund.store import Store
from gerund.tasks.detector import Detector, read_detector
from gerund.types import Settings
from gerund.video.sampling import region_of

if TYPE_CHECKING:
    from gerund.tasks.cluster import Cluster


@dataclass
class Config:
    """The options of every task, as `Recognizer` explains them. A task reads those that it needs.

    It holds plain values, so that a worker on a cluster can build the same session from it.
    """

    method: str = "default"
    language: str = "en"
    top: int = 5
    strictness: float | None = None
    forced_choice: bool = False
    multi_label: bool = False
    explain: bool = False
    sample: int | None = None
    region: str | Sequence[int] | None = None
    descriptors: Sequence[GivenDescriptor] = ()
    observers: Sequence[str] = ()
    captions: Sequence[str] = ()
    settings: Settings = field(default_factory=Settings)
    models: Mapping[str, File] = field(default_factory=dict)
    device: str = "auto"
    engine: str = "auto"
    cache: bool = True
    ray: str | None = None
    detector: File | None = None

    def __post_init__(self) -> None:
        """Callers may also give None, an iterator, or one item in place of a list."""
        self.descriptors, self.models = as_list(self.descriptors), dict(self.models or {})
        self.observers, self.captions = map(distinct_paths, (self.observers, self.captions))
        self.settings = self.settings or Settings()
        self.view = View(None if self.region is None else region_of(self.region))

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self:
        """Picks the options from a public function's `locals()`."""
        return cls(**{f.name: arguments[f.name] for f in fields(cls) if f.name in arguments})


class Session:
    """Owns what the tasks share: the models, the pipeline with its threads, and the store.

    Making one checks the configuration and fetches no weights. While no task runs it holds only
    the loaded models, so a session that is never closed leaks neither a thread nor a file.
    """

    def __init__(
        self, config: Config, keeps_models: bool = False, methods: Iterable[str] | None = None
    ) -> None:
        """With `keeps_models`, they stay loaded after `close`, for the process's next session.

        An evaluation gives several `methods` in place of the configuration's one.
        """
        self._given = config
        self.detector = None if config.detector is None else read_detector(config.detector)
        self.thresholds: tuple[float, ...] = ()
        """The least score of each action, where a detector has them and nothing overrules it."""
        if self.detector:
            is_overruled = config.forced_choice or config.strictness is not None
            self.thresholds = () if is_overruled else self.detector.thresholds
            config, methods = _with_detector(config, self.detector, methods), None
        self.config, self._keeps_models = config, keeps_models
        custom, self.language = (
            custom_descriptors(config.descriptors),
            language_code(config.language),
        )
        names = [config.method] if methods is None else methods
        self.methods = {name.strip(): parse_method(name, self.language, custom) for name in names}
        if not self.methods:
            raise UsageError("name a method")
        self._name, self.method = next(iter(self.methods.items()))
        for name in custom:
            if not any(each.has(name) for each in self.methods.values()):
                raise UsageError(
                    f"the method {self._name!r} leaves out the descriptor {name}; "
                    f"use --method {name}, or a sum such as default+0.5*{name}"
                )
        self.store = Store()
        self.models = ModelPool(config.device, config.engine, self.store)
        self.pipeline = Pipeline(self.store, config.cache)
        self.cluster: Cluster | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Stops what still runs, closes the store, and frees the models."""
        self.pipeline.close()
        if not self._keeps_models:
            self.models.unload()

    def with_detector(self, detector: File | None) -> "Session":
        """Another session with these options and these models, but with that detector or none."""
        other = Session(replace(self._given, detector=detector))
        other.store, other.models, other.pipeline = self.store, self.models, self.pipeline
        return other

    def offered(self, actions: Actions | None) -> Actions | None:
        """With a detector, its own actions."""
        if self.detector and actions is not None:
            raise UsageError("a detector has its own actions; give either it or the actions")
        return self.detector.actions if self.detector else actions

    @cached_property
    def caption_files(self) -> list[CaptionFile]:
        return [*map(CaptionFile, self.config.captions)]

    def check_observers_are_read(self) -> None:
        """Nobody should take an answer to rest on captions that played no part in it."""
        has_observers = (self.config.observers or self.config.captions) and not self.config.explain
        if has_observers and not any(each.reads_captions for each in self.methods.values()):
            raise UsageError(
                f"the method {self._name!r} reads no captions; use --method sentences or paper"
            )

    def model_set(self, method: Method | None = None) -> ModelSet:
        method = method or self.method
        choices = model_choices(method, self.config.models)
        return ModelSet(self.models, choices, self.language, method.follows_authors)

    def ensemble(self, method: Method | None = None, settings: Settings | None = None) -> Ensemble:
        """By default it has the configuration's first method, and its settings."""
        method, config = method or self.method, self.config
        context = DescriptorContext(
            self.model_set(method),
            settings or config.settings,
            config.observers,
            self.caption_files,
            method.follows_authors,
            config.cache,
        )
        ensemble = Ensemble(method, context, config.view)
        if self.detector and method is self.method:
            self.detector.check_fits(ensemble)
        return ensemble

    def pool_bundles(
        self,
        inputs: Iterable[VideoInput],
        pooler: VideoPooler,
        size: int,
        on_progress: Progress | None = None,
    ) -> Generator[list[PooledVideo | Failed], None, None]:
        """The videos in order, up to `size` at a time. A cluster extracts them, if there is one."""
        request = pooler.request
        if self.cluster and request.all_extractors:
            blank = replace(request, extractors=(), optional=())
            config = replace(self.config, device=self.cluster.device, explain=bool(pooler.context))
            build = partial(_on_a_worker, config, blank)
            inputs = self.cluster.extract(inputs, self.pipeline, request, build)
        return self.pipeline.collect(inputs, request, pooler, size * pooler.is_quick, on_progress)

    def pool_each(
        self, inputs: Iterable[VideoInput], pooler: VideoPooler
    ) -> Generator[PooledVideo | Failed, None, None]:
        """The videos one by one, always on this machine."""
        bundles = self.pipeline.collect(inputs, pooler.request, pooler, pooler.is_quick)
        with closing(bundles):
            yield from chain.from_iterable(bundles)

    def join_cluster(self) -> None:
        """It does nothing unless the configuration names one."""
        if self.config.ray is not None and self.cluster is None:
            require("cluster", "Ray", "ray", "pyarrow", "pandas")
            from gerund.tasks.cluster import Cluster

            device, is_automatic = self.model_set().engine.device, self.config.device == "auto"
            self.cluster = Cluster(self.config.ray, device, is_automatic)


def _with_detector(config: Config, detector: Detector, methods: Iterable[str] | None) -> Config:
    """A region or a strictness that is given takes the place of the detector's."""
    for method in [config.method] if methods is None else methods:
        if method not in ("default", detector.method):
            raise UsageError(f"the detector was taught with {detector.method}; name no method")
    if language_code(config.language) not in (ENGLISH, detector.actions.language):
        raise UsageError("a detector has its own language; name none")
    given = custom_descriptors(config.descriptors)
    for name in (n.split()[1] for n in detector.identities if n.startswith("descriptor ")):
        if name not in given:
            raise UsageError(f"the detector was taught with your descriptor {name}; give it again")
    has_own_rule = config.forced_choice or config.strictness is not None
    return replace(
        config,
        method=detector.method,
        language=detector.actions.language,
        region=detector.region if config.region is None else config.region,
        strictness=config.strictness if has_own_rule else detector.strictness,
        models={**detector.models, **config.models},
        detector=None,  # A worker on a cluster needs only these options.
    )


def _on_a_worker(config: Config, blank: Request) -> tuple[Pipeline, Request]:
    """Extractors hold models and cannot be sent, so a worker builds its own. It has no store."""
    session = Session(replace(config, cache=False, ray=None))
    own = session.ensemble().pooler(explain=config.explain).request
    return session.pipeline, replace(blank, extractors=own.extractors, optional=own.optional)
