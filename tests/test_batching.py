"""The path that a GPU takes, run on the CPU."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest
import torch
from footage import COLOURS, plain

from gerund import ModelError
from gerund.models.backends import torch as torch_engine
from gerund.models.backends.torch import Batcher
from gerund.models.towers.base import FrameTower


def test_calls_that_come_during_a_batch_share_the_next_and_get_their_own_rows():
    batches, is_running, may_end = [], Event(), Event()

    def run(items, size):
        batches.append((len(items), size))
        is_running.set()
        assert may_end.wait(60)
        return [10 * items]

    batcher, calls = Batcher(run, 8, MemoryError), np.arange(1, 22).reshape(7, 3, 1)
    with ThreadPoolExecutor(len(calls)) as pool:
        first = pool.submit(batcher, calls[0])
        assert is_running.wait(60)
        others = [pool.submit(batcher, each) for each in calls[1:]]
        while len(batcher._waiting) < 18:
            may_end.wait(0.001)
        may_end.set()

    assert batches == [(3, 8), (8, 8), (8, 8), (2, 8)]
    assert np.array_equal([each.result()[0] for each in [first, *others]], 10 * calls)


def test_a_failed_batch_fails_its_callers_and_not_the_next():
    def run(items, size):
        return [items[[int(items.max())] * len(items)]]

    batcher = Batcher(run, 4, MemoryError)

    with pytest.raises(IndexError):
        batcher(np.array([[5]]))
    assert batcher(np.array([[0]]))[0].tolist() == [[0]]


@pytest.fixture
def device(monkeypatch):
    """It batches 8 of the toy models' pictures, has room for `room`, and notes what it is given."""

    class Device:
        room, sizes, filled = 8, [], []

    def forward(tower, pictures, real=FrameTower.forward):
        Device.sizes.append(len(pictures))
        if len(pictures) > Device.room:
            raise torch.OutOfMemoryError
        Device.filled.append(int(pictures.flatten(1).any(dim=1).sum()))
        return real(tower, pictures)

    monkeypatch.setattr(torch_engine, "batch_size", lambda _: 8)
    monkeypatch.setattr(torch_engine, "_BATCHED_SIDE", 32)
    monkeypatch.setattr(FrameTower, "forward", forward)
    return Device


def test_batches_span_videos_and_change_no_answer(recognizer, device):
    names = [*COLOURS] * 20
    labeller = recognizer(engine="torch")
    alone = {name: labeller.label(plain(name)) for name in COLOURS}
    assert max(device.filled) == 2

    together = labeller.label_many(map(plain, names))

    assert [*together] == [alone[name] for name in names]
    assert [each.action for each in alone.values()] == [*COLOURS]
    assert max(device.filled) > 2
    assert set(device.sizes) == {8}


def test_the_batch_shrinks_until_it_fits_and_stays_so(recognizer, device):
    device.room, names = 3, [*COLOURS] * 4

    predictions = recognizer(method="fast", engine="torch").label_many(map(plain, names))

    assert [each.action for each in predictions] == names
    assert device.sizes[:2] == [8, 4]
    assert set(device.sizes[2:]) == {2}


def test_without_room_for_one_picture_it_says_so(recognizer, device):
    device.room = 0

    with pytest.raises(ModelError, match="too little free memory"):
        recognizer(engine="torch").label(plain("red"))
