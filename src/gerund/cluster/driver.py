"""The driver: it keeps the store, and sends the files that are not in it to the workers."""

import logging
import math
import os
import pickle
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace

from gerund.cluster.connection import ClusterError, Seats, connect, seats_in
from gerund.cluster.worker import Brief, Worker, keys_of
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
_RETRIES = 3


class Cluster:
    def __init__(self, address: str, recipe: Recipe, device: str) -> None:
        """The workers use the kind of device that this machine does, so that answers agree."""
        if device == "mps":
            raise UsageError("Ray knows nothing of mps; use --device cpu")
        self._needs_gpu, self._ray = device != "cpu", connect(address)
        self._recipe = replace(recipe, device="cuda" if self._needs_gpu else "cpu")
        seats_in(self._ray.nodes(), self._needs_gpu)
        has_gpus = bool(self._ray.cluster_resources().get("GPU"))
        if has_gpus and recipe.device == "auto" and not self._needs_gpu:
            notice("the cluster's GPUs stay idle; to use them, run gerund on a node that has one")

    def examined(
        self, videos: Iterable[Footage | Unreadable], job: Job
    ) -> Generator[Footage | Unreadable, None, None]:
        """The same videos, with the workers' findings on each file that is not stored."""
        listed = [*videos]
        are_new, new = [*_are_new(listed, job)], []
        for video, is_new in zip(listed, are_new, strict=True):
            new += [video] if is_new and isinstance(video, Footage) else []
        with closing(self._results(new, job)) as results:
            for video, is_new in zip(listed, are_new, strict=True):
                if is_new and isinstance(video, Footage):
                    found = next(results)
                    video = replace(video, findings=found) if isinstance(found, Findings) else found
                yield video

    def _results(
        self, files: Sequence[Footage], job: Job
    ) -> Generator[Findings | Unreadable, None, None]:
        """Ray gives a dead worker's lots to another, and each lot's results come exactly once."""
        seats = seats_in(self._ray.nodes(), self._needs_gpu)
        size = _lot_size(len(files), seats)
        lots = [files[first : first + size] for first in range(0, len(files), size)]
        brief = Brief(self._recipe, job.plan, keys_of(job), os.getcwd(), seats.cores)
        early: dict[int, bytes] = {}
        with closing(self._run(lots, brief, seats)) as done:
            for number in range(len(lots)):
                while number not in early:
                    early.update([next(done)])
                results = pickle.loads(early.pop(number))
                if isinstance(results, ClusterError):
                    raise results
                yield from results

    def _run(
        self, lots: Sequence[Sequence[Footage]], brief: Brief, seats: Seats
    ) -> Generator[tuple[int, bytes], None, None]:
        from ray import data

        _hush()
        rows = [
            {"number": number, "files": pickle.dumps([*map(_anywhere, lot)])}
            for number, lot in enumerate(lots)
        ]
        pool = data.ActorPoolStrategy(
            size=min(seats.workers, len(lots)),
            max_tasks_in_flight_per_actor=2,
            max_concurrent_calls_per_actor=2,  # One lot starts while the other ends.
            enable_true_multi_threading=True,
        )
        dataset = data.from_items(rows, override_num_blocks=len(rows))
        dataset = dataset.map_batches(
            Worker,
            batch_size=None,
            compute=pool,
            fn_constructor_args=[brief],
            num_cpus=seats.cores,
            num_gpus=seats.gpus,
            max_task_retries=_RETRIES,
        )
        try:
            for batch in dataset.iter_batches(batch_size=None, prefetch_batches=0):
                yield from zip(batch["number"].tolist(), batch["results"], strict=True)
        except self._ray.exceptions.RayError as error:
            raise ClusterError(f"the workers failed: {cause(error)}") from error


def _are_new(videos: Sequence[Footage | Unreadable], job: Job) -> Iterator[bool]:
    """Bytes and arrays are on this machine alone, and so is what is wrong with a path."""
    describers = job.describers
    with ExitStack() as stack:
        store = stack.enter_context(closing(Store())) if job.use_store else None
        for video in progress(videos, "Looking in the store", "videos", len(videos)):
            is_new = False
            if isinstance(video, Footage) and isinstance(video.source, str):
                with suppress(VideoError, OSError):
                    Stamp.of(video.source)
                    is_new = not (store and stored_footage(video, describers, job.plan, store))
            yield is_new


def _anywhere(file: Footage) -> Footage:
    return replace(file, source=os.path.abspath(str(file.source)))


def _lot_size(files: int, seats: Seats) -> int:
    usual = _LOT_A_GPU if seats.gpus else _LOT_A_CORE * seats.cores
    shared_out = math.ceil(files / (_LOTS_A_WORKER * seats.workers))
    return max(min(usual, shared_out), math.ceil(files / _MOST_LOTS))


def _hush() -> None:
    from ray.data import DataContext

    context = DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
