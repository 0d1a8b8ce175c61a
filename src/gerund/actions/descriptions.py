"""A folder of raw text, with a file for each action."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gerund.actions.action_list import ActionList
from gerund.actions.language import language_code, windows_code_page
from gerund.actions.matching import Matcher
from gerund.actions.sentences import MIN_WORDS, distinct, is_long_enough, split_sentences
from gerund.errors import UsageError
from gerund.messages import listed, notice
from gerund.paths import File
from gerund.text_files import DOCUMENT_SUFFIXES, blamed_on, read_text

MAX_MEGABYTES = 1

_SUFFIXES = (".txt", ".md", *DOCUMENT_SUFFIXES)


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
        owner = matcher.place(_stem(file), file)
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
