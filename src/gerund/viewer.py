"""A method's models, which describe videos here or have a cluster do it."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from typing import TYPE_CHECKING, NamedTuple

from gerund import pipeline
from gerund.actions.language import language_code
from gerund.descriptors.loading import GivenDescriptors, as_list
from gerund.extras import require
from gerund.inputs import Inputs, Tag, Videos
from gerund.job import Described, Footage, Job
from gerund.observers.caption_file import captioned_in
from gerund.paths import File, Files, distinct_paths
from gerund.recipe import Recipe
from gerund.settings import Settings
from gerund.video.discovery import Unreadable

if TYPE_CHECKING:
    from gerund.cluster.driver import Cluster


class Viewed(NamedTuple):
    """Some results in a row."""

    videos: list[Described | Unreadable]
    tags: list[Tag]


class Viewer:
    def __init__(self, recipe: Recipe, cache: bool, ray: str | None) -> None:
        self.ensemble, self.explainer, self.job = recipe.build(cache)
        setup, reads_captions = self.ensemble.setup, self.ensemble.method.has("sentences")
        self.caption_files = setup.caption_files if reads_captions else ()
        self._cluster: Cluster | None = None
        if ray is not None:
            require("cluster", "Ray", "ray", "pyarrow", "pandas")
            from gerund.cluster import driver

            self._cluster = driver.Cluster(ray, recipe, setup.toolkit.engine.device)

    def inputs(self, videos: Videos, fps: float) -> Inputs:
        return Inputs(videos, fps, captioned_in(self.caption_files))

    def view(
        self, inputs: Inputs, job: Job, size: int, on_progress: pipeline.Progress | None = None
    ) -> Generator[Viewed, None, None]:
        """In order, and up to `size` at a time."""
        videos: Iterator[Footage | Unreadable] = iter(inputs)
        if self._cluster and job.describers:
            videos = self._cluster.examined(videos, job)
        with closing(pipeline.describe_in_bundles(videos, job, size, on_progress)) as bundles:
            for own in bundles:
                yield Viewed(own, [inputs.tags.popleft() for _ in own])


def viewer_for(
    method: str,
    *,
    language: str = "en",
    descriptors: GivenDescriptors = (),
    observers: Files = (),
    captions: Files = (),
    explain: bool = False,
    sample: int | None = None,
    settings: Settings | None = None,
    models: Mapping[str, File] | None = None,
    device: str = "auto",
    engine: str = "auto",
    cache: bool = True,
    ray: str | None = None,
) -> Viewer:
    """From the keywords of `Recognizer`."""
    recipe = Recipe(
        method,
        language_code(language),
        as_list(descriptors),
        distinct_paths(observers),
        distinct_paths(captions),
        explain,
        sample,
        settings or Settings(),
        dict(models or {}),
        device,
        engine,
    )
    return Viewer(recipe, cache, ray)
