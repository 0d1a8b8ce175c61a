"""The labelled clips that the benchmarks run on.

The data folder holds `clips/SET/CLASS/VIDEO`, and `actions/NAME.txt` with every class name, and
`texts/NAME` with the descriptions that the paper's authors collected. Footage from fixed cameras
is in `cameras/SET/CLASS/VIDEO`, or in `cameras/SET/` with its events in `cameras/SET.csv`.
"""

import argparse
import csv
from dataclasses import dataclass, replace
from pathlib import Path

from gerund import read_actions
from gerund.io.language import letters_of

SETS = ("ucf101", "kinetics400", "jhmdb", "ucf101-stills")
TRIMMED = ("weizmann", "ut-interaction", "arid")
FIGHTS, UNTRIMMED = "cctv-fights", ("urfd", "kth")

_TEXTS = {"ucf101-stills": "ucf101", "jhmdb": "hmdb51"}


@dataclass(frozen=True)
class ClipSet:
    name: str
    actions: list[str]
    videos: list[Path]
    labels: list[str]
    folder: Path
    texts: Path


def load(data: Path, name: str) -> ClipSet:
    folder = data / "clips" / name
    actions_file = data / "actions" / f"{name.removesuffix('-stills')}.txt"
    actions = read_actions(actions_file)
    by_letters = {letters_of(action): action for action in actions}
    videos = sorted(folder.glob("*/*"))
    labels = [by_letters[letters_of(video.parent.name)] for video in videos]
    return ClipSet(name, actions, videos, labels, folder, data / "texts" / _TEXTS.get(name, name))


def load_camera(data: Path, name: str) -> ClipSet:
    """Its classes are its folders' names. The label "none" is not among the actions."""
    videos = sorted((folder := data / "cameras" / name).glob("*/*"))
    labels = [video.parent.name for video in videos]
    return ClipSet(name, sorted({*labels} - {"none"}), videos, labels, folder, folder)


def reworded(clips: ClipSet, wording: str) -> ClipSet:
    """With the classes that have clips put in other words, which are model-written."""
    with Path(__file__).with_name("wordings.csv").open(encoding="utf-8") as file:
        words = {letters_of(row["class"]): row[wording] for row in csv.DictReader(file)}
    labels = [words[letters_of(label)] for label in clips.labels]
    return replace(clips, actions=sorted(set(labels)), labels=labels)


def spread(videos: list[Path], wanted: int) -> list[Path]:
    wanted = min(wanted, len(videos))
    return [videos[len(videos) * at // wanted] for at in range(wanted)]


def outside_share(actions: int) -> float:
    """What the scores assume: the share of videos that show none of so many actions."""
    return 0.5 * min(5 / actions, 1) ** 0.5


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
