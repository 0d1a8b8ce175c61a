"""What is measured from pixels alone: whether the camera is fixed, and what moves where."""

import numpy as np
import pytest
from footage import RATE
from hypothesis import given
from hypothesis import strategies as st
from scenes import HEIGHT, WIDTH, crossing, figure, filmed, panning

from gerund.features.looks import Tracked, choose_looks
from gerund.features.proposals import has_event, has_motion, propose
from gerund.features.subjects import crops_of, grouped, measured
from gerund.features.tracks import STEP, TRACK, Track
from gerund.video.memory import FrameArray
from gerund.video.sampling import Region, Span, windows


def track_of(frames, rate=RATE):
    span = Span(0, round(1000 * len(frames) / rate))
    ((batch,),) = FrameArray(frames, rate).read_frames({span: [TRACK.frame_spec(span)]})
    return Track.of(TRACK.extract(batch))


def subjects_of(frames, rate=RATE, region=None):
    track = track_of(frames, rate)
    return [measured(steps, track.size, region) for steps in grouped(track.steps)]


def noisy(frames, deviation):
    noise = np.random.default_rng(0).normal(0, deviation, frames.shape[:3])[..., np.newaxis]
    return (frames + noise).clip(0, 255).astype(np.uint8)


def test_a_pan_and_a_single_frame_are_no_fixed_camera():
    assert track_of(filmed(2, crossing("white", 0, 2, 100, 60))).is_fixed
    assert not track_of(panning(2)).is_fixed
    assert not track_of(filmed(1 / RATE)).is_fixed


@pytest.mark.parametrize(
    "disturb",
    [
        lambda frames: noisy(frames, 12),
        lambda frames: frames + np.arange(len(frames), dtype=np.uint8).reshape(-1, 1, 1, 1),
        lambda frames: np.stack([np.roll(f, 2 * (i % 2), axis=1) for i, f in enumerate(frames)]),
    ],
    ids=["noise", "exposure", "shaking"],
)
def test_what_a_camera_does_by_itself_is_no_motion(disturb):
    track = track_of(disturb(filmed(2)))

    assert track.is_fixed
    assert not len(track.steps)


def test_the_box_holds_the_way_that_the_subject_went_in_pixels_of_the_whole_picture():
    frames = filmed(2, crossing("white", 0, 2, 100, 60))

    (subject,) = subjects_of(frames)
    (within,) = subjects_of(frames, region=Region(1000, 500, WIDTH, HEIGHT))

    assert subject.box == pytest.approx((100, 200, 150, 60), abs=25)
    assert np.subtract(within.box, subject.box).tolist() == [1000, 500, 0, 0]


@pytest.mark.parametrize("height", [60, 100])
@pytest.mark.parametrize("pace", [0.8, 2])
@pytest.mark.parametrize("rate", [10, 25])
def test_travel_is_in_the_subjects_own_heights_a_second(height, pace, rate):
    actor = crossing("white", 0, 2, 10, pace * height, height=height)

    (subject,) = subjects_of(filmed(2, actor, rate=rate), rate)

    assert subject.travel == pytest.approx(pace, rel=0.15)


def test_swaying_on_the_spot_is_no_travel():
    block = figure("white")

    (subject,) = subjects_of(filmed(2, lambda time: (block, 200 + round(8 * np.sin(9 * time)), 99)))

    assert (subject.travel, subject.speed > 0) == (0, True)


def test_a_subject_that_comes_nearer_grows_and_backwards_it_shrinks():
    frames = filmed(
        2, lambda time: (figure("white", 60 + round(30 * time)), 50 + round(90 * time), 99)
    )

    (nearing,), (receding,) = subjects_of(frames), subjects_of(frames[::-1])

    assert nearing.growth == pytest.approx(np.log(110 / 70), abs=0.1)
    assert receding.growth == pytest.approx(-nearing.growth, abs=0.1)


def test_things_that_move_apart_are_two_subjects_and_side_by_side_they_are_one():
    left = crossing("white", 0, 2, 10, 30)

    apart = subjects_of(filmed(2, left, crossing("white", 0, 2, 440, -30)))
    together = subjects_of(filmed(2, left, crossing("white", 0, 2, 60, 30)))

    assert sorted(each.x < WIDTH / 2 for each in apart) == [False, True]
    assert len(together) == 1


def test_dark_footage_is_brightened_and_its_subject_is_found():
    frames = filmed(2, crossing("white", 0, 2, 100, 60))

    assert track_of(frames).gamma == 1
    assert track_of(frames // 10).gamma < 0.5
    dark, lit = ([*subjects_of(each)[0].box] for each in (frames // 10, frames))
    assert dark == pytest.approx(lit, abs=20)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("level", "is_lifted"), [(0, True), (255, False)])
def test_black_and_white_have_a_gamma(level, is_lifted):
    assert (0 < track_of(np.full((25, 48, 64, 3), level, np.uint8)).gamma < 1) == is_lifted


def test_each_crop_is_a_square_within_the_picture_that_holds_the_subject():
    track, moments = track_of(filmed(2, crossing("white", 0, 2, 0, 220, y=295))), (0.1, 1, 1.9)

    for moment, box in crops_of(grouped(track.steps)[0], track.size, moments, 1.4):
        left, top, right, bottom = np.multiply(box, [WIDTH, HEIGHT] * 2)
        assert 0 <= left <= 220 * moment <= 220 * moment + 30 <= right <= WIDTH
        assert 0 <= top <= 295 <= 355 <= bottom <= HEIGHT
        assert right - left == pytest.approx(bottom - top, abs=1)
        assert right - left < WIDTH / 2


RUNS = st.lists(st.tuples(st.sampled_from([0, 2, 5, 40, 400]), st.integers(1, 70)), min_size=1)


@given(RUNS)
def test_proposals_tile_the_time_and_none_is_a_sliver_or_far_longer_than_a_window(runs):
    areas = np.concatenate([np.full(count, float(area)) for area, count in runs])

    proposals = propose(areas)

    assert [0, *(each.end for each in proposals)] == [*(p.start for p in proposals), len(areas)]
    ready = proposals[: len(proposals) - proposals[-1].is_too_young]
    assert all(5 <= each.end - each.start <= 38 for each in ready)
    assert any(each.has_motion for each in proposals) == has_motion(areas)


@given(st.integers(10, 80), st.integers(10, 25), st.sampled_from([0, 20]))
def test_a_burst_is_a_proposal_of_its_own_even_amid_other_motion(start, length, other):
    areas = np.full(120, float(other))
    areas[start : start + length] = 300

    bounds = [each[:2] for each in propose(areas) if each.has_motion]

    assert has_event(areas)
    assert np.abs(np.subtract(bounds, (start, start + length))).max(axis=1).min() <= 2


def test_a_clocks_digit_is_no_motion_and_steady_motion_is_no_event():
    ticking = np.tile([50.0, *[0] * 9], 5)

    assert not has_motion(ticking)
    assert has_motion(ticking + 50)
    assert not has_event(ticking + 50)


def tracked(span, areas, is_fixed):
    """A track in which one thing moves, from its area in each tenth of a second."""
    own = areas[span.start_ms // 100 : span.end_ms // 100]
    steps = np.zeros(len(own), STEP)
    steps["time"], steps["area"] = (np.arange(len(own)) + 0.5) / 10, own
    steps["right"] = steps["bottom"] = 0.5
    return Tracked(span, Track(is_fixed, 1, (99, 99), np.zeros(1), steps[own > 0]), {})


def looks_of(areas, moving, seconds):
    """Each with how far the video had been read when it was chosen."""
    reached = [0]

    def track_of(span, scene=None):
        if span.end_ms > round(1000 * seconds):
            return None
        reached[0] = span.end_ms
        return tracked(span, areas, bool(scene) or span.start_ms // 2500 not in moving)

    chosen = choose_looks(map(track_of, windows(seconds)), track_of)
    return [(look, reached[0]) for looks in chosen for look in looks]


@given(RUNS, st.sets(st.integers(0, 9), max_size=3))
def test_looks_tile_the_video_and_none_waits_long_or_sees_a_later_scene(runs, moving):
    areas = np.concatenate([np.full(count, float(area)) for area, count in runs])

    looks = looks_of(areas, moving, len(areas) / 10)

    starts, ends = zip(*(look.span for look, _ in looks), strict=True)
    assert [0, *ends] == [*starts, 100 * len(areas)]
    for look, reached in looks:
        assert 0 < look.span.seconds <= 3.8
        assert 0 <= reached - look.span.end_ms <= 2500 + 1250 + 1500
        assert bool(look.subjects) == bool(look.scene and look.scene.span.end_ms <= reached)


@pytest.mark.parametrize("start", range(50, 75))
def test_a_brief_motion_is_one_look_within_3_s_wherever_the_window_ends(start):
    areas = np.zeros(150)
    areas[start : start + 10] = 50

    ((look, reached),) = (pair for pair in looks_of(areas, (), 15) if pair[0].subjects)

    assert look.span == pytest.approx((100 * start, 100 * start + 1000), abs=400)
    assert reached - 100 * start <= 3000
