"""Matching, joining and thresholds, against hand-worked cases and exhaustive search."""

from itertools import combinations, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gerund import Segment
from gerund.tasks.evaluation.events.figures import Comparison, results_of
from gerund.tasks.evaluation.events.matching import adds_a_match, iou, match_events, touching
from gerund.tasks.evaluation.events.results import Criteria, Matches, Threshold
from gerund.tasks.evaluation.events.truth import Event, joined

events = st.lists(
    st.builds(
        lambda action, start, length: Event(action, start / 2, (start + length) / 2),
        st.sampled_from("aab"),
        st.integers(0, 14),
        st.integers(1, 8),
    ),
    max_size=6,
)
scores = st.sampled_from([0.5, 0.6, 0.7, 0.8])
segments = st.builds(
    lambda times, scores: [
        segment(e.action, e.start, e.end, score) for e, score in zip(times, scores, strict=False)
    ],
    events,
    st.lists(scores, min_size=6),
)
overlaps = st.sampled_from([0.01, 0.1, 0.3, 0.5, 0.7, 1])


def segment(action, start, end, score=0.9):
    return Segment(video="v", action=action, start=start, end=end, score=score)


def counted_iou(one, other):
    a, b = ({*range(int(2 * each.start), int(2 * each.end))} for each in (one, other))
    return len(a & b) / len(a | b) * (one.action == other.action)


def most_matches(truth, found, least):
    if not truth:
        return 0
    first, *rest = truth
    taken = (
        1 + most_matches(rest, found[:i] + found[i + 1 :], least)
        for i, each in enumerate(found)
        if counted_iou(first, each) >= least
    )
    return max([most_matches(rest, found, least), *taken])


def figures(videos, seconds=1800, precision=0.9, least=0.1):
    criteria = Criteria(1, least, precision)
    compared = [Comparison(truth, found, criteria) for truth, found in videos]
    return [*results_of("m", "ab", compared, seconds, criteria)]


@given(events, segments)
def test_every_pair_that_shares_time_is_found(truth, found):
    every = {(i, j): counted_iou(e, s) for i, e in enumerate(truth) for j, s in enumerate(found)}

    pairs = touching(truth, found)

    assert len(pairs) == sum(map(bool, every.values()))
    assert {p[:2]: p.iou for p in pairs} == pytest.approx({k: v for k, v in every.items() if v})


@given(events, segments, overlaps)
def test_matches_are_one_to_one_and_as_many_as_there_can_be(truth, found, least):
    pairs = match_events(truth, found, least)

    assert len({p.event for p in pairs}) == len({p.segment for p in pairs}) == len(pairs)
    assert all(counted_iou(truth[p.event], found[p.segment]) >= least for p in pairs)
    assert len(pairs) == most_matches(truth, found, least)


@given(events, segments, overlaps)
def test_the_gains_count_the_matches_of_every_beginning(truth, found, least):
    gains = adds_a_match(truth, found, least)

    for count in range(len(found) + 1):
        assert sum(gains[:count]) == most_matches(truth, found[:count], least)


@given(st.lists(st.tuples(events, segments), max_size=3), st.sampled_from([0.3, 0.5, 1]), overlaps)
def test_a_threshold_is_the_best_that_filtering_the_segments_gives(videos, wanted, least):
    tried = []
    for score in {each.score for _, found in videos for each in found}:
        left = [(truth, [s for s in found if s.score >= score]) for truth, found in videos]
        kept, matched = sum(len(f) for _, f in left), sum(most_matches(*v, least) for v in left)
        if matched / kept >= wanted:
            tried.append((matched, score, figures(left, least=least)[-1]))

    threshold = figures(videos, precision=wanted, least=least)[-1].threshold

    if not tried:
        assert threshold is None
        return
    _, score, again = max(tried)
    shares = again.at[least].precision, again.at[least].recall
    assert threshold == Threshold(score, again.segments, *shares, again.false_alarms_per_hour)


@given(events, st.sampled_from([0, 0.5, 1, 3]))
def test_joining_keeps_all_the_bouts_and_bridges_only_short_gaps(bouts, gap):
    whole = joined(bouts, gap)

    assert joined(bouts[::-1], gap) == whole == joined(whole, gap)
    for a, b in combinations(whole, 2):
        assert a.action != b.action or b.start - a.end >= gap
    inside = [[b for b in bouts if counted_iou(b, event)] for event in whole]
    assert sum(map(len, inside)) == len(bouts)
    for event, own in zip(whole, inside, strict=True):
        moments = sorted({t for b in own for t in range(int(2 * b.start), int(2 * b.end))})
        assert (moments[0] / 2, (moments[-1] + 1) / 2) == (event.start, event.end)
        assert all(b - a == 1 or (b - a - 1) / 2 < gap for a, b in pairwise(moments))


def test_decimal_times_are_compared_as_they_are_written():
    assert len(joined([Event("a", 1, 2.3), Event("a", 3.3, 4)], 1)) == 2
    assert len(joined([Event("a", 1, 2.3), Event("a", 3.29, 4)], 1)) == 1
    assert iou(Event("a", 0.1, 0.7), Event("a", 0.4, 0.7)) == 0.5


def test_the_best_overlap_wins_unless_that_costs_a_match():
    first, second = Event("a", 0, 10), Event("a", 11, 15)
    early, wide = segment("a", 0, 2), segment("a", 2, 14)

    assert [p[:2] for p in match_events([first], [early, wide], 0.1)] == [(0, 1)]
    assert [p[:2] for p in match_events([first, second], [early, wide], 0.1)] == [(0, 0), (1, 1)]


def test_a_long_chain_of_overlaps_is_matched_whole():
    truth = [Event("a", 10 * i, 10 * i + 10) for i in range(3000)]
    found = [segment("a", 10 * i + 6, 10 * i + 16) for i in range(3000)]

    assert len(match_events(truth, found, 0.1)) == 3000


def test_the_figures_of_a_worked_example():
    fall = [Event("a", 10, 20), Event("a", 40, 42), Event("b", 50, 60)]
    found = [
        segment("a", 12, 20, 0.9),  # IoU 0.8
        segment("a", 9, 11.5, 0.6),  # a second one on the same event
        segment("a", 36, 42, 0.8),  # IoU 1/3
        segment("a", 50, 60, 0.7),  # the other action's time
    ]

    a, b, both = figures([(fall, found), ([], [segment("b", 0, 5)]), ([], [])])

    assert (a.events, a.touched, a.segments, a.false_alarms) == (2, 2, 4, 1)
    assert [each.matched for each in a.at.values()] == [2, 2, 1, 1]
    assert a.at[0.5] == Matches(1, 25, 50, 33.3333)
    assert (a.start_error, a.start_bias, a.end_error) == (3, -1, 0)
    assert a.threshold == Threshold(0.8, 2, 100, 100, 0)
    assert (b.touched, b.at[0.1], b.start_error, b.threshold) == (
        0,
        Matches(0, 0, 0, 0),
        None,
        None,
    )
    assert [each.false_alarms_per_hour for each in (a, b, both)] == [2, 2, 4]
    alarms = [(r.event_free_videos_with_alarm, r.event_free_videos) for r in (a, b, both)]
    assert alarms == [(0, 2), (1, 2), (1, 2)]
    assert (both.action, both.at[0.1], both.threshold) == (None, Matches(2, 40, 66.6667, 50), None)
