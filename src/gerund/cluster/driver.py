"""The driver: it keeps the store, and sends the files that are not in it to the workers."""

import math
import os
import pickle
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from itertools import compress

from gerund.cluster.connection import ClusterError, Seats, connect, seats_in
from gerund.cluster.lots import run_lots
from gerund.cluster.worker import Brief, keys_of
from gerund.errors import UsageError, VideoError, cause
from gerund.job import Findings, Footage, Job
from gerund.messages import notice, progress
from gerund.recipe import Recipe
from gerund.shelf import stored_footage
from gerund.store import Store
from gerund.video.discovery import Unreadable
from gerund.video.identity import Stamp

_LOT_A_CORE, _LOT_A_GPU = 8, 256  # files
_LOTS_A_WORKER, _MOST_LOTS = 8, 20_000
_ATTEMPTS = 3


class Cluster:
    def __init__(self, address: str, recipe: Recipe, device: str) -> None:
        """The workers use the kind of device that this machine does, so that answers agree."""
        if device == "mps":
            raise UsageError("Ray knows nothing of mps; use --device cpu")
        self._needs_gpu, self._ray = device != "cpu", connect(address)
        self._recipe = replace(recipe, device="cuda" if self._needs_gpu else "cpu")
        self._seats()  # so that a cluster with no room is refused now
        has_gpus = bool(self._ray.cluster_resources().get("GPU"))
        if has_gpus and recipe.device == "auto" and not self._needs_gpu:
            notice("the cluster's GPUs stay idle; to use them, run gerund on a node that has one")

    def examined(
        self, videos: Iterable[Footage | Unreadable], job: Job
    ) -> Generator[Footage | Unreadable, None, None]:
        """The same videos, with the workers' findings on each file that is not stored."""
        listed = [*videos]
        are_new = [*_are_new(listed, job)]
        new = [each for each in compress(listed, are_new) if isinstance(each, Footage)]
        with closing(self._results(new, job)) as results:
            for video, is_new in zip(listed, are_new, strict=True):
                if is_new and isinstance(video, Footage):
                    found = next(results)
                    video = replace(video, findings=found) if isinstance(found, Findings) else found
                yield video

    def _results(
        self, files: Sequence[Footage], job: Job
    ) -> Generator[Findings | Unreadable, None, None]:
        """In order, and each exactly once.

        Ray restarts a worker that dies. Where its node is gone, Ray could only wait for another,
        so the lots that are left go out again, to the nodes that are there.
        """
        if not files:
            return
        size = _lot_size(len(files), self._seats())
        lots = dict(enumerate(files[first : first + size] for first in range(0, len(files), size)))
        early: dict[int, bytes] = {}
        turn = failures = 0
        while lots:
            try:
                with closing(run_lots(dict(lots), self._brief(job), self._seats())) as done:
                    for number, results in done:
                        early[number] = results
                        del lots[number]
                        while turn in early:
                            yield from _unpacked(early.pop(turn))
                            turn, failures = turn + 1, 0
            except self._ray.exceptions.RayError as error:
                if (failures := failures + 1) == _ATTEMPTS:
                    raise ClusterError(
                        f"the workers failed {_ATTEMPTS} times on the videos from "
                        f"{lots[turn][0].name} on: {cause(error)}"
                    ) from error
                notice("a worker was lost; its videos go to the others")

    def _seats(self) -> Seats:
        return seats_in(self._ray.nodes(), self._needs_gpu)

    def _brief(self, job: Job) -> Brief:
        return Brief(self._recipe, job.plan, keys_of(job), os.getcwd(), self._seats().cores)


def _unpacked(pickled: bytes) -> list[Findings | Unreadable]:
    results: list[Findings | Unreadable] | ClusterError = pickle.loads(pickled)
    if isinstance(results, ClusterError):
        raise results
    return results


def _are_new(videos: Sequence[Footage | Unreadable], job: Job) -> Iterator[bool]:
    """Bytes and arrays are on this machine alone, and so is what is wrong with a path."""
    with ExitStack() as stack:
        store = stack.enter_context(closing(Store())) if job.use_store else None
        for video in progress(videos, "Looking in the store", "videos", len(videos)):
            is_new = False
            if isinstance(video, Footage) and isinstance(video.source, str):
                with suppress(VideoError, OSError):
                    Stamp.of(video.source)
                    is_new = not (store and stored_footage(video, job, store))
            yield is_new


def _lot_size(files: int, seats: Seats) -> int:
    usual = _LOT_A_GPU if seats.gpus else _LOT_A_CORE * seats.cores
    shared_out = math.ceil(files / (_LOTS_A_WORKER * seats.workers))
    return max(min(usual, shared_out), math.ceil(files / _MOST_LOTS))
