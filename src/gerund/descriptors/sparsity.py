"""The indicator function of Eq. 5 to 7: which entries are among the top T."""

import numpy as np

from gerund.vectors import Array


def top(values: Array, count: int) -> Array:
    """The places of each row's `count` largest values, largest first. With 0, of them all."""
    if not 0 < count < values.shape[-1]:
        return np.argsort(-values, axis=-1, kind="stable")
    places = np.argpartition(-values, count - 1, axis=-1)[..., :count]
    return np.take_along_axis(places, top(np.take_along_axis(values, places, -1), 0), -1)


def sparsified(values: Array, count: int) -> Array:
    places, kept = top(values, count), np.zeros_like(values)
    np.put_along_axis(kept, places, np.take_along_axis(values, places, -1), -1)
    return kept
