"""Which classes and settings each run uses, and the figures of the paper's Tables I to III."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice, product

import xxhash

from gerund.errors import UsageError, unknown
from gerund.io.actions import ActionList
from gerund.io.language import letters_of
from gerund.messages import listed, notice
from gerund.tasks.evaluation.datasets import Dataset
from gerund.tasks.evaluation.results import Published
from gerund.types import Settings

DEFAULT_RUNS, MAX_RUNS = 50, 1000
TRUZE = "truze"

MAX_POINTS = 1000

_MOST_OBJECTS, _MAX_SIGHTINGS = 21_843, 400_000_000  # Each takes 8 bytes.

_USUAL_VALUES = {
    "objects_per_video": (1, 10, 30, 100, 300, 1000),
    "actions_per_video": (1, 3, 5, 10, 20, 0),
    "objects_per_action": (1, 5, 10, 20, 50, 100, 0),
    "sentences_per_action": (1, 5, 10, 15, 22, 30, 50),
}
SWEPT = tuple(_USUAL_VALUES)

_OBJECTS, _SENTENCES, _BOTH = ("objects",), ("sentences",), ("objects", "sentences")

# By data set, split and number of classes: top-1 and its standard deviation, for each of the three.
_FIGURES = {
    ("ucf101", None, 101): ((39.8, None), (30.8, None), (40.9, None)),
    ("ucf101", None, 50): ((49.4, 4.0), (41.1, 3.3), (53.1, 3.9)),
    ("ucf101", None, 20): ((60.0, 8.5), (53.4, 6.7), (63.7, 8.3)),
    ("ucf101", TRUZE, 34): ((55.3, None), (40.1, None), (57.0, None)),
    ("kinetics400", None, 400): ((20.4, None), (13.3, None), (19.4, None)),
    ("kinetics400", None, 100): ((32.4, 2.4), (25.1, 2.2), (35.1, 2.4)),
    ("kinetics400", None, 25): ((49.3, 6.8), (44.2, 5.5), (54.6, 6.1)),
}
_TRUZE_WITH_I3D = {_SENTENCES: 42.7, _BOTH: 60.5}

_UCF_VIDEOS = {None: 13_320, TRUZE: 4_385}
# The authors could download 242,658 of Kinetics-400's 306,245 clips, and nobody gets the same ones.
_LEAST_KINETICS_VIDEOS = 230_000


@dataclass(frozen=True)
class Protocol:
    """Says which classes are offered in each run: all of a pool, or some drawn at random."""

    split: str | None
    pool: tuple[int, ...]
    """The indices of the actions that runs are drawn from."""
    classes: int
    runs: int

    @property
    def is_random(self) -> bool:
        return self.classes < len(self.pool)

    @property
    def name(self) -> str:
        name = (
            f"{self.classes} random classes"
            if self.is_random
            else f"{self.classes} class" + "es" * (self.classes > 1)
        )
        return f"TruZe, {name}" if self.split == TRUZE else name

    def draw(self, actions: ActionList, with_videos: Collection[int], seed: int) -> list[list[int]]:
        """A run in which no class has a video is drawn again.

        The draw is by hashes of the names, so it is the same for any order and in any Python.
        """
        if not any(i in with_videos for i in self.pool):
            raise UsageError(f"no video could be scored for any of the {self.name}")
        letters = {i: letters_of(actions.words[i]) for i in self.pool}

        def one(run: int) -> list[int]:
            hashes = {
                i: xxhash.xxh3_64_intdigest(f"{seed} {run} {letters[i]}".encode()) for i in letters
            }
            return sorted(sorted(hashes, key=hashes.__getitem__)[: self.classes])

        drawn = (run for run in map(one, count()) if any(i in with_videos for i in run))
        return list(islice(drawn, self.runs))


def choose_protocols(
    actions: ActionList,
    dataset: Dataset | None,
    classes: int | None,
    runs: int | None,
    split: str | None,
    is_table: bool,
) -> list[Protocol]:
    if runs is not None and not (isinstance(runs, int) and 1 <= runs <= MAX_RUNS):
        raise UsageError(f"runs must be a whole number from 1 to {MAX_RUNS:,}, not {runs!r}")
    if not is_table:
        protocol = _protocol(actions, dataset, classes, runs, split and split.lower())
        if (runs or 1) > protocol.runs:
            notice("with all the classes every run is the same, so there is one; see --classes")
        return [protocol]
    if dataset is None or classes is not None or split is not None:
        raise UsageError("--table needs a --dataset, and chooses --classes and --split itself")
    sizes = [None, *dataset.subset_sizes]
    table = [_protocol(actions, dataset, size, runs, None) for size in sizes]
    if dataset.truze:
        table.append(_protocol(actions, dataset, None, runs, TRUZE))
    return table


def _protocol(
    actions: ActionList,
    dataset: Dataset | None,
    classes: int | None,
    runs: int | None,
    split: str | None,
) -> Protocol:
    pool = tuple(range(len(actions.names))) if split is None else _split(actions, dataset, split)
    if classes is None or classes == len(pool):
        return Protocol(split, pool, len(pool), 1)
    if not isinstance(classes, int) or not 2 <= classes <= len(pool):
        raise UsageError(f"classes must be a whole number from 2 to {len(pool)}, not {classes!r}")
    return Protocol(split, pool, classes, runs or DEFAULT_RUNS)


def _split(actions: ActionList, dataset: Dataset | None, split: str) -> tuple[int, ...]:
    if split != TRUZE:
        raise unknown("split", split, [TRUZE, "or give an official test list to --list"])
    if dataset is None or not dataset.truze:
        raise UsageError("TruZe is a split of --dataset ucf101 or hmdb51")
    indices = {letters_of(words): i for i, words in enumerate(actions.words)}
    if missing := [name for name in dataset.truze if letters_of(name) not in indices]:
        raise UsageError(f"the actions lack these classes of TruZe: {listed(missing)}")
    return tuple(sorted(indices[letters_of(name)] for name in dataset.truze))


def settings_to_try(
    base: Settings, in_effect: Collection[str], is_sweep: bool, vary: Mapping[str, Sequence[int]]
) -> list[Settings]:
    """A sweep moves one setting at a time from `base`. `vary` gives every combination."""
    values = {name.replace("-", "_"): given for name, given in vary.items()}
    for name in values:
        if name not in SWEPT:
            raise unknown("setting", name, (each.replace("_", "-") for each in SWEPT))
        if name not in in_effect:
            raise UsageError(f"{name} has no effect with this method and these descriptions")
    if is_sweep and values:
        raise UsageError("give either --sweep or --vary")
    if is_sweep:
        if not in_effect:
            raise UsageError("--sweep needs a method with objects or sentences, such as paper")
        moved = [{name: v} for name in SWEPT if name in in_effect for v in _USUAL_VALUES[name]]
        return list(dict.fromkeys(replace(base, **change) for change in [{}, *moved]))
    if not 0 < math.prod(map(len, values.values())) <= MAX_POINTS:
        raise UsageError(f"--vary must give from 1 to {MAX_POINTS:,} combinations")
    points = (dict(zip(values, point, strict=True)) for point in product(*values.values()))
    return list(dict.fromkeys(replace(base, **point) for point in points))


def widest_of(tried: Sequence[Settings], videos: int) -> Settings:
    """Videos are pooled once, with as many objects as any of the settings keeps."""
    counts = [each.objects_per_video for each in tried]
    most = 0 if 0 in counts else max(counts)
    if videos * (most or _MOST_OBJECTS) > _MAX_SIGHTINGS:
        raise UsageError(
            f"{videos:,} videos times {most or _MOST_OBJECTS:,} objects each is more than the "
            f"limit of {_MAX_SIGHTINGS:,}; keep fewer objects per video"
        )
    return replace(tried[0], objects_per_video=most)


def published(
    dataset: Dataset, protocol: Protocol, descriptors: tuple[str, ...], videos: int
) -> tuple[Published, ...]:
    """Nothing unless the protocol is the paper's and `videos`, those of its pool, are all there."""
    members = tuple(sorted(descriptors))
    row = _FIGURES.get((dataset.name, protocol.split, protocol.classes))
    is_ucf = dataset.name == "ucf101"
    has_data = videos == _UCF_VIDEOS[protocol.split] if is_ucf else videos >= _LEAST_KINETICS_VIDEOS
    if not row or not has_data or members not in (_OBJECTS, _SENTENCES, _BOTH):
        return ()
    if protocol.is_random and protocol.runs != DEFAULT_RUNS:
        return ()
    top1, spread = row[(_OBJECTS, _SENTENCES, _BOTH).index(members)]
    figures = [Published(top1, spread, None if is_ucf else "on its 242,658 clips")]
    if protocol.split == TRUZE and members in _TRUZE_WITH_I3D:
        figures.append(Published(_TRUZE_WITH_I3D[members], None, "with i3D captions"))
    return tuple(figures)
