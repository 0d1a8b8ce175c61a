"""What an evaluation finds."""

from dataclasses import asdict, dataclass
from typing import Any

from gerund.settings import Settings


@dataclass(frozen=True)
class Counts:
    """Of the videos of the classes under test."""

    listed: int
    found: int
    unreadable: int
    scored: int
    unlabelled: int
    """Further videos, which have no label or one that matches no class."""

    def __str__(self) -> str:
        counts = (f"{count:,} {name}" for name, count in asdict(self).items())
        return "Videos: " + ", ".join(counts).removesuffix(", 0 unlabelled")


@dataclass(frozen=True)
class Skipped:
    video: str
    reason: str
    is_failure: bool
    """Not so for a video that an official list has and the download lacks."""


@dataclass(frozen=True)
class Published:
    top1: float
    top1_std: float | None
    note: str | None

    def __str__(self) -> str:
        spread = "" if self.top1_std is None else f" ± {self.top1_std}"
        return f"{self.top1}{spread} {self.note or ''}".strip()


@dataclass(frozen=True, kw_only=True)
class Result:
    """One method under one protocol. Figures are in percent, and means over the runs."""

    method: str
    part_of: str | None
    """The method whose descriptor this is."""
    protocol: str
    classes: int
    videos: int
    """Those that were in at least one run."""
    runs: int
    top1: float
    top1_std: float
    top1_low: float
    top1_high: float
    top5: float
    mean_class: float
    no_vote: float
    zero_shot: bool | None
    """None where it is not known whether a model was trained on these classes."""
    zero_shot_top1: float | None
    zero_shot_basis: str | None
    published: tuple[Published, ...]
    settings: Settings

    @property
    def top1_text(self) -> str:
        return f"{self.top1:.1f}" + f" ± {self.top1_std:.1f}" * (self.runs > 1)

    @property
    def interval_text(self) -> str:
        return f"{self.top1_low:.1f} to {self.top1_high:.1f}"

    @property
    def strictly(self) -> str:
        """Whether it is zero-shot, in words."""
        if self.zero_shot:
            return "yes"
        verdict = "unknown" if self.zero_shot is None else "no"
        if self.zero_shot_top1 is None:
            return verdict
        return f"{verdict}; {self.zero_shot_top1:.1f} {self.zero_shot_basis}"


@dataclass(frozen=True)
class Evaluation:
    results: tuple[Result, ...]
    counts: Counts
    skipped: tuple[Skipped, ...]

    def to_dicts(self) -> list[dict[str, Any]]:
        """The rows that `gerund evaluate --format jsonl` prints."""
        rows = []
        for result in self.results:
            row = asdict(result)
            settings, row["published"] = row.pop("settings"), list(row["published"])
            rows.append(row | settings | asdict(self.counts))
        return rows

    def to_flat_dicts(self) -> list[dict[str, Any]]:
        """For CSV."""
        pairs = zip(self.to_dicts(), self.results, strict=True)
        return [row | {"published": "; ".join(map(str, each.published))} for row, each in pairs]

    def varied_settings(self) -> list[str]:
        tried = [asdict(result.settings) for result in self.results]
        return [name for name in tried[0] if len({each[name] for each in tried}) > 1]
