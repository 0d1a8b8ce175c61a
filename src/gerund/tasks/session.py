"""The one configuration, and the session that every task runs in."""

from collections.abc import Generator, Iterable, Mapping
from contextlib import closing
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING, Self

from gerund.descriptors.base import DescriptorContext
from gerund.descriptors.custom import GivenDescriptors, as_list, custom_descriptors
from gerund.errors import UsageError, require
from gerund.features.inputs import VideoInput
from gerund.features.pipeline import Failed, Pipeline, Progress, Request
from gerund.files import File, Files, distinct_paths
from gerund.io.activitynet import CaptionFile
from gerund.io.language import language_code
from gerund.models.pool import ModelPool, ModelSet
from gerund.scoring.ensemble import Ensemble
from gerund.scoring.methods import Method, model_choices, parse_method
from gerund.scoring.pooling import PooledVideo, VideoPooler
from gerund.store import Store
from gerund.types import Settings

if TYPE_CHECKING:
    from gerund.tasks.ray.driver import Cluster


class Config:
    """The options that all tasks share, as `Recognizer` documents them.

    It holds plain values, so that a worker on a cluster can build the same session from it.
    """

    def __init__(
        self,
        method: str | Iterable[str] = "default",
        *,
        language: str = "en",
        descriptors: GivenDescriptors = (),
        observers: Files = (),
        captions: Files = (),
        settings: Settings | None = None,
        models: Mapping[str, File] | None = None,
        device: str = "auto",
        engine: str = "auto",
        cache: bool = True,
        ray: str | None = None,
    ) -> None:
        """Only an evaluation has several methods."""
        self.methods = [method] if isinstance(method, str) else [*method]
        self.language, self.descriptors = language, as_list(descriptors)
        self.observers, self.captions = distinct_paths(observers), distinct_paths(captions)
        self.settings, self.models = settings or Settings(), dict(models or {})
        self.device, self.engine, self.cache, self.ray = device, engine, cache, ray


class Session:
    """Owns what the tasks share: the models, the pipeline with its threads, and the store.

    Making one checks the configuration and fetches no weights. While no task runs it holds only
    the loaded models, so a session that is never closed leaks neither a thread nor a file.
    """

    def __init__(self, config: Config, keeps_models: bool = False) -> None:
        """With `keeps_models`, they stay loaded after `close`, for the process's next session."""
        self.config, self._keeps_models = config, keeps_models
        self._language, custom = (
            language_code(config.language),
            custom_descriptors(config.descriptors),
        )
        self.methods = {n.strip(): parse_method(n, self._language, custom) for n in config.methods}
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

    @cached_property
    def caption_files(self) -> list[CaptionFile]:
        return [*map(CaptionFile, self.config.captions)]

    def check_observers_are_read(self) -> None:
        """Nobody should take an answer to rest on captions that played no part in it."""
        has_observers = self.config.observers or self.config.captions
        if has_observers and not any(each.reads_captions for each in self.methods.values()):
            raise UsageError(
                f"the method {self._name!r} reads no captions; use --method sentences or paper"
            )

    def model_set(self, method: Method | None = None) -> ModelSet:
        method = method or self.method
        choices = model_choices(method, self.config.models)
        return ModelSet(self.models, choices, self._language, method.follows_authors)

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
        return Ensemble(method, context)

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
            build = partial(
                _on_a_worker, self.config, self.cluster.device, blank, bool(pooler.context)
            )
            inputs = self.cluster.extract(inputs, self.pipeline, request, build)
        return self.pipeline.collect(inputs, request, pooler, size * pooler.is_quick, on_progress)

    def pool_each(
        self, inputs: Iterable[VideoInput], pooler: VideoPooler
    ) -> Generator[PooledVideo | Failed, None, None]:
        """The videos one by one, always on this machine."""
        with closing(
            self.pipeline.collect(inputs, pooler.request, pooler, pooler.is_quick)
        ) as found:
            yield from chain.from_iterable(found)

    def join_cluster(self) -> None:
        """It does nothing unless the configuration names one."""
        if self.config.ray is not None and self.cluster is None:
            require("cluster", "Ray", "ray", "pyarrow", "pandas")
            from gerund.tasks.ray.driver import Cluster

            device, is_automatic = self.model_set().engine.device, self.config.device == "auto"
            self.cluster = Cluster(self.config.ray, device, is_automatic)


def _on_a_worker(
    config: Config, device: str, blank: Request, explain: bool
) -> tuple[Pipeline, Request]:
    """Extractors hold models and cannot be sent, so a worker builds its own. It has no store."""
    config = copy(config)
    config.device, config.cache, config.ray = device, False, None
    session = Session(config)
    own = session.ensemble().pooler(explain=explain).request
    return session.pipeline, replace(blank, extractors=own.extractors, optional=own.optional)
