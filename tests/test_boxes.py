"""A fixed camera's subjects in every command and format, and `--region` in every command."""

import csv
import io
import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import opentimelineio as otio
import pyarrow
import pytest
from footage import RATE, plain, room, write
from pyarrow import parquet

import gerund
from gerund.features.inputs import VideoInput
from gerund.tasks.cluster import Worker, WorkerConfig, keys_of
from gerund.tasks.session import Config, Session, _on_a_worker

RED, BLUE = ("red", 0, 2, 20, 140), ("blue", 0, 2, 340, 420)
# A box may leave out the first and the last tenth of a way.
RED_BOX, BLUE_BOX = (
    pytest.approx(box, abs=20) for box in ([20, 100, 170, 80], [340, 100, 130, 80])
)
LEFT, RIGHT = "0,0,240,240", "280,40,200,180"
FORCED = ("-a", "red, green, blue", "--forced-choice")
CALLS = {
    "label": ("label", *FORCED),
    "timeline": ("timeline", *FORCED),
    "search": ("search", "red"),
}


@pytest.fixture
def run(command, tiny_options, tmp_path, monkeypatch):
    """Runs a command beside a clip in which red walks, an empty one, and one with blue too."""
    monkeypatch.chdir(tmp_path)
    for name, walks in {"red": [RED], "empty": [], "both": [RED, BLUE]}.items():
        write(f"{name}.mp4", room(2, *walks))

    def printed(*call):
        done = command(*call, *tiny_options)
        assert done.code == 0, done.err
        return done.out

    return printed


def sheet(text):
    return [*csv.DictReader(io.StringIO(text))]


@pytest.mark.parametrize("name", CALLS)
def test_every_format_has_the_box(run, name):
    call = (*CALLS[name], "red.mp4", "empty.mp4")

    moving, still = json.loads(run(*call, "-f", "json"))
    run(*call, "-o", "both.parquet")
    run(*CALLS[name], "empty.mp4", "-o", "still.parquet")

    box = moving["box"]
    assert (box, still.get("box")) == (RED_BOX, None)
    assert [*map(json.loads, run(*call, "-f", "jsonl").splitlines())] == [moving, still]
    cells = [row["box"] for row in sheet(run(*call, "-f", "csv"))]
    assert cells == ["{},{},{},{}".format(*box), ""]
    assert parquet.read_table("both.parquet")["box"].to_pylist() == [box, None]
    assert parquet.read_schema("still.parquet") == parquet.read_schema("both.parquet")
    assert parquet.read_schema("still.parquet").field("box").type.value_type == pyarrow.int64()


@pytest.mark.parametrize(
    ("call", "headings"),
    [
        ("label red.mp4", "video action score duration warning error present"),
        ("label red.mp4 --sample=1", "video action score duration warning error seen present"),
        ("label --from=list.txt", "id video start end action score duration warning error present"),
        ("timeline red.mp4 --cut=cuts", "video action start end score clip"),
        ("timeline red.mp4 --cut=cuts --min-duration=9", "video action start end score clip"),
    ],
)
def test_the_box_moves_no_older_column(run, call, headings):
    Path("list.txt").write_text("red.mp4\n")

    first, *_ = run(*call.split(), *FORCED, "-f", "csv").splitlines()

    assert first.split(",") == [*headings.split(), "box"]


def test_a_manifests_rows_all_end_in_the_box(run, command, tiny_options):
    Path("list.txt").write_text("gone.mp4\nred.mp4\n")
    call = ("label", "--from=list.txt", "--sample=1", *FORCED, *tiny_options)

    rows = json.loads(command(*call, "-f", "json").out)
    command(*call, "-o", "out.parquet")

    assert [row["box"] for row in rows] == [None, RED_BOX]
    assert [*rows[0]] == [*rows[1]] == parquet.read_schema("out.parquet").names
    assert [*rows[0]][-3:] == ["explanation", "seen", "box"]


def test_a_timeline_without_segments_has_the_same_types(run):
    run(*CALLS["timeline"], "red.mp4", "-o", "some.parquet")
    run(*CALLS["timeline"], "red.mp4", "--min-duration=9", "-o", "none.parquet")

    assert parquet.read_schema("none.parquet") == parquet.read_schema("some.parquet")


def test_an_editors_clip_has_the_box(run):
    run(*CALLS["timeline"], "red.mp4", "empty.mp4", "-o", "out.otio")

    saved = otio.adapters.read_from_file("out.otio")
    moving, still = (clip.metadata["gerund"] for clip in saved.find_clips())

    assert ([*moving["box"]], [*still]) == (RED_BOX, ["score"])


def test_results_with_boxes_can_be_given_back(run):
    run(*CALLS["timeline"], "red.mp4", "-o", "times.csv")
    run(*CALLS["label"], "red.mp4", "-o", "labels.csv")
    (row,) = sheet(Path("labels.csv").read_text("utf-8-sig"))

    events = json.loads(run("evaluate", "times.csv", *FORCED, "-f", "json"))
    (again,) = sheet(run(*CALLS["label"], "--from=labels.csv", "--region", row["box"], "-f", "csv"))

    assert [(each["events"], each["touched"]) for each in events if each["action"] == "red"] == [
        (1, 1)
    ]
    assert again["action"] == "red"


def test_each_subject_has_its_own_box(recognizer):
    frames = room(2, RED, BLUE)

    assert [*recognizer("red, green").label(frames).box] == RED_BOX
    assert [*recognizer("blue, green").label(frames).box] == BLUE_BOX


def test_frames_bytes_and_a_part_get_a_box_as_a_file_does(recognizer, tmp_path):
    video, labeller = write(tmp_path / "a.mp4", frames := room(2, RED)), recognizer()
    longer = write(tmp_path / "b.mp4", np.concatenate([room(2, BLUE), frames]))

    for given in (video, video.read_bytes(), frames, gerund.Clip(longer, start=2)):
        prediction = labeller.label(given)
        assert (prediction.action, [*prediction.box]) == ("red", RED_BOX)
    assert [[*each.box] for each in labeller.timeline(frames)] == [RED_BOX]


def test_a_sample_has_the_box_of_what_it_saw(recognizer):
    frames = room(20, ("blue", 0, 2, 340, 420), ("red", 10, 12, 20, 140))

    prediction = recognizer(sample=1).label(frames)

    assert (prediction.action, prediction.seen, [*prediction.box]) == ("red", 2.5, RED_BOX)


@pytest.mark.parametrize("name", CALLS)
def test_a_region_hides_the_rest_and_boxes_stay_in_the_whole_pictures_pixels(run, name):
    (row,) = json.loads(run(*CALLS[name], "both.mp4", "--region", RIGHT, "-f", "json"))

    assert (row.get("action", "blue"), row["box"]) == ("blue", BLUE_BOX)


def test_a_search_of_keyframes_looks_in_the_region_and_has_no_box(run):
    def best(region):
        call = ("search", "red", "both.mp4", "--keyframes-only", "--region", region, "-f", "json")
        return json.loads(run(*call))[0]

    left, right = best("20,100,170,80"), best("340,100,130,80")

    assert (left["score"] > right["score"], left["box"]) == (True, None)


def test_export_looks_in_the_region(run):
    run("export", "both.mp4", *FORCED, "--region", RIGHT, "-o", "scores.npz")
    run("export", "both.mp4", "--region", RIGHT, "-o", "plain.npz")

    assert np.load("scores.npz")["scores"].argmax() == 2
    assert np.load("plain.npz")["motion_boxes"].tolist() == [BLUE_BOX]


@pytest.mark.parametrize("row", ["both.mp4,blue,,", "both.mp4,blue,0,2"])
def test_evaluate_looks_in_the_region_and_its_report_says_so(run, row):
    Path("truth.csv").write_text(f"path,action,start,end\n{row}\n")
    are_events = row.endswith("2")
    call = ("evaluate", "truth.csv", *FORCED[: 2 + are_events], "-f", "json", "--report=report")

    for region, is_right in ((LEFT, False), (RIGHT, True)):
        results = json.loads(run(*call, "--region", region))
        assert any(each["touched" if are_events else "top1"] for each in results) == is_right

    saved = json.loads(Path("report/run.json").read_text())
    assert (saved["options"] if are_events else saved)["region"] == [280, 40, 200, 180]
    assert f"region {RIGHT}" in Path("report/report.html").read_text()


@pytest.mark.heavy
def test_serve_looks_in_the_region(run, serve, monkeypatch):
    configs = []
    monkeypatch.setattr("gerund.web.app.serve", lambda *call: configs.append(call[-1]))
    run("serve", ".", "--region", RIGHT)
    client = serve(Path.cwd(), region=configs[0].region)
    video = client.videos()["both.mp4"]

    job = client.run("label", actions="red, green, blue", videos=[video])
    segments = client.run("timeline", actions="red, green, blue", video=video)["rows"]
    hit, *_ = client.run("search", query="blue")["rows"]

    assert [each["box"] for each in (*job["rows"], *segments, hit)] == [BLUE_BOX] * 3
    details = client.get(f"/api/videos/{video}").json()
    assert (details["size"], details["region"]) == ([480, 240], [280, 40, 200, 180])
    (row,) = sheet(client.get(f"/api/tasks/{job['id']}/labels.csv").text)
    assert [*map(int, row["box"].split(","))] == job["rows"][0]["box"]


def test_examples_are_seen_in_the_region_or_whole_if_it_does_not_fit(recognizer, tmp_path):
    frames, names = room(2, RED, BLUE), "red, green"
    examples = {
        "green": write(tmp_path / "same camera.mp4", frames),
        "red": write(tmp_path / "small.mp4", plain("red")),
    }

    untaught = recognizer(names, region=RIGHT).label(frames)
    taught = recognizer(names, region=RIGHT, examples=examples).label(frames)

    assert taught.action == "green"
    assert taught.score > {each.action: each.score for each in untaught.top}["green"]
    (tmp_path / "small.mp4").write_text("no video")
    with pytest.raises(gerund.UsageError, match=r"small\.mp4 cannot be read"):
        recognizer(names, region=RIGHT, examples=examples)


def test_export_has_each_subject_and_repeats_no_embedding(recognizer):
    walks = ("red", 8, 10, 20, 140), ("blue", 8, 10, 340, 420)

    arrays = recognizer().export([room(20, *walks)])

    times, boxes = arrays["motion_times"], arrays["motion_boxes"]
    before, after = times[np.isnan(boxes[:, 0])]
    assert [*before, *after] == pytest.approx([0, 8, 10, 20], abs=0.5)
    for is_own in (boxes[:, 0] < 240, boxes[:, 0] > 240):
        assert [times[is_own].min(), times[is_own].max()] == [before[1], after[0]]
    for name in ("appearance", "motion", "change"):
        kinds = ("embeddings", "times", "boxes", "rows")
        assert len({len(arrays[f"{name}_{kind}"]) for kind in kinds}) == 1


def test_a_sampled_export_claims_no_time_that_it_did_not_see(recognizer):
    arrays = recognizer(sample=2).export([plain("red", 20 * RATE)])

    assert arrays["motion_times"].tolist() == [[5, 7.5]]


def test_an_export_of_windows_keeps_to_their_grid_and_the_whole_picture(recognizer):
    arrays = recognizer().export([room(8, ("red", 3, 4, 20, 140))], windows=True)

    assert arrays["motion_times"].tolist() == [[0, 2.5], [2.5, 5], [5, 8]]
    assert np.isnan(arrays["motion_boxes"]).all()


@pytest.mark.parametrize("seconds", [2, 20])
def test_a_worker_finds_the_subjects_in_the_region(tiny, tmp_path, seconds, decoded, monkeypatch):
    monkeypatch.setenv("GERUND_CORES", "")  # A worker sets it.
    video = VideoInput.of(str(write(tmp_path / "a.mp4", room(seconds, RED, BLUE))))
    config = Config(models=tiny, device="cpu", region=RIGHT, cache=False)
    with Session(config) as session:
        pooler = session.ensemble().pooler()
        blank = replace(pooler.request, extractors=(), optional=())
        sent = pickle.loads(pickle.dumps((config, blank)))
        worker = Worker(WorkerConfig(lambda: _on_a_worker(*sent), keys_of(pooler.request), ".", 1))
        (found,) = pickle.loads(pickle.dumps(worker.extract([video])))
        (local,) = session.pool_each([video], pooler)
        decoded.clear()
        (remote,) = session.pool_each([replace(video, cache=found)], pooler)

    np.testing.assert_equal(remote.values, local.values)
    assert ([*remote.box], decoded) == (BLUE_BOX, [])
