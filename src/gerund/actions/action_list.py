"""A checked list of actions, ready for the descriptors."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from gerund.actions.entry import Entry, described
from gerund.actions.files import PARSERS, read_entries
from gerund.actions.language import ENGLISH, foreign_script, language_code
from gerund.actions.sentences import distinct, split_sentences
from gerund.actions.typed import parse_typed
from gerund.actions.words import as_words, without_numbering
from gerund.errors import UsageError

MAX_ACTIONS = 10_000
MAX_NAME_LENGTH = 200
MAX_TEXT_LENGTH = 1_000_000

_NAME_THE_LANGUAGE = (
    "actions are read as English unless --language (language= in Python) says otherwise, "
    "as in --language ru"
)

Actions: TypeAlias = str | os.PathLike[str] | Iterable[str] | Mapping[str, str | Sequence[str]]


@dataclass(frozen=True)
class ActionList:
    names: tuple[str, ...]
    """As the user wrote them."""
    words: tuple[str, ...]
    """As the models read them."""
    language: str
    sentences: tuple[tuple[str, ...], ...]
    """For each action, those that describe it."""

    def only(self, places: Sequence[int]) -> "ActionList":
        return ActionList(
            tuple(self.names[at] for at in places),
            tuple(self.words[at] for at in places),
            self.language,
            tuple(self.sentences[at] for at in places),
        )

    def undescribed(self) -> "ActionList":
        return replace(self, sentences=((),) * len(self.names))


def action_list(actions: Actions, language: str = ENGLISH) -> ActionList:
    """Read and check names, a string of them, names with their texts, or the `Path` of a file."""
    code = language_code(language)
    texts: dict[str, list[str]] = {}
    for entry in _entries(actions, language):
        texts.setdefault(entry.name, []).extend(entry.texts)
    names = list(texts)
    if len(names) > MAX_ACTIONS:
        raise UsageError(f"{len(names):,} actions are more than the limit of {MAX_ACTIONS:,}")
    by_words: dict[str, str] = {}
    for name, bare_name in zip(names, without_numbering(names), strict=True):
        words = _checked_words(bare_name, code)
        if words in by_words:
            raise UsageError(f"{by_words[words]!r} and {name!r} are the same action; keep one")
        by_words[words] = name
    if not names:
        raise UsageError('the list of actions is empty; name some, such as "surfing, hiking"')
    sentences = tuple(_checked_sentences(name, texts[name], code) for name in names)
    return ActionList(tuple(names), tuple(by_words), code, sentences)


def query_list(query: str, language: str) -> ActionList:
    """A query is no list, so every part of it is read."""
    code = language_code(language)
    return ActionList((query,), (_checked_words(query, code),), code, ((),))


def _entries(actions: Actions, language: str) -> list[Entry]:
    if isinstance(actions, os.PathLike):
        return read_entries(actions, language)
    if isinstance(actions, str):
        names = parse_typed(actions)
        if len(names) == 1 and Path(actions).suffix.lower() in PARSERS:
            raise UsageError(
                f"{actions!r} looks like a file; give it to --actions-file, or as a Path in Python"
            )
        return [Entry(name) for name in names]
    if isinstance(actions, bytes) or not isinstance(actions, Iterable):
        raise UsageError(f"actions must be a list of names, not {type(actions).__name__}")
    names = list(actions)
    for name in names:
        if not isinstance(name, str):
            raise UsageError(f"an action must be text, and {name!r} is not")
    texts = actions if isinstance(actions, Mapping) else {}
    return [described(str(name), texts.get(name)) for name in names if name.strip()]


def _checked_sentences(name: str, texts: list[str], language: str) -> tuple[str, ...]:
    if sum(map(len, texts)) > MAX_TEXT_LENGTH:
        raise UsageError(
            f"the sentences of {name!r} pass the limit of {MAX_TEXT_LENGTH:,} characters"
        )
    return distinct(each for text in texts for each in split_sentences(text, language))


def _checked_words(name: str, language: str) -> str:
    if len(name) > MAX_NAME_LENGTH:
        raise UsageError(
            f"the action {name[:40]!r}... is longer than the limit of {MAX_NAME_LENGTH} characters"
        )
    if any("\ud800" <= character <= "\udfff" or character == "\ufffd" for character in name):
        raise UsageError(f"the action {name!r} has a damaged character; type it again")
    words = as_words(name)
    if not any(character.isalnum() for character in words):
        raise UsageError(f"the action {name!r} has no words in it")
    if language == ENGLISH and (script := foreign_script(words)):
        raise UsageError(f"{name!r} is in {script} script; {_NAME_THE_LANGUAGE}")
    letters = [character for character in words if character.isalpha()]
    if language == ENGLISH and sum(not each.isascii() for each in letters) > len(letters) / 2 + 1:
        # This is what another script's Windows code page looks like when read as the western one.
        raise UsageError(f"{name!r} does not look like English; {_NAME_THE_LANGUAGE}")
    return words
