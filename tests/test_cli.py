import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from awkward import TRUNCATED, UNREADABLE

from gerund.tasks.label import Labeller

ACTIONS = ("--actions", "red, green, blue")


@pytest.fixture
def label(command, recognizer, tiny_options, clips, monkeypatch):
    recognizer()  # so that no test sees the notices of the first conversion
    monkeypatch.chdir(clips.parent)
    return lambda *arguments: command("label", *arguments, *tiny_options, "--forced-choice")


def test_the_table(label):
    code, out, err = label("clips", *ACTIONS, "--top", "2")

    lines = [line.split() for line in out.splitlines()]
    assert (code, err, len(lines)) == (0, "", 7)
    assert lines[0] == ["Score", "Action", "Video"]
    assert [line[1:] for line in lines[1::2]] == [
        [colour, f"clips/{colour}.mp4"] for colour in ("blue", "green", "red")
    ]


def test_every_format_says_the_same(label):
    rows = [json.loads(line) for line in label("clips", *ACTIONS, "-f", "jsonl").out.splitlines()]
    sheet = csv.DictReader(io.StringIO(label("clips", *ACTIONS, "-f", "csv", "--top", "9").out))

    assert json.loads(label("clips", *ACTIONS, "-f", "json").out) == rows
    assert list(rows[0]) == ["video", "action", "score", "top", "duration"]
    assert [(r["video"], r["action"], float(r["score"]), r["action_3"]) for r in sheet] == [
        (r["video"], r["action"], r["score"], r["top"][2]["action"]) for r in rows
    ]


def test_each_bad_file_gets_one_line_and_the_batch_goes_on(label):
    for name, (make, _) in UNREADABLE.items():
        make(Path(name).absolute())

    code, out, err = label(*UNREADABLE, "clips/red.mp4", *ACTIONS, "-f", "jsonl")

    *failures, last = map(json.loads, out.splitlines())
    assert (code, last["action"]) == (1, "red")
    assert [list(row) for row in failures] == [["video", "error"]] * len(UNREADABLE)
    assert err.splitlines() == [f"gerund: {row['video']}: {row['error']}" for row in failures]


def test_a_partly_read_file_is_labelled_with_a_warning(label):
    TRUNCATED["half.avi"](Path("half.avi"))

    code, out, err = label("half.avi", *ACTIONS, "-f", "jsonl")

    assert code == 0
    assert {"action", "warning"} <= set(json.loads(out))
    assert err.startswith("gerund: half.avi: warning: the file is cut off")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["clips"], "name the actions"),
        (["clips", *ACTIONS, "--actions", "x, y"], "one --actions"),
        (["clips", "--actions-file", "gone.txt"], "gone.txt: No such file"),
        (["clips", "--actions-file", "clips"], "clips: Is a directory"),
        (["clips", "--actions", "красный, синий"], "--language"),
        (["clip", *ACTIONS], "clip: no such file or folder"),
        (["clips", *ACTIONS, "--method", "slow"], "choose from default"),
        (["clips", *ACTIONS, "--device", "cuda:77"], "finds no cuda:77"),
        (["clips", *ACTIONS, "--device", "mps", "--engine", "openvino"], "runs on the cpu"),
        (["clips", *ACTIONS, "--model", "xclip-base"], "needs its role"),
        (["clips", *ACTIONS, "--top", "0"], "--top"),
        (["clips", *ACTIONS, "--format", "xml"], "jsonl"),
        (["clips", *ACTIONS, "-o", "gone/out.csv"], "cannot write to gone/out.csv"),
        (["clips", *ACTIONS, "-o", "clips"], "Is a directory"),
        (["clips", *ACTIONS, "-o", "clips/red.mp4"], "a video's name"),
    ],
)
def test_a_wrong_call_exits_2_with_its_cause(label, arguments, cause):
    code, out, err = label(*arguments)

    assert (code, out) == (2, "")
    assert cause in err


def test_another_language_runs_without_motion(label):
    call = ("clips/red.mp4", "--actions", "red, синий", "--language", "ru", "-f", "json")

    assert json.loads(label(*call).out) == json.loads(label(*call, "-m", "appearance").out)


@pytest.mark.parametrize("output_format", ["table", "json", "jsonl", "csv"])
def test_names_cannot_steer_a_terminal(label, output_format):
    name = os.fsdecode(b"\x1b[2J\xc2\x9b\xe2\x80\xae[bold]\r\xff.mp4")
    Path("clips/red.mp4").rename(name)
    Path(f"bad{name}").touch()

    _, out, err = label(name, f"bad{name}", "-a", "red\x1b[2J\x07, blue", "-f", output_format)

    assert (out + err).replace("\n", "").isprintable()
    assert "[bold]" in out
    if output_format == "json":
        assert json.loads(out)[0]["video"] == name


def test_names_stay_text_in_a_spreadsheet(label):
    Path("clips/red.mp4").rename("=1+1;=2.mp4")

    label("=1+1;=2.mp4", "-a", "@red, -blue, +grün", "--top", "3", "--output", "out.csv")

    (row,) = csv.DictReader(io.StringIO(Path("out.csv").read_text("utf-8-sig")))
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert row["video"] == "'=1+1;=2.mp4"
    assert {row["action"], row["action_2"], row["action_3"]} == {"'@red", "'-blue", "'+grün"}


def test_the_output_never_replaces_an_input(label):
    Path("actions.csv").write_text("red\nblue\n")

    assert label("clips", "--actions-file", "actions.csv", "-o", "./actions.csv").code == 2
    assert Path("actions.csv").read_text() == "red\nblue\n"


def test_earlier_results_outlive_an_interrupted_run(label, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    assert label("clips", *ACTIONS, "-o", "out.json").code == 0
    monkeypatch.setattr(Labeller, "predict", interrupt)

    assert label("clips", *ACTIONS, "-o", "out.json").code == 130
    assert len(json.loads(Path("out.json").read_text())) == 3
    assert sorted(os.listdir()) == ["clips", "out.json"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_under_the_output_is_one_line(label):
    assert label("clips", *ACTIONS, "-o", "/dev/full") == (
        1,
        "",
        "gerund: No space left on device\n",
    )


def test_cache_shows_and_clears(label, command):
    label("clips", *ACTIONS)

    assert "Videos           3 " in command("cache").out
    assert "Converted model  tiny-siglip" in command("cache", "show").out
    assert command("cache", "clear").code == 0
    assert "Videos           0 " in command("cache").out


def test_clearing_spares_what_is_not_gerunds(command, tmp_path, monkeypatch):
    monkeypatch.setenv("GERUND_CACHE", str(tmp_path))
    for folder in ("models", "gerund-models/some-model-v1"):
        (tmp_path / folder).mkdir(parents=True)

    assert command("cache", "clear", "--models").code == 0
    assert os.listdir(tmp_path) == ["models"]


def test_models_are_listed_with_their_training_data(command):
    assert "kinetics400" in command("models").out


def test_help_imports_nothing_heavy():
    call = [sys.executable, "-X", "importtime", "-m", "gerund", "label", "--help"]
    done = subprocess.run(call, capture_output=True, text=True, check=True)

    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "av", "torch", "openvino", "huggingface_hub"}
