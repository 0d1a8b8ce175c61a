"""Lists in JSON and YAML."""

import io
from typing import Any

import yaml

from gerund.actions.entry import Entry, described
from gerund.actions.lines import HEADINGS
from gerund.actions.sentences import reads_as_sentence
from gerund.actions.typed import parse_typed
from gerund.actions.words import as_words, without_numbering
from gerund.errors import UsageError
from gerund.text_files import load_json, unique_keys

_KEYS = (*HEADINGS, "id2label", "label2id")
_TEXT_KEYS = ("sentences", "sentence", "description", "descriptions", "definition")


class _TextLoader(yaml.BaseLoader):
    """Leaves `no`, `on` and `1.10` as text, and builds no objects."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        return unique_keys(self.construct_pairs(node, deep))


def parse_json(text: str) -> list[Entry]:
    return _entries(load_json(text, parse_int=str))


def parse_json_lines(text: str) -> list[Entry]:
    if text.lstrip().startswith("["):
        return parse_json(text)
    documents = []
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip() and not line.startswith(("#", "//", "```")):
            documents.append(load_json(line.strip(), first_line=number, parse_int=str))
    return _entries(documents)


def parse_yaml(text: str) -> list[Entry]:
    try:
        document = yaml.load(text, _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UsageError(f"line {line} is not valid YAML: {error.problem}") from None
    except yaml.YAMLError as error:
        raise UsageError(f"it is not valid YAML: {str(error).splitlines()[0]}") from None
    # YAML folds bare lines into one string, so only the text still has them apart.
    return _entries(text if isinstance(document, str) else document)


def _entries(document: object) -> list[Entry]:
    if isinstance(document, dict):
        document = _under_known_key(document) or document
    if isinstance(document, str):
        return [Entry(name) for name in parse_typed(document)]
    if isinstance(document, dict):
        document = _as_list(document)
    if document is None:
        return []
    if not isinstance(document, list):
        raise UsageError('expected a list of actions, such as ["surfing", "hiking"]')
    entries = [_entry(item, number) for number, item in enumerate(document, 1)]
    entries = [entry for entry in entries if entry.name]
    names = without_numbering([entry.name for entry in entries])
    return [Entry(name, entry.texts) for name, entry in zip(names, entries, strict=True)]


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


def _names_with_texts(mapping: dict[str, Any]) -> list[Entry] | None:
    """None for what may as well be groups of actions, as in {"sports": ["golf", "tennis"]}."""
    entries: list[Entry] = []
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


def _entry(item: object, number: int) -> Entry:
    if isinstance(item, Entry):
        return item
    if isinstance(item, dict):
        if isinstance(name := _under_known_key(item), str):
            return _with_own_texts(name.strip(), item)
        if len(item) == 1 and as_words(*item) in _KEYS and not any(item.values()):
            return Entry("")
        if len(item) == 1 and (entries := _names_with_texts(item)):
            return entries[0]
    elif isinstance(name := item or "", str):
        return Entry(name.strip())
    raise UsageError(f"entry {number} is neither text nor a mapping with the key 'name'")


def _with_own_texts(name: str, fields: dict[str, Any]) -> Entry:
    given = [described(name, value) for key, value in fields.items() if as_words(key) in _TEXT_KEYS]
    return Entry(name, tuple(text for entry in given for text in entry.texts))


def _is_index(value: object) -> bool:
    return isinstance(value, str) and value.isdecimal()
