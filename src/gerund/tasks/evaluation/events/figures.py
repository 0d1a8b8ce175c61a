"""Compares each timeline with its true events, and adds the comparisons up to figures."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import median
from typing import NamedTuple

from gerund.results import Segment, rounded
from gerund.tasks.evaluation.events.matching import adds_a_match, match_events, touching
from gerund.tasks.evaluation.events.results import Criteria, EventResult, Matches, Threshold
from gerund.tasks.evaluation.events.truth import Event
from gerund.tasks.evaluation.metrics import percent

MATCHED, MISSED, UNMATCHED, FALSE_ALARM = "matched", "missed", "unmatched", "false alarm"


class Outcome(NamedTuple):
    """What became of a segment, or of an event that no segment matches."""

    kind: str
    """A segment is `UNMATCHED` if it touches an event, but too little or as a second one."""
    action: str
    segment: Segment | None
    event: Event | None
    iou: float | None = None


class Ranked(NamedTuple):
    """A segment, as a threshold sees it."""

    score: float
    adds_a_match: bool
    is_false_alarm: bool


class Comparison:
    """One video's segments beside its true events."""

    def __init__(
        self, events: Sequence[Event], segments: Sequence[Segment], criteria: Criteria
    ) -> None:
        self.events, self.segments = events, sorted(segments, key=lambda each: -each.score)
        self._criteria, pairs = criteria, touching(events, self.segments)
        self.touched = len({pair.event for pair in pairs})
        self._on_an_event = {pair.segment for pair in pairs}
        self.matches = {iou: match_events(events, self.segments, iou) for iou in criteria.ious}

    def only(self, action: str) -> "Comparison":
        events = [each for each in self.events if each.action == action]
        segments = [each for each in self.segments if each.action == action]
        return Comparison(events, segments, self._criteria)

    def ranked(self) -> Iterator[Ranked]:
        gains = adds_a_match(self.events, self.segments, self._criteria.iou)
        for i, (segment, gain) in enumerate(zip(self.segments, gains, strict=True)):
            yield Ranked(segment.score, gain, i not in self._on_an_event)

    def outcomes(self) -> list[Outcome]:
        """In order of time."""
        by_segment = {pair.segment: pair for pair in self.matches[self._criteria.iou]}
        matched, found = {pair.event for pair in by_segment.values()}, []
        for i, segment in enumerate(self.segments):
            if pair := by_segment.get(i):
                outcome = Outcome(
                    MATCHED, segment.action, segment, self.events[pair.event], pair.iou
                )
            else:
                kind = UNMATCHED if i in self._on_an_event else FALSE_ALARM
                outcome = Outcome(kind, segment.action, segment, None)
            found.append((segment.start, outcome))
        for i, event in enumerate(self.events):
            if i not in matched:
                found.append((event.start, Outcome(MISSED, event.action, None, event)))
        return [outcome for _, outcome in sorted(found, key=lambda each: each[0])]


def results_of(
    method: str,
    actions: Sequence[str],
    videos: Sequence[Comparison],
    seconds: float,
    criteria: Criteria,
) -> Iterator[EventResult]:
    """One for each action, and then one for all. Every segment and event counts the same."""
    by_action: dict[str | None, list[Comparison]] = {action: [] for action in actions}
    for video in videos:
        for name in {e.action for e in video.events} | {s.action for s in video.segments}:
            by_action[name].append(video.only(name))
    for action, own in (by_action | {None: [*videos]}).items():
        events, ranked = sum(len(v.events) for v in own), [r for v in own for r in v.ranked()]
        false_alarms = sum(each.is_false_alarm for each in ranked)
        outcomes = (outcome for video in own for outcome in video.outcomes())
        pairs = [(each.segment, each.event) for each in outcomes if each.segment and each.event]
        yield EventResult(
            method=method,
            action=action,
            events=events,
            touched=sum(video.touched for video in own),
            segments=len(ranked),
            false_alarms=false_alarms,
            false_alarms_per_hour=_per_hour(false_alarms, seconds),
            event_free_videos=len(videos) - sum(bool(video.events) for video in own),
            event_free_videos_with_alarm=sum(bool(v.segments) and not v.events for v in own),
            at={
                iou: _matches(sum(len(video.matches[iou]) for video in own), len(ranked), events)
                for iou in criteria.ious
            },
            start_error=_median([abs(found.start - true.start) for found, true in pairs]),
            start_bias=_median([found.start - true.start for found, true in pairs]),
            end_error=_median([abs(found.end - true.end) for found, true in pairs]),
            threshold=threshold_for(criteria.wanted_precision, ranked, events, seconds),
        )


def threshold_for(
    precision: float, ranked: Sequence[Ranked], events: int, seconds: float
) -> Threshold | None:
    """Of the scores that reach the precision, the highest that keeps the most matches.

    Precision does not fall steadily with the threshold, so every score is tried.
    """
    best, most, kept, matched, false_alarms = None, 0, 0, 0, 0
    # No threshold can part segments with the same score.
    for score, equals in groupby(sorted(ranked, reverse=True), lambda each: each.score):
        for each in equals:
            kept += 1
            matched += each.adds_a_match
            false_alarms += each.is_false_alarm
        if matched > most and matched / kept >= precision:
            most, hourly = matched, _per_hour(false_alarms, seconds)
            best = Threshold(score, kept, percent(matched, kept), percent(matched, events), hourly)
    return best


def _matches(matched: int, segments: int, events: int) -> Matches:
    f1 = percent(2 * matched, segments + events)
    return Matches(matched, percent(matched, segments), percent(matched, events), f1)


def _per_hour(count: int, seconds: float) -> float:
    return rounded(3600 * count / seconds) if count else 0.0


def _median(errors: Sequence[float]) -> float | None:
    return rounded(median(errors)) if errors else None
