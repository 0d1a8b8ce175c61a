"""What a descriptor is."""

from collections.abc import Callable, Sequence
from typing import ClassVar, Protocol, TypeAlias

from gerund.actions.action_list import ActionList
from gerund.models.engine import Engine
from gerund.models.model import Kind, Model
from gerund.vectors import Array, Floats, Pixels
from gerund.video.sampling import Span, View

Description: TypeAlias = Sequence[Array]
"""Of one video: an array for each span."""

Scorer: TypeAlias = Callable[[Sequence[Description]], Floats]
"""From descriptions to a videos x actions matrix of logits."""


class Descriptor(Protocol):
    @property
    def key(self) -> str:
        """Differs whenever `describe` would give other numbers for the same pictures."""

    def view(self, span: Span) -> View:
        """The frames that it wants to see."""

    def describe(self, pictures: Pixels) -> Array:
        """Costly, and blind to the actions. Returns the very type that is to be stored."""

    def fit(self, actions: ActionList) -> Scorer: ...


class BuiltIn(Descriptor, Protocol):
    """A descriptor that a method can name."""

    default_model: ClassVar[str]
    model_kind: ClassVar[Kind]
    is_english_only: ClassVar[bool]

    def __init__(self, model: Model, engine: Engine, frames: int | None) -> None:
        """`frames` is the method's budget for a span, where the model leaves a choice."""
