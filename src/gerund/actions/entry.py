"""An action as a list gives it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from gerund.errors import UsageError

_NOTHING = ("", "null", "~")  # YAML is read as text, its nulls too.


class Entry(NamedTuple):
    name: str
    texts: tuple[str, ...] = ()
    """What the list says of it: sentences, or whole paragraphs."""


def described(name: str, texts: object) -> Entry:
    """`texts` is one text, a list of them, or nothing."""
    listed: Sequence[Any] = texts if isinstance(texts, list | tuple) else [texts]
    for text in listed:
        if text is not None and not isinstance(text, str):
            raise UsageError(
                f"the sentences of {name!r} must be text, and {repr(text)[:60]} is not; "
                "in YAML, put a sentence that holds a colon in quotes"
            )
    return Entry(name, tuple(text for text in listed if (text or "").strip() not in _NOTHING))
