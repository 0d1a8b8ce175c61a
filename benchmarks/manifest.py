"""`label --from` on a long manifest: the first row, memory along the way, and resuming.

Each row is a file of its own, and the descriptor is a toy, so that all else is measured.
"""

import argparse
import json
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import av
import numpy as np
from clip_sets import print_heading, print_row
from memory import distinct_copies
from processes import GERUND, apart, empty_store


class Colour:
    name, version, frames, size = "colour", 1, 1, 16

    def describe(self, frames: np.ndarray) -> np.ndarray:
        return frames.mean(axis=(1, 2))

    def fit(self, actions: Sequence[str]) -> Callable[[np.ndarray], np.ndarray]:
        return lambda vectors: vectors / 50


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    rows = parser.parse_args().rows
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    print_heading("Run", "Rows", "First row, s", "All, s", "MB at 1%, 50% and 99% of them")
    with empty_store() as folder:
        call = [*GERUND, "label", "--from", apart(write_manifest, folder, rows), "--format=jsonl"]
        call += ["--actions=red,green,blue", f"--descriptor={__file__}:Colour", "--method=colour"]
        run("Interrupted halfway", call, rows // 2, is_interrupted=True)
        run("Resumed", call, rows)
        run("Again, all stored", call, rows)


def write_manifest(folder: Path, rows: int) -> Path:
    with av.open(clip := folder / "clip.mp4", "w") as output:
        stream = output.add_stream("mpeg4", 25, width=32, height=32)
        for _ in range(5):
            output.mux(
                stream.encode(av.VideoFrame.from_ndarray(np.full((32, 32, 3), 99, np.uint8)))
            )
        output.mux(stream.encode())
    distinct_copies([clip], folder / "clips", rows)
    lines = (f"clip-{number},clips/{number}.mp4\n" for number in range(rows))
    (manifest := folder / "manifest.csv").write_text("id,path\n" + "".join(lines))
    return manifest


def run(title: str, call: list[str | Path], rows: int, is_interrupted: bool = False) -> None:
    start, times, sizes, count = time.perf_counter(), [], [], 0
    with subprocess.Popen(call, stdout=subprocess.PIPE) as process:
        for count, line in enumerate(process.stdout or (), 1):
            row = json.loads(line)
            if row["id"] != f"clip-{count - 1}" or row["error"]:
                raise RuntimeError(f"row {count} is {row}")
            times += [time.perf_counter() - start] * (count in (1, rows))
            if count in (rows // 100, rows // 2, rows * 99 // 100):
                pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
                sizes.append(f"{pages * 4096 / 1e6:.0f}")
            if count == rows and is_interrupted:
                process.send_signal(signal.SIGINT)
    print_row(title, f"{count:,}", *(f"{each:.1f}" for each in times), ", ".join(sizes))


if __name__ == "__main__":
    main()
