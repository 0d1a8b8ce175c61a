"""The report on events: its CSV and JSON files, and a page that draws truth above answer."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from gerund.io.rows import csv_table
from gerund.messages import time_text
from gerund.tasks.evaluation.events.figures import FALSE_ALARM, MATCHED, MISSED, Comparison, Outcome
from gerund.tasks.evaluation.events.matching import Timed
from gerund.tasks.evaluation.events.results import EventEvaluation
from gerund.tasks.evaluation.ground_truth import Labelled
from gerund.tasks.evaluation.report_folder import (
    PAGE,
    RUN_FILE,
    run_heading,
    save_report,
    skipped_csv,
)
from gerund.tasks.evaluation.report_html import filled, thumbnail
from gerund.tasks.session import Config
from gerund.video.time_range import TimeRange

_COLUMNS = (
    *("method", "video", "action", "outcome", "start", "end", "score"),
    *("true_start", "true_end", "iou"),
)
_DECIDING = ("language", "strictness", "forced_choice", "multi_label")

_WORST = 12
_MOST_CHARTS = 500  # of videos with a mistake, and again of those with none
_MOST_TICKS = 10
_TICK_SECONDS = (0.1, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600)


@dataclass(frozen=True)
class EventRecord:
    """A finished evaluation, with what became of each segment and event."""

    evaluation: EventEvaluation
    comparisons: Mapping[str, Mapping[str, Comparison]]
    """By method and video."""

    @cached_property
    def outcomes(self) -> dict[str, dict[str, list[Outcome]]]:
        return {
            method: {video: each.outcomes() for video, each in own.items()}
            for method, own in self.comparisons.items()
        }

    @cached_property
    def durations(self) -> dict[str, float]:
        timelines = next(iter(self.evaluation.timelines.values()))
        return dict(zip(self.evaluation.events, (each.duration for each in timelines), strict=True))


def write_report(
    record: EventRecord,
    folder: Path,
    inputs: Mapping[str, Any],
    methods: Mapping[str, Mapping[str, Any]],
    config: Config,
    min_duration: float | None,
) -> None:
    evaluation = record.evaluation
    options = {name: getattr(config, name) for name in _DECIDING}
    options |= {"min_duration": min_duration, "region": config.view.region}
    run = {
        **run_heading("events", inputs),
        "options": options | asdict(evaluation.criteria),
        "settings": asdict(config.settings),
        "methods": methods,
        "counts": asdict(evaluation.counts),
        "actions": [*dict.fromkeys(each.action for each in evaluation.results if each.action)],
        "durations": record.durations,
        "results": evaluation.to_dicts(),
    }
    files = {
        RUN_FILE: [json.dumps(run, indent=1, default=str), "\n"],
        "results.csv": csv_table(evaluation.to_dicts()),
        "predictions.csv": csv_table(_prediction_rows(record), _COLUMNS),
        "skipped.csv": skipped_csv(evaluation.skipped),
        PAGE: _page(record, run),
    }
    save_report(folder, files, evaluation)


def _prediction_rows(record: EventRecord) -> Iterator[dict[str, object]]:
    for method, videos in record.outcomes.items():
        for video, outcomes in videos.items():
            for kind, action, segment, event, iou in outcomes:
                found = (segment.start, segment.end, segment.score) if segment else (None,) * 3
                true = (event.start, event.end) if event else (None,) * 2
                cells = (method, video, action, kind, *found, *true, iou and round(iou, 4))
                yield dict(zip(_COLUMNS, cells, strict=True))


class Lane(NamedTuple):
    """One action in one video: its true events, and below them each method's segments."""

    action: str
    events: list[tuple[Timed, list[str]]]
    """Each with the methods that miss it."""
    answers: dict[str, list[Outcome]]


class Chart(NamedTuple):
    video: str
    duration: float
    ticks: list[tuple[float, str]]
    lanes: list[Lane]
    mistakes: int


def _page(record: EventRecord, run: Mapping[str, Any]) -> Iterator[str]:
    charts = sorted((_chart(record, v) for v in record.durations), key=lambda each: -each.mistakes)
    yield from filled(
        "events/page.html",
        evaluation=record.evaluation,
        run=run,
        models={method: entry["models"] for method, entry in run["methods"].items()},
        wrong=[each for each in charts if each.mistakes],
        right=[each for each in charts if each.lanes and not each.mistakes],
        quiet=[each.video for each in charts if not each.lanes],
        most=_MOST_CHARTS,
        worst={method: [*_worst(own)] for method, own in record.outcomes.items()},
        time_text=time_text,
    )


def _chart(record: EventRecord, video: str) -> Chart:
    events, duration = record.evaluation.events[video], record.durations[video]
    outcomes = {method: own[video] for method, own in record.outcomes.items()}
    missed = {m: {each.event for each in own if each.kind == MISSED} for m, own in outcomes.items()}
    everything = [*chain(*outcomes.values())]
    lanes = [
        Lane(
            action,
            [(e, [m for m in missed if e in missed[m]]) for e in events if e.action == action],
            {
                m: [o for o in own if o.segment and o.action == action]
                for m, own in outcomes.items()
            },
        )
        for action in dict.fromkeys([*(e.action for e in events), *(o.action for o in everything)])
    ]
    mistakes = sum(each.kind != MATCHED for each in everything)
    return Chart(video, duration, _ticks(duration), lanes, mistakes)


def _ticks(duration: float) -> list[tuple[float, str]]:
    least = duration / _MOST_TICKS
    step = next((each for each in _TICK_SECONDS if each >= least), least)
    # A label at the very end would stick out of the page.
    times = (step * i for i in range(int(0.96 * duration / step) + 1))
    return [(time, time_text(time, int(step < 1))) for time in times]


def _worst(videos: Mapping[str, Sequence[Outcome]]) -> Iterator[tuple[str, Outcome, str | None]]:
    """The surest false alarms and the longest missed events in turn, each with its picture."""
    every = [(video, each) for video, own in videos.items() for each in own]
    alarms = [(-o.segment.score, v, o) for v, o in every if o.segment and o.kind == FALSE_ALARM]
    missed = [(o.event.start - o.event.end, v, o) for v, o in every if o.event and o.kind == MISSED]
    in_turn = zip_longest(*(sorted(own, key=lambda each: each[0]) for own in (alarms, missed)))
    for _, video, outcome in islice(filter(None, chain(*in_turn)), _WORST):
        when = outcome.segment or outcome.event
        part = TimeRange(when.start, when.end) if when else None
        yield video, outcome, thumbnail(Labelled(video, outcome.action, part=part))
