"""Users' words: their language, names such as `ApplyEyeMakeup`, and the sentences in raw text."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise

from gerund.errors import UsageError
from gerund.io.text import WESTERN

ENGLISH = "en"

# What Windows saves as "ANSI". A few words are too few to tell these apart by their bytes.
_CODE_PAGES = {
    "cp874": "th",
    "cp932": "ja",
    "cp949": "ko",
    "cp1250": "bs cs hr hu pl ro sk sl sq sr-latn",
    "cp1251": "be bg kk mk ru sr uk",
    "cp1253": "el",
    "cp1254": "az tr",
    "cp1255": "he",
    "cp1256": "ar fa ur",
    "cp1257": "et lt lv",
    "cp1258": "vi",
    "cp950": "zh-tw zh-hk zh-mo zh-hant yue",
    "gb18030": "zh zh-hans",
}

_NUMBERED = re.compile(r"(\d{1,9})([.):]\s+|[.)](?=[^\W\d])|\s+-\s+|\s+)(\S.*)", re.DOTALL)
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")

MIN_WORDS = 3

# Chinese, Japanese and Thai put no spaces between words, so two characters count as one.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]{1,2}|[^\W\d_]+(?:['-][^\W\d_]+)*")
_LINE_MARK = re.compile(r"^(?:[-*+–>]|#{1,6}|\d{1,3}[.)])\s+|^[•◦▪·]\s*")
_LINK = re.compile(r"\[([^\[\]\n]{1,200})\]\([^()\s]{1,500}\)")
_CLUTTER = re.compile(r"\[(?:\d{1,4}|[a-z]|edit|[a-z ]{1,20} needed)\]|\*\*")
_WRAPPING_WIDTHS = range(40, 133)


def language_code(language: str) -> str:
    """`pt` for `pt`, `PT` or `pt_BR`."""
    match = re.fullmatch(r"([a-z]{2,3})(?:[-_][\w.-]+)?", language.strip().lower())
    if not match:
        raise UsageError(f"{language!r} is no language code; give one such as en, de, ja or pt-BR")
    return ENGLISH if match[1] == "eng" else match[1]


def windows_code_page(language: str) -> str:
    """A script or a region may choose another page than the language alone, as in `zh-Hant-TW`."""
    code, subtags = language_code(language), re.split(r"[-_.]", language.strip().lower())[1:]
    for tag in (*(f"{code}-{each}" for each in subtags), code):
        for page, users in _CODE_PAGES.items():
            if tag in users.split():
                return page
    return WESTERN


def foreign_script(text: str) -> str | None:
    """The name of the first script in the text that is not Latin."""
    for character in text:
        if unicodedata.category(character) in ("Lu", "Ll", "Lo"):
            script = unicodedata.name(character, "an unknown").partition(" ")[0]
            if script != "LATIN":
                return script if script == "CJK" else script.capitalize()
    return None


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
        text = "".join(" " * _starts_word(text, i) + letter for i, letter in enumerate(text))
    return " ".join(text.replace("_", " ").lower().split())


def _starts_word(text: str, i: int) -> bool:
    if i == 0 or not text[i].isupper():
        return False
    before, after = text[i - 1], text[i + 1 : i + 2]
    ends_acronym = before.isupper() and after.islower() and text[i + 1 : i + 3] != "s"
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


def split_sentences(text: str, language: str) -> list[str]:
    from sentencex import segment

    text = _CLUTTER.sub("", _LINK.sub(r"\1", plain_text(whole_characters(text))))
    lines = (" ".join(line.split()) for line in text.splitlines())
    blocks = ([*block] for is_filled, block in groupby(lines, bool) if is_filled)
    paragraphs = (_LINE_MARK.sub("", each) for block in blocks for each in _unwrapped(block))
    sentences = (each.strip() for text in paragraphs for each in segment(language, text))
    return [each for each in sentences if _WORD.search(each)]


def _unwrapped(lines: list[str]) -> Iterator[str]:
    """A line goes on in the next one if that one's first word would not have fitted."""
    width = max(map(len, lines))
    is_wrapped = width in _WRAPPING_WIDTHS and any(line.endswith((*".!?",)) for line in lines)
    paragraph = [lines[0]]
    for line in lines[1:]:
        is_full = len(paragraph[-1]) + 1 + len(line.split()[0]) > width
        if not (is_wrapped and is_full) or _LINE_MARK.match(line):
            yield " ".join(paragraph)
            paragraph = []
        paragraph.append(line)
    yield " ".join(paragraph)


def is_long_enough(sentence: str) -> bool:
    """Shorter ones are headings and menus."""
    return len(_WORD.findall(sentence)) >= MIN_WORDS


def reads_as_sentence(text: str) -> bool:
    """Rather than as the name of an action, such as "walking a dog"."""
    return len(_WORD.findall(text)) > MIN_WORDS or text.rstrip().endswith((*".!。",))


def distinct(sentences: Iterable[str]) -> tuple[str, ...]:
    firsts: dict[str, str] = {}
    for sentence in sentences:
        firsts.setdefault(sentence.casefold(), sentence)
    return tuple(firsts.values())
