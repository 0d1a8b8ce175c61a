"""Methods: which descriptors are added up, with what weights and frame budgets."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gerund.actions.language import ENGLISH
from gerund.descriptors import DESCRIPTORS
from gerund.descriptors.descriptor import Descriptor
from gerund.errors import UsageError, unknown
from gerund.models.engine import Engine
from gerund.models.model import Model
from gerund.models.registry import find_model


@dataclass(frozen=True)
class Term:
    descriptor: str
    weight: float = 1.0
    frames: int | None = None
    """For each span. None leaves it to the descriptor."""


METHODS = {
    "default": (Term("appearance"), Term("motion", 0.5)),
    "fast": (Term("appearance", frames=1),),
}

_TERM = re.compile(r"\s*(?:(\d{1,6}(?:\.\d{0,9})?|\.\d{1,9})\s*\*\s*)?([a-z]+)\s*", re.ASCII)


def parse_method(method: str, language: str = ENGLISH) -> tuple[Term, ...]:
    """A method by name or as a sum, less the descriptors that cannot read the language."""
    text = method.strip().lower()
    terms = METHODS.get(text) or tuple(_parse_term(part, method) for part in text.split("+"))
    names = [term.descriptor for term in terms]
    if len(set(names)) < len(names):
        raise UsageError(f"the method {method!r} names a descriptor twice")
    if language != ENGLISH:
        terms = tuple(term for term in terms if not DESCRIPTORS[term.descriptor].is_english_only)
        if not terms:
            raise UsageError(f"the method {method!r} reads English only; use default or fast")
    return terms


def _parse_term(text: str, method: str) -> Term:
    match = _TERM.fullmatch(text)
    if not match or match[2] not in DESCRIPTORS:
        raise unknown("method", method, [*METHODS, *DESCRIPTORS, "or a sum: appearance+0.5*motion"])
    weight = float(match[1] or 1)
    if weight == 0:
        raise UsageError(f"the weight of {match[2]} is 0; leave it out of the method instead")
    return Term(match[2], weight)


def build_descriptors(
    terms: Sequence[Term], models: Mapping[str, str], engine: Engine
) -> list[Descriptor]:
    """`models` names another model than the default, by descriptor."""
    for name in models:
        if name not in DESCRIPTORS:
            raise unknown("descriptor", name, DESCRIPTORS)
    # Every choice is checked before the first download starts.
    chosen = [(term, _model_for(term.descriptor, models)) for term in terms]
    return [DESCRIPTORS[term.descriptor](model, engine, term.frames) for term, model in chosen]


def _model_for(descriptor: str, models: Mapping[str, str]) -> Model:
    built_in = DESCRIPTORS[descriptor]
    name = models.get(descriptor, built_in.default_model)
    model = find_model(name)
    if model.kind != built_in.model_kind:
        raise UsageError(
            f"{descriptor} takes {built_in.model_kind} models, and {name} is {model.kind}"
        )
    return model
