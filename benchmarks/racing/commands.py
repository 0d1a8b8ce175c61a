"""Whole processes, as people start them from a shell."""

import sys
from contextlib import closing
from itertools import cycle, islice, product
from pathlib import Path
from statistics import median

import numpy as np
from clip_sets import ClipSet, print_heading, print_row
from long_videos import enlarge, repeat
from processes import GERUND, Cost, apart, cost_of, empty_store

from gerund.features.cache import stored_key
from gerund.features.changes import CHANGES, UNEVENNESS
from gerund.store import Features, Store
from gerund.tasks.session import Config, Session
from gerund.video.identity import Stamp
from gerund.video.sampling import label_windows
from gerund.video.source import VideoInfo
from racing.contenders import PRECISIONS

_SCRIPT = (sys.executable, Path(__file__).parents[1] / "peers.py")
_PLACES = ("indoors", "outdoors", "at night", "in the rain", "in a park", "at home", "on a stage")
_PLACES += ("in a crowd", "alone")
_SLOW_ABOVE = 101  # actions; past it, only the X-CLIP script runs
_STORED = 10_000


def one_clip(video: Path, names: list[str], counts: list[int], rounds: int) -> None:
    """Past the given `names`, a list goes on with each of them in some place."""
    names = names + [f"{name} {place}" for place, name in product(_PLACES, names)]
    print_heading("Actions", "Process", "Peak, GB", "Seconds", "Against the fastest script")
    for count in counts:
        with empty_store() as folder:
            actions = _actions_file(folder, names[:count])
            scripts = ["xclip"] + ["siglip"] * (count <= _SLOW_ABOVE)
            costs = {
                f"{script} script, {precision}": cost_of(
                    *_SCRIPT, script, precision, actions, video
                )
                for script, precision in product(scripts, PRECISIONS)
            }
            fastest = min(each.seconds for each in costs.values())
            label = (*GERUND, "label", video, "--actions-file", actions)
            if count == counts[0]:
                with empty_store(has_models=False):
                    costs["The first run ever, which converts the models"] = cost_of(*label)
            costs["New actions"] = cost_of(*label)
            costs["A new clip"] = _median(rounds, *label, "--no-cache")
            costs["A stored clip"] = _median(rounds, *label)
        for name, cost in costs.items():
            ratio = f"{fastest / cost.seconds:.1f}x" * ("script" not in name)
            print_row(f"{count:,}", name, f"{cost.gigabytes:.2f}", f"{cost.seconds:.2f}", ratio)


def stored_videos(video: Path, lists: list[list[str]], rounds: int) -> None:
    """Their descriptions are random, since the time does not depend on them."""
    print_heading(f"{_STORED:,} stored videos", "Actions", "Peak, GB", "Seconds")
    for seconds in (10, 60):
        with empty_store() as folder:
            apart(_fill_store, folder / "videos", seconds)
            for names in lists:
                actions = ("--actions-file", _actions_file(folder, names), "--format=jsonl")
                cost_of(*GERUND, "label", video, *actions)
                cost = _median(
                    rounds if seconds == 10 else 1, *GERUND, "label", folder / "videos", *actions
                )
                print_row(f"Of {seconds} s", len(names), *cost.cells)


def long_video(clips: ClipSet, minutes: int) -> None:
    labels = sorted(set(clips.labels))
    first, second = (f"--actions={', '.join(part)}" for part in (labels[:10], labels[10:20]))
    print_heading(f"{minutes} minutes of 720p", "Peak, GB", "Seconds", "Times FFmpeg's")
    with empty_store() as folder:
        minute = apart(enlarge, clips.videos[::8], folder / "1.mp4", 60, 720, 3)
        video = repeat(minute, folder / "long.mp4", minutes)
        for actions in (first, second, f"--actions={labels[0]}"):
            cost_of(*GERUND, "label", clips.videos[0], actions)
        search = (*GERUND, "search", labels[0], video)
        calls = {
            "`ffmpeg -f null`": ("ffmpeg", "-v", "error", "-i", video, "-f", "null", "-"),
            "`timeline`": (*GERUND, "timeline", video, first),
            "`timeline` again, with other actions": (*GERUND, "timeline", video, second),
            "`search` after it": search,
            "`search` with nothing stored": (*search, "--no-cache"),
            "The same with `--keyframes-only`": (*search, "--no-cache", "--keyframes-only"),
            "`label` with nothing stored": (*GERUND, "label", video, first, "--no-cache"),
            "The same with `--sample 32`": (
                *GERUND,
                "label",
                video,
                first,
                "--no-cache",
                "--sample=32",
            ),
            "xclip script, bf16": (
                *_SCRIPT,
                "xclip",
                "bf16",
                _actions_file(folder, labels[:10]),
                video,
            ),
        }
        costs = []
        for name, call in calls.items():
            costs.append(cost := cost_of(*call))
            print_row(name, *cost.cells, f"{cost.seconds / costs[0].seconds:.2f}")


def _actions_file(folder: Path, names: list[str]) -> Path:
    (file := folder / "actions.txt").write_text("\n".join(names), encoding="utf-8")
    return file


def _median(rounds: int, *call: str | Path) -> Cost:
    return Cost(*map(median, zip(*(cost_of(*call) for _ in range(rounds)), strict=True)))


def _fill_store(folder: Path, seconds: int) -> None:
    folder.mkdir()
    random, descriptors = np.random.default_rng(0), Session(Config()).ensemble().descriptors
    extractors, spans = [d.extractors[0] for d in descriptors.values()], label_windows(seconds)
    blanks = [each.frame_spec(spans[0]) for each in extractors]
    shapes = [
        each.extract(np.zeros((spec.frames, *[spec.framing.side] * 2, 3), np.uint8)).shape
        for each, spec in zip(extractors, blanks, strict=True)
    ]
    pool = cycle([[random.normal(size=s).astype(np.float16) for s in shapes] for _ in range(999)])
    with closing(Store()) as store:
        for number in range(_STORED):
            (file := folder / f"{number}.mp4").write_text(content := f"{number:032}")
            store.put_file(str(file), Stamp.of(str(file)), content)
            store.put_info(content, VideoInfo(seconds))
            for span, arrays in zip(spans, islice(pool, len(spans)), strict=True):
                for each, array in zip(extractors, arrays, strict=True):
                    made = Features(array, is_damaged=False)
                    store.put_features(content, stored_key(each, span), span, made)
                each, size = (CHANGES, 75) if len(spans) > 1 else (UNEVENNESS, 2)
                still = Features(np.zeros(size, np.float16), is_damaged=False)
                store.put_features(content, stored_key(each, span), span, still)
