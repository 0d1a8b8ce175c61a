"""Name actions in words and find them in video, with no training."""

from importlib import import_module
from typing import TYPE_CHECKING

from gerund.clip import Clip
from gerund.descriptor import Descriptor
from gerund.errors import GerundError, ModelError, UsageError, VideoError
from gerund.moments import Hit, Hits, Second, Segment, Timeline, Total
from gerund.results import Explanation, Prediction, Scored
from gerund.settings import Settings
from gerund.training.options import TrainingOptions
from gerund.version import __version__

if TYPE_CHECKING:
    from gerund.actions.files import read_actions
    from gerund.evaluation.run import evaluate
    from gerund.exporting.clips import cut
    from gerund.exporting.files import save
    from gerund.manifests.manifest import read_manifest
    from gerund.recognizer import Recognizer, export, label
    from gerund.searching.run import search
    from gerund.selection import select_sentences
    from gerund.training.run import train_observer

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
    "cut": "exporting.clips",
    "save": "exporting.files",
    "search": "searching.run",
    "evaluate": "evaluation.run",
    "export": "recognizer",
    "label": "recognizer",
    "read_manifest": "manifests.manifest",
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
