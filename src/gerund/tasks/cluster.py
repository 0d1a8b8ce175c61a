"""Extracts features on a Ray cluster.

The driver keeps the store, and sends the files that are not in it to workers on Ray Data.
"""

import logging
import math
import os
import pickle
import socket
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np

from gerund.errors import GerundError, UsageError, VideoError, cause
from gerund.features.cache import RemoteCache, stored_key
from gerund.features.inputs import VideoInput
from gerund.features.pipeline import Failed, Pipeline, Request, WindowBatch
from gerund.messages import notice, progress
from gerund.store import Store
from gerund.threads import once
from gerund.video.sampling import Span

_PATIENCE_SECONDS = 10
_MOST_CORES = 8

_SHARD_A_CORE, _SHARD_A_GPU = 8, 256  # files
_SHARDS_A_WORKER, _MOST_SHARDS = 8, 20_000
_ATTEMPTS = 3

_RETRIES = 3


class ClusterError(GerundError):
    """The cluster cannot be reached, or cannot do the work."""


class WorkerResources(NamedTuple):
    """How many workers there is room for, and what each takes."""

    workers: int
    cores: int
    gpus: int


def connect(address: str) -> Any:
    """The module `ray`. A program that has joined a cluster already stays in that.

    gerund starts no cluster: a head node asks the clouds' metadata addresses where it runs, even
    with its dashboard and its usage reports off.
    """
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    os.environ.setdefault("RAY_DEDUP_LOGS", "0")  # Or it prints what it held back, at exit.
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")
    import ray

    if ray.is_initialized():
        return ray
    if address != "auto":
        _check_reachable(address)
    try:
        ray.init(address, logging_level=logging.CRITICAL, log_to_driver=False)
    except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        raise ClusterError(f"cannot join the Ray cluster at {address}: {cause(error)}") from None
    return ray


def worker_resources(nodes: list[dict[str, Any]], needs_gpu: bool) -> WorkerResources:
    """One for each GPU, or else for up to 8 cores, in the size that leaves the fewest idle."""
    resources = (node["Resources"] for node in nodes if node["Alive"])
    machines = [(int(each.get("CPU", 0)), int(each.get("GPU", 0))) for each in resources]
    if needs_gpu:
        machines = [(cores, gpus) for cores, gpus in machines if cores and gpus]
        if not machines:
            raise ClusterError("the cluster has no GPU; use --device cpu")
        cores = max(min(cores // gpus for cores, gpus in machines), 1)
        return WorkerResources(sum(min(machine) for machine in machines), cores, 1)
    choices = (
        WorkerResources(sum(cores // size for cores, _ in machines), size, 0)
        for size in range(1, _MOST_CORES + 1)
    )
    # Each worker holds the models, so a few idle cores are worth fewer workers.
    room = max(choices, key=lambda each: each.workers * (each.cores - 0.25))
    if not room.workers:
        raise ClusterError("the cluster has no node with a CPU; start one first")
    return room


def _check_reachable(address: str) -> None:
    """Ray would go on trying for minutes."""
    host, _, port = address.rpartition(":")
    if "://" in address or not host or not (port.isdecimal() and 0 < int(port) < 2**16):
        raise UsageError(
            f"--ray takes auto, or the HOST:PORT that `ray start --head` printed, not {address!r}"
        )
    try:
        socket.create_connection((host.strip("[]"), int(port)), _PATIENCE_SECONDS).close()
    except OSError as error:
        raise ClusterError(f"no Ray cluster answers at {address}: {cause(error)}") from None


class WorkerConfig(NamedTuple):
    """All that a worker is sent at its start."""

    build: Callable[[], tuple[Pipeline, Request]]
    keys: list[str]
    """What the driver stores the features under."""
    folder: str
    """The driver's, for relative paths in the configuration."""
    cores: int


def keys_of(request: Request) -> list[str]:
    return [stored_key(each, Span(0, 1000)) for each in request.all_extractors]


class Worker:
    """Loads the models once, and extracts the features of the files that it is sent."""

    def __init__(self, config: WorkerConfig) -> None:
        os.environ["GERUND_CORES"] = str(config.cores)
        with suppress(OSError):
            os.chdir(config.folder)
        self._keys, self._build = config.keys, once(config.build)

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        """Each row is a shard of files. An error comes back as a value, to be told in one line."""
        results = [pickle.dumps(self.extract(pickle.loads(shard))) for shard in batch["files"]]
        return {"number": batch["number"], "results": np.array(results, object)}

    def extract(self, files: list[VideoInput]) -> list[RemoteCache | str] | ClusterError:
        """For each file its features, or why it cannot be read."""
        try:
            pipeline, request = self._build()
            if (keys := keys_of(request)) != self._keys:
                raise ClusterError(
                    f"it would compute {', '.join(keys)} in place of {', '.join(self._keys)}; "
                    "give every machine the same gerund, libraries and models"
                )
            inputs = (replace(each, cache=RemoteCache()) for each in files)
            results = chain.from_iterable(pipeline.collect(inputs, request, _filled_cache))
            return [each.error if isinstance(each, Failed) else each for each in results]
        except GerundError as error:
            return ClusterError(f"on a worker: {error}")


def _filled_cache(video: VideoInput, batches: Iterator[WindowBatch]) -> RemoteCache:
    deque(batches, maxlen=0)
    assert video.cache is not None
    video.cache.stamp.check_current(str(video.source))
    return video.cache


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
