"""Name actions in words and find them in video, with no training."""

from importlib import import_module
from typing import TYPE_CHECKING

from gerund.errors import GerundError, ModelError, UsageError, VideoError
from gerund.results import Prediction, Scored

if TYPE_CHECKING:
    from gerund.actions.files import read_actions
    from gerund.recognizer import Recognizer, label

__version__ = "0.1.0"
__all__ = [
    "GerundError",
    "ModelError",
    "Prediction",
    "Recognizer",
    "Scored",
    "UsageError",
    "VideoError",
    "label",
    "read_actions",
]

# Imported on first use, so that `gerund --help` does not wait for NumPy and FFmpeg.
_LAZY = {"Recognizer": "recognizer", "label": "recognizer", "read_actions": "actions.files"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'gerund' has no attribute {name!r}")
        return getattr(import_module(f"gerund.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
