"""What an evaluation finds."""

from dataclasses import asdict, dataclass, fields
from typing import Any

from gerund.results import with_lists
from gerund.types import Settings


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


@dataclass(frozen=True)
class ActionFigures:
    action: str
    videos: int
    answers: int
    """How often it was named."""
    precision: float | None
    recall: float | None

    def __str__(self) -> str:
        return f"{self.action}: {percent_text(self.precision)} / {percent_text(self.recall)}"


@dataclass(frozen=True, kw_only=True)
class AnswerFigures:
    """Of the answers as `label` gives them. A percentage is None where it would be of nothing."""

    strictness: float
    precision: float | None
    recall: float | None
    other_videos: int
    """Those that show no offered action."""
    false_alarms: int
    """How many of them were given one."""
    none_recall: float | None
    """The share of them that got "none of these"."""
    calibration_error: float
    suggested_strictness: float | None
    suggested_precision: float | None
    suggested_recall: float | None
    by_action: tuple[ActionFigures, ...]

    @property
    def overall(self) -> ActionFigures:
        videos = sum(each.videos for each in self.by_action)
        answers = sum(each.answers for each in self.by_action)
        return ActionFigures("(all)", videos, answers, self.precision, self.recall)

    @property
    def remarks(self) -> list[str]:
        calibration = f"The scores are off by {self.calibration_error:.2f} on average."
        if self.none_recall is None:
            return [calibration, 'To choose a strictness, add videos with the label "none".']
        return [
            f"At strictness {self.strictness:g}, {self.false_alarms:,} of the "
            f"{self.other_videos:,} other videos are false alarms, "
            f'and {self.none_recall:.1f}% get "none of these".',
            calibration,
            f"Best here is --strictness {self.suggested_strictness:g}, with precision "
            f"{percent_text(self.suggested_precision)} and recall "
            f"{percent_text(self.suggested_recall)}.",
        ]


def percent_text(percent: float | None) -> str:
    return "-" if percent is None else f"{percent:.1f}"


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
    top1: float | None
    """It and the next six are of a forced choice, and None where one class leaves no choice."""
    top1_std: float | None
    top1_low: float | None
    top1_high: float | None
    top5: float | None
    mean_class: float | None
    no_vote: float | None
    zero_shot: bool | None
    """None where it is not known whether a model was trained on these classes."""
    zero_shot_top1: float | None
    zero_shot_basis: str | None
    published: tuple[Published, ...]
    settings: Settings
    answers: AnswerFigures | None
    """With `as_label`, for a whole method."""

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
    """What `evaluate` returns: a result for each method and protocol, and what was left out."""

    results: tuple[Result, ...]
    counts: Counts
    skipped: tuple[Skipped, ...]

    def to_dicts(self) -> list[dict[str, Any]]:
        """The rows that `gerund evaluate --format jsonl` prints."""
        rows = []
        blank = dict.fromkeys(
            each.name for each in fields(AnswerFigures) if self.results[0].answers
        )
        for result in self.results:
            row = asdict(result, dict_factory=with_lists)
            settings, answers = row.pop("settings"), row.pop("answers") or blank
            rows.append(row | settings | asdict(self.counts) | answers)
        return rows

    def to_flat_dicts(self) -> list[dict[str, Any]]:
        """For CSV."""
        rows = self.to_dicts()
        for row, result in zip(rows, self.results, strict=True):
            row["published"] = "; ".join(map(str, result.published))
            if result.answers:
                row["by_action"] = "; ".join(map(str, result.answers.by_action))
        return rows

    def varied_settings(self) -> list[str]:
        tried = [asdict(result.settings) for result in self.results]
        return [name for name in tried[0] if len({each[name] for each in tried}) > 1]
