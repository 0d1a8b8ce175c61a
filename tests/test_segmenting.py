from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gerund.scoring.decision import COSTS, DecisionRule, Segmenter, Viterbi, Window
from gerund.scoring.open_set import pool_probs
from gerund.video.sampling import Span

A, B, BOTH, NEITHER = (0.9, 0.02), (0.02, 0.9), (0.9, 0.9), (0.02, 0.02)


def segments(probs, cuts=(), least=1, **rule):
    segmenter = Segmenter(2, DecisionRule(**rule), least, COSTS)
    windows = [
        Window(Span(2000 * at, 2000 * at + 2000), cuts, each and np.array(each))
        for at, each in enumerate(probs)
    ]
    return [run[:3] for run in segmenter.add(windows) + segmenter.finish()]


@given(st.integers(0, 2**32), st.integers(1, 3), st.integers(1, 6))
def test_streamed_viterbi_finds_the_best_of_all_paths(seed, states, steps):
    random = np.random.default_rng(seed)
    gains, costs = random.normal(size=(steps, states)), random.random(steps)
    viterbi, runs = Viterbi(states), []

    for step in range(steps):
        viterbi.allow_change(costs[step])
        viterbi.step(step + 1, gains[step], gains[step])
        runs += viterbi.settled()
    runs += viterbi.finish()

    def merit(path):
        return gains[range(steps), path].sum() - costs[1:] @ (np.diff(path) != 0)

    found = [run.state for run in runs for _ in range(round(run.end - run.start))]
    assert found == list(max(product(range(states), repeat=steps), key=merit))
    for run in runs:
        assert run.prob == pytest.approx(gains[int(run.start) : int(run.end), run.state].mean())


def test_gaps_stay_empty():
    assert segments([A, A, NEITHER, NEITHER, B, B, None, A]) == [(0, 0, 4), (1, 8, 12), (0, 14, 16)]


def test_a_doubtful_window_causes_no_flicker_but_a_sure_one_is_found():
    assert segments([A, A, (0.3, 0.4), A, (0.4, 0.02), A]) == [(0, 0, 12)]
    assert segments([NEITHER, (0.6, 0.02), NEITHER, A, NEITHER]) == [(0, 6, 8)]


def test_a_boundary_moves_to_the_cut_and_a_cut_alone_is_none():
    assert segments([A, A, (0.5, 0.4), B, B], cuts=(1, 4.4)) == [(0, 0, 4.4), (1, 4.4, 10)]
    assert segments([A, A, B, B], cuts=(4,)) == [(0, 0, 4), (1, 4, 8)]


def test_the_rule_and_the_minimum_duration_apply():
    probs = [(0.7, 0.02)] * 3 + [NEITHER] * 3

    assert segments(probs) == [(0, 0, 6)]
    assert segments(probs, strictness=0.9) == segments(probs, least=6.1) == []
    assert segments([(0.6, 0.4), (0.1, 0.9), None], is_forced=True) == [(1, 0, 4)]


def test_a_segment_comes_out_before_the_gap_after_it_ends():
    probs = enumerate([A, A, NEITHER, NEITHER])
    windows = [Window(Span(2000 * at, 2000 * at + 2000), (), np.array(own)) for at, own in probs]

    assert [run[:3] for run in Segmenter(2, DecisionRule(), 1, COSTS).add(windows)] == [(0, 0, 4)]


def test_actions_overlap_only_if_asked():
    assert segments([A, BOTH, BOTH, B], is_multi_label=True) == [(0, 0, 6), (1, 2, 8)]


@given(st.integers(0, 2**32), st.integers(1, 9))
def test_segments_are_ordered_and_do_not_depend_on_how_the_windows_arrive(seed, batch):
    random = np.random.default_rng(seed)
    cuts = np.sort(random.choice(np.arange(1, 400), 12, replace=False) / 10).tolist()
    probs = random.dirichlet([0.2] * 3, 20)[:, :2]
    windows = [Window(Span(2000 * at, 2000 * at + 2000), cuts, row) for at, row in enumerate(probs)]
    segmenter = Segmenter(2, DecisionRule(), 1, COSTS)

    streamed = [s for at in range(0, 20, batch) for s in segmenter.add(windows[at : at + batch])]

    whole = segments([*map(tuple, probs)], cuts)
    assert [run[:3] for run in streamed + segmenter.finish()] == whole
    assert all(end - start >= 0.999 for _, start, end in whole)
    assert all(one[2] + 0.5 * (one[0] == other[0]) <= other[1] for one, other in pairwise(whole))


def test_like_windows_pool_to_their_own_chance_and_a_sure_few_are_not_lost():
    assert pool_probs(np.full((30, 1), 0.3)) == pytest.approx([0.3])
    sure, doubtful = pool_probs(np.array([[0.95, 0.7], *[[0.01, 0.01]] * 29]))
    assert doubtful < 0.5 < sure
