"""The background phrases, from the broad to the narrow, and which of them mean an action."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from gerund.linalg import Array, Floats

_INDENT = 2

NO_FOOTAGE, EMPTY_SCENE, TITLE_CARD = "no footage", "nothing happening", "a title card"

_DOUBLES_ITS_END = re.compile(r"(?:qu|[^aeiou])*[aeiou][^aeiouwxy]")

_FILLER_WORDS = (
    "a an the of is are do doing any some one s person people someone somebody anyone anybody "
    "something"
)
_FILLERS = frozenset(_FILLER_WORDS.split())


@dataclass(frozen=True)
class Vocabulary:
    """A tree of phrases for all that a video may show. An action must beat them to be named."""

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
    indices = {phrase: i for i, phrase in enumerate(names)}
    covers = np.zeros((len(names), len(names)), bool)
    for phrase, i in indices.items():
        waiting = [phrase]
        while waiting:
            covers[i, indices[waiting[-1]]] = True
            waiting += narrower.get(waiting.pop(), ())
    return Vocabulary(tuple(map(tuple, names.values())), covers)


@cache
def vocabulary() -> Vocabulary:
    return parse_vocabulary(files(__package__).joinpath("vocabulary.txt").read_text("utf-8"))


@cache
def idle_phrases() -> Array:
    """A mask of those for footage in which nothing happens."""
    return vocabulary().under(NO_FOOTAGE, EMPTY_SCENE)


def as_gerund(words: str) -> str:
    """Only verbs that the vocabulary uses are changed, and none that seems to be a noun."""
    first, *rest = words.split()
    gerund = _gerund_of(first)
    if gerund is None or _gerunds().intersection(rest):
        return words
    is_compound = len(rest) == 1 and _gerund_of(rest[0])  # "golf swing"
    is_known = f" {words} " in _all_names() if rest else f"| {words} |" in _all_names()  # "fire"
    return words if is_compound or is_known else " ".join([gerund, *rest])


def _gerund_of(verb: str) -> str | None:
    stems = [verb + verb[-1]]
    if not _DOUBLES_ITS_END.fullmatch(verb):
        stems = [verb, re.sub("ie$", "y", verb).removesuffix("e"), *stems]
    return next((f"{stem}ing" for stem in stems if f"{stem}ing" in _gerunds()), None)


@cache
def _all_names() -> str:
    names = (name for own in vocabulary().names for name in own)
    return f"| {' | '.join(names)} |".replace("-", " ")


@cache
def _gerunds() -> frozenset[str]:
    return frozenset(re.findall(r"\w*[aeiouy]\w*ing\b", _all_names()))


def synonyms_of(actions: Sequence[str], closeness: Floats, least_closeness: float) -> Array:
    """An actions x phrases mask of synonyms and hyponyms. `closeness` has the same shape.

    An action owns the phrases that have all its words, and those under them. If none has just its
    words, it also owns the closest one.
    """
    covers, synonyms = vocabulary().covers, np.zeros(closeness.shape, bool)
    for i, action in enumerate(actions):
        words = _telling_words(as_gerund(action))
        holders = _names_with(words)
        owned = [phrase for phrase, name in holders if name == words or not _is_idle(phrase)]
        closest = int(closeness[i].argmax())
        is_named = any(name == words for _, name in holders)
        is_close = closeness[i, closest] >= least_closeness
        if is_close and not is_named and not _is_narrower(words, closest):
            owned.append(closest)
        synonyms[i] = covers[owned].any(axis=0)
    return synonyms


def negatives_of(owned: Array) -> Array:
    """The phrases that are neither owned nor a broader case of one that is."""
    return np.asarray(~vocabulary().covers[:, owned].any(axis=1))


def _is_idle(phrase: int) -> bool:
    """Such as "an empty swimming pool", which is no case of "swimming"."""
    return bool(idle_phrases()[phrase])


def _is_narrower(words: frozenset[str], phrase: int) -> bool:
    """Whether the words only narrow the phrase. "irish dancing" must not own "dancing"."""
    return any(name < words for name in map(_telling_words, vocabulary().names[phrase]))


def _telling_words(text: str) -> frozenset[str]:
    words = set(re.findall(r"\w+", text))
    return frozenset(word.removesuffix("s") for word in words - _FILLERS or words)


def _names_with(words: frozenset[str]) -> list[tuple[int, frozenset[str]]]:
    candidates = _names_by_word().get(min(words), ()) if words else ()
    return [(phrase, name) for phrase, name in candidates if words <= name]


@cache
def _names_by_word() -> dict[str, list[tuple[int, frozenset[str]]]]:
    index: dict[str, list[tuple[int, frozenset[str]]]] = {}
    for phrase, names in enumerate(vocabulary().names):
        for name in map(_telling_words, names):
            for word in name:
                index.setdefault(word, []).append((phrase, name))
    return index
