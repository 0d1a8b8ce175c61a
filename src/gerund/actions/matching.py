"""Which action a file or a folder is named after."""

from gerund.actions.action_list import ActionList
from gerund.actions.words import as_words, letters_of
from gerund.errors import UsageError

NONE = -1
"""The place of "none of these" among the actions."""

_NAMES_OF_NONE = [
    "none",
    "nothing",
    "noaction",
    "noneofthese",
    "other",
    "others",
    "background",
    "negative",
    "negatives",
    "null",
]


def means_none(name: str) -> bool:
    return letters_of(name) in _NAMES_OF_NONE


def places_by_letters(actions: ActionList) -> dict[str, set[int]]:
    """Of each name, both as it was written and as it is read."""
    places: dict[str, set[int]] = {}
    for at, pair in enumerate(zip(actions.names, actions.words, strict=True)):
        for letters in map(letters_of, pair):
            places.setdefault(letters, set()).add(at)
    return places


class Matcher:
    """Case, spaces and punctuation matter only where two actions differ in nothing else."""

    def __init__(self, actions: ActionList) -> None:
        self._names = actions.names
        self._by_words = {words: at for at, words in enumerate(actions.words)}
        self._by_letters = places_by_letters(actions)

    def place(self, name: str, path: object) -> int | None:
        """`path` is what an error blames."""
        words = as_words(name)
        if words in self._by_words:
            return self._by_words[words]
        owners = sorted(self._by_letters.get(letters_of(words), ()))
        if len(owners) > 1:
            first, second = (self._names[at] for at in owners[:2])
            raise UsageError(f"{path} could describe {first!r} or {second!r}; rename it")
        return owners[0] if owners else None
