"""Which of some pictures in a row show something new."""

import numpy as np

from gerund.vectors import Array, Pixels

_BLOCK = 16


def first_of_each_look(pictures: Pixels, tolerance: float) -> Array:
    """A mask. A picture is passed over if it is within `tolerance` of the last that was not.

    That is the root mean square of the changes to its blocks, as a share of the picture's own
    contrast, so that a dark scene is treated as a bright one is.
    """
    count, rows = len(pictures), pictures.shape[1] // _BLOCK
    covered = pictures[:, : rows * _BLOCK, : rows * _BLOCK]
    stripes = covered.reshape(count, rows, _BLOCK, -1).sum(axis=2, dtype=np.float32)
    blocks = stripes.reshape(count, rows * rows, _BLOCK, 3).sum(axis=2)
    is_new, last = np.ones(count, bool), blocks[0]
    for at in range(1, count):
        is_new[at] = (
            np.sqrt(((blocks[at] - last) ** 2).mean()) > tolerance * last.std(axis=0).mean()
        )
        last = blocks[at] if is_new[at] else last
    return is_new
