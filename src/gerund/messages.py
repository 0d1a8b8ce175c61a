"""Notices and progress bars. Both go to standard error."""

import logging
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from tqdm import tqdm

Item = TypeVar("Item")

log = logging.getLogger("gerund")

# Controls, line separators, reversals of the writing direction, and bytes that are not text.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey instead of showing."""
    return UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def notice(text: str) -> None:
    log.warning("%s", printable(text))


def progress(items: Iterable[Item], task: str, unit: str, total: int | None) -> "tqdm[Item]":
    """Pass the items through, with a bar if standard error is a terminal."""
    from tqdm import tqdm

    return tqdm(items, task, total, unit=f" {unit}", leave=False, disable=None)


def meter(task: str, unit: str, total: int | None = None) -> "tqdm[None]":
    """A bar that is moved by hand."""
    bar: tqdm[None] = progress((), task, unit, total)
    bar.unit_scale = unit == "B"
    return bar


def listed(names: Sequence[str], most: int | None = None) -> str:
    shown = names[:most]
    rest = f" and {len(names) - len(shown):,} more" if len(shown) < len(names) else ""
    return ", ".join(shown) + rest


def time_text(seconds: float, decimals: int = 1) -> str:
    """As in 2:03.4 or 1:02:03.4."""
    minutes, seconds = divmod(round(seconds, decimals), 60)
    hours, minutes = divmod(int(minutes), 60)
    head = f"{hours}:{minutes:02}" if hours else minutes
    return f"{head}:{seconds:0{decimals + 2 + bool(decimals)}.{decimals}f}"


def size_text(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"
