"""Putting a bare verb as a caption would: `throw a ball` as `throwing a ball`."""

import re
from functools import cache

from gerund.background.vocabulary import vocabulary

_DOUBLES_ITS_END = re.compile(r"(?:qu|[^aeiou])*[aeiou][^aeiouwxy]")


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
