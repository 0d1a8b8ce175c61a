"""The words that a trained observer can say."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

PAD, START, END, UNKNOWN = range(4)
MAX_CAPTION_WORDS = 30

_SPECIAL = ("<pad>", "<start>", "<end>", "<unknown>")
_MAX_WORDS = 20_000


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self._ids = {word: at for at, word in enumerate(words)}

    @classmethod
    def of(cls, captions: Iterable[str]) -> "Vocabulary":
        counts = Counter(word for caption in captions for word in words_in(caption))
        commonest = sorted(counts, key=lambda word: (-counts[word], word))[:_MAX_WORDS]
        return cls([*_SPECIAL, *commonest])

    def encode(self, caption: str) -> list[int]:
        words = words_in(caption)[:MAX_CAPTION_WORDS]
        return [START, *(self._ids.get(word, UNKNOWN) for word in words), END]

    def decode(self, ids: Iterable[int]) -> str:
        return " ".join(self.words[at] for at in ids)


def words_in(caption: str) -> list[str]:
    return re.findall(r"\w+(?:['-]\w+)*", caption.lower())
