"""The checked list of actions, and the files and folders that are named after them."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from gerund.errors import UsageError
from gerund.files import File
from gerund.io.action_files import PARSERS, ActionEntry, described, read_entries
from gerund.io.action_text import parse_typed
from gerund.io.language import (
    ENGLISH,
    MIN_WORDS,
    as_words,
    distinct,
    foreign_script,
    is_long_enough,
    language_code,
    letters_of,
    split_sentences,
    windows_code_page,
    without_numbering,
)
from gerund.io.text import DOCUMENT_SUFFIXES, blamed_on, read_text
from gerund.messages import listed, notice

MAX_ACTIONS = 10_000
MAX_NAME_LENGTH = 200
MAX_TEXT_LENGTH = 1_000_000

_NAME_THE_LANGUAGE = (
    "actions are read as English unless --language (language= in Python) says otherwise, "
    "as in --language ru"
)

NONE = -1
"""The index of "none of these" among the actions."""

_NAMES_OF_NONE = "none|nothing|noaction|noneofthese|others?|background|negatives?|null"

MAX_MEGABYTES = 1

_SUFFIXES = (".txt", ".md", *DOCUMENT_SUFFIXES)


@dataclass(frozen=True)
class ActionList:
    """The actions that were offered, after they have been read and checked."""

    names: tuple[str, ...]
    """As the user wrote them."""
    words: tuple[str, ...]
    """As the models read them."""
    language: str
    sentences: tuple[tuple[str, ...], ...]
    """For each action, those that describe it."""

    def only(self, indices: Sequence[int]) -> "ActionList":
        return ActionList(
            tuple(self.names[i] for i in indices),
            tuple(self.words[i] for i in indices),
            self.language,
            tuple(self.sentences[i] for i in indices),
        )

    def undescribed(self) -> "ActionList":
        return replace(self, sentences=((),) * len(self.names))


Actions: TypeAlias = (
    str | os.PathLike[str] | Iterable[str] | Mapping[str, str | Sequence[str]] | ActionList
)


def action_list(actions: Actions, language: str = ENGLISH) -> ActionList:
    """Read and check names, a string of them, names with their texts, or the `Path` of a file."""
    if isinstance(actions, ActionList):
        return actions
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


def _entries(actions: Actions, language: str) -> list[ActionEntry]:
    if isinstance(actions, os.PathLike):
        return read_entries(actions, language)
    if isinstance(actions, str):
        names = parse_typed(actions)
        if len(names) == 1 and Path(actions).suffix.lower() in PARSERS:
            raise UsageError(
                f"{actions!r} looks like a file; give it to --actions-file, or as a Path in Python"
            )
        return [ActionEntry(name) for name in names]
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


def means_none(name: str) -> bool:
    return bool(re.fullmatch(_NAMES_OF_NONE, letters_of(name)))


class Matcher:
    """Finds the action that a file, folder or label is named after.

    Case, spaces and punctuation matter only where two actions differ in nothing else.
    """

    def __init__(self, actions: ActionList) -> None:
        self._names = actions.names
        self._by_words = {as_words(name): i for i, name in enumerate(actions.names)}
        self._by_words |= {words: i for i, words in enumerate(actions.words)}
        self._by_letters: dict[str, set[int]] = {}
        for words, i in self._by_words.items():
            self._by_letters.setdefault(letters_of(words), set()).add(i)

    def matches(self, name: str) -> list[int]:
        """The indices of the actions that it could mean."""
        if (words := as_words(name)) in self._by_words:
            return [self._by_words[words]]
        return sorted(self._by_letters.get(letters_of(words), ()))

    def index(self, name: str, path: object) -> int | None:
        """`path` is what the error blames, if the name is ambiguous."""
        if len(found := self.matches(name)) > 1:
            first, second = (self._names[i] for i in found[:2])
            raise UsageError(f"{path} could describe {first!r} or {second!r}; rename it")
        return found[0] if found else None


def with_descriptions(actions: ActionList, folder: File, language: str) -> ActionList:
    """The actions, each with every sentence of its file added to those that it has.

    `language` is the whole code, whose region may tell the files' code page.
    """
    with blamed_on(folder):
        files = sorted(each for each in Path(folder).iterdir() if not each.name.startswith("."))
    owned, strays = _assign(files, actions)
    if not any(owned):
        raise UsageError(
            f"no file in {folder} is named after an action, as {actions.words[0]}.txt would be"
            + (f"; it holds {listed(strays, 5)}" if strays else "")
        )
    found = [[s for file in own for s in _sentences(file, language)] for own in owned]
    rows = list(zip(actions.names, owned, found, strict=True))
    if names := [name for name, own, _ in rows if not own]:
        notice(f"actions with no file in {folder}: {listed(names)}")
    if names := [name for name, own, sentences in rows if own and not sentences]:
        notice(f"actions whose file has no sentence of {MIN_WORDS} words or more: {listed(names)}")
    if strays:
        notice(f"files in {folder} with no action: {listed(strays)}")
    pairs = zip(actions.sentences, found, strict=True)
    return replace(actions, sentences=tuple(distinct([*given, *read]) for given, read in pairs))


def _assign(files: Sequence[Path], actions: ActionList) -> tuple[list[list[Path]], list[str]]:
    """The files of each action, and the names of those left over."""
    owned: list[list[Path]] = [[] for _ in actions.words]
    matcher, strays = Matcher(actions), []
    for file in files:
        owner = matcher.index(_stem(file), file)
        if owner is None or file.is_dir():
            strays.append(file.name)
        else:
            owned[owner].append(file)
    return owned, strays


def _stem(file: Path) -> str:
    while file.suffix.lower() in _SUFFIXES:  # Windows hides endings, so they get typed twice.
        file = file.with_suffix("")
    return file.name


def _sentences(file: Path, language: str) -> list[str]:
    with blamed_on(file):
        text = read_text(file, MAX_MEGABYTES, windows_code_page(language))
    return [each for each in split_sentences(text, language_code(language)) if is_long_enough(each)]
