"""The driver keeps the store, and sends the files that are not in it to workers on Ray Data."""

import logging
import math
import os
import pickle
import warnings
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import compress

from gerund.errors import UsageError, VideoError, cause
from gerund.features.cache import RemoteCache
from gerund.features.inputs import VideoInput
from gerund.features.pipeline import Pipeline, Request
from gerund.messages import notice, progress
from gerund.store import Store
from gerund.tasks.ray.worker import (
    ClusterError,
    Worker,
    WorkerConfig,
    WorkerResources,
    connect,
    keys_of,
    worker_resources,
)

_SHARD_A_CORE, _SHARD_A_GPU = 8, 256  # files
_SHARDS_A_WORKER, _MOST_SHARDS = 8, 20_000
_ATTEMPTS = 3

_RETRIES = 3


class Cluster:
    """Has the features of new files extracted on Ray, and hands them to the local pipeline."""

    def __init__(self, address: str, device: str, is_automatic: bool) -> None:
        """The workers use the kind of device that this machine does, so that answers agree."""
        if device == "mps":
            raise UsageError("Ray knows nothing of mps; use --device cpu")
        self._needs_gpu, self._ray = device != "cpu", connect(address)
        self.device = "cuda" if self._needs_gpu else "cpu"
        self._resources()  # so that a cluster with no room is refused now
        if self._ray.cluster_resources().get("GPU") and is_automatic and not self._needs_gpu:
            notice("the cluster's GPUs stay idle; to use them, run gerund on a node that has one")

    def extract(
        self,
        videos: Iterable[VideoInput],
        pipeline: Pipeline,
        request: Request,
        build: Callable[[], tuple[Pipeline, Request]],
    ) -> Generator[VideoInput, None, None]:
        """The same videos. Each file that was not stored comes with a worker's features."""
        listed = [*videos]
        cached = pipeline.are_cached(listed, request)
        cached = iter(progress(cached, "Looking in the store", "videos", len(listed)))
        # Bytes and arrays are on this machine alone.
        are_new = [isinstance(v.source, str) and not c for v, c in zip(listed, cached, strict=True)]
        config = WorkerConfig(build, keys_of(request), os.getcwd(), self._resources().cores)
        with closing(self._results([*compress(listed, are_new)], config)) as results:
            for video, is_new in zip(listed, are_new, strict=True):
                yield _with_features(video, next(results), pipeline.store) if is_new else video

    def _results(
        self, files: Sequence[VideoInput], config: WorkerConfig
    ) -> Generator[RemoteCache | str, None, None]:
        """In order, and each exactly once.

        Ray restarts a worker that dies. Where its node is gone, Ray could only wait for another,
        so the shards that are left go out again, to the nodes that are there.
        """
        if not files:
            return
        size = _shard_size(len(files), self._resources())
        shards = dict(
            enumerate(files[first : first + size] for first in range(0, len(files), size))
        )
        early: dict[int, bytes] = {}
        turn = failures = 0
        while shards:
            try:
                with closing(run_shards(dict(shards), config, self._resources())) as done:
                    for number, results in done:
                        early[number] = results
                        del shards[number]
                        while turn in early:
                            yield from _unpacked(early.pop(turn))
                            turn, failures = turn + 1, 0
            except self._ray.exceptions.RayError as error:
                if (failures := failures + 1) == _ATTEMPTS:
                    raise ClusterError(
                        f"the workers failed {_ATTEMPTS} times on the videos from "
                        f"{shards[turn][0].name} on: {cause(error)}"
                    ) from error
                notice("a worker was lost; its videos go to the others")

    def _resources(self) -> WorkerResources:
        return worker_resources(self._ray.nodes(), self._needs_gpu)


def _unpacked(pickled: bytes) -> list[RemoteCache | str]:
    results: list[RemoteCache | str] | ClusterError = pickle.loads(pickled)
    if isinstance(results, ClusterError):
        raise results
    return results


def _with_features(video: VideoInput, found: RemoteCache | str, store: Store | None) -> VideoInput:
    if isinstance(found, str):
        return replace(video, error=found)
    try:
        found.save(str(video.source), store)
    except (VideoError, OSError) as error:
        return replace(video, error=cause(error))
    return replace(video, cache=found)


def _shard_size(files: int, room: WorkerResources) -> int:
    usual = _SHARD_A_GPU if room.gpus else _SHARD_A_CORE * room.cores
    shared_out = math.ceil(files / (_SHARDS_A_WORKER * room.workers))
    return max(min(usual, shared_out), math.ceil(files / _MOST_SHARDS))


def run_shards(
    shards: Mapping[int, Sequence[VideoInput]], config: WorkerConfig, room: WorkerResources
) -> Generator[tuple[int, bytes], None, None]:
    """Each shard's number and pickled results, as it is done."""
    from ray import data

    context = data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    rows = [
        {"number": number, "files": pickle.dumps([*map(_from_anywhere, shard)])}
        for number, shard in shards.items()
    ]
    pool = data.ActorPoolStrategy(
        size=min(room.workers, len(shards)),
        max_tasks_in_flight_per_actor=2,
        max_concurrent_calls_per_actor=2,  # One shard starts while the other ends.
        enable_true_multi_threading=True,
    )
    # Without a limit on retries, the shards of a lost node would wait for ever.
    warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated", module=__name__)
    dataset = data.from_items(rows, override_num_blocks=len(rows)).map_batches(
        Worker,
        batch_size=None,
        compute=pool,
        fn_constructor_args=[config],
        num_cpus=room.cores,
        num_gpus=room.gpus,
        max_task_retries=_RETRIES,
    )
    for batch in dataset.iter_batches(batch_size=None, prefetch_batches=0):
        yield from zip(batch["number"].tolist(), batch["results"], strict=True)


def _from_anywhere(file: VideoInput) -> VideoInput:
    return replace(file, source=os.path.abspath(str(file.source)))
