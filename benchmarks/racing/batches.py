"""Batches through the Python API, with the models loaded and nothing stored."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

from clip_sets import ClipSet, print_heading, print_row, spread
from long_videos import RATE, enlarge
from processes import apart

from racing.contenders import PRECISIONS, Contender, Machine, faster, race

# By name: the height, Mbit/s, frames between keyframes, whether as a phone records, and clips.
_LARGE = {
    "720p H.264": (720, 4, 2 * RATE, False, 8),
    "1080p H.264": (1080, 8, 2 * RATE, False, 8),
    "1080p H.264, a keyframe in 250": (1080, 8, 250, False, 8),
    "4K 10-bit HEVC": (2160, 45, RATE, True, 2),
}
_TRIAL_CLIPS = 8  # on which each script runs in both precisions


def small_clips(sets: Sequence[ClipSet], most: int, methods: list[str], machine: Machine) -> None:
    _heading(("siglip", "xclip"))
    for clips in sets:
        labels = dict(zip(clips.videos, clips.labels, strict=True))
        videos = spread(clips.videos, most)
        _compare(clips.name, ("siglip", "xclip"), methods, clips.actions, labels, videos, machine)


def large_clips(clips: ClipSet, folder: Path, methods: list[str], machine: Machine) -> None:
    _heading(("siglip", "xclip"))
    for number, (name, (height, mbits, keyframes, as_phone, count)) in enumerate(_LARGE.items()):
        videos = []
        for at, source in enumerate(spread(clips.videos, count)):
            videos.append(target := folder / f"large-{number}-{at}.mp4")
            if not target.exists():
                apart(enlarge, [source], target, 10, height, mbits, keyframes, as_phone)
        _compare(name, ("siglip", "xclip"), methods, clips.actions, {}, videos, machine)


def paper_clips(clips: ClipSet, most: int, machine: Machine) -> None:
    _heading(("paper",))
    labels, videos = dict(zip(clips.videos, clips.labels, strict=True)), spread(clips.videos, most)
    _compare(clips.name, ("paper",), ["paper"], clips.actions, labels, videos, machine, turn=4)


def _heading(scripts: Sequence[str]) -> None:
    against = (f"Against {each}" for each in scripts)
    print_heading("Input", "Contender", "Clips", "ms a clip", *against, "Top-1 %", "Peak, GB")


def _compare(
    name: str,
    scripts: Sequence[str],
    methods: Sequence[str],
    actions: list[str],
    labels: Mapping[Path, str],
    videos: list[Path],
    machine: Machine,
    turn: int = 24,
) -> None:
    contenders = [Contender(script, precision) for script in scripts for precision in PRECISIONS]
    trial = spread(videos, min(turn, _TRIAL_CLIPS))
    rest = [video for video in videos if video not in trial]
    count = math.ceil(len(rest) / turn) if machine.device == "cpu" else 1  # A GPU needs a crowd.
    turns = [trial, *(rest[first::count] for first in range(count) if rest)]
    outcomes = race([*contenders, *map(Contender, methods)], actions, turns, machine)
    bests = [outcomes[faster(outcomes, script)].milliseconds for script in scripts]
    for contender, outcome in outcomes.items():
        ratios = [
            f"{best / outcome.milliseconds:.1f}x" * (not contender.precision) for best in bests
        ]
        answers, top1 = outcome.answers, ""
        if labels and len(answers) == len(videos):
            top1 = f"{100 * fmean(answers[video] == labels[video] for video in videos):.1f}"
        figures = (len(answers), f"{outcome.milliseconds:.0f}", *ratios, top1)
        print_row(name, contender, *figures, f"{outcome.gigabytes:.1f}")
