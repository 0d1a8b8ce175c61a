"""The default observer: a pretrained captioner that is shown a few frames of each span."""

from functools import partial

import numpy as np

from gerund.models.captioner import Captioner
from gerund.models.toolkit import Role
from gerund.observers.observer import DescribingObserver, Observer
from gerund.vectors import Array, Pixels
from gerund.video.sampling import View
from gerund.watching import Watcher

CAPTIONER = Role("observer", "captioner", "smolvlm2-256m")
FRAMES = 3  # A caption each, as many as the paper has observers.
_VERSION = 1  # Raise it when the question or the decoding changes.


def pretrained_observer(name: str, captioner: Captioner) -> Observer:
    view = View(FRAMES, captioner.model.blueprint.framing)
    key = f"captions{_VERSION}/{captioner.key}"
    return DescribingObserver(name, Watcher(key, lambda _: view, partial(_caption, captioner)))


def _caption(captioner: Captioner, pictures: Pixels) -> Array:
    """A still picture is shown once."""
    is_new = [at == 0 or (pictures[at] != pictures[at - 1]).any() for at in range(len(pictures))]
    return np.array(captioner.caption(pictures[is_new]))
