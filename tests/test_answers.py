"""The rules that turn chances into answers, on toy models. Real ones test the chances."""

import csv
import io
import json

import numpy as np
import pytest
from footage import plain
from hypothesis import given
from hypothesis import strategies as st

from gerund import UsageError
from gerund.descriptors.fitted import CALIBRATIONS
from gerund.scoring.open_set import OpenSetFeatures, calibration_for, presence_log_odds

LAX, STRICT = 1e-12, 1 - 1e-12
ALL = [each for group in CALIBRATIONS.values() for each in group.values()]


@pytest.fixture
def label(command, recognizer, tiny_options, clips):
    recognizer()
    call = ("label", clips / "red.mp4", "-a", "red, green, blue", *tiny_options)
    return lambda *arguments: command(*call, *arguments).out


def test_the_scores_and_none_of_these_add_up_to_one(recognizer):
    named, none = (recognizer(strictness=s).label(plain("red")) for s in (LAX, STRICT))

    assert (named.action, none.action) == ("red", None)
    assert named.top == none.top
    assert none.score + sum(each.score for each in none.top) == pytest.approx(1, abs=1e-3)


def test_the_strictness_is_the_least_chance_that_any_action_is_shown(recognizer):
    prob = 1 - recognizer(strictness=STRICT).label(plain("red")).score

    below, above = (recognizer(strictness=prob * f).label(plain("red")) for f in (0.9, 1.1))

    assert (below.action, above.action) == ("red", None)


def test_one_action_is_enough_unless_the_choice_is_forced(recognizer):
    assert [each.action for each in recognizer("red", strictness=0.5).label(plain("red")).top] == [
        "red"
    ]
    with pytest.raises(UsageError, match="only action"):
        recognizer("red")


def test_the_papers_method_can_say_none_of_these(paper):
    answers = [paper(strictness=each).label(plain("red")).action for each in (LAX, STRICT)]

    assert answers == ["red", None]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        *(({"strictness": each}, "below 1") for each in (0, 1, 80, -1, float("nan"), "high", True)),
        ({"strictness": 0.7, "forced_choice": True}, "either it or --strictness"),
        ({"multi_label": True}, "either it or --multi-label"),
    ],
)
def test_a_rule_that_makes_no_sense_is_refused(recognizer, settings, cause):
    with pytest.raises(UsageError, match=cause):
        recognizer(**settings)


def test_none_of_these_in_every_format(label):
    strict = (f"--strictness={STRICT}", "--top=2")
    row = json.loads(label(*strict, "-f", "jsonl"))
    (sheet,) = csv.DictReader(io.StringIO(label(*strict, "-f", "csv")))
    _, first, second = (line.split() for line in label(*strict).splitlines())

    assert (row["action"], row["top"][0]["action"]) == (None, "red")
    assert (sheet["action"], float(sheet["score"]), sheet["action_2"]) == ("", row["score"], "red")
    assert (first[:2], second[1]) == ([f"{row['score']:.0%}", "(none)"], "red")


def test_several_actions_in_every_format(label):
    lax = (f"--strictness={LAX}", "--multi-label")
    present = [each["action"] for each in json.loads(label(*lax, "-f", "jsonl"))["present"]]
    (sheet,) = csv.DictReader(io.StringIO(label(*lax, "-f", "csv")))

    assert (present[0], len(present)) == ("red", 3)
    assert sheet["present"].split(" | ") == present
    assert [line.split()[1] for line in label(*lax).splitlines()[1:]] == present
    assert (
        json.loads(label(f"--strictness={STRICT}", "--multi-label", "-f", "jsonl"))["present"] == []
    )


def test_an_explanation_of_none_names_what_suits_better(paper):
    named, none = (paper(strictness=s, explain=True).label(plain("red")) for s in (LAX, STRICT))

    assert (len(named.explanation.background), len(none.explanation.background)) == (0, 3)
    assert none.explanation.decided.action == "red"


open_set = st.floats(-200, 200).map(lambda sign: np.array([sign]))


@given(
    st.sampled_from(ALL),
    st.builds(OpenSetFeatures, open_set, open_set, open_set, open_set),
    st.integers(1, 10_000),
)
def test_presence_is_finite_and_follows_the_signs(calibration, usual, count):
    def odds(**changes):
        return presence_log_odds(calibration, usual._replace(**changes), (1, count))[0]

    assert np.isfinite([odds(), odds(**dict.fromkeys(OpenSetFeatures._fields))]).all()
    for sign, step in {"offered": 1, "footage": 1, "activity": 1, "lettering": -1}.items():
        assert odds(**{sign: getattr(usual, sign) + step}) >= odds()


def test_other_sums_borrow_the_likest_calibration():
    english, foreign = CALIBRATIONS["english"], CALIBRATIONS["foreign"]

    assert calibration_for(["detail"], "en") is english["appearance+detail"]
    assert calibration_for(["appearance"], "de") is foreign["appearance"]
    assert calibration_for(["objects"], "de") is english["objects"]
