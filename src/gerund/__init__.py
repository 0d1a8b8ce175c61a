"""Name actions in words and find them in video, with no training."""

from importlib import import_module
from typing import TYPE_CHECKING

from gerund.errors import GerundError, ModelError, UsageError, VideoError
from gerund.results import (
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
from gerund.types import Clip, Descriptor, Settings, TrainingOptions
from gerund.version import __version__

if TYPE_CHECKING:
    from gerund.io.action_files import read_actions
    from gerund.io.clips import cut
    from gerund.io.manifest import read_manifest
    from gerund.io.timeline_files import save
    from gerund.recognizer import Recognizer, export, label
    from gerund.tasks.evaluation.run import evaluate
    from gerund.tasks.search import search
    from gerund.tasks.sentences import select_sentences
    from gerund.tasks.training.run import train_observer

__all__ = [
    "Clip",
    "Descriptor",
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
    "Timeline",
    "Total",
    "TrainingOptions",
    "UsageError",
    "VideoError",
    "__version__",
    "cut",
    "evaluate",
    "export",
    "label",
    "read_actions",
    "read_manifest",
    "save",
    "search",
    "select_sentences",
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
    "train_observer": "tasks.training.run",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'gerund' has no attribute {name!r}")
        return getattr(import_module(f"gerund.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
