"""The default observer: a pretrained captioner that is asked about a few frames of each span."""

import numpy as np

from gerund.models.captioner import Captioner
from gerund.models.toolkit import Role
from gerund.observers.observer import DescribingObserver, Observer
from gerund.video.sampling import View
from gerund.watching import Watcher

CAPTIONER = Role("observer", "captioner", "smolvlm2-256m")

# One for each frame. Like the paper's three observers, they differ so as not to err alike.
QUESTIONS = (
    "What activity is shown? Answer in one short sentence.",
    "Describe this image in one short sentence.",
    "What action is happening? Answer in one short sentence.",
)
_VERSION = 1  # Raise it when the questions or the decoding change.


def pretrained_observer(name: str, captioner: Captioner) -> Observer:
    view = View(len(QUESTIONS), captioner.model.blueprint.framing)
    watcher = Watcher(
        f"captions{_VERSION}/{captioner.key}",
        lambda _: view,
        lambda pictures: np.array(captioner.answer(pictures, QUESTIONS)),
        captioner.engine.calls_at_once,
    )
    return DescribingObserver(name, watcher)
