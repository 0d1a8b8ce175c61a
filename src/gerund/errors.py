"""The errors that gerund raises on purpose. Each message names the cause."""

from collections.abc import Iterable
from importlib.util import find_spec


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


def are_installed(*modules: str) -> bool:
    return all(map(find_spec, modules))


def require(extra: str, purpose: str, *modules: str) -> None:
    if not are_installed(*modules):
        raise UsageError(f"{purpose} is an extra; add it: {install_command(extra)}")


def install_command(extra: str) -> str:
    return f'pip install "gerund[{extra}]"'
