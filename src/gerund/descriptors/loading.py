"""Loading the descriptors that a user names, and no others."""

import os
import sys
from collections.abc import Iterable
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from types import ModuleType
from typing import Any, TypeAlias

import xxhash

from gerund.descriptor import Descriptor
from gerund.descriptors.own import Own, located
from gerund.errors import UsageError

GivenDescriptor: TypeAlias = Descriptor | type[Descriptor] | str
GivenDescriptors: TypeAlias = GivenDescriptor | Iterable[GivenDescriptor]


def as_list(given: GivenDescriptors) -> list[GivenDescriptor]:
    is_many = isinstance(given, Iterable) and not isinstance(given, str | Descriptor)
    return [*given] if is_many else [given]  # type: ignore[misc, list-item]


def own_descriptors(given: GivenDescriptors) -> dict[str, Own]:
    """By name. Each is an object, a class, `file.py:Name` or `module:Name`."""
    found: dict[str, Own] = {}
    for own in (Own(_made(each)) for each in as_list(given)):
        if found.setdefault(own.name, own) is not own:
            raise UsageError(f"two descriptors are named {own.name}")
    return found


def _made(given: Any) -> Any:
    try:
        found = _named(given) if isinstance(given, str) else given
        return found() if isinstance(found, type) else found
    except Exception as error:  # The user's code may raise anything.
        raise UsageError(
            f"cannot load the descriptor {given}: {located(error, __file__)}"
        ) from error


def _named(text: str) -> Any:
    place, _, name = text.rpartition(":")
    if not place or not name.isidentifier():
        raise UsageError("name it as in pose.py:Pose, or package.module:Pose")
    if not place.endswith(".py") and os.path.isfile(f"{place}.py"):
        place += ".py"
    module = _from_file(place) if place.endswith(".py") else import_module(place)
    if not hasattr(module, name):
        raise UsageError(f"{place} has no {name}")
    return getattr(module, name)


def _from_file(file: str) -> ModuleType:
    """As when Python runs a script, it may import the modules beside it."""
    path = os.path.abspath(os.path.expanduser(file))
    name = f"gerund_own_{xxhash.xxh3_64_hexdigest(os.fsencode(path))}"
    spec = spec_from_file_location(name, path)
    if spec is None or spec.loader is None or not os.path.isfile(path):
        raise UsageError("no such file")
    if (folder := os.path.dirname(path)) not in sys.path:
        sys.path.append(folder)
    sys.modules[name] = module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
