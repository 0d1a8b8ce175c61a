"""Name actions in words and find them in video, with no training."""

from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

from gerund.errors import GerundError, ModelError, UsageError, VideoError
from gerund.results import (
    Event,
    Explanation,
    Hit,
    Hits,
    Prediction,
    Scored,
    Second,
    Segment,
    Timeline,
    Total,
)
from gerund.types import Clip, Descriptor, Settings, Source, TrainingOptions
from gerund.version import __version__

if TYPE_CHECKING:
    from gerund.files import File, Files
    from gerund.io.action_files import read_actions
    from gerund.io.actions import Actions
    from gerund.io.clips import cut
    from gerund.io.manifest import read_manifest
    from gerund.io.timeline_files import save
    from gerund.recognizer import Recognizer, export, label
    from gerund.tasks.evaluation.events.results import EventEvaluation
    from gerund.tasks.evaluation.run import evaluate
    from gerund.tasks.search import search
    from gerund.tasks.sentences import select_sentences
    from gerund.tasks.teach import teach
    from gerund.tasks.training.run import train_observer

__all__ = [
    "Clip",
    "Descriptor",
    "Event",
    "Explanation",
    "GerundError",
    "Hit",
    "Hits",
    "ModelError",
    "Prediction",
    "Recognizer",
    "Scored",
    "Second",
    "Segment",
    "Settings",
    "Source",
    "Timeline",
    "Total",
    "TrainingOptions",
    "UsageError",
    "VideoError",
    "__version__",
    "cut",
    "evaluate",
    "evaluate_events",
    "export",
    "label",
    "read_actions",
    "read_manifest",
    "save",
    "search",
    "select_sentences",
    "teach",
    "train_observer",
]

# Imported on first use, so that `gerund --help` does not wait for NumPy and FFmpeg.
_LAZY = {
    "Recognizer": "recognizer",
    "cut": "io.clips",
    "evaluate": "tasks.evaluation.run",
    "export": "recognizer",
    "label": "recognizer",
    "read_actions": "io.action_files",
    "read_manifest": "io.manifest",
    "save": "io.timeline_files",
    "search": "tasks.search",
    "select_sentences": "tasks.sentences",
    "teach": "tasks.teach",
    "train_observer": "tasks.training.run",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'gerund' has no attribute {name!r}")
        return getattr(import_module(f"gerund.{_LAZY[name]}"), name)


def evaluate_events(
    table: "File | None" = None,
    actions: "Actions | None" = None,
    method: str | Iterable[str] = "default",
    *,
    lists: "Files" = (),
    gap: float = 1.0,
    iou: float = 0.1,
    precision: float = 0.9,
    min_duration: float | None = None,
    region: str | Sequence[int] | None = None,
    report: "File | None" = None,
    **options: Any,
) -> "EventEvaluation":
    """Measure the timelines of one method or several against time stamps.

    `min_duration` is as for `Recognizer.follow`, and `region` and `options` as for `Recognizer`.

    Args:
        table: A CSV file of path, action, start and end, or the folder that `lists` refer to.
        actions: What to look for. By default, the actions that the table names.
        lists: Such CSV files.
        gap: True bouts of one action that are less than this many seconds apart are one event.
        iou: The overlap that a match needs, for the errors of the start and for the thresholds.
        precision: The share of the segments above a threshold that must be matches.
        report: A folder for a page that draws truth above answer, and for the figures.
    """
    from gerund.recognizer import Recognizer
    from gerund.tasks.evaluation.events.results import Criteria
    from gerund.tasks.evaluation.events.run import evaluate_timelines

    criteria = Criteria(gap, iou, precision)
    options["region"] = region
    return evaluate_timelines(
        Recognizer, table, actions, method, lists, criteria, report, min_duration, options
    )


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
