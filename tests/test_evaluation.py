"""Protocols, figures and sweeps, on toy models."""

import csv
import io
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from footage import COLOURS, plain, write
from hypothesis import given
from hypothesis import strategies as st

import gerund
from gerund import Settings, UsageError
from gerund.descriptors.paper import sentences as sentence_classifier
from gerund.io.actions import action_list
from gerund.linalg import sparsified, top
from gerund.models import pool, registry
from gerund.tasks.evaluation.datasets import datasets
from gerund.tasks.evaluation.metrics import Run, figures, ranked, wilson
from gerund.tasks.evaluation.protocols import choose_protocols, published
from gerund.video.reader import VideoFile

UCF = datasets()["ucf101"]


def run_of(labels, ranks):
    labels, ranks = np.array(labels), np.array(ranks)
    answers = np.where(ranks == 1, labels, np.where(ranks == 0, -1, 9))
    return Run([0, 1], np.arange(len(labels)), labels, answers, 0.0 * ranks, ranks)


def test_the_figures_of_a_worked_case():
    found = figures([run_of([0, 0, 0, 0, 1], [1, 1, 5, 6, 0])])

    assert (found["top1"], found["top5"], found["mean_class"], found["no_vote"]) == (40, 60, 25, 20)
    assert (found["top1_std"], found["top1_low"], found["top1_high"]) == pytest.approx(
        (0, 11.76, 76.93), abs=0.01
    )


def test_runs_weigh_alike_and_their_spread_widens_the_interval():
    found = figures([run_of([0] * 10, [1] * 8 + [2] * 2), run_of([0] * 5, [1] * 3 + [2] * 2)])

    low, _ = wilson(0.7, 10)
    assert (found["top1"], found["top1_std"]) == (70, 10)
    assert found["top1_low"] == pytest.approx(70 - 100 * np.hypot(0.7 - low, 0.196), abs=0.01)


@given(st.integers(0, 2**32), st.integers(0, 6))
def test_a_rank_is_the_place_in_labels_ranking(seed, kept):
    random = np.random.default_rng(seed)
    scores = sparsified(random.integers(3, size=(9, 6)).astype(float), kept)
    right = random.integers(6, size=9)

    for row, column, answer, _, rank in zip(scores, right, *ranked(scores, right), strict=True):
        order = top(row, 0).tolist()
        assert answer == (order[0] if row.any() else -1)
        assert rank == (order.index(column) + 1 if row[column] else 0)


def protocols_of(dataset, actions=None, **choice):
    choice = {"classes": None, "runs": None, "split": None, "is_table": False} | choice
    return choose_protocols(actions or action_list(dataset.classes), dataset, **choice)


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("ucf101", [(101, 1), (50, 50), (20, 50), (34, 1)]),
        ("kinetics400", [(400, 1), (100, 50), (25, 50)]),
        ("hmdb51", [(51, 1), (22, 1)]),
    ],
)
def test_a_table_has_the_papers_protocols(name, table):
    assert [(p.classes, p.runs) for p in protocols_of(datasets()[name], is_table=True)] == table


@given(st.integers(0, 10**6), st.integers(2, 33), st.randoms())
def test_draws_depend_on_the_seed_and_not_on_the_order_of_the_classes(seed, size, random):
    def drawn(names, seed):
        actions = action_list(names)
        (protocol,) = protocols_of(UCF, actions, classes=size, runs=4, split="TruZe")
        return [{names[at] for at in run} for run in protocol.draw(actions, range(101), seed)]

    runs = drawn(UCF.classes, seed)

    assert [len(run & set(UCF.truze)) for run in runs] == [size] * 4
    assert runs == drawn(random.sample(UCF.classes, 101), seed) != drawn(UCF.classes, seed + 1)


def test_every_class_is_drawn_about_as_often_and_no_run_is_without_videos():
    actions, (protocol,) = action_list(UCF.classes), protocols_of(UCF, classes=20, runs=1000)

    counts = np.bincount(np.ravel(protocol.draw(actions, range(101), 0)))

    assert 150 < counts.min() < counts.max() < 250
    assert all(7 in run for run in replace(protocol, runs=9).draw(actions, {7}, 0))


def test_the_papers_figure_is_given_only_for_its_protocol_and_data():
    whole, fifty, _, truze = protocols_of(UCF, is_table=True)

    def shown(protocol, descriptors=("sentences",), videos=13_320):
        return [str(each) for each in published(UCF, protocol, descriptors, videos)]

    assert (shown(whole), shown(fifty, ("sentences", "objects"))) == (["30.8"], ["53.1 ± 3.9"])
    assert shown(truze, videos=4385) == ["40.1", "42.7 with i3D captions"]
    assert not shown(whole, videos=3783)
    assert not shown(whole, ("appearance",))
    assert not shown(replace(fifty, runs=5))


def test_a_sum_is_reported_with_its_parts_as_label_would_score_them(evaluate, paper, labelled):
    results = evaluate(labelled, method="paper").results

    assert [(each.method, each.part_of) for each in results] == [
        ("paper", None),
        ("objects", "paper"),
        ("sentences", "paper"),
    ]
    for result in results:
        answers = list(paper("blue, green, red", result.method).label_many(labelled))
        right = sum(f"/{each.action}/" in each.video for each in answers)
        assert (result.top1, result.videos, result.classes) == (100 * right / 4, 4, 3)
        assert (result.top1, result.mean_class) == (75, 83.3333)


def test_each_run_trains_its_own_classifier_and_scores_its_own_videos(
    evaluate, labelled, monkeypatch
):
    sizes, train = [], sentence_classifier.train
    monkeypatch.setattr(
        sentence_classifier, "train", lambda s, seed: sizes.append(len(s)) or train(s, seed)
    )

    (result,) = evaluate(labelled, method="sentences", classes=2, runs=20).results

    assert sizes == [2, 2, 2]
    assert (result.classes, result.runs, result.videos) == (2, 20, 4)
    assert 0 < result.top1_std < 20


def test_a_data_set_offers_all_its_classes_and_takes_labels_from_ids(evaluate, tmp_path, opened):
    ids = ["v_Archery_g01_c01", "v_HandStandPushups_g02_c03", "v_Fencing_g01_c01", "other"]
    (file := tmp_path / "a.json").write_text(json.dumps({v: [{"sentence": "red"}] for v in ids}))

    table = evaluate(dataset="UCF-101", method="sentences", captions=file, table=True, runs=2)

    assert [each.classes for each in table.results] == [101, 50, 20, 34]
    assert [table.results[at].videos for at in (0, 3)] == [3, 2]
    assert (table.counts.unlabelled, table.results[0].published, opened) == (1, (), [])


@pytest.fixture
def kinetics_trained(monkeypatch):
    def find(name):
        model = registry.find_model(name)
        return replace(model, labelled_data=("kinetics400",) * (model.kind == "video-text"))

    monkeypatch.setattr(pool, "find_model", find)


def test_what_a_model_was_trained_on_is_not_called_zero_shot(evaluate, tmp_path, kinetics_trained):
    for name in ("Archery", "Fencing"):
        (tmp_path / "ucf" / name).mkdir(parents=True)
        write(tmp_path / "ucf" / name / "a.mp4", plain("red"))

    whole, appearance, motion, both = evaluate(tmp_path / "ucf", dataset="ucf101").results
    truze = evaluate(tmp_path / "ucf", dataset="ucf101", split="truze").results
    own = evaluate(tmp_path / "ucf", method="motion").results

    assert [each.zero_shot for each in (whole, appearance, motion)] == [False, True, False]
    assert (both.zero_shot, both.zero_shot_basis) == (False, "without motion")
    assert whole.zero_shot_basis == "without motion"
    assert motion.zero_shot_basis == "on the 1 videos of unseen classes"
    assert [(each.zero_shot, each.videos) for each in truze] == [(True, 1)] * 4
    assert (own[0].zero_shot, own[0].zero_shot_top1) == (False, None)


def test_where_names_do_not_tell_the_strict_figure_is_given_too(
    evaluate, labelled, kinetics_trained
):
    whole, appearance, _, _ = evaluate(labelled).results

    assert (whole.zero_shot, whole.zero_shot_top1) == (None, appearance.top1)
    assert whole.strictly == "unknown; 75.0 without motion"


def test_a_sweep_reads_the_store_and_equals_separate_runs(evaluate, labelled, monkeypatch):
    actions = {colour: [f"It is {colour}.", "A wall."] for colour in COLOURS}
    evaluate(labelled, actions, "paper")
    monkeypatch.delattr(VideoFile, "read_frames")
    vary = {"objects-per-video": [1, 0], "objects_per_action": [1, 50]}

    swept = evaluate(labelled, actions, "paper", sweep=True)
    grid = evaluate(labelled, actions, "objects", vary=vary).results

    assert len(swept.varied_settings()) == 4
    assert swept.results[0].settings == Settings()
    assert len({each.no_vote for each in grid}) > 1
    for each in grid:
        assert evaluate(labelled, actions, "objects", settings=each.settings).results == (each,)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"classes": 4}, "from 2 to 3"),
        ({"classes": 2, "runs": 0}, "runs must be"),
        ({"split": "truze"}, "split of --dataset ucf101 or hmdb51"),
        ({"split": "test"}, "unknown split"),
        ({"table": True}, "needs a --dataset"),
        ({"dataset": "ucf"}, "choose from ucf101"),
        ({"dataset": "hmdb51"}, "no video has one of the classes"),
        ({"sweep": True}, "needs a method with objects or sentences"),
        ({"method": "objects", "vary": {"sentences_per_action": [1]}}, "has no effect"),
        ({"method": "objects", "vary": {"seed": [1]}}, "unknown setting"),
        ({"captions": "a.json"}, "a.json: No such file"),
    ],
)
def test_a_wrong_call_is_refused_before_any_video_is_opened(
    evaluate, labelled, opened, options, cause
):
    with pytest.raises(UsageError, match=cause):
        evaluate(labelled, **options)
    assert not opened


def test_the_command_counts_and_prints_every_format(command, labelled, tiny, tiny_options):
    shutil.copytree(labelled / "red", labelled / "purple")
    (labelled / "blue/empty.mp4").touch()
    call = ["evaluate", labelled, "-a", "red, green, blue, grey", "--engine=torch", *tiny_options]
    call += ["-m", "fast", "-m", "motion"]

    table, lines, sheet = (command(*call, "-f", each) for each in ("table", "jsonl", "csv"))

    counts = "Videos: 5 listed, 5 found, 1 unreadable, 4 scored, 2 unlabelled"
    rows = [json.loads(line) for line in lines.out.splitlines()]
    assert (table.code, table.out.splitlines()[0]) == (1, counts)
    assert table.out.splitlines()[3].split()[:6] == ["4", "classes", "fast", "4", "1", "75.0"]
    for told in (counts, "purple (2)", "all the same: grey", "empty.mp4: the file is empty"):
        assert told in lines.err
    assert {"method", "classes", "videos", "runs", "top1", "top1_std", "top5"} < set(rows[0])
    assert [(r["method"], float(r["top1"])) for r in csv.DictReader(io.StringIO(sheet.out))] == [
        (row["method"], row["top1"]) for row in rows
    ]
    in_python = gerund.evaluate(
        labelled, "red, green, blue, grey", ["fast", "motion"], models=tiny, engine="torch"
    )
    assert in_python.to_dicts() == rows
    assert "not in the form" in command(*call, "--vary", "10,20").err


@pytest.mark.parametrize(
    ("method", "parts"),
    [
        ("default", ["appearance", "motion", "without change"]),
        ("appearance+change", ["appearance"]),
    ],
)
def test_a_correction_is_measured_by_leaving_it_out(evaluate, labelled, method, parts):
    whole, *others = evaluate(labelled, method=method).results

    assert (whole.method, whole.part_of) == (method, None)
    assert [(each.method, each.part_of) for each in others] == [(name, method) for name in parts]


def test_the_sum_without_the_correction_lacks_what_it_knows(evaluate, tmp_path):
    (tmp_path / "red, sleeping").mkdir()
    write(tmp_path / "red, sleeping/a.mp4", plain("red"))

    # The toy models know neither verb, and a tie goes to the first.
    results = evaluate(tmp_path, ["red, running", "red, sleeping"]).results

    assert (results[0].top1, results[-1].top1) == (100, 0)


def test_each_sum_of_best_has_a_figure_without_the_taught_model(tiny, labelled):
    models = tiny | {"detail": tiny["appearance"]}

    results = gerund.evaluate(labelled, method="best", models=models, engine="torch").results

    bases = {each.method: each.zero_shot_basis for each in results}
    assert bases["best"] == bases["without change"] == "without motion"
