"""What a fixed camera sees of a textured wall, before which blocks of colour move."""

import numpy as np
from footage import COLOURS, RATE

WIDTH, HEIGHT = 480, 360


def wall(width=WIDTH, height=HEIGHT, seed=0):
    patches = np.random.default_rng(seed).integers(70, 130, (height // 12, width // 12, 1))
    return patches.repeat(12, 0).repeat(12, 1).repeat(3, 2).astype(np.uint8)


def figure(colour, height=60):
    """It is striped, so that its inside is seen to move too."""
    block = np.full((height, height // 2, 3), COLOURS.get(colour, 250))
    block[:, np.arange(height // 2) // 5 % 2 == 0] //= 4
    return block.astype(np.uint8)


def crossing(colour, start, end, x, speed, y=200, height=60):
    """It is there between two times, and moves at so many pixels a second."""
    picture = figure(colour, height)
    return lambda time: (picture, round(x + speed * (time - start)), y) * (start <= time < end)


def filmed(seconds, *actors, rate=RATE, scene=None):
    """An actor gives for each time a picture with its left and top, or nothing."""
    frames = np.repeat([wall() if scene is None else scene], round(seconds * rate), axis=0)
    for number, frame in enumerate(frames):
        for picture, x, y in filter(None, (actor(number / rate) for actor in actors)):
            place = frame[y : y + len(picture), max(x, 0) : max(x + picture.shape[1], 0)]
            place[:] = picture[: len(place), max(-x, 0) :][:, : place.shape[1]]
    return frames


def panning(seconds):
    wide = (wall(4 * WIDTH).astype(int) * 3 - 170).clip(0, 255).astype(np.uint8)
    return np.stack([wide[:, 7 * at : 7 * at + WIDTH] for at in range(round(seconds * RATE))])
