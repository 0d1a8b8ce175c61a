"""Joins a Ray cluster, shares its machines out among workers, and extracts features on each."""

import logging
import os
import pickle
import socket
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from gerund.errors import GerundError, UsageError, cause
from gerund.features.cache import RemoteCache, stored_key
from gerund.features.inputs import VideoInput
from gerund.features.pipeline import Failed, Pipeline, Request, WindowBatch
from gerund.threads import once
from gerund.video.sampling import Span

_PATIENCE_SECONDS = 10
_MOST_CORES = 8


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
