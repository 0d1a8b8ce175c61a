"""Peak memory of a warm `gerund label`, as videos get longer and more numerous."""

import shutil
from itertools import cycle, islice
from pathlib import Path

import clip_sets
from clip_sets import print_heading, print_row
from long_videos import enlarge, repeat
from processes import apart, empty_store, peak_and_seconds


def main() -> None:
    parser = clip_sets.arguments(__doc__)
    parser.add_argument("--clips", type=int, nargs="*", default=[100, 2000])
    options = parser.parse_args()
    clips = clip_sets.load(options.data, "jhmdb")
    measure([clips.videos[0]], "surfing, hiking")  # converts the models, if that is still to do

    print_heading("Input", "Peak memory, GB", "Seconds")
    with empty_store() as folder:
        actions = ", ".join(clips.actions)
        print_row("one clip, and 21 new actions", *measure([clips.videos[0]], actions))

        minute = apart(enlarge, clips.videos, folder / "minute.mp4", 60, 1080, 4)
        for minutes in (3, 30):
            video = repeat(minute, folder / "long.mp4", minutes)
            print_row(f"{minutes} minutes of 1080p", *measure([video], actions))
        print_row("the same, stored", *measure([video], actions))
        video.unlink()

        for count in options.clips:
            many = distinct_copies(clips.videos, folder / f"{count} clips", count)
            print_row(f"{count:,} clips", *measure([many], actions))
        print_row("the same, stored", *measure([many], actions))


def distinct_copies(videos: list[Path], folder: Path, count: int) -> Path:
    """A few bytes after the end give each copy a hash of its own."""
    folder.mkdir()
    for number, video in enumerate(islice(cycle(videos), count)):
        with open(shutil.copyfile(video, folder / f"{number}{video.suffix}"), "ab") as copy:
            copy.write(f"{count}-{number}".encode())
    return folder


def measure(paths: list[Path], actions: str) -> tuple[str, str]:
    return peak_and_seconds("label", *paths, "--actions", actions)


if __name__ == "__main__":
    main()
