"""`teach`, and its file in every command."""

import json
import shutil

import numpy as np
import pytest
from footage import plain, sequence, write
from hypothesis import given
from hypothesis import strategies as st
from own import Colour
from safetensors import safe_open
from safetensors.numpy import save_file

import gerund
from gerund import UsageError
from gerund.io.actions import NONE
from gerund.scoring.examples import Examples
from gerund.scoring.pooling import Pooled
from gerund.tasks.detector import read_detector
from gerund.tasks.examples import _sources
from gerund.tasks.teach import _thresholds, folds_of

SHOWN = {"alpha": "red", "beta": "blue", "none": "green"}


@pytest.fixture
def examples(tmp_path):
    """The names mean nothing, so only a detector can get them right."""
    for name, colour in SHOWN.items():
        (folder := tmp_path / "secret examples" / name).mkdir(parents=True)
        for count in range(5, 10):
            write(folder / f"{count}.mp4", plain(colour, count + 10))
    return tmp_path / "secret examples"


@pytest.fixture
def taught(examples, tmp_path, tiny):
    def teach(**options):
        return gerund.teach(examples, tmp_path / "a.gerund", **{"models": tiny} | options)

    return teach


@pytest.fixture
def detector(taught, examples, tiny, tmp_path, monkeypatch):
    """As on another machine: without the clips or the store, and with the models elsewhere."""
    file = taught().detector
    shutil.move(examples, tmp_path / "moved")
    gerund.store.clear_store()
    return {"detector": file, "models": tiny}


def test_a_detector_answers_as_its_examples_do(taught, examples, clips, tiny):
    direct = gerund.Recognizer("alpha, beta", examples=examples, models=tiny).label_many(clips)

    saved = [*gerund.Recognizer(detector=taught().detector, models=tiny).label_many(clips)]

    assert [each.action for each in saved] == ["beta", None, "alpha"]
    assert [each.score for each in saved] == pytest.approx([e.score for e in direct], abs=0.01)


def test_every_command_takes_a_detector(command, detector, tiny_options, clips, tmp_path):
    def rows(*call):
        done = command(*call, f"--detector={detector['detector']}", *tiny_options, "-fjsonl")
        assert done.code == 0, done.err
        return [*map(json.loads, done.out.splitlines())]

    long = write(tmp_path / "long.mp4", sequence(("green", 125), ("blue", 125), ("green", 125)))
    (table := tmp_path / "a.csv").write_text("path,action,start,end\nlong.mp4,beta,5,10")
    shutil.copytree(tmp_path / "moved", tmp_path / "tested")
    shutil.copy(clips / "red.mp4", tmp_path / "tested/alpha")
    arrays = gerund.export(clips, **detector)

    assert [row["action"] for row in rows("label", clips)] == ["beta", None, "alpha"]
    assert [(r["action"], r["start"], r["end"]) for r in rows("timeline", long)] == [
        ("beta", 5, 10)
    ]
    assert [(r["start"], r["end"]) for r in rows("search", "Beta", long, "--top=1")] == [(5, 10)]
    assert [row["events"] for row in rows("evaluate", table)] == [0, 1, 1]
    assert gerund.evaluate_events(table, **detector).overall().at[0.5].f1 == 100
    assert gerund.evaluate(tmp_path / "tested", **detector).counts.scored == 1  # No example is.
    assert arrays["actions"].tolist() == ["alpha", "beta"]


def test_examples_sharpen_a_search(examples, tiny, clips):
    given = {"alpha": examples / "alpha", None: [examples / "beta", examples / "none"]}

    first, second, _ = gerund.search("alpha", clips, examples=given, models=tiny)

    assert first.video == str(clips / "red.mp4")
    assert first.score > 0.5 > second.score


def test_the_file_holds_only_numbers_and_names(taught, tmp_path, tiny):
    file = taught(region="0,0,16,16", strictness=0.7).detector

    with safe_open(file, "numpy") as opened:
        card = json.loads(opened.metadata()["card"])
        shapes = {name: opened.get_slice(name).get_shape() for name in opened.offset_keys()}

    # This is format 1. Four frames and the flow make up most of `change`.
    assert shapes == {
        "labels": [15],
        "sources": [15],
        "overhangs": [15, 2],
        "features/appearance": [15, 32],
        "features/motion": [15, 32],
        "features/change": [15, 4 * 32 + 240 + 6],
    }
    assert (card["region"], card["strictness"]) == ([0, 0, 16, 16], 0.7)
    assert not any(part in json.dumps(card) for part in ("secret", ".mp4", "/"))
    recognizer = gerund.Recognizer(detector=file, models=tiny)
    assert recognizer._ensemble.view.region == (0, 0, 16, 16)
    assert recognizer._labeller.rule.strictness == 0.7


def test_the_command_reports_each_action_and_names_a_mislabelled_example(
    command, examples, tiny_options, tmp_path
):
    write(examples / "alpha/odd.mp4", plain("blue"))
    call = ["teach", "--examples", examples, "--output", tmp_path / "a.gerund", *tiny_options]

    printed, report = command(*call).out, json.loads(command(*call, "--json").out)

    figures = {each["action"]: (each["precision"], each["recall"]) for each in report["figures"]}
    assert figures["alpha"] == (100, pytest.approx(500 / 6, abs=0.01))
    assert figures["beta"] == (pytest.approx(500 / 6, abs=0.01), 100)
    assert [(s["video"], s["looks_like"]) for s in report["suspects"]] == [
        (str(examples / "alpha/odd.mp4"), "beta")
    ]
    assert "odd.mp4: given as alpha, looks like beta" in printed


def test_a_videos_windows_never_vouch_for_each_other(tiny, tmp_path):
    write(tmp_path / "a.mp4", sequence(("red", 250), ("blue", 250)))
    (table := tmp_path / "a.csv").write_text("path,action,start,end\na.mp4,alpha,0,10")

    result = gerund.teach(table, tmp_path / "a.gerund", models=tiny)

    assert (result.videos, result.figures[0].examples, result.figures[0].recall) == (1, 4, 0)


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(NONE, 2)), min_size=1))
def test_no_source_is_split_across_folds(rows):
    sources, labels = np.array(rows).T

    folds = folds_of(Examples(labels, Pooled({}), sources, np.zeros((len(rows), 2))))

    assert len({*zip(sources, folds, strict=True)}) == len({*sources})
    assert len({*folds}) == min(len({*sources}), 5)


def test_clips_that_were_cut_from_one_video_are_one_source(tmp_path):
    source = str(write(tmp_path / "door.mp4", plain("red", 100)))
    cut = gerund.cut([gerund.Hit(source, at, at + 1, 1) for at in (0, 2)], tmp_path / "cut")

    numbers = _sources([*map(str, cut), source, "a/1.mp4", "b/1.mp4"]).tolist()

    assert len({*numbers[:3]}) == 1
    assert len({*numbers}) == 3


def test_a_threshold_is_the_lowest_that_reaches_the_precision(caplog):
    actions = gerund.io.actions.action_list("a, b, c")
    labels, answers = np.array([0, 0, 0, NONE, NONE, 1, NONE]), np.array([0, 0, 0, 0, 0, 1, 2])
    scores = np.array([0.9, 0.8, 0.7, 0.6, 0.55, 0.6, 0.9])

    assert _thresholds(actions, labels, answers, scores, 0.9) == pytest.approx((0.65, 0, 0))
    assert _thresholds(actions, labels, answers, scores, 0.7) == pytest.approx((0.575, 0, 0))
    assert "no threshold reaches a precision of 0.9 for: c" in caplog.text


def rewritten(file, version="1", arrays=(), **changes):
    with safe_open(file, "numpy") as opened:
        card = json.loads(opened.metadata()["card"]) | changes
        tensors = {name: opened.get_tensor(name) for name in opened.offset_keys()} | dict(arrays)
    save_file(tensors, other := f"{file}2", {"gerund-detector": version, "card": json.dumps(card)})
    return other


def test_thresholds_hold_in_labels_and_timelines_until_a_strictness_is_given(detector, tmp_path):
    video = write(tmp_path / "two.mp4", sequence(("red", 250), ("blue", 250)))
    strict = detector | {"detector": rewritten(detector["detector"], thresholds=[1, 0])}

    recognizer, overruled = (gerund.Recognizer(**strict, strictness=each) for each in (None, 0.5))

    assert recognizer.label(plain("red")).action is None
    assert recognizer.label(video).action == "beta"
    assert [each.action for each in recognizer.timeline(video).segments] == ["beta"]
    assert [each.action for each in overruled.timeline(video).segments] == ["alpha", "beta"]


def test_more_examples_join_a_detector(detector, clips, tmp_path):
    gerund.teach({"alpha": clips / "red.mp4"}, tmp_path / "b.gerund", **detector)

    more = read_detector(tmp_path / "b.gerund")

    assert (len(more.examples.labels), len({*more.examples.sources}), len(more.contents)) == (
        16,
    ) * 3


def test_a_descriptor_of_ones_own_is_given_again(tiny, clips, tmp_path):
    options, file = {"descriptors": Colour, "models": tiny}, tmp_path / "a.gerund"
    gerund.teach({"blue": clips / "red.mp4"}, file, "red, blue", "default+colour", **options)

    recognizer = gerund.Recognizer(detector=file, forced_choice=True, **options)

    assert recognizer.label(clips / "red.mp4").action == "blue"
    with pytest.raises(UsageError, match="taught with your descriptor colour"):
        gerund.Recognizer(detector=file, models=tiny)


def test_what_does_not_go_with_a_detector_is_refused(detector, clips, tmp_path):
    file = detector["detector"]
    (tmp_path / "cut.gerund").write_bytes(open(file, "rb").read(2000))  # noqa: SIM115

    for options, cause in [
        ({"actions": "a, b"}, "has its own actions"),
        ({"method": "fast"}, "taught with default"),
        ({"language": "de"}, "its own language"),
        ({"models": {}}, "another model for appearance; give that one with --model appearance="),
        ({"detector": None}, "name the actions"),
        ({"detector": tmp_path / "gone.gerund"}, "gone.gerund: No such file"),
        ({"detector": tmp_path / "cut.gerund"}, "is damaged"),
        ({"detector": clips / "red.mp4"}, "no detector"),
    ]:
        with pytest.raises(UsageError, match=cause):
            gerund.Recognizer(**detector | options)
    for changes, cause in [
        ({"version": "2"}, "a newer gerund wrote it"),
        ({"arrays": {"labels": np.full(15, 2, np.int32)}}, "is damaged"),
        ({"arrays": {"features/motion": np.full((15, 32), np.nan, np.float16)}}, "is damaged"),
        ({"thresholds": [0.5]}, "is damaged"),
    ]:
        with pytest.raises(UsageError, match=cause):
            gerund.Recognizer(**detector | {"detector": rewritten(file, **changes)})
    with pytest.raises(UsageError, match="not among the detector's actions: alpha, beta"):
        gerund.search("gamma", clips, **detector)


def test_a_detector_never_replaces_another_kind_of_file(examples, clips, taught):
    with pytest.raises(UsageError, match=r"must end in \.gerund"):
        gerund.teach(examples, clips / "red.mp4")
    with pytest.raises(UsageError, match="cannot hold objects and sentences"):
        taught(method="paper")
