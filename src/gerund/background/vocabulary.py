"""The background phrases, from the broad to the narrow."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from gerund.vectors import Array

_INDENT = 2

NO_FOOTAGE, EMPTY_SCENE, TITLE_CARD = "no footage", "nothing happening", "a title card"


@dataclass(frozen=True)
class Vocabulary:
    names: tuple[tuple[str, ...], ...]
    """Of each phrase. The models read the first."""
    covers: Array
    """Phrases x phrases: whether the column is the row, or a narrower case of it."""

    @property
    def phrases(self) -> list[str]:
        return [names[0] for names in self.names]

    def under(self, *headings: str) -> Array:
        return np.asarray(self.covers[[*map(self.phrases.index, headings)]].any(axis=0))


def parse_vocabulary(text: str) -> Vocabulary:
    names: dict[str, dict[str, None]] = {}
    narrower: dict[str, list[str]] = {}
    trail: list[str] = []
    for line in text.splitlines():
        if not line.strip() or line.startswith("#"):
            continue
        trail = trail[: (len(line) - len(line.lstrip())) // _INDENT]
        for entry in line.split(";"):
            phrase, *others = (name.strip() for name in entry.split("="))
            names.setdefault(phrase, {}).update(dict.fromkeys([phrase, *others]))
            if trail:
                narrower.setdefault(trail[-1], []).append(phrase)
        trail.append(phrase)
    places = {phrase: at for at, phrase in enumerate(names)}
    covers = np.zeros((len(names), len(names)), bool)
    for phrase, at in places.items():
        waiting = [phrase]
        while waiting:
            covers[at, places[waiting[-1]]] = True
            waiting += narrower.get(waiting.pop(), ())
    return Vocabulary(tuple(map(tuple, names.values())), covers)


@cache
def vocabulary() -> Vocabulary:
    return parse_vocabulary(files(__package__).joinpath("vocabulary.txt").read_text("utf-8"))


@cache
def idle_phrases() -> Array:
    """A mask of those for footage in which nothing happens."""
    return vocabulary().under(NO_FOOTAGE, EMPTY_SCENE)
