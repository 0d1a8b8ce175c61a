"""What is left out for speed, and what must stay."""

from itertools import pairwise

import numpy as np
import pytest
from footage import WHOLE, cards, number_on, write
from hypothesis import given
from hypothesis import strategies as st

from gerund.linalg import products
from gerund.video import reader
from gerund.video.reader import VideoFile
from gerund.video.sampling import FrameSpec, Span
from gerund.video.transforms import distinct_frames

seeds = st.integers(0, 2**32 - 1)


def scene(random):
    return random.uniform(40, 200, (14, 14, 3)).repeat(16, 0).repeat(16, 1)


@given(seeds, st.sampled_from([1, 0.1]))
def test_noise_is_no_change_and_a_newcomer_is_one_by_day_or_night(seed, light):
    random = np.random.default_rng(seed)
    empty, visited = (each.copy() for each in [scene(random)] * 2)
    visited[64:160, 96:144] = 255  # a tenth of the picture
    pictures = light * np.stack([empty, empty, visited, visited, empty])
    pictures = (pictures + random.normal(0, 4, pictures.shape)).clip(0, 255).astype(np.uint8)

    assert distinct_frames(pictures, 0.3).tolist() == [True, False, True, False, True]


def test_a_slow_change_adds_up():
    first, last = (scene(np.random.default_rng(seed)) for seed in (0, 1))
    fading = np.linspace(first, last, 20).astype(np.uint8)

    assert 2 < distinct_frames(fading, 0.3).sum() < 10


def test_plain_pictures_differ_by_their_colour_alone():
    plain = np.array([10, 10, 11], np.uint8)[:, None, None, None] + np.zeros((32, 32, 3), np.uint8)

    assert distinct_frames(plain, 0.3).tolist() == [True, False, True]


@given(seeds)
def test_a_rows_products_do_not_depend_on_its_company(seed):
    rows, others = np.random.default_rng(seed).normal(size=(2, 40, 768)).astype(np.float32)

    assert np.array_equal(products(rows, others)[:3], products(rows[:3], others))


@pytest.mark.parametrize(
    ("keyframes", "usual", "thrifty"),
    [
        ("50", [31, 100, 150, 218], [50, 100, 150, 200]),
        ("208", [31, 93, 156, 208], [31, 93, 125, 208]),
        ("250", [31, 93, 156, 218], [31, 93, 156, 187]),
    ],
)
def test_large_pictures_are_taken_where_they_cost_least_in_their_slots(
    tmp_path, monkeypatch, keyframes, usual, thrifty
):
    file = VideoFile(str(write(tmp_path / "a.mp4", cards(250), options={"g": keyframes})))

    def taken():
        specs = [FrameSpec(4, WHOLE), FrameSpec(4, WHOLE, snap_to_keyframes=True)]
        ((*shots,),) = file.read_frames({Span(0, 10_000): specs})
        return [[*map(number_on, shot.frames)] for shot in shots]

    assert taken() == [usual, usual]
    monkeypatch.setattr(reader, "_COSTLY_PIXELS", 100)
    assert taken() == [usual, thrifty]
    slots = pairwise(np.linspace(0, 250, 5))
    assert all(start - 1 < at < end for at, (start, end) in zip(thrifty, slots, strict=True))
