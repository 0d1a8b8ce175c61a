"""Methods: which descriptors are added up, with what weights and frame budgets."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from gerund.actions.language import ENGLISH
from gerund.descriptors import DESCRIPTORS
from gerund.descriptors.juror import JurorKind
from gerund.descriptors.own import NAME, Own
from gerund.errors import UsageError, unknown
from gerund.fitted import TUNING
from gerund.models.classifier import CLASSIFIER
from gerund.models.devices import choose_engine
from gerund.models.embedder import EMBEDDER
from gerund.models.toolkit import Toolkit
from gerund.paths import File


@dataclass(frozen=True)
class Term:
    descriptor: str
    weight: float = 1.0
    frames: int | None = None
    """For each span. None leaves it to the descriptor."""
    own: Own | None = None
    """Set where it is the user's."""

    @property
    def kind(self) -> JurorKind:
        return self.own or DESCRIPTORS[self.descriptor]


@dataclass(frozen=True)
class Method:
    terms: tuple[Term, ...]
    follows_authors: bool = False
    """With the paper's own models, in fp32, and as its authors coded it."""

    def has(self, descriptor: str) -> bool:
        return any(term.descriptor == descriptor for term in self.terms)

    def only(self, descriptors: Collection[str]) -> "Method":
        return replace(self, terms=tuple(t for t in self.terms if t.descriptor in descriptors))

    @property
    def has_embedder(self) -> bool:
        return any(EMBEDDER in term.kind.roles for term in self.terms)

    @property
    def knows_background(self) -> bool:
        """Whether it can answer "none of these"."""
        return any(term.own is None for term in self.terms)

    @property
    def needs_only_captions(self) -> bool:
        return [term.descriptor for term in self.terms] == ["sentences"]


METHODS = {
    "default": Method((Term("appearance"), Term("motion", TUNING.motion_weight))),
    "fast": Method((Term("appearance", frames=1),)),
    "best": Method(
        (
            Term("appearance"),
            Term("detail", TUNING.best_detail_weight),
            Term("motion", TUNING.best_motion_weight),
        )
    ),
    "paper": Method((Term("objects"), Term("sentences"))),
    "paper-exact": Method((Term("objects", 0.6), Term("sentences", 0.4)), follows_authors=True),
}

_AUTHORS_MODELS = {CLASSIFIER.name: "bit-152x2", EMBEDDER.name: "paraphrase-distilroberta"}
_TERM = re.compile(rf"\s*(?:(\d{{1,6}}(?:\.\d{{0,9}})?|\.\d{{1,9}})\s*\*\s*)?({NAME})\s*", re.ASCII)


def parse_method(
    method: str, language: str = ENGLISH, own: Mapping[str, Own] | None = None
) -> Method:
    """A sum of methods and descriptors, less those that cannot read the language."""
    named = METHODS | {name: Method((Term(name),)) for name in DESCRIPTORS}
    for name, each in (own or {}).items():
        if name in named:
            raise UsageError(f"{name} is a name of gerund's; give {each.source} another")
        named[name] = Method((Term(name, own=each),))
    parts = [_parse_part(part, method, named) for part in method.lower().split("+")]
    terms = tuple(term for part in parts for term in part.terms)
    if len({term.descriptor for term in terms}) < len(terms):
        raise UsageError(f"the method {method!r} names a descriptor twice")
    if language != ENGLISH:
        terms = tuple(term for term in terms if not term.kind.is_english_only)
        if not terms:
            raise UsageError(f"the method {method!r} reads English only; use default or fast")
    return Method(terms, any(part.follows_authors for part in parts))


def _parse_part(text: str, method: str, known: Mapping[str, Method]) -> Method:
    match = _TERM.fullmatch(text)
    if not match or match[2] not in known:
        raise unknown("method", method, [*known, "or a sum: appearance+0.5*motion"])
    weight, named = float(match[1] or 1), known[match[2]]
    if weight == 0:
        raise UsageError(f"the weight of {match[2]} is 0; leave it out of the method instead")
    return replace(named, terms=tuple(replace(t, weight=weight * t.weight) for t in named.terms))


def check_observers_are_read(methods: Mapping[str, Method], has_observers: bool) -> None:
    """So that nobody takes an answer to rest on what played no part in it."""
    if has_observers and not any(each.has("sentences") for each in methods.values()):
        raise UsageError(
            f"the method {next(iter(methods))!r} reads no captions; use --method sentences or paper"
        )


def check_own_are_used(methods: Mapping[str, Method], own: Collection[str]) -> None:
    for name in own:
        if not any(each.has(name) for each in methods.values()):
            raise UsageError(
                f"the method {next(iter(methods))!r} leaves out the descriptor {name}; "
                f"use --method {name}, or a sum such as default+0.5*{name}"
            )


def toolkit_for(
    method: Method, models: Mapping[str, File], language: str, device: str, engine: str
) -> Toolkit:
    """`models` names another model than the method's own, by role."""
    roles = dict.fromkeys(role.name for each in DESCRIPTORS.values() for role in each.roles)
    for name in models:
        if name not in roles:
            raise unknown("model role", name, [*roles, "or give a captioner to --observer"])
    choices = {**_AUTHORS_MODELS, **models} if method.follows_authors else models
    chosen_engine = choose_engine(device, engine, full_precision=method.follows_authors)
    return Toolkit(chosen_engine, choices, language)
