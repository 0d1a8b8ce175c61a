"""Joining a Ray cluster, and sharing its machines out among workers."""

import logging
import os
import socket
from typing import Any, NamedTuple

from gerund.errors import GerundError, UsageError, cause

_PATIENCE_SECONDS = 10
_MOST_CORES = 8


class ClusterError(GerundError):
    """The cluster cannot be reached, or cannot do the work."""


class Seats(NamedTuple):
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


def seats_in(nodes: list[dict[str, Any]], needs_gpu: bool) -> Seats:
    """One for each GPU, or else for up to 8 cores, in the size that leaves the fewest idle."""
    resources = (node["Resources"] for node in nodes if node["Alive"])
    machines = [(int(each.get("CPU", 0)), int(each.get("GPU", 0))) for each in resources]
    if needs_gpu:
        machines = [(cores, gpus) for cores, gpus in machines if cores and gpus]
        if not machines:
            raise ClusterError("the cluster has no GPU; use --device cpu")
        cores = max(min(cores // gpus for cores, gpus in machines), 1)
        return Seats(sum(min(machine) for machine in machines), cores, 1)
    choices = (
        Seats(sum(cores // size for cores, _ in machines), size, 0)
        for size in range(1, _MOST_CORES + 1)
    )
    # Each worker holds the models, so a few idle cores are worth fewer workers.
    seats = max(choices, key=lambda each: each.workers * (each.cores - 0.25))
    if not seats.workers:
        raise ClusterError("the cluster has no node with a CPU; start one first")
    return seats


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
