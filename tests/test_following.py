"""What the models are shown of a fixed camera's footage, and what comes of it."""

import numpy as np
import pytest
from footage import COLOURS, RATE, plain, room, write
from scenes import crossing, filmed, panning

from gerund.models.encoders import DualEncoder


@pytest.fixture
def shown(monkeypatch):
    """The frames of each call of a model."""
    calls, embed = [], DualEncoder.embed_span
    monkeypatch.setattr(
        DualEncoder, "embed_span", lambda *call, **how: calls.append(call[1]) or embed(*call, **how)
    )
    return calls


def test_a_small_subject_is_named_where_the_whole_picture_hides_it(recognizer):
    frames = room(2, ("green", 0, 2, 20, 100))
    frames[:, :, 280:] = COLOURS["blue"]

    prediction = recognizer().label(frames)

    assert (prediction.action, recognizer(method="fast").label(frames).action) == ("green", "blue")
    assert prediction.box == pytest.approx((20, 100, 130, 80), abs=20)


@pytest.mark.parametrize("start", [2, 4.3, 19.6])
def test_a_segment_starts_and_ends_with_the_motion(recognizer, start):
    frames = room(23, ("green", start, start + 1.2, 20, 100), grey=100)

    (segment,) = recognizer("green", strictness=0.1).timeline(frames)

    assert (segment.start, segment.end) == pytest.approx((start, start + 1.2), abs=0.25)


def test_things_that_move_apart_each_get_their_action_and_their_box(recognizer):
    frames = room(2, ("red", 0, 2, 20, 100), ("green", 0, 2, 420, 340))

    timeline = recognizer("red, green", strictness=0.3, multi_label=True).timeline(frames)

    assert {each.action: each.box[0] < 240 for each in timeline} == {"red": True, "green": False}


def test_a_picture_that_does_not_change_is_shown_once_and_goes_on_counting(recognizer, shown):
    frames = np.full((300, 48, 64, 3), COLOURS["red"], np.uint8)

    timeline = recognizer(strictness=0.3).timeline(frames, fps=5)

    assert [(each.action, each.start, each.end) for each in timeline] == [("red", 0, 60)]
    assert len(shown) == 2  # once for each model


def test_a_picture_that_changes_too_slowly_to_move_is_shown_again(recognizer):
    shares = np.linspace(0, 1, 300).reshape(-1, 1, 1, 1)
    frames = (1 - shares) * np.full((48, 64, 3), COLOURS["red"]) + shares * COLOURS["blue"]

    timeline = recognizer("red, blue").timeline(frames.astype(np.uint8), fps=5)

    assert [each.action for each in timeline] == ["red", "blue"]


def test_a_moving_camera_costs_no_more_frames_and_has_no_box(recognizer, shown):
    plain = recognizer(method="appearance+0.5*motion").label(panning(2))
    sizes = sorted(map(len, shown))
    shown.clear()

    prediction = recognizer().label(panning(2))

    assert sorted(map(len, shown)) == sizes
    assert (prediction.top, prediction.box) == (plain.top, None)


def test_the_models_are_shown_dark_footage_brighter(recognizer, shown):
    frames = filmed(2, crossing("white", 0, 2, 100, 60)) // 10

    recognizer().label(frames)

    assert min(each.mean() for each in shown) > 5 * frames.mean()


def test_a_fixed_cameras_video_is_watched_once_for_any_actions(recognizer, tmp_path, described):
    frames = room(18, ("green", 3, 5, 20, 140), ("red", 12, 16, 20, 260))
    video = write(tmp_path / "door.mp4", frames)
    fresh = recognizer(strictness=0.3).timeline(video)
    described.clear()

    stored = recognizer(strictness=0.3).timeline(video)
    recognizer("falling, opening a door, red").label(video)

    assert [each.action for each in fresh if each.box][:2] == ["green", "red"]
    assert (stored, described) == (fresh, [])


@pytest.mark.parametrize(("pace", "action"), [(0.8, "walking"), (2.4, "running")])
def test_its_speed_tells_a_run_from_a_walk(recognizer, pace, action):
    """The toy models know neither word."""
    frames = filmed(2, crossing("white", 0, 2, 10, 60 * pace))

    assert recognizer("standing, walking, running").label(frames, fps=RATE).action == action


def test_where_nothing_moves_there_is_no_movement_however_it_looks(recognizer):
    frames = np.full((50, 48, 64, 3), COLOURS["red"], np.uint8)

    held, moving = (recognizer(a, strictness=0.3).label(frames) for a in ("red", "running red"))

    assert (held.action, moving.action) == ("red", None)


def test_a_clip_played_backwards_gets_the_opposite_action(recognizer):
    watcher = recognizer("approaching, walking away")
    growing = filmed(
        2, lambda time: (np.full((60 + round(40 * time), 40, 3), 250), 50 + round(90 * time), 99)
    )

    assert [watcher.label(each).action for each in (growing, growing[::-1])] == [
        "approaching",
        "walking away",
    ]


def test_a_boundary_lies_on_the_cut_that_ends_a_fixed_shot(recognizer):
    frames = np.concatenate([plain("red", 260), plain("blue", 240)])

    first, second = recognizer().timeline(frames)

    assert (first.end, second.start) == pytest.approx((10.4, 10.4), abs=0.05)


def test_a_pose_is_still_seen_while_something_else_moves(recognizer):
    frames = np.full((50, 240, 480, 3), COLOURS["red"], np.uint8)
    frames[:, :, 300:] = room(2, ("blue", 0, 2, 340, 400), grey=0)[:, :, 300:]
    watcher = recognizer("red", strictness=0.2)

    prediction, (segment,) = watcher.label(frames), watcher.timeline(frames)

    assert (prediction.action, prediction.box, segment.box) == ("red", None, None)
    assert recognizer("running red", strictness=0.2).label(frames).action is None
