"""From the names that users give to observers."""

import os
from collections.abc import Sequence
from pathlib import Path

from gerund.errors import UsageError
from gerund.models.captioner import Captioner
from gerund.models.toolkit import Toolkit
from gerund.observers.caption_file import CaptionFile
from gerund.observers.observer import Observer, Panel
from gerund.observers.observer_file import OBSERVER_FILE
from gerund.observers.pretrained import CAPTIONER, pretrained_observer
from gerund.observers.trained import trained_observer


def choose_panel(names: Sequence[str], files: Sequence[CaptionFile], toolkit: Toolkit) -> Panel:
    """The default captioner steps in only where there is no other observer."""
    if not names and not files:
        names = [CAPTIONER.default]
    return Panel([*(_observer(name, toolkit) for name in names), *files])


def _observer(name: str, toolkit: Toolkit) -> Observer:
    path = Path(name).expanduser()
    if path.suffix.lower() == ".json":
        raise UsageError(f"{name} looks like a file of captions; give it to --captions")
    for file in (path, path / OBSERVER_FILE):
        if name and os.path.isfile(file):
            return trained_observer(name, file, toolkit)
    return pretrained_observer(name, toolkit.runner(Captioner, CAPTIONER._replace(default=name)))
