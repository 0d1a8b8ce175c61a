"""Inputs that come one at a time, and failures that come late."""

import csv
import errno
import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from queue import SimpleQueue

import own
import pytest
from footage import COLOURS, sequence, write

import gerund
from gerund.io import clips as cutting
from gerund.video import identity

OWN = ("--actions=red,green,blue", f"--descriptor={own.__file__}:Colour", "--method=colour")


@pytest.fixture
def colours(monkeypatch):
    monkeypatch.setattr(identity, "SETTLING_SECONDS", -1)
    return gerund.Recognizer("red, green, blue", "colour", descriptors=own.Colour)


@pytest.mark.parametrize("ask", ["label_many", "follow"])
def test_the_next_input_may_wait_for_the_last_answer(colours, clips, ask):
    names, asked = [*COLOURS] * 2, SimpleQueue()  # The second time, they are stored.
    answers = getattr(colours, ask)(iter(lambda: asked.get(timeout=60), None))

    for name in names:
        asked.put(clips / f"{name}.mp4")
        assert next(each for each in answers if hasattr(each, "action")).action == name
    asked.put(None)


def test_the_command_answers_each_line_before_the_next(clips):
    call = [sys.executable, "-m", "gerund", "label", "--from=-", "-fjsonl", *OWN]
    with subprocess.Popen(
        call, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        for name, action in [("gone", None), *zip(COLOURS, COLOURS, strict=True)]:
            print(clips / f"{name}.mp4", file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["action"] == action


def test_an_error_in_the_iterator_comes_after_the_answers_so_far(colours, clips):
    def videos():
        yield from sorted(clips.iterdir())
        raise ConnectionError

    answers = []
    with pytest.raises(ConnectionError):
        answers.extend(each.action for each in colours.label_many(videos()))
    assert answers == ["blue", "green", "red"]


def test_a_run_that_fails_midway_keeps_its_rows_and_the_earlier_file(command, clips, monkeypatch):
    (listed := clips / "list.csv").write_text(f'id,path\n1,{clips}/red.mp4\n2,"open\n')
    (output := clips / "out.json").write_text("earlier")
    with listed.open() as piped:
        monkeypatch.setattr(sys, "stdin", piped)
        done = command("label", "--from=-", *OWN, "-o", output)

    (row,) = json.loads((clips / "out.unfinished.json").read_text())
    assert (done.code, row["action"], output.read_text()) == (2, "red", "earlier")
    assert "out.unfinished.json" in done.err


@pytest.fixture
def open_in_excel(monkeypatch):
    """As on Windows, these two cannot be replaced."""
    replace = Path.replace

    def refuse(partial, target):
        if target.name in ("out.csv", "results.csv") and target.exists():
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(partial, target)

    monkeypatch.setattr(Path, "replace", refuse)


def test_results_that_cannot_replace_their_file_are_kept_beside_it(command, clips, open_in_excel):
    (clips / "out.csv").write_text("earlier")

    done = command("label", clips, *OWN, "-o", clips / "out.csv")

    assert (done.code, len((clips / "out_2.csv").read_text().splitlines())) == (1, 4)
    assert "out_2.csv instead" in done.err


def test_a_report_that_cannot_be_replaced_loses_no_figure(
    command, labelled, tmp_path, open_in_excel
):
    call = ("evaluate", labelled, *OWN, "--report", report := tmp_path / "report")
    first, second = command(*call), command(*call)

    assert (first.code, second.code, second.out) == (0, 1, first.out)
    assert (report / "results_2.csv").read_text() == (report / "results.csv").read_text()


def test_a_full_disk_for_the_clips_loses_no_segment(command, clips, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(cutting, "write_clip", fail)

    done = command("timeline", clips, *OWN, "--cut", tmp_path / "cuts", "-o", tmp_path / "out.csv")

    rows = [*csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())]
    assert (done.code, [row["clip"] for row in rows]) == (1, [""] * 3)
    assert os.listdir(tmp_path / "cuts") == []


def test_a_source_that_is_gone_keeps_its_place_in_a_sequence(colours, clips, tmp_path, caplog):
    timelines = [*map(colours.timeline, sorted(clips.iterdir()))]
    (clips / "green.mp4").unlink()

    gerund.save(timelines, tmp_path / "all.otio")

    assert all(f'"name": "{name}"' in (tmp_path / "all.otio").read_text() for name in COLOURS)
    assert "green.mp4: no such file" in caplog.text


STOPPED_WHILE_CUTTING = """
import os, signal
from gerund.cli import app
from gerund.io import clips

clips.write_clip = lambda *_: os.kill(os.getpid(), signal.SIGTERM)
app.main()
"""


def test_sigterm_leaves_no_partial_file(tmp_path):
    video = write(tmp_path / "a.mp4", sequence(("red", 50)))
    call = ["timeline", video, *OWN, "--cut", tmp_path, "-o", tmp_path / "out.csv"]

    done = subprocess.run([sys.executable, "-c", STOPPED_WHILE_CUTTING, *call])

    assert (done.returncode, os.listdir(tmp_path)) == (128 + signal.SIGTERM, ["a.mp4"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("evaluate labelled --list rep/predictions.csv --report rep", "also an input"),
        ("evaluate rep/predictions.csv --report ./rep", "also an input"),
        ("evaluate labelled --report rep -o rep/run.json", "a file of the report"),
        ("label --from - -o rep/predictions.csv", "also an input"),
        ("label labelled -o out.otio", "writes no .otio"),
        ("label labelled -o out.xlsx", "writes no .xlsx"),
        ("timeline labelled -o out.aaf -f csv", "writes no .aaf"),
        ("evaluate labelled -o out.html", "writes no .html"),
    ],
)
def test_an_output_that_would_do_harm_is_refused(command, labelled, monkeypatch, call, message):
    monkeypatch.chdir(labelled.parent)
    command("evaluate", "labelled", *OWN, "--report", "rep")
    before = Path("rep/predictions.csv").read_bytes()
    with open("rep/predictions.csv") as piped:
        monkeypatch.setattr(sys, "stdin", piped)
        done = command(*call.split(), *OWN)

    assert (done.code, message in done.err) == (2, True), done.err
    assert Path("rep/predictions.csv").read_bytes() == before
