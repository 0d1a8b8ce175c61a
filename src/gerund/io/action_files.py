"""Reads a file of actions by its ending. JSON and YAML may hold their sentences too."""

import io
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gerund.errors import UsageError
from gerund.files import File
from gerund.io.action_text import HEADINGS, parse_table, parse_typed
from gerund.io.language import (
    ENGLISH,
    as_words,
    reads_as_sentence,
    windows_code_page,
    without_numbering,
)
from gerund.io.text import blamed_on, load_json, read_text
from gerund.io.yaml_text import load_yaml

_NOTHING = ("", "null", "~")  # YAML is read as text, its nulls too.

_KEYS = (*HEADINGS, "id2label", "label2id")
_TEXT_KEYS = ("sentences", "sentence", "description", "descriptions", "definition")

MAX_MEGABYTES, MAX_LINES = 5, 100_000


class ActionEntry(NamedTuple):
    name: str
    texts: tuple[str, ...] = ()
    """What the list says of it: sentences, or whole paragraphs."""


def described(name: str, texts: object) -> ActionEntry:
    """`texts` is one text, a list of them, or nothing."""
    listed: Sequence[Any] = texts if isinstance(texts, list | tuple) else [texts]
    for text in listed:
        if text is not None and not isinstance(text, str):
            raise UsageError(
                f"the sentences of {name!r} must be text, and {repr(text)[:60]} is not; "
                "in YAML, put a sentence that holds a colon in quotes"
            )
    return ActionEntry(name, tuple(text for text in listed if (text or "").strip() not in _NOTHING))


def parse_json(text: str) -> list[ActionEntry]:
    return _entries(load_json(text, parse_int=str))


def parse_json_lines(text: str) -> list[ActionEntry]:
    if text.lstrip().startswith("["):
        return parse_json(text)
    documents = []
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip() and not line.startswith(("#", "//", "```")):
            documents.append(load_json(line.strip(), first_line=number, parse_int=str))
    return _entries(documents)


def parse_yaml(text: str) -> list[ActionEntry]:
    document = load_yaml(text)
    # YAML folds bare lines into one string, so only the text still has them apart.
    return _entries(text if isinstance(document, str) else document)


def _entries(document: object) -> list[ActionEntry]:
    if isinstance(document, dict):
        document = _under_known_key(document) or document
    if isinstance(document, str):
        return [ActionEntry(name) for name in parse_typed(document)]
    if isinstance(document, dict):
        document = _as_list(document)
    if document is None:
        return []
    if not isinstance(document, list):
        raise UsageError('expected a list of actions, such as ["surfing", "hiking"]')
    entries = [_entry(item, number) for number, item in enumerate(document, 1)]
    entries = [entry for entry in entries if entry.name]
    names = without_numbering([entry.name for entry in entries])
    return [ActionEntry(name, entry.texts) for name, entry in zip(names, entries, strict=True)]


def _under_known_key(mapping: dict[str, Any]) -> object:
    values = {as_words(key): value for key, value in mapping.items()}
    known = [values[key] for key in _KEYS if key in values and not _is_index(values[key])]
    # In {"name": "my list", "labels": [...]}, the list is meant.
    return next(iter(sorted(known, key=lambda value: isinstance(value, str))), None)


def _as_list(mapping: dict[str, Any]) -> list[Any]:
    """Index to name, name to index, name to sentences, or names with nothing after the colon."""
    if all(map(_is_index, mapping)):
        return list(mapping.values())
    if all(not value or _is_index(value) for value in mapping.values()):
        return [key for key in mapping if as_words(key) not in _KEYS or mapping[key]]
    if entries := _names_with_texts(mapping):
        return entries
    raise UsageError(
        f"it is unclear what the actions are among the keys {', '.join(map(repr, [*mapping][:3]))};"
        " give a plain list, put one under the key 'actions', or give each a key 'sentences'"
    )


def _names_with_texts(mapping: dict[str, Any]) -> list[ActionEntry] | None:
    """None for what may as well be groups of actions, as in {"sports": ["golf", "tennis"]}."""
    entries: list[ActionEntry] = []
    unmarked: list[str] = []
    for name, value in mapping.items():
        if isinstance(value, dict):
            entries.append(_with_own_texts(name.strip(), value))
            if not entries[-1].texts:
                return None
        else:
            entries.append(described(name.strip(), value))
            unmarked += entries[-1].texts
    is_prose = 2 * sum(map(reads_as_sentence, unmarked)) > len(unmarked)
    return entries if is_prose or not unmarked else None


def _entry(item: object, number: int) -> ActionEntry:
    if isinstance(item, ActionEntry):
        return item
    if isinstance(item, dict):
        if isinstance(name := _under_known_key(item), str):
            return _with_own_texts(name.strip(), item)
        if len(item) == 1 and as_words(*item) in _KEYS and not any(item.values()):
            return ActionEntry("")
        if len(item) == 1 and (entries := _names_with_texts(item)):
            return entries[0]
    elif isinstance(name := item or "", str):
        return ActionEntry(name.strip())
    raise UsageError(f"entry {number} is neither text nor a mapping with the key 'name'")


def _with_own_texts(name: str, fields: dict[str, Any]) -> ActionEntry:
    given = [described(name, value) for key, value in fields.items() if as_words(key) in _TEXT_KEYS]
    return ActionEntry(name, tuple(text for entry in given for text in entry.texts))


def _is_index(value: object) -> bool:
    return isinstance(value, str) and value.isdecimal()


def _names_only(parse: Callable[[str], list[str]]) -> Callable[[str], list[ActionEntry]]:
    return lambda text: [ActionEntry(name) for name in parse(text)]


PARSERS: dict[str, Callable[[str], list[ActionEntry]]] = {
    ".txt": _names_only(parse_typed),
    ".csv": _names_only(parse_table),
    ".tsv": _names_only(parse_table),
    ".json": parse_json,
    ".jsonl": parse_json_lines,
    ".ndjson": parse_json_lines,
    ".yaml": parse_yaml,
    ".yml": parse_yaml,
}


def read_actions(file: File, language: str = ENGLISH) -> list[str]:
    """The action names in a .txt, .csv, .tsv, .json, .jsonl or .yaml file.

    `language` chooses the Windows code page of a file that is not Unicode.
    """
    return [entry.name for entry in read_entries(file, language)]


def read_entries(file: File, language: str) -> list[ActionEntry]:
    path, code_page = Path(file), windows_code_page(language)
    with blamed_on(file):
        text = read_text(path, MAX_MEGABYTES, code_page)
        if text.count("\n") > MAX_LINES:
            raise UsageError(f"it has more than {MAX_LINES:,} lines, the limit for an action list")
        entries = PARSERS.get(path.suffix.lower(), PARSERS[".txt"])(text)
        if not entries:
            raise UsageError("it holds no actions")
    return entries
