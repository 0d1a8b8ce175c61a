"""`label` and `evaluate` on videos whose parts differ."""

import json

import pytest
from footage import plain, sequence, write

import gerund


@pytest.fixture
def mixed(tmp_path):
    (tmp_path / "blue").mkdir()
    parts = ("black", 30), ("blue", 10), ("black", 30), ("red", 10), ("black", 20)
    return write(tmp_path / "blue/long.mp4", sequence(*parts), rate=1)


def test_a_part_is_not_averaged_away(recognizer, mixed):
    labeller = recognizer("blue, green", strictness=1e-9)
    alone = labeller.label(plain("blue")).score

    prediction = labeller.label(mixed)

    odds, alone_odds = (score / (1 - score) for score in (prediction.score, alone))
    assert prediction.action == "blue"
    assert odds == pytest.approx(alone_odds * 0.1**0.5, rel=0.3)


def test_several_actions_are_told_unasked(recognizer, command, tiny_options, mixed):
    top = recognizer(strictness=0.5).label(mixed).top
    between = f"--strictness={(top[1].score + top[2].score) / 2}"

    _, out, err = command(
        "label", mixed, "-a", "red, green, blue", between, "-fjsonl", *tiny_options
    )

    assert {each["action"] for each in json.loads(out)["present"]} == {"red", "blue"}
    assert "holds several actions" in err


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
