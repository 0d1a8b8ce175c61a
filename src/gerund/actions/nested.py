"""Lists in JSON and YAML."""

import json
from typing import Any

import yaml

from gerund.actions.typed import HEADINGS, parse_typed
from gerund.actions.words import as_words, without_numbering
from gerund.errors import UsageError

_KEYS = (*HEADINGS, "id2label", "label2id")


class _TextLoader(yaml.BaseLoader):
    """Leaves `no`, `on` and `1.10` as text, and builds no objects."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        return _mapping(self.construct_pairs(node, deep))


def parse_json(text: str) -> list[str]:
    try:
        document = json.loads(text, parse_int=str, object_pairs_hook=_mapping)
    except json.JSONDecodeError as error:
        raise UsageError(f"line {error.lineno} is not valid JSON: {error.msg}") from None
    return _names(document)


def parse_yaml(text: str) -> list[str]:
    try:
        document = yaml.load(text, _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UsageError(f"line {line} is not valid YAML: {error.problem}") from None
    except yaml.YAMLError as error:
        raise UsageError(f"it is not valid YAML: {str(error).splitlines()[0]}") from None
    # YAML folds bare lines into one string, so only the text still has them apart.
    return parse_typed(text) if isinstance(document, str) else _names(document)


def _mapping(pairs: list[tuple[Any, Any]]) -> dict[str, Any]:
    """Both parsers would silently keep the last of two equal keys."""
    mapping = {}
    for key, value in pairs:
        if not isinstance(key, str):
            raise UsageError("a key is a list or a mapping, where a name is expected")
        if key in mapping:
            raise UsageError(f"the key {key!r} appears twice")
        mapping[key] = value
    return mapping


def _names(document: object) -> list[str]:
    if isinstance(document, dict):
        document = _under_known_key(document) or document
    if isinstance(document, str):
        return parse_typed(document)
    if isinstance(document, dict):
        document = _entries(document)
    if document is None:
        return []
    if not isinstance(document, list):
        raise UsageError('expected a list of actions, such as ["surfing", "hiking"]')
    names = [_name(entry, number) for number, entry in enumerate(document, 1)]
    return without_numbering([name for name in names if name])


def _under_known_key(mapping: dict[str, Any]) -> object:
    values = {as_words(key): value for key, value in mapping.items()}
    known = [values[key] for key in _KEYS if key in values and not _is_index(values[key])]
    # In {"name": "my list", "labels": [...]}, the list is meant.
    return next(iter(sorted(known, key=lambda value: isinstance(value, str))), None)


def _entries(mapping: dict[str, Any]) -> list[Any]:
    """Index to name, name to index, or names with nothing after the colon."""
    if all(map(_is_index, mapping)):
        return list(mapping.values())
    if all(not value or _is_index(value) for value in mapping.values()):
        return [key for key in mapping if as_words(key) not in _KEYS or mapping[key]]
    raise UsageError(
        f"it is unclear what the actions are among the keys {', '.join(map(repr, [*mapping][:3]))};"
        " give a plain list, or put one under the key 'actions'"
    )


def _name(entry: object, number: int) -> str:
    name = _under_known_key(entry) if isinstance(entry, dict) else entry or ""
    if not isinstance(name, str):
        raise UsageError(f"entry {number} is neither text nor a mapping with the key 'name'")
    return name.strip()


def _is_index(value: object) -> bool:
    return isinstance(value, str) and value.isdecimal()
