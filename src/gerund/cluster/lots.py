"""One run of Ray Data, whose rows are lots of files."""

import logging
import os
import pickle
import warnings
from collections.abc import Generator, Mapping, Sequence
from dataclasses import replace

from gerund.cluster.connection import Seats
from gerund.cluster.worker import Brief, Worker
from gerund.job import Footage

_RETRIES = 3


def run_lots(
    lots: Mapping[int, Sequence[Footage]], brief: Brief, seats: Seats
) -> Generator[tuple[int, bytes], None, None]:
    """Each lot's number and pickled results, as it is done."""
    from ray import data

    context = data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    rows = [
        {"number": number, "files": pickle.dumps([*map(_from_anywhere, lot)])}
        for number, lot in lots.items()
    ]
    pool = data.ActorPoolStrategy(
        size=min(seats.workers, len(lots)),
        max_tasks_in_flight_per_actor=2,
        max_concurrent_calls_per_actor=2,  # One lot starts while the other ends.
        enable_true_multi_threading=True,
    )
    # Without a limit on retries, the lots of a lost node would wait for ever.
    warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated", module=__name__)
    dataset = data.from_items(rows, override_num_blocks=len(rows)).map_batches(
        Worker,
        batch_size=None,
        compute=pool,
        fn_constructor_args=[brief],
        num_cpus=seats.cores,
        num_gpus=seats.gpus,
        max_task_retries=_RETRIES,
    )
    for batch in dataset.iter_batches(batch_size=None, prefetch_batches=0):
        yield from zip(batch["number"].tolist(), batch["results"], strict=True)


def _from_anywhere(file: Footage) -> Footage:
    return replace(file, source=os.path.abspath(str(file.source)))
