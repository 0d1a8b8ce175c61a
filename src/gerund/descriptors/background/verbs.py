"""Reads from an action's verb how a body moves in it, and what it changes. See `verbs.txt`."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum
from functools import cache
from importlib.resources import files
from itertools import permutations
from typing import NamedTuple

_LEADING = "a an the one two some person people man men woman women child someone somebody is are"
_LEADING_WORDS = frozenset(_LEADING.split())
_IRREGULAR = {
    "sat": "sit",
    "stood": "stand",
    "fell": "fall",
    "ran": "run",
    "got": "get",
    "took": "take",
    "lying": "lie",
    "came": "come",
    "went": "go",
    "threw": "throw",
    "fought": "fight",
    "stole": "steal",
    "goes": "go",
    "going": "go",
    "fleeing": "flee",
}
_OBJECTS = {"a", "an", "the"}
_PARTICLES = (
    "up/down in/out on/off into/from forward/backward forwards/backwards together/apart "
    "upstairs/downstairs uphill/downhill inside/outside open/shut"
)
_PAIR_OF = {word: pair for pair in _PARTICLES.split() for word in pair.split("/")}
_REVERSING = re.compile("^(un|dis|de|in|ex)(?=...)")


class Pace(Enum):
    """The headings of `verbs.txt`."""

    UNKNOWN = "unknown"
    HELD = "held"
    ANY = "any"
    CRIME = "crime"
    IN_PLACE = "in place"
    QUICK_IN_PLACE = "quick in place"
    QUICK = "quick"
    TRAVELLING = "travelling"
    WALKING = "walking"
    JOGGING = "jogging"
    RUNNING = "running"
    NEARING = "nearing"
    RECEDING = "receding"


class Manner(NamedTuple):
    """How an action moves."""

    pace: Pace = Pace.UNKNOWN
    states: tuple[str, str] | None = None
    """What a picture shows before it and after it, if those differ."""

    @property
    def is_movement(self) -> bool:
        """Whether only what moves can show it. A pose or a pastime shows in a still picture too."""
        return self.pace not in (Pace.UNKNOWN, Pace.HELD)

    @property
    def is_directed(self) -> bool:
        """Whether it is another action when it is played backwards."""
        return self.states is not None or self.pace in (Pace.NEARING, Pace.RECEDING)

    @property
    def is_quick(self) -> bool:
        return self.pace in (Pace.QUICK, Pace.QUICK_IN_PLACE)


class _Entry(NamedTuple):
    stems: tuple[str, ...]
    is_noun: bool
    manner: Manner


def manner_of(action: str) -> Manner | None:
    """None where it has no verb of the list."""
    words = re.findall(r"\w+", action.lower())
    matches = [(-len(places), places, each) for places, each in _matches(words)]
    if not matches:
        return None
    _, places, (_, _, manner) = min(matches, key=lambda match: match[:2])
    if manner.states is None:
        return manner
    rest = [word for i, word in enumerate(words) if i > places[0] and i not in places]
    thing = " ".join(rest or ["something"])
    return manner._replace(states=(manner.states[0].format(thing), manner.states[1].format(thing)))


def opposites_among(actions: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Both ways round, the indices of those that differ only as "locking" and "unlocking" do."""
    alike: dict[tuple[str, ...], list[tuple[int, str]]] = {}
    for row, action in enumerate(actions):
        words = re.findall(r"\w+", action.lower())
        for at, word in enumerate(words):
            bare = _PAIR_OF.get(word) or _REVERSING.sub("", word)
            alike.setdefault((*words[:at], f"{bare}?", *words[at + 1 :]), []).append((row, word))
    for group in alike.values():
        yield from ((a, b) for (a, one), (b, other) in permutations(group, 2) if one != other)


def _matches(words: list[str]) -> Iterator[tuple[list[int], _Entry]]:
    """Any form of a verb counts at the start, as in "a man falls". Later only -ing forms do."""
    stems = [*map(_stem, words)]
    start = next((i for i, word in enumerate(words) if word not in _LEADING_WORDS), 0)
    for first, word in enumerate(words):
        # In "an open door" and "open water swimming", the first word is no verb.
        is_adjective = words[first - 1] in _OBJECTS if first else False
        is_adjective |= any(each.endswith("ing") and "thing" not in each for each in words[1:2])
        is_adjective |= len(words) > 2 and words[-1].endswith("ing") and "thing" not in words[-1]
        is_verb = word.endswith("ing") or (first == start and not is_adjective)
        for entry in _entries().get(stems[first], ()):
            places = [first]
            for stem in entry.stems[1:]:
                if stem in stems[places[-1] + 1 :]:
                    places.append(stems.index(stem, places[-1] + 1))
            if len(places) == len(entry.stems) and (is_verb or entry.is_noun):
                yield places, entry


def _stem(word: str) -> str:
    """It need not be a word, so long as all forms of one have the same."""
    word = _IRREGULAR.get(word, word)
    bare = re.sub(r"(?<=..)(ing|(?<!e)ed|(?<!s)s)$", "", word)
    return re.sub(r"(.)\1$", r"\1", re.sub(r"(?<=..)e$", "", bare))


@cache
def _entries() -> dict[str, list[_Entry]]:
    """By the stem of their first word."""
    entries: dict[str, list[_Entry]] = {}
    pace = Pace.UNKNOWN
    for line in files(__package__).joinpath("verbs.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            pace = Pace(line.strip("[]"))
        elif line and not line.startswith("#"):
            verbs, _, states = line.partition(":")
            before, _, after = states.partition(">")
            manner = Manner(pace, (before.strip(), after.strip()) if states else None)
            for words in map(str.split, verbs.split(";")):
                entry = _Entry(tuple(map(_stem, words)), not words[0].endswith("ing"), manner)
                entries.setdefault(entry.stems[0], []).append(entry)
    return entries
