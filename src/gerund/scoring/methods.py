"""Methods: which descriptors are added up, with what weights and frame budgets."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from gerund.descriptors import DESCRIPTORS
from gerund.descriptors.base import Capabilities, DescriptorFactory
from gerund.descriptors.change import ChangeSettings
from gerund.descriptors.clip import DETAIL
from gerund.descriptors.custom import NAME, CustomDescriptor
from gerund.descriptors.fitted import HYPERPARAMETERS
from gerund.descriptors.paper.objects import CLASSIFIER
from gerund.errors import UsageError, unknown
from gerund.files import File
from gerund.io.language import ENGLISH
from gerund.models.encoders import EMBEDDER


@dataclass(frozen=True)
class Term:
    """One descriptor of a method, with its weight."""

    descriptor: str
    weight: float = 1.0
    frames: int | None = None
    """How many it sees of each span. None leaves that to the descriptor."""
    custom: CustomDescriptor | None = None
    """It is set where the descriptor is the user's."""
    variant: DescriptorFactory | None = None
    """It is set where a built-in descriptor runs with other settings than its usual ones."""

    @property
    def factory(self) -> DescriptorFactory:
        return self.custom or self.variant or DESCRIPTORS[self.descriptor]

    @property
    def is_correction(self) -> bool:
        """Whether its weight is left out of the total that the weights are divided by."""
        return self.factory.capabilities.follows_motion


@dataclass(frozen=True)
class Method:
    """A weighted sum of descriptors, such as `appearance+0.5*motion`."""

    terms: tuple[Term, ...]
    follows_authors: bool = False
    """Whether it runs the paper's own models, in fp32, and as its authors coded it."""

    @property
    def names(self) -> list[str]:
        return [term.descriptor for term in self.terms]

    def has(self, descriptor: str) -> bool:
        return descriptor in self.names

    def only(self, descriptors: Collection[str]) -> "Method":
        """A correction keeps its weight beside the sum of the others that are left."""
        kept = [term for term in self.terms if term.descriptor in descriptors]
        left, had = (
            sum(t.weight for t in own if not t.is_correction) for own in (kept, self.terms)
        )
        terms = (
            replace(t, weight=t.weight * left / had) if t.is_correction and left else t
            for t in kept
        )
        return replace(self, terms=tuple(terms))

    def with_change(self, variant: DescriptorFactory | None = None) -> "Method":
        """Its weight is that of all the others together, so its logits are added as they are."""
        change = Term("change", sum(term.weight for term in self.terms), variant=variant)
        return replace(self, terms=(*self.terms, change))

    @property
    def follows_motion(self) -> bool:
        return any(each.follows_motion for each in self.capabilities)

    @property
    def capabilities(self) -> list[Capabilities]:
        return [term.factory.capabilities for term in self.terms]

    @property
    def reads_captions(self) -> bool:
        return any(each.reads_captions for each in self.capabilities)

    @property
    def needs_only_captions(self) -> bool:
        return all(each.reads_captions for each in self.capabilities)

    @property
    def needs_soft_labels(self) -> bool:
        return any(each.needs_soft_labels for each in self.capabilities)

    @property
    def open_set_members(self) -> list[str]:
        """The descriptors that say whether any action is there, in the order of `DESCRIPTORS`."""
        able = {n: each.capabilities.open_set for n, each in DESCRIPTORS.items() if self.has(n)}
        best = "yes" if "yes" in able.values() else "fallback"
        return [name for name, answer in able.items() if answer == best]


METHODS = {
    "default": Method(
        (Term("appearance"), Term("motion", HYPERPARAMETERS.motion_weight))
    ).with_change(),
    "fast": Method((Term("appearance", frames=1),)),
    "best": Method(
        (
            Term("appearance"),
            Term("detail", HYPERPARAMETERS.best_detail_weight),
            Term("motion", HYPERPARAMETERS.best_motion_weight),
        )
    ).with_change(ChangeSettings(DETAIL)),
    "paper": Method((Term("objects"), Term("sentences"))),
    "paper-exact": Method((Term("objects", 0.6), Term("sentences", 0.4)), follows_authors=True),
}

_AUTHORS_MODELS = {CLASSIFIER.name: "bit-152x2", EMBEDDER.name: "paraphrase-distilroberta"}
_TERM = re.compile(rf"\s*(?:(\d{{1,6}}(?:\.\d{{0,9}})?|\.\d{{1,9}})\s*\*\s*)?({NAME})\s*", re.ASCII)


def parse_method(
    method: str, language: str = ENGLISH, custom: Mapping[str, CustomDescriptor] | None = None
) -> Method:
    """A sum of methods and descriptors, less those that cannot read the language."""
    named = METHODS | {name: Method((Term(name),)) for name in DESCRIPTORS}
    for name, each in (custom or {}).items():
        if name in named:
            raise UsageError(f"{name} is a name of gerund's; give {each.source} another")
        named[name] = Method((Term(name, custom=each),))
    parts = [_parse_part(part, method, named) for part in method.lower().split("+")]
    terms = tuple(term for part in parts for term in part.terms)
    if len({term.descriptor for term in terms}) < len(terms):
        raise UsageError(f"the method {method!r} names a descriptor twice")
    if language != ENGLISH:
        terms = (
            Method(terms)
            .only(
                [term.descriptor for term in terms if not term.factory.capabilities.is_english_only]
            )
            .terms
        )
        if not terms:
            raise UsageError(f"the method {method!r} reads English only; use default or fast")
    if all(term.is_correction for term in terms):
        name = terms[0].descriptor
        raise UsageError(f"{name} only corrects other descriptors; use appearance+{name}")
    return Method(terms, any(part.follows_authors for part in parts))


def _parse_part(text: str, method: str, known: Mapping[str, Method]) -> Method:
    match = _TERM.fullmatch(text)
    if not match or match[2] not in known:
        raise unknown("method", method, [*known, "or a sum: appearance+0.5*motion"])
    weight, named = float(match[1] or 1), known[match[2]]
    if weight == 0:
        raise UsageError(f"the weight of {match[2]} is 0; leave it out of the method instead")
    return replace(named, terms=tuple(replace(t, weight=weight * t.weight) for t in named.terms))


def model_choices(method: Method, chosen: Mapping[str, File]) -> Mapping[str, File]:
    """By role, the models that take the place of the default ones."""
    roles = dict.fromkeys(r.name for each in DESCRIPTORS.values() for r in each.capabilities.roles)
    for name in chosen:
        if name not in roles:
            raise unknown("model role", name, [*roles, "or give a captioner to --observer"])
    return {**_AUTHORS_MODELS, **chosen} if method.follows_authors else chosen
