"""gerund beside plain transformers scripts, in one run: clips a second, and whole processes."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median

import clip_sets
from clip_sets import print_heading, print_row
from long_videos import enlarge
from peers import DTYPES, PEERS

import gerund

Job = Callable[[], object]
ACTIONS = "surfing, hiking, eating"


def main() -> None:
    parser = clip_sets.arguments(__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="the median of them is reported")
    parser.add_argument("--clips", type=int, default=48, help="taken evenly from each set")
    options = parser.parse_args()
    ucf, kinetics = (clip_sets.load(options.data, name) for name in ("ucf101", "kinetics400"))

    sample = spread(ucf.videos, 6)
    precisions = {peer: faster_precision(peer, ucf.actions, sample) for peer in PEERS}
    peers = [f"{peer} script, {precision}" for peer, precision in precisions.items()]
    print_heading(
        "ms a clip", *peers, "`default`", "`fast`", "`best`", "`default` / siglip", "`fast` / xclip"
    )
    with tempfile.TemporaryDirectory() as folder:
        large = [
            enlarge([video], Path(folder, f"{number}.mp4"), seconds=10, height=1080, mbits=8)
            for number, video in enumerate(spread(kinetics.videos, 8))
        ]
        for name, actions, videos in [
            ("ucf101", ucf.actions, spread(ucf.videos, options.clips)),
            ("kinetics400", kinetics.actions, spread(kinetics.videos, options.clips)),
            ("10 s of 1080p", ucf.actions, large),
        ]:
            compare_throughput(name, actions, videos, precisions, options.rounds)
    compare_processes(ucf.videos[0], 2 * options.rounds + 1)


def faster_precision(peer: str, actions: list[str], videos: list[Path]) -> str:
    jobs = [partial(each, PEERS[peer](actions, precision), videos) for precision in DTYPES]
    return min(zip(race(jobs, rounds=1), DTYPES, strict=True))[1]


def compare_throughput(
    name: str, actions: list[str], videos: list[Path], precisions: dict[str, str], rounds: int
) -> None:
    jobs: list[Job] = [partial(each, PEERS[p](actions, precisions[p]), videos) for p in PEERS]
    for method in ("default", "fast", "best"):
        jobs.append(partial(label_all, gerund.Recognizer(actions, method, cache=False), videos))
    siglip, xclip, default, fast, _ = seconds = race(jobs, rounds)
    milliseconds = (f"{1000 * total / len(videos):.0f}" for total in seconds)
    print_row(name, *milliseconds, f"{siglip / default:.1f}x", f"{xclip / fast:.1f}x")


def compare_processes(video: Path, rounds: int) -> None:
    script = [sys.executable, Path(__file__).with_name("peers.py"), "xclip"]
    command = [Path(sys.executable).with_name("gerund")]
    label = [*command, "label", video, "--actions"]
    unseen = (f"surfing {n}, hiking {n}, eating {n}" for n in count(int(time.time())))
    jobs: dict[str, Job] = {
        "xclip script, fp32": lambda: run(*script, "fp32", ACTIONS, video),
        "xclip script, bf16": lambda: run(*script, "bf16", ACTIONS, video),
        "a new clip": lambda: run(*label, ACTIONS, "--no-cache"),
        "a new clip, `fast`": lambda: run(*label, ACTIONS, "--no-cache", "--method=fast"),
        "a new clip and three new actions": lambda: run(*label, next(unseen), "--no-cache"),
        "a stored clip": lambda: run(*label, ACTIONS),
        "`gerund --help`": lambda: run(*command, "--help"),
    }
    seconds = race(list(jobs.values()), rounds)
    print_heading("Whole process", "Seconds", "Share of the faster script's")
    for name, total in zip(jobs, seconds, strict=True):
        print_row(name, f"{total:.2f}", f"{total / min(seconds[:2]):.2f}")


def race(jobs: list[Job], rounds: int) -> list[float]:
    """Median seconds after a warm-up round. The jobs take turns, so that noise hits all alike."""
    times = [[seconds_of(job) for job in jobs] for _ in range(rounds + 1)]
    return [median(column) for column in zip(*times[1:], strict=True)]


def seconds_of(job: Job) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def each(label: Callable[[Path], str], videos: Iterable[Path]) -> list[str]:
    return [label(video) for video in videos]


def label_all(recognizer: gerund.Recognizer, videos: list[Path]) -> None:
    for prediction in recognizer.label_many(videos):
        if prediction.error:
            sys.exit(f"{prediction.video}: {prediction.error}")


def run(*call: str | Path) -> None:
    subprocess.run(call, check=True, capture_output=True)


def spread(videos: list[Path], wanted: int) -> list[Path]:
    wanted = min(wanted, len(videos))
    return [videos[len(videos) * at // wanted] for at in range(wanted)]


if __name__ == "__main__":
    main()
