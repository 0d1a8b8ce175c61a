import math
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gerund.video.index import steady_times
from gerund.video.sampling import (
    SPAN_SECONDS,
    WINDOW_MS,
    Framing,
    label_spans,
    label_windows,
    windows,
)

durations = st.floats(0.001, 1e6) | st.floats(0.001, 600)


@given(durations, st.none() | st.integers(1, 40))
def test_spans_are_ordered_bounded_and_spread_over_the_whole_video(duration, most):
    spans, total = label_spans(duration, most), round(duration * 1000)

    assert 1 <= len(spans) <= (most or math.inf)
    assert all(0 < span.seconds <= SPAN_SECONDS for span in spans)
    edges = [0, *(edge for span in spans for edge in span), total]
    assert edges == sorted(edges)
    unseen = [end - start for start, end in zip(edges[::2], edges[1::2], strict=True)]
    assert max(unseen) <= (total / most if duration > (most or math.inf) * SPAN_SECONDS else 0)


@given(durations, durations)
@pytest.mark.heavy
def test_a_longer_video_never_gets_fewer_spans(one, other):
    assert len(label_spans(min(one, other))) <= len(label_spans(max(one, other)))


@pytest.mark.parametrize(("duration", "count"), [(0.04, 1), (15, 1), (16, 2), (60, 4), (7200, 480)])
def test_span_counts(duration, count):
    assert len(label_spans(duration)) == count


@given(st.lists(st.floats(-1e6, 1e6) | st.just(math.nan), min_size=1))
def test_the_clock_starts_at_zero_and_steps_forward_whatever_the_timestamps(stamps):
    times = list(steady_times(((stamp, 0.04, False) for stamp in stamps), lambda *_: False))

    assert times[0] == 0
    assert all(0 < after - before <= 10.05 for before, after in pairwise(times))


@given(st.floats(-1e4, 1e4), st.permutations(range(1, 8)))
def test_the_clock_keeps_reordered_frames_in_their_places(start, order):
    packets = [(start + number / 25, 0.04, number > 0) for number in (0, *order)]

    times = list(steady_times(packets, lambda *_: False))

    assert times == pytest.approx([number / 25 for number in (0, *order)], abs=1e-6)


@given(st.floats(1e-4, 1e4))
def test_a_crop_has_equal_margins_and_a_bounded_size(aspect):
    size = Framing(224, "crop").scaled_size(aspect)

    assert min(size) == 224
    assert max(size) <= 8 * 224
    assert max(size) % 2 == 0


@given(st.floats(0, 1e4))
def test_windows_tile_the_video_and_label_takes_all_unless_it_samples(duration):
    every = windows(duration)

    assert [each.start_ms for each in every] == [0, *(each.end_ms for each in every[:-1])]
    assert every[-1].end_ms == max(round(duration * 1000), 1)
    assert len(every) == 1 or WINDOW_MS / 2 < 1000 * every[-1].seconds <= 1.5 * WINDOW_MS + 1e-6
    assert duration <= SPAN_SECONDS or label_windows(duration) == every
    chosen = label_windows(duration, 32)
    assert len(set(chosen)) == len(chosen) <= 32
    assert duration <= SPAN_SECONDS or set(chosen) <= set(every)
