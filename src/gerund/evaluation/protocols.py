"""Which classes each run offers."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import count, islice

import xxhash

from gerund.actions.action_list import ActionList
from gerund.actions.words import letters_of
from gerund.errors import UsageError, unknown
from gerund.evaluation.datasets import Dataset
from gerund.messages import listed, notice

DEFAULT_RUNS, MAX_RUNS = 50, 1000
TRUZE = "truze"


@dataclass(frozen=True)
class Protocol:
    split: str | None
    pool: tuple[int, ...]
    """The places of the actions that runs are drawn from."""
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
        if not any(at in with_videos for at in self.pool):
            raise UsageError(f"no video could be scored for any of the {self.name}")
        letters = {at: letters_of(actions.words[at]) for at in self.pool}

        def one(run: int) -> list[int]:
            lots = {
                at: xxhash.xxh3_64_intdigest(f"{seed} {run} {letters[at]}".encode())
                for at in letters
            }
            return sorted(sorted(lots, key=lots.__getitem__)[: self.classes])

        drawn = (run for run in map(one, count()) if any(at in with_videos for at in run))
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
    places = {letters_of(words): at for at, words in enumerate(actions.words)}
    if missing := [name for name in dataset.truze if letters_of(name) not in places]:
        raise UsageError(f"the actions lack these classes of TruZe: {listed(missing)}")
    return tuple(sorted(places[letters_of(name)] for name in dataset.truze))
