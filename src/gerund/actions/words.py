"""Reading names such as `ApplyEyeMakeup` or `1 brush_hair` as words."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise

_NUMBERED = re.compile(r"(\d{1,9})([.):]\s+|[.)](?=[^\W\d])|\s+-\s+|\s+)(\S.*)", re.DOTALL)
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")


def plain_text(text: str) -> str:
    """One spelling for what looks the same."""
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).translate(_STRAIGHT_QUOTES)


def whole_characters(text: str) -> str:
    """JSON can spell half a character, which no tokenizer takes."""
    return text.encode(errors="replace").decode()


def letters_of(name: str) -> str:
    """The same for `HandStandPushups` and `handstand_pushups`."""
    return "".join(each for each in as_words(name) if unicodedata.category(each)[0] in "LMN")


def as_heading(cell: str) -> str:
    """The same for `Start (s)` and `start_s`."""
    return " ".join(re.findall(r"\w+", as_words(cell)))


def as_words(name: str) -> str:
    """The lower-case words that the models read."""
    text = plain_text(name)
    if len(text.split()) == 1:  # In a phrase, `YouTube` and `iPhone` are single words.
        text = "".join(" " * _starts_word(text, at) + letter for at, letter in enumerate(text))
    return " ".join(text.replace("_", " ").lower().split())


def _starts_word(text: str, at: int) -> bool:
    if at == 0 or not text[at].isupper():
        return False
    before, after = text[at - 1], text[at + 1 : at + 2]
    ends_acronym = before.isupper() and after.islower() and text[at + 1 : at + 3] != "s"
    return before.islower() or (before.isdigit() and after.islower()) or ends_acronym


def without_numbering(names: Sequence[str]) -> list[str]:
    """Drop the numbers of a numbered list, but keep those of `3 point shot, 100 metres sprint`."""
    matches = [match for name in names if (match := _NUMBERED.fullmatch(name.strip()))]
    if len(matches) < len(names):
        return list(names)
    numbers, rests = [int(match[1]) for match in matches], [match[3] for match in matches]
    if len(matches) == 1:  # Nothing else shows that it is a list, so the number must.
        is_item = matches[0][2].strip(" ") in (".", ")", "\t") or _is_identifier(rests[0])
        return rests if is_item else list(names)
    punctuated = all(match[2].strip(" ") for match in matches)
    are_words = all(" " not in rest for rest in rests)
    counting = all(after == before + 1 for before, after in pairwise(numbers)) and (
        (min(numbers, default=0) <= 1 and (len(names) > 2 or are_words))
        or all(map(starts_with_gerund, rests))
    )
    identifiers = are_words and any(map(_is_identifier, rests))
    numbers_tell_apart = len(set(rests)) < len(set(names))
    if punctuated or ((counting or identifiers) and not numbers_tell_apart):
        return rests
    return list(names)


def starts_with_gerund(name: str) -> bool:
    return as_words(name).partition(" ")[0].endswith("ing")


def _is_identifier(name: str) -> bool:
    return " " not in name and " " in as_words(name)
