"""`gerund timeline` and `gerund search` as whole processes on long videos, beside FFmpeg."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import clip_sets
from clip_sets import print_heading, print_row
from long_videos import enlarge, repeat
from memory import peak_and_seconds

from gerund.folders import converted_folder


def main() -> None:
    parser = clip_sets.arguments(__doc__)
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    clips = clip_sets.load(options.data, "kinetics400")
    labels, models = sorted(set(clips.labels)), converted_folder()
    first, second = (f"--actions={', '.join(part)}" for part in (labels[:10], labels[10:20]))
    print_heading("720p H.264 at 3 Mbit/s", "Peak, GB", "Seconds")
    with tempfile.TemporaryDirectory() as name:
        os.environ["GERUND_CACHE"], folder = name, Path(name)
        converted_folder().symlink_to(models)
        minute = enlarge(clips.videos[::8], folder / "1.mp4", seconds=60, height=720, mbits=3)
        long = repeat(minute, folder / "10.mp4", 10)
        for actions in (first, second):
            peak_and_seconds("label", clips.videos[0], actions)
        print_row("`timeline`, 1 minute", *peak_and_seconds("timeline", minute, first))
        for turn in reversed(range(options.rounds)):
            start = time.perf_counter()
            subprocess.run(["ffmpeg", "-v", "error", "-i", long, "-f", "null", "-"], check=True)
            print_row("`ffmpeg -f null`, 10 minutes", "", f"{time.perf_counter() - start:.1f}")
            call = ["timeline", long, first, *["--no-cache"] * bool(turn)]
            print_row("`timeline`, 10 minutes", *peak_and_seconds(*call))
        print_row("The same with other actions", *peak_and_seconds("timeline", long, second))
        call = ["search", labels[0], long, "--no-cache"]
        print_row("A first `search`, 10 minutes", *peak_and_seconds(*call))
        print_row("With `--keyframes-only`", *peak_and_seconds(*call, "--keyframes-only"))


if __name__ == "__main__":
    main()
