import csv
import io
import json
import shutil

import numpy as np
import pytest
from footage import plain, write
from hypothesis import given
from hypothesis import strategies as st

from gerund import UsageError
from gerund.io.actions import NONE
from gerund.scoring.decision import DecisionRule
from gerund.tasks.evaluation.metrics import Predictions, answer_figures, calibration_error
from gerund.tasks.evaluation.results import ActionFigures


def predictions(labels, likeliest, presence, strictness=0.5):
    labels, likeliest, presence = map(np.array, (labels, likeliest, presence))
    answers = np.where(presence >= strictness, likeliest, NONE)
    return Predictions(labels, answers, np.maximum(presence, 1 - presence), likeliest, presence)


@pytest.fixture
def with_none(labelled):
    (labelled / "green").rename(labelled / "None")
    return labelled


def test_a_worked_case():
    run = predictions([0, 0, 1, NONE, NONE], [0, 1, 1, 0, 0], [0.9, 0.8, 0.72, 0.62, 0.1])

    figures = answer_figures([run], ["a", "b", "never seen"], DecisionRule())

    assert figures.by_action == (
        ActionFigures("a", 2, 2, 50, 50),
        ActionFigures("b", 1, 2, 50, 100),
    )
    assert (figures.precision, figures.recall, figures.none_recall) == (50, 66.6667, 50)
    assert (figures.suggested_strictness, figures.suggested_precision) == (0.65, 66.6667)


def test_the_calibration_error_of_a_worked_case():
    scores, is_right = np.array([0.85, 0.85, 0.2, 1, np.nan]), np.array([1, 0, 0, 1, 0], bool)

    assert calibration_error(scores, is_right) == pytest.approx((0.7 + 0.2 + 0) / 4)


@given(st.integers(0, 2**32))
def test_the_suggested_strictness_gives_what_it_promises_and_no_worse_f1(seed):
    random = np.random.default_rng(seed)
    run = [0, NONE, *random.integers(-1, 3, 30)], random.integers(3, size=32), random.random(32)

    usual = answer_figures([predictions(*run)], "abc", DecisionRule())
    reused = answer_figures([predictions(*run, usual.suggested_strictness)], "abc", DecisionRule())

    def f1(figures):
        return (
            figures.recall
            * figures.overall.videos
            / (figures.overall.videos + figures.overall.answers)
        )

    assert (reused.precision, reused.recall) == (usual.suggested_precision, usual.suggested_recall)
    assert f1(reused) >= f1(usual) - 1e-3


@pytest.mark.parametrize("strictness", [1e-12, 0.5])
def test_the_figures_are_those_of_labels_own_answers(evaluate, recognizer, with_none, strictness):
    predictions = recognizer("blue, red", strictness=strictness).label_many(with_none)
    answers = [each.action for each in predictions]

    whole, *parts = evaluate(with_none, strictness=strictness).results

    assert (whole.classes, whole.videos, parts[0].answers) == (2, 3, None)
    assert [(each.action, each.videos, each.answers) for each in whole.answers.by_action] == [
        ("blue", 1, answers.count("blue")),
        ("red", 2, answers.count("red")),
    ]
    assert whole.answers.none_recall == 100 * (answers[1] is None)


def test_one_action_against_all_the_other_folders(evaluate, labelled, caplog):
    answers = evaluate(labelled, "red", strictness=1e-12).results[0].answers

    assert answers.by_action == (ActionFigures("red", 2, 4, 50, 100),)
    assert 'count as "none": blue, green' in caplog.text
    with pytest.raises(UsageError, match="--as-label"):
        evaluate(labelled, "red")


def test_in_a_draw_the_other_classes_count_as_none(evaluate, labelled):
    answers = evaluate(labelled, classes=2, runs=5, strictness=1e-12).results[0].answers

    assert (answers.overall.answers, answers.none_recall) == (5 * 4, 0)


def test_a_folder_of_none_is_no_class_unless_it_is_offered(evaluate, with_none):
    assert evaluate(with_none) == evaluate(with_none, as_label=True)
    assert evaluate(with_none, "red, blue, none").results[0].classes == 3


def test_examples_are_used_and_never_tested(evaluate, labelled, tmp_path):
    (tmp_path / "examples/red").mkdir(parents=True)
    shutil.copy(labelled / "green/a.mp4", tmp_path / "examples/red/copy.mp4")
    for count in (4, 5, 6):
        write(tmp_path / f"examples/red/{count}.mp4", plain("green", count))
    write(labelled / "red/c.mp4", plain("green", 7))

    evaluation = evaluate(labelled, examples=tmp_path / "examples", report=tmp_path / "report")

    assert (evaluation.counts.scored, evaluation.results[0].zero_shot) == (4, False)
    assert (
        f'1,1,"{labelled}/red/c.mp4","red","red"'
        in (tmp_path / "report/predictions.csv").read_text()
    )


def test_the_command_in_every_format(command, with_none, tiny_options, tmp_path):
    call = ["evaluate", with_none, "--as-label", *tiny_options]

    table = command(*call, "--report", tmp_path / "report").out
    row = json.loads(command(*call, "-f", "json").out)[0]
    whole, part, _, _ = csv.DictReader(io.StringIO(command(*call, "-f", "csv").out))

    advice = f"--strictness {row['suggested_strictness']:g}"
    assert advice in table
    assert advice in (tmp_path / "report/report.html").read_text()
    assert [each["action"] for each in row["by_action"]] == ["blue", "red"]
    assert (float(whole["none_recall"]), part["none_recall"]) == (row["none_recall"], "")
    assert whole["by_action"].startswith("blue: ")


def test_a_report_leads_with_the_answers_and_shows_every_false_alarm(evaluate, labelled, tmp_path):
    for count in range(5, 20):
        write(labelled / f"green/{count}.mp4", plain("green", count))

    (result, *_) = evaluate(labelled, "red", strictness=1e-12, report=tmp_path).results

    page = (tmp_path / "report.html").read_text()
    assert (result.top1, result.answers.false_alarms) == (None, 17)
    assert "false alarms <b>17 of 17</b>" in page
    assert ("Top-1" in page, "Every answer was right" in page) == (False, False)
    assert page.count("False alarm: <b>red</b>") == page.count("<img") == 17
    rows = csv.DictReader((tmp_path / "predictions.csv").read_text("utf-8-sig").splitlines())
    pairs = [(row["label"], row["answer"]) for row in rows if row["result"] == "1"]
    assert sorted(pairs) == [("none", "red")] * 17 + [("red", "red")] * 2
