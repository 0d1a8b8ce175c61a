"""Name actions in words and find them in video, with no training."""

from importlib import import_module
from typing import TYPE_CHECKING

from gerund.errors import GerundError, ModelError, UsageError, VideoError
from gerund.results import Explanation, Prediction, Scored
from gerund.settings import Settings
from gerund.training.options import TrainingOptions
from gerund.version import __version__

if TYPE_CHECKING:
    from gerund.actions.files import read_actions
    from gerund.evaluation.run import evaluate
    from gerund.recognizer import Recognizer, label
    from gerund.selection import select_sentences
    from gerund.training.run import train_observer

__all__ = [
    "Explanation",
    "GerundError",
    "ModelError",
    "Prediction",
    "Recognizer",
    "Scored",
    "Settings",
    "TrainingOptions",
    "UsageError",
    "VideoError",
    "__version__",
    "evaluate",
    "label",
    "read_actions",
    "select_sentences",
    "train_observer",
]

# Imported on first use, so that `gerund --help` does not wait for NumPy and FFmpeg.
_LAZY = {
    "Recognizer": "recognizer",
    "evaluate": "evaluation.run",
    "label": "recognizer",
    "read_actions": "actions.files",
    "select_sentences": "selection",
    "train_observer": "training.run",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'gerund' has no attribute {name!r}")
        return getattr(import_module(f"gerund.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
