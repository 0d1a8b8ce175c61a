"""Splitting raw text, as it is copied from the web, into sentences."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from gerund.actions.words import plain_text, whole_characters

MIN_WORDS = 3

# Chinese, Japanese and Thai put no spaces between words, so two characters count as one.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]{1,2}|[^\W\d_]+(?:['-][^\W\d_]+)*")
_LINE_MARK = re.compile(r"^(?:[-*+–>]|#{1,6}|\d{1,3}[.)])\s+|^[•◦▪·]\s*")
_LINK = re.compile(r"\[([^\[\]\n]{1,200})\]\([^()\s]{1,500}\)")
_CLUTTER = re.compile(r"\[(?:\d{1,4}|[a-z]|edit|[a-z ]{1,20} needed)\]|\*\*")
_WRAPPING_WIDTHS = range(40, 133)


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
