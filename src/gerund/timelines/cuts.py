"""Where one shot ends and the next begins."""

import numpy as np

from gerund.vectors import Array, Pixels
from gerund.video.framing import Framing
from gerund.video.sampling import Span, View
from gerund.watching import Watched, Watcher

_GLIMPSES_A_SECOND, _SIDE, _BLOCK = 30, 64, 4
_LEAST_CHANGE = 12  # of 255, in the mean over the picture
_LEAST_RATIO = 3  # to the usual change nearby, which is large where the camera moves


def _view(span: Span) -> View:
    steps = max(round(_GLIMPSES_A_SECOND * span.seconds), 1)
    return View(steps + 1, Framing(_SIDE, "squash"), is_glimpse=True)


def _changes(glimpses: Pixels) -> Array:
    """From each glimpse to the next. Blocks are averaged, so that noise is no change."""
    blocks = glimpses.reshape(-1, _SIDE // _BLOCK, _BLOCK, _SIDE // _BLOCK, _BLOCK, 3)
    means = blocks.sum(axis=2, dtype=np.int16).sum(axis=3, dtype=np.int16) / _BLOCK**2
    return np.asarray(np.abs(np.diff(means, axis=0)).mean(axis=(1, 2, 3)), np.float16)


class Cuts:
    describers = (Watcher("changes1", _view, _changes),)

    def summarise(self, video: Watched) -> list[float]:
        """The first moments at which a new shot is on screen."""
        spans = video.by(self.describers[0]).items()
        return [cut for span, changes in spans for cut in cuts_in(span, changes)]


def cuts_in(span: Span, changes: Array) -> list[float]:
    is_cut = changes >= max(_LEAST_CHANGE, _LEAST_RATIO * np.quantile(np.float32(changes), 0.85))
    steps = np.flatnonzero(is_cut) + 1
    return [
        round(span.start_ms / 1000 + step * span.seconds / len(changes), 3)
        for step in steps.tolist()
    ]
