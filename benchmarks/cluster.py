"""`label --ray` on two local nodes: its speed beside one process, and what killing does to it."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import clip_sets
import local_cluster
from clip_sets import print_heading, print_row
from memory import distinct_copies
from processes import GERUND, empty_store

from gerund.threads import cores


def main() -> None:
    parser = clip_sets.arguments(__doc__)
    parser.add_argument("--clips", type=int, default=600)
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    clips = clip_sets.load(options.data, "ucf101")
    label = [*GERUND, "label", "--actions", ", ".join(clips.actions[:10]), "--format=jsonl"]
    if not local_cluster.is_isolated():
        subprocess.run([*label, clips.videos[0]], check=True, stdout=subprocess.DEVNULL)
        os.execvp("unshare", [*local_cluster.ISOLATED, sys.executable, *sys.argv])

    print_heading("Run", "First row, s", "All, s", "Clips a second", "The same rows")
    with tempfile.TemporaryDirectory() as name, empty_store() as cache:
        label.append(distinct_copies(clips.videos, Path(name, "clips"), options.clips))
        on_ray, expected = [*label, "--ray", local_cluster.ADDRESS], []

        def run(
            title: str, call: list[str | Path], midway: Callable[[], None] = lambda: None
        ) -> None:
            rows, times = timed_rows(call, options.clips // 2, midway)
            expected.extend([] if expected else rows)
            start = len(times) // 5  # By then every worker has loaded its models.
            rate = (len(times) - 1 - start) / (times[-1] - times[start])
            print_row(title, f"{times[0]:.1f}", f"{times[-1]:.1f}", f"{rate:.1f}", rows == expected)

        with local_cluster.cluster([cores() // 2] * 2, GERUND_CACHE=str(cache)):
            for _ in range(options.rounds):
                for title, call in {"One process": label, "Two nodes": on_ray}.items():
                    with empty_store():
                        run(title, call)
            with empty_store():
                run("A worker killed midway", on_ray, local_cluster.kill_a_worker)
                run("A rerun", on_ray)
            with empty_store():
                run("A node killed midway", on_ray, local_cluster.kill_the_last_node)


def timed_rows(
    call: list[str | Path], half: int, midway: Callable[[], None]
) -> tuple[list[object], list[float]]:
    rows, times, start = [], [], time.perf_counter()
    with subprocess.Popen(call, stdout=subprocess.PIPE) as process:
        for line in process.stdout or ():
            rows.append(json.loads(line))
            times.append(time.perf_counter() - start)
            if len(rows) == half:
                midway()
    if process.returncode:
        raise RuntimeError(f"gerund ended with {process.returncode}")
    return rows, times


if __name__ == "__main__":
    main()
