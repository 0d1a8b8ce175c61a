"""What the pipeline is asked to compute of a video, and what it hands back."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeAlias, TypeVar

from gerund.errors import VideoError
from gerund.store import Store
from gerund.vectors import Array, Pixels
from gerund.video.sampling import Span, View

Description: TypeAlias = Mapping[Span, Array]
"""Of one video: an array for each span that could be decoded, in order."""

Summary_co = TypeVar("Summary_co", covariant=True)


@dataclass(frozen=True)
class Watcher:
    """Describes a span from its frames. That is costly, blind to the actions, and stored."""

    key: str
    """Differs whenever `describe` would give another array for the same pictures."""
    view: Callable[[Span], View]
    describe: Callable[[Pixels], Array]
    """Returns the very type that is to be stored."""
    calls_at_once: int = 1
    """More than one a core, if it takes that many to keep its device busy."""

    def adjusted(self, adjust: Callable[[View], View]) -> "Watcher":
        return replace(self, view=lambda span: adjust(self.view(span)))


@dataclass(frozen=True)
class Follower:
    """Describes a span from a watcher's description of it, and is stored likewise."""

    name: str
    """Differs whenever `describe` would give another array for the same description."""
    basis: Watcher
    describe: Callable[[Array], Array]

    @property
    def key(self) -> str:
        return f"{self.name}/{self.basis.key}"

    def view(self, span: Span) -> View:
        return self.basis.view(span)

    def adjusted(self, adjust: Callable[[View], View]) -> "Follower":
        return replace(self, basis=self.basis.adjusted(adjust))


Describer: TypeAlias = Watcher | Follower


@dataclass(frozen=True)
class Watched:
    path: str | None
    descriptions: Mapping[str, Description]
    store: Store | None
    """None where nothing about this video may be kept."""
    span: Span | None = None
    """Set where this is one span of the video."""

    def only(self, span: Span) -> "Watched":
        own = {key: {span: each[span]} for key, each in self.descriptions.items() if span in each}
        return Watched(self.path, own, self.store, span)

    def by(self, describer: Describer) -> Description:
        if not self.descriptions.get(describer.key):
            raise VideoError("its pictures cannot be decoded; the file is damaged or encrypted")
        return self.descriptions[describer.key]


class Summariser(Protocol[Summary_co]):
    @property
    def describers(self) -> Sequence[Describer]:
        """With none, it needs only the video's name."""

    def summarise(self, video: Watched) -> Summary_co:
        """The whole video in one value, still blind to the actions."""


def each_span(
    summarisers: Mapping[str, Summariser[Any]], video: Watched, spans: Iterable[Span]
) -> tuple[list[Span], dict[str, list[Any]]]:
    """The spans that can be summarised on their own, and by name their summaries."""
    rows = {}
    for span in spans:
        with suppress(VideoError):
            part = video.only(span)
            rows[span] = {name: each.summarise(part) for name, each in summarisers.items()}
    return [*rows], {name: [row[name] for row in rows.values()] for name in summarisers}
