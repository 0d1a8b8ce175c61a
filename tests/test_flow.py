import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gerund.features import flow

WHOLE = np.array([[18, 18, 78, 78]])


def waves(across, down):
    y, x = np.indices((96, 96)) - np.array([down, across])[:, None, None]
    return (128 + 50 * np.sin(x / 4 + np.sin(y / 9)) + 50 * np.cos(y / 4 - x / 13))[np.newaxis]


@given(st.floats(-4, 4), st.floats(-4, 4), st.sampled_from([1, 2]))
def test_a_shift_is_measured_in_heights_of_the_box(across, down, aspect):
    (found,) = flow.histograms(waves(0, 0), waves(across, down), WHOLE, aspect)

    right, left, below, above = 60 * found[:, 2, 1]
    assert ((right - left) / aspect, below - above) == pytest.approx((across, down), abs=0.4)


def test_a_plain_picture_has_no_flow_when_its_light_changes():
    assert not flow.histograms(np.zeros((1, 96, 96)), np.full((1, 96, 96), 9), WHOLE, 1).any()


@given(st.integers(0, 2**32), st.integers(1, 9))
def test_a_mirror_image_has_the_same_summary_and_a_reversal_has_not(seed, steps):
    rows = np.random.default_rng(seed).random((steps, *flow.SHAPE))

    summary = flow.summary(rows)

    assert summary.shape == (flow.WIDTH,)
    assert flow.summary(rows[:, [1, 0, 2, 3], :, ::-1]) == pytest.approx(summary)
    assert np.allclose(flow.summary(rows[::-1]), summary) == (steps == 1)
