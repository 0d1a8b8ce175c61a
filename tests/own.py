"""Descriptors as a user would write them."""

import os
import time
from pathlib import Path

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


NOTES = Path("notes")


def notes(what):
    return [line for line in NOTES.read_text().splitlines() if line.startswith(what)]


class Logged(Colour):
    """It notes in a file each time that it is made and called.

    On a worker it waits for a second one, and the two are slow, so that one can be killed midway.
    """

    name = "logged"

    def __init__(self):
        super().__init__()
        self._note("made")

    def describe(self, frames):
        self._note("called")
        while "ON_A_NODE" in os.environ and len(notes("made")) < 2:
            time.sleep(0.1)
        time.sleep(0.05 * (len(notes("made")) == 2))
        return super().describe(frames)

    def _note(self, what):
        with NOTES.open("a") as file:
            print(what, os.getpid(), file=file)
