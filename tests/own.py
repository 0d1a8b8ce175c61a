"""Descriptors as a user would write them."""

import os
import time

import numpy as np

CHANNELS = ["red", "green", "blue"]


class Colour:
    name, version, frames, size = "colour", 1, 2, 8

    def __init__(self):
        self.calls = 0

    def describe(self, frames):
        self.calls += 1
        return frames.mean(axis=(1, 2)) / 255

    def fit(self, actions):
        columns = [CHANNELS.index(action) for action in actions]
        return lambda vectors: 10 * vectors[:, columns]


class Contrary(Colour):
    name = "contrary"

    def describe(self, frames):
        return np.roll(super().describe(frames), 1, axis=1)


class Logged(Colour):
    """It is slow, and notes in a file each time that it is made and called."""

    name = "logged"

    def __init__(self):
        super().__init__()
        self._note("made")

    def describe(self, frames):
        self._note("called")
        time.sleep(0.05)
        return super().describe(frames)

    def _note(self, what):
        with open("notes", "a") as file:
            print(what, os.getpid(), file=file)
