"""What an evaluation against time stamps finds, as values, rows and tables of text."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any, NamedTuple

from gerund.errors import UsageError
from gerund.messages import printable, time_text
from gerund.results import Timeline
from gerund.tasks.evaluation.events.truth import Event
from gerund.tasks.evaluation.results import Counts, Skipped

_USUAL_IOUS = (0.1, 0.3, 0.5, 0.7)


@dataclass(frozen=True)
class Criteria:
    """How segments are judged. None of it changes them."""

    gap: float
    """True bouts of one action that are less than this many seconds apart are one event."""
    iou: float
    """The overlap at which the errors of the start and the thresholds are measured."""
    wanted_precision: float

    def __post_init__(self) -> None:
        if not (isinstance(self.gap, int | float) and 0 <= self.gap < math.inf):
            raise UsageError(f"the gap must be seconds from 0 up, not {self.gap!r}")
        for name, share in (("IoU", self.iou), ("precision", self.wanted_precision)):
            if not (isinstance(share, int | float) and 0 < share <= 1):
                raise UsageError(
                    f"the {name} must be above 0 and at most 1, as 0.8 is, not {share!r}"
                )

    @property
    def ious(self) -> list[float]:
        return sorted({*_USUAL_IOUS, self.iou})


@dataclass(frozen=True)
class Matches:
    """At one overlap. A percentage is None where it would be of nothing."""

    matched: int
    precision: float | None
    recall: float | None
    f1: float | None

    def __str__(self) -> str:
        shares = (self.precision, self.recall, self.f1)
        return " / ".join(_text(each, ".0f").rjust(3) for each in shares)


@dataclass(frozen=True)
class Threshold:
    """What is left if only the segments with at least this score are kept."""

    score: float
    segments: int
    precision: float | None
    recall: float | None
    false_alarms_per_hour: float


@dataclass(frozen=True, kw_only=True)
class EventResult:
    """One method on one action. Shares are in percent, and errors in seconds."""

    method: str
    action: str | None
    """None for all the actions together."""
    events: int
    touched: int
    """The events that share any time with a segment of their action."""
    segments: int
    false_alarms: int
    """The segments that share no time with an event of their action."""
    false_alarms_per_hour: float
    event_free_videos: int
    event_free_videos_with_alarm: int
    at: Mapping[float, Matches]
    """By the IoU that a match needs."""
    start_error: float | None
    start_bias: float | None
    end_error: float | None
    """Medians over the matches. The bias keeps the sign, and is positive where a start is late."""
    threshold: Threshold | None
    """None where no score gives the wanted precision."""

    def to_dict(self) -> dict[str, Any]:
        row = asdict(self)
        at, threshold = row.pop("at"), row.pop("threshold") or {}
        row |= {f"{name}@{iou:g}": value for iou, own in at.items() for name, value in own.items()}
        return row | {f"threshold_{f.name}": threshold.get(f.name) for f in fields(Threshold)}


class TextTable(NamedTuple):
    title: str
    columns: dict[str, list[str]]


@dataclass(frozen=True)
class EventEvaluation:
    """What `evaluate_events` returns."""

    results: tuple[EventResult, ...]
    """For each method, one for each action and then one for all of them."""
    counts: Counts
    skipped: tuple[Skipped, ...]
    criteria: Criteria
    seconds: float
    """Of the videos that were scored."""
    events: Mapping[str, tuple[Event, ...]] = field(repr=False)
    """By scored video, the truth as it was judged."""
    timelines: Mapping[str, tuple[Timeline, ...]] = field(repr=False)
    """By method, one for each scored video."""

    def overall(self, method: str | None = None) -> EventResult:
        """All the actions together. By default, for the first method."""
        return {each.method: each for each in self.results}[method or self.results[0].method]

    def to_dicts(self) -> list[dict[str, Any]]:
        """The rows that `gerund evaluate` prints as JSON or CSV."""
        shared = asdict(self.criteria) | {"seconds": self.seconds} | asdict(self.counts)
        return [result.to_dict() | shared for result in self.results]

    @property
    def footage(self) -> str:
        count = self.overall().events
        return f"Footage: {time_text(self.seconds)}, with {count:,} true event{'s' * (count != 1)}"

    def tables(self, method: str) -> Iterator[TextTable]:
        """For the terminal and the page alike. An action with nothing to count gets no row."""
        *by_action, overall = (each for each in self.results if each.method == method)
        rows = [each for each in by_action if each.events or each.segments]
        rows = rows if len(rows) == len(by_action) == 1 else [*rows, overall]
        names = {"Action": [printable(each.action or "(all)") for each in rows]}
        at = f"at IoU {self.criteria.iou:g}"
        yield TextTable("Events and false alarms", names | _counts(rows))
        yield TextTable(
            "Precision / recall / F1, in percent",
            names | {f"IoU {iou:g}": [str(each.at[iou]) for each in rows] for iou in overall.at},
        )
        yield TextTable(f"Median errors of the matches {at}, in seconds", names | _errors(rows))
        yield TextTable(
            f"Thresholds for a precision of {100 * self.criteria.wanted_precision:g}% {at}, "
            "chosen on these same videos",
            names | _thresholds([each.threshold for each in rows]),
        )


def _counts(rows: Sequence[EventResult]) -> dict[str, list[str]]:
    return {
        "Events": [f"{each.events:,}" for each in rows],
        "Touched": [f"{each.touched:,}" for each in rows],
        "Segments": [f"{each.segments:,}" for each in rows],
        "False alarms": [f"{each.false_alarms:,}" for each in rows],
        "An hour": [f"{each.false_alarms_per_hour:,.1f}" for each in rows],
        "Event-free videos with an alarm": [
            f"{each.event_free_videos_with_alarm:,} of {each.event_free_videos:,}" for each in rows
        ],
    }


def _errors(rows: Sequence[EventResult]) -> dict[str, list[str]]:
    return {
        "Start": [_text(each.start_error, ".2f") for each in rows],
        "Start, + if late": [_text(each.start_bias, "+.2f") for each in rows],
        "End": [_text(each.end_error, ".2f") for each in rows],
    }


def _thresholds(rows: Sequence[Threshold | None]) -> dict[str, list[str]]:
    def column(name: str, form: str) -> list[str]:
        return [_text(getattr(each, name, None), form) for each in rows]

    return {
        # With every digit, since a threshold that is rounded up would drop a match.
        "Lowest score": ["none reaches it" if each is None else str(each.score) for each in rows],
        "Segments": column("segments", ","),
        "Precision": column("precision", ".1f"),
        "Recall": column("recall", ".1f"),
        "False alarms an hour": column("false_alarms_per_hour", ",.1f"),
    }


def _text(number: float | None, form: str) -> str:
    return "-" if number is None else format(number, form)
