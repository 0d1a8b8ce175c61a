"""Which action took another's place in a list, and whether that only mended a typo."""

import re
from collections.abc import Collection
from difflib import SequenceMatcher
from functools import cache

from gerund.background.grammar import as_gerund
from gerund.background.vocabulary import vocabulary

_SHORTEST_WORD = 4  # Shorter ones that differ by a letter are mostly other words.


def respellings(before: Collection[str], now: Collection[str]) -> dict[str, str]:
    """From each misspelled action that has left the list, to the new one that mends it."""
    gone, added = {*before} - {*now}, {*now} - {*before}
    mended = {old: [new for new in added if _mends(old, new)] for old in gone}
    return {old: own[0] for old, own in mended.items() if len(own) == 1}


def _mends(old: str, new: str) -> bool:
    """`sitting` is no typo for `sifting`, since it is a word of its own."""
    if re.sub(r"\W", "", old) == re.sub(r"\W", "", new):
        return True
    old_words, new_words = old.split(), new.split()
    if len(old_words) != len(new_words):
        return False
    return all(a == b or _is_slip(a, b) for a, b in zip(old_words, new_words, strict=True))


def _is_slip(old: str, new: str) -> bool:
    if not (old + new).isalpha() or max(len(old), len(new)) < _SHORTEST_WORD:
        return False
    if old.removesuffix("s") == new.removesuffix("s"):
        return True
    if _is_known(old) or (old[0] != new[0] and not _is_known(new)):
        return False
    same = sum(block.size for block in SequenceMatcher(None, old, new).get_matching_blocks())
    return max(len(old), len(new)) - same <= 1


def _is_known(word: str) -> bool:
    return bool({word.removesuffix("s"), as_gerund(word)} & _known_words())


@cache
def _known_words() -> set[str]:
    names = (name for own in vocabulary().names for name in own)
    return {word.removesuffix("s") for name in names for word in name.split()}
