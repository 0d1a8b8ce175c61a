"""A descriptor as the rest of the package sees it: a member of a jury."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from gerund.actions.action_list import ActionList
from gerund.errors import UsageError
from gerund.fitted import TUNING, Tuning
from gerund.models.toolkit import Role, Toolkit
from gerund.observers.caption_file import CaptionFile
from gerund.settings import Settings
from gerund.vectors import Floats
from gerund.watching import Summariser

MAX_CELLS = 50_000_000

Scorer: TypeAlias = Callable[[Sequence[Any]], Floats]
"""From the summaries of videos to a videos x actions matrix."""


@dataclass(frozen=True)
class Setup:
    """What the descriptors of one run are made from."""

    toolkit: Toolkit
    settings: Settings
    observers: Sequence[str] = ()
    caption_files: Sequence[CaptionFile] = ()
    follows_authors: bool = False
    """Where the code of the paper's authors differs from gerund's reading of the paper."""
    tuning: Tuning = TUNING


class Juror(Summariser[Any], Protocol):
    def fit(self, actions: ActionList, settings: Settings) -> Scorer: ...

    def vector(self, summary: Any) -> Floats:
        """The video at length 1, in the space of its model's texts."""


class JurorKind(Protocol):
    """A built-in descriptor's class, or a user's own descriptor."""

    @property
    def roles(self) -> tuple[Role, ...]:
        """The models that it runs."""

    @property
    def is_english_only(self) -> bool: ...

    @property
    def gives_probabilities(self) -> bool:
        """Rather than logits. They need not sum to 1, and a row of zeros is no vote."""

    def __call__(self, setup: Setup, frames: int | None) -> Juror:
        """`frames` is the method's budget for a span, where the descriptor leaves a choice."""


def check_size(actions: int, others: int, what: str) -> None:
    """For a fit whose work grows with the product of the two."""
    if actions * others > MAX_CELLS:
        raise UsageError(
            f"{actions:,} actions times {others:,} {what} is more than the limit of "
            f"{MAX_CELLS:,}; use fewer of either"
        )
