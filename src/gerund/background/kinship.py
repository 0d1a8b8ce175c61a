"""Which background phrases mean an offered action, or a narrower case of it."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np

from gerund.background.grammar import as_gerund
from gerund.background.vocabulary import idle_phrases, vocabulary
from gerund.vectors import Array, Floats

_FILLER_WORDS = (
    "a an the of is are do doing any some one s person people someone somebody anyone anybody "
    "something"
)
_FILLERS = frozenset(_FILLER_WORDS.split())


def kin_of(actions: Sequence[str], closeness: Floats, least_closeness: float) -> Array:
    """An actions x phrases mask. `closeness` has the same shape.

    An action owns the phrases that have all its words, and those under them. If none has just its
    words, it also owns the closest one.
    """
    covers, kin = vocabulary().covers, np.zeros(closeness.shape, bool)
    for at, action in enumerate(actions):
        words = _telling_words(as_gerund(action))
        holders = _names_with(words)
        owned = [phrase for phrase, name in holders if name == words or not _is_idle(phrase)]
        closest = int(closeness[at].argmax())
        is_named = any(name == words for _, name in holders)
        is_close = closeness[at, closest] >= least_closeness
        if is_close and not is_named and not _is_narrower(words, closest):
            owned.append(closest)
        kin[at] = covers[owned].any(axis=0)
    return kin


def rivals_of(owned: Array) -> Array:
    """The phrases that are neither owned nor a broader case of one that is."""
    return np.asarray(~vocabulary().covers[:, owned].any(axis=1))


def _is_idle(phrase: int) -> bool:
    """Such as "an empty swimming pool", which is no case of "swimming"."""
    return bool(idle_phrases()[phrase])


def _is_narrower(words: frozenset[str], phrase: int) -> bool:
    """As "irish dancing" is than "dancing", its closest phrase. It has no claim to ballet."""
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
