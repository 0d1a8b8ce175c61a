"""Libraries that only some users install."""

from importlib.util import find_spec

from gerund.errors import UsageError


def require(extra: str, purpose: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise UsageError(f'{purpose} is an extra; add it: pip install "gerund[{extra}]"')
