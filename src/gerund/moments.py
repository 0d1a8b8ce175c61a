"""What `timeline` and `search` answer. Times are in seconds, as a player shows them."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class _Row:
    video: str | None
    """The path as it was given, or None for an array of frames."""

    def to_dict(self) -> dict[str, Any]:
        """The row that `--format jsonl` prints."""
        return asdict(self)


@dataclass(frozen=True, slots=True)
class Segment(_Row):
    action: str
    start: float
    end: float
    score: float
    """The mean chance of the action, over the segment."""


@dataclass(frozen=True, slots=True)
class Second(_Row):
    start: float
    end: float
    scores: Mapping[str, float]
    """The chance of each action, before any smoothing."""


@dataclass(frozen=True, slots=True)
class Total(_Row):
    action: str
    seconds: float
    share: float
    """Of the video's length."""
    segments: int


@dataclass(frozen=True, slots=True)
class Timeline:
    """Of one video. It can be iterated and indexed as its segments, which are in order."""

    video: str | None
    actions: tuple[str, ...]
    segments: tuple[Segment, ...] = ()
    duration: float = 0
    seconds: tuple[Second, ...] = ()
    """With `per_second`."""
    warning: str | None = None
    error: str | None = None

    def __iter__(self) -> Iterator[Segment]:
        return iter(self.segments)

    def __len__(self) -> int:
        return len(self.segments)

    def __getitem__(self, place: int) -> Segment:
        return self.segments[place]

    def totals(self) -> list[Total]:
        """One for each action, the longest first."""
        lengths: dict[str, list[float]] = {action: [] for action in self.actions}
        for each in self.segments:
            lengths[each.action].append(each.end - each.start)
        whole = self.duration or 1
        totals = (
            Total(self.video, action, round(sum(own), 3), round(sum(own) / whole, 4), len(own))
            for action, own in lengths.items()
        )
        return sorted(totals, key=lambda total: -total.seconds)


@dataclass(frozen=True, slots=True)
class Hit(_Row):
    start: float
    end: float
    score: float
    """The chance that it shows what was asked for."""


@dataclass(frozen=True, slots=True)
class Hits:
    """It can be iterated and indexed as its hits, which are best first."""

    hits: tuple[Hit, ...]
    errors: Mapping[str, str]
    """By video, why it could not be searched."""
    warnings: Mapping[str, str]
    """By video, why only a part of it could be."""

    def __iter__(self) -> Iterator[Hit]:
        return iter(self.hits)

    def __len__(self) -> int:
        return len(self.hits)

    def __getitem__(self, place: int) -> Hit:
        return self.hits[place]
