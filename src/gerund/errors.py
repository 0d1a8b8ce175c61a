"""The errors that gerund raises on purpose. Each message names the cause."""

from collections.abc import Iterable


class GerundError(Exception):
    """The base of every error below."""


class UsageError(GerundError, ValueError):
    """The call is wrong: its actions, method, device or another setting."""


class ModelError(GerundError):
    """A model cannot be found, downloaded, converted or loaded."""


class VideoError(GerundError):
    """One video cannot be read."""


def unknown(kind: str, name: str, valid: Iterable[str]) -> UsageError:
    return UsageError(f"unknown {kind} {name!r}; choose from {', '.join(valid)}")


def cause(error: BaseException) -> str:
    """A library's error as one line, without an error number or the path."""
    text = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
    return text.splitlines()[0]
