"""`label` and `evaluate` on videos whose parts differ."""

import csv
import io
import json

import pytest
from footage import COLOURS, plain, room, sequence, write
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import gerund
from gerund.video.sampling import windows


@pytest.fixture
def mixed(tmp_path):
    (tmp_path / "blue").mkdir()
    parts = ("black", 30), ("blue", 10), ("black", 30), ("red", 10), ("black", 20)
    return write(tmp_path / "blue/long.mp4", sequence(*parts), rate=1)


def test_a_part_is_not_averaged_away(recognizer, mixed):
    labeller = recognizer("blue, green", strictness=1e-9)
    alone = labeller.label(plain("blue")).score

    prediction = labeller.label(mixed)

    assert (prediction.action, prediction.score) == ("blue", pytest.approx(alone, abs=0.02))


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(st.sampled_from([*COLOURS, "black"]), st.integers(1, 40)), min_size=2, max_size=6
    ),
    st.booleans(),
)
def test_label_finds_all_that_the_timeline_finds(recognizer, parts, multi_label):
    frames = sequence(*parts, ("black", 31))
    labeller = recognizer(method="fast", strictness=0.3, multi_label=multi_label)

    prediction, timeline = labeller.label(frames, fps=2), labeller.timeline(frames, fps=2)

    named = {prediction.action, *(each.action for each in prediction.present or ())}
    assert {each.action for each in timeline} <= named


@pytest.mark.parametrize("seconds", [8, 14, 20, 600])
def test_one_window_is_enough(recognizer, seconds):
    frames = sequence(("red", 6), ("blue", 5), ("red", 2 * seconds - 11))
    labeller = recognizer("blue", "fast", strictness=0.3)

    assert [each.action for each in labeller.timeline(frames, fps=2)] == ["blue"]
    assert labeller.label(frames, fps=2).action == "blue"


def test_a_short_clip_is_split_only_where_something_stands_out(recognizer, tmp_path, described):
    steady, visited = plain("red", 24), plain("red", 24)
    visited[9:14, 10:30, 10:20] = 255
    labeller = recognizer(method="appearance+motion")

    labeller.label(write(tmp_path / "steady.mp4", steady, rate=2))
    assert described == [(0, 12_000)]
    labeller.label(write(tmp_path / "visited.mp4", visited, rate=2))
    assert sorted(described[2:]) == windows(12)


def test_before_a_fixed_camera_it_is_split_where_the_motion_starts_and_ends(recognizer):
    labeller = recognizer()

    steady = labeller.export([plain("red", 300)])
    visited = labeller.export([room(12, ("red", 4, 6, 40, 160))])

    assert steady["motion_times"].tolist() == [[0, 12]]
    moving = visited["motion_times"][visited["motion_boxes"][:, -1] > 0]
    assert (moving.min(), moving.max()) == pytest.approx((4, 6), abs=0.5)


def test_a_timeline_after_a_label_decodes_nothing(recognizer, mixed, described):
    recognizer().label(mixed)
    described.clear()

    assert recognizer().timeline(mixed)
    assert described == []


def test_a_sample_says_how_much_it_saw(command, tiny_options, mixed, described):
    call = ("label", mixed, "-a", "red, blue", *tiny_options)

    row = json.loads(command(*call, "--sample=4", "-fjsonl").out)

    assert (row["seen"], row["duration"], len({*described})) == (10, 100, 4)
    assert "(saw 0:10.0 of 1:40.0)" in command(*call, "--sample=4").out
    (sheet,) = csv.DictReader(io.StringIO(command(*call, "--sample=4", "-fcsv").out))
    assert sheet["seen"] == "10.0"
    assert "seen" not in json.loads(command(*call, "-fjsonl").out)


def test_a_long_video_can_be_stopped_midway(recognizer, tmp_path, gate):
    def stop(share):
        gate.set()
        raise KeyboardInterrupt

    slow = write(tmp_path / "slow.mp4", plain("red", 60), rate=1)

    with pytest.raises(KeyboardInterrupt):
        next(recognizer().label_many(slow, on_progress=stop))


def test_several_actions_are_told_unasked(recognizer, command, tiny_options, mixed):
    top = recognizer(strictness=0.5).label(mixed).top
    between = f"--strictness={(top[1].score + top[2].score) / 2}"

    _, out, err = command(
        "label", mixed, "-a", "red, green, blue", between, "-fjsonl", *tiny_options
    )

    assert {each["action"] for each in json.loads(out)["present"]} == {"red", "blue"}
    assert "holds several actions" in err
    sheet = command("label", mixed, "-a", "red, green, blue", between, "-fcsv", *tiny_options).out
    assert next(csv.DictReader(io.StringIO(sheet)))["present"] in ("red | blue", "blue | red")


def test_evaluate_scores_a_long_video_as_label_does(evaluate, recognizer, mixed, tmp_path):
    evaluate(tmp_path, "blue, green", report=tmp_path / "report")

    row = (tmp_path / "report/predictions.csv").read_text().splitlines()[1].split(",")
    assert float(row[5]) == recognizer("blue, green", engine="torch").label(mixed).score


def test_the_part_that_gave_the_answer_is_the_one_explained(
    tiny, tiny_paper, tiny_captioner, mixed
):
    options = {"models": tiny | tiny_paper, "observers": tiny_captioner, "engine": "torch"}

    prediction = gerund.label(mixed, "blue, green", strictness=1e-9, explain=True, **options)

    alone = gerund.label(
        plain("blue"), "blue, green", "appearance", forced_choice=True, models=tiny
    )
    assert prediction.explanation.decided.descriptors[0].score == pytest.approx(
        alone.score, abs=0.01
    )
