"""The labelled clips that the benchmarks run on.

The data folder holds `clips/SET/CLASS/VIDEO`, and `actions/NAME.txt` with every class name.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

from gerund import read_actions
from gerund.actions.words import letters_of

SETS = ("ucf101", "kinetics400", "jhmdb", "ucf101-stills")


@dataclass(frozen=True)
class ClipSet:
    name: str
    actions: list[str]
    videos: list[Path]
    labels: list[str]


def load(data: Path, name: str) -> ClipSet:
    folder = data / "clips" / name
    actions_file = data / "actions" / f"{name.removesuffix('-stills')}.txt"
    actions = read_actions(actions_file)
    by_letters = {letters_of(action): action for action in actions}
    videos = sorted(folder.glob("*/*"))
    labels = [by_letters[letters_of(video.parent.name)] for video in videos]
    return ClipSet(name, actions, videos, labels)


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds clips/ and actions/")
    return parser


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))
