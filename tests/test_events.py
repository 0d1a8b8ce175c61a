"""`evaluate` against time stamps, from the table to the report."""

import csv
import io
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from footage import plain, sequence, write
from own import Colour
from test_report import rows_of, tags_of

import gerund
from gerund import UsageError, VideoError
from gerund.tasks.evaluation.events.truth import Event, read_annotations

HEADING = "path,action,start,end\n"
# The film is red until 5 s and then blue until 10 s. The last two rows are off on purpose.
TABLE = f"{HEADING}film.mp4,red,0,2\nfilm.mp4,red,2.5,5\nfilm.mp4,blue,7,10\nred.mp4,none,,\n"


@pytest.fixture(autouse=True)
def footage(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("film.mp4", sequence(("red", 125), ("blue", 125)))
    write("red.mp4", plain("red", 50))
    Path("times.csv").write_text(TABLE)


@pytest.fixture
def events(tiny):
    def run(rows=None, actions=None, method="fast", **options):
        if rows is not None:
            Path("times.csv").write_text(HEADING + rows)
        defaults = {"models": tiny, "engine": "torch", "forced_choice": "strictness" not in options}
        return gerund.evaluate_events("times.csv", actions, method, **(defaults | options))

    return run


@pytest.fixture
def typed(command, tiny_options):
    return lambda *arguments: command(*arguments, *tiny_options, "--engine=torch", "-mfast")


def bouts(text, actions=None):
    Path("times.csv").write_bytes(text.encode())
    truth = read_annotations("times.csv", (), actions, "en")
    return {each.video: [*each.bouts] for each in truth.videos}


def test_the_figures_of_a_film(events):
    found = events()

    blue, red, both = found.results
    assert found.events == {
        "film.mp4": (Event("red", 0, 5), Event("blue", 7, 10)),
        "red.mp4": (),
    }
    assert (blue.action, blue.start_bias) == ("blue", pytest.approx(-2, abs=0.05))
    assert [each.recall for each in blue.at.values()] == [100, 100, 100, 0]
    assert (red.segments, red.false_alarms, red.event_free_videos_with_alarm) == (2, 1, 1)
    assert (found.seconds, both.false_alarms_per_hour, both.at[0.5].f1) == (12, 300, 80)
    assert found.overall() == both
    assert events(gap=0.5).overall().events == 3


@pytest.mark.parametrize(
    ("made_with", "followed_with"),
    [
        ({"forced_choice": True}, {"min_duration": 3}),
        ({"forced_choice": True}, {"region": (0, 0, 32, 48)}),
        ({"strictness": 0.001}, {}),
        ({"strictness": 0.001, "multi_label": True}, {}),
        ({"forced_choice": True, "language": "de"}, {}),
        ({"forced_choice": True, "examples": {"green": "example.mp4"}}, {}),
    ],
)
def test_the_segments_are_those_of_timeline(events, tiny, made_with, followed_with):
    write("example.mp4", plain("red", 7))
    write("red.mp4", np.concatenate([plain("green", 50)[:, :, :32], plain("red", 50)], axis=2))
    actions = {"red": [], "green": [], "blue": "The whole wall is blue, as blue as the sea."}

    found = events(None, actions, ["fast", "default"], **made_with, **followed_with)

    for method, timelines in found.timelines.items():
        recognizer = gerund.Recognizer(actions, method, models=tiny, engine="torch", **made_with)
        expected = [recognizer.timeline(v, **followed_with) for v in ("film.mp4", "red.mp4")]
        assert [*timelines] == expected
        assert found.overall(method).segments == sum(map(len, expected)) > 0


def test_the_command_judges_the_rows_that_timeline_prints(typed):
    options = ("-a", "red, green, blue", "--forced-choice", "--min-duration=3", "-fjsonl")

    done = typed("evaluate", "times.csv", *options, "--report", "report")

    printed = map(json.loads, typed("timeline", "film.mp4", "red.mp4", *options).out.splitlines())
    judged = rows_of(Path("report/predictions.csv"))
    keys = ("video", "action", "start", "end", "score")
    assert [[row[k] for k in keys] for row in judged] == [
        [str(r[k]) for k in keys] for r in printed
    ]
    assert [(row["outcome"], row["true_start"]) for row in judged] == [
        ("matched", "0.0"),
        ("matched", "7.0"),
    ]
    assert (done.code, len(done.out.splitlines())) == (0, 4)


def test_every_format_has_the_figures(typed, events):
    call = ("evaluate", "times.csv", "--forced-choice", "--iou=0.65", "--precision=0.5", "--gap=0")
    expected = events(iou=0.65, precision=0.5, gap=0).to_dicts()

    table, as_json, as_csv = (typed(*call, "-f", each).out for each in ("table", "json", "csv"))

    assert json.loads(as_json) == expected
    assert [row["f1@0.3"] for row in csv.DictReader(io.StringIO(as_csv))] == [
        str(row["f1@0.3"]) for row in expected
    ]
    assert "Footage: 0:12.0, with 3 true events" in table
    assert re.search(r"\(all\) +3 +3 +3 +1 +300\.0 +1 of 1\n", table)
    assert "a precision of 50% at IoU 0.65" in table
    assert re.search(r"blue +none reaches it", table)


def test_more_and_fewer_actions_than_the_table_names(events, caplog):
    found = events(actions=iter(["Blue", "green"]))

    assert [(each.action, each.events) for each in found.results] == [
        ("Blue", 1),
        ("green", 0),
        (None, 1),
    ]
    assert found.results[1].at[0.1].recall is None
    assert 'count as "none": red (2)' in caplog.text
    assert "all false alarms: green" in caplog.text


def test_footage_with_no_event_gives_the_false_alarms(events):
    overall = events("red.mp4,none,,\n", "red, blue").overall()

    assert (overall.events, overall.false_alarms_per_hour, overall.threshold) == (0, 1800, None)


def test_each_method_gets_only_the_descriptors_that_it_has(events):
    found = events(method=["fast", "colour"], descriptors=Colour)

    assert [found.overall(method).touched for method in ("fast", "colour")] == [2, 2]


def test_captions_go_only_to_the_method_that_reads_them(events, tiny, tiny_paper):
    said = {"timestamps": [[0, 5], [5, 10]], "sentences": ["blue wall", "red wall"]}
    Path("said.json").write_text(json.dumps({"film": said}))
    options = {"captions": "said.json", "models": tiny | tiny_paper, "report": "report"}

    found = events("film.mp4,red,0,5\nfilm.mp4,blue,5,10\n", None, ["fast", "sentences"], **options)

    assert [found.overall(method).at[0.5].matched for method in found.timelines] == [2, 0]
    assert "missed by sentences" in Path("report/report.html").read_text()


def test_a_video_that_is_an_example_is_left_out(events, caplog):
    shutil.copy("red.mp4", "copy.mp4")

    assert [*events(examples={"red": ["copy.mp4"]}).events] == ["film.mp4"]
    assert "also examples, and are left out: 1" in caplog.text


def test_what_cannot_be_scored_is_counted_and_named(typed):
    Path("broken.mp4").write_text("no video")
    shutil.copy("film.mp4", "frames.mp4")
    rows = "gone.mp4,red,0,1\ngone.mp4,red,3,4\nbroken.mp4,red,0,1\nframes.mp4,red,125,250\n"
    Path("times.csv").write_text(f"{HEADING}{rows}film.mp4,blue,5,14\nred.mp4,,,\n")

    done = typed("evaluate", "times.csv", "--forced-choice", "-fjson", "--report=report")

    overall = json.loads(done.out)[-1]
    counts = [overall[key] for key in ("listed", "found", "unreadable", "scored", "unlabelled")]
    assert (done.code, counts) == (1, [4, 3, 2, 1, 1])
    assert (overall["events"], overall["seconds"], overall["matched@0.7"]) == (1, 10, 1)
    assert "ends at 14 s is cut at the video's end, 10 s" in done.err
    reasons = {row["video"]: row["reason"] for row in rows_of(Path("report/skipped.csv"))}
    assert [*reasons] == ["broken.mp4", "frames.mp4", "gone.mp4", "red.mp4"]
    assert "starts at 125 s, past the video's end at 10 s" in reasons["frames.mp4"]


def test_with_nothing_to_score_there_are_no_figures(events):
    with pytest.raises(UsageError, match="none of the 1 listed videos was found"):
        events("gone.mp4,red,0,1\n", "red, blue")
    with pytest.raises(VideoError, match="no video could be scored"):
        events("red.mp4,red,30,40\n", "red, blue")


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADING}film.mp4,red,1.5,62\n./film.mp4,Red,70,71\nfilm.mp4,none,62,70\n",
        "Falls\r\n\r\nEvent;Video;Onset;Offset\r\nred;film.mp4;1,5;1:02\r\nred;film;1:10;1:11\r\n",
        "file\tlabel\tend_ms\tstart_ms\nfilm.mp4\tred\t62000\t1500\nfilm.mp4\tred\t71000\t70000\n",
    ],
)
def test_a_table_as_people_save_it(text):
    assert bouts(text) == {"film.mp4": [Event("red", 1.5, 62), Event("red", 70, 71)]}


def test_rows_may_overlap(caplog):
    found = bouts(f"{HEADING}film.mp4,red,0,5\nfilm.mp4,blue,0,5\nred.mp4,red,0,2\nred.mp4,red,1,2")

    assert found["film.mp4"] == [Event("red", 0, 5), Event("blue", 0, 5)]
    assert "overlap count as one event, in red.mp4\n" in caplog.text


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("film.mp4,red,5,2", r"film.mp4, red, 5, 2.*the end, 2 s, is not after the start"),
        ("film.mp4,red,-1,2", "is not a time"),
        ("film.mp4,red,2,", "an event needs both"),
        ("film.mp4,red,,2", "an event needs both"),
        ("film.mp4,red,,", "an event needs both"),
        ("film.mp4,red,0,1\nfilm.mp4,,2,3", "has times and no action"),
        ("film.mp4,none,,\nfilm.mp4,red,0,1", "showing nothing, and as showing 'red'"),
        ("film.mp4,none,,", "say what to look for with --actions"),
    ],
)
def test_a_bad_row_gets_its_cause(rows, cause):
    with pytest.raises(UsageError, match=cause):
        bouts(HEADING + rows)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("times.csv --precision=90", "precision must be above 0 and at most 1"),
        ("times.csv --iou=0", "IoU must be above 0"),
        ("times.csv --gap=nan", "gap must be seconds"),
        ("times.csv --events --classes=2", "--classes is for labelled clips"),
        ("times.csv --events --parts", "--parts is for labelled clips"),
        ("times.csv --parts --gap=0", "--gap is for events"),
        (". --min-duration=2", "--min-duration is for events"),
        (". --events", "events need a CSV file"),
        ("times.csv -o times.csv", "is also an input"),
    ],
)
def test_a_wrong_call_gets_its_cause(typed, arguments, cause):
    done = typed("evaluate", *arguments.split())

    assert (done.code, done.out) == (2, "")
    assert cause in done.err


def test_times_mean_events_unless_clips_are_asked_for(typed):
    def first_row(*arguments):
        done = typed("evaluate", *arguments, "-fjson")
        return json.loads(done.out)[0], done.err

    for call in (["times.csv"], [".", "--list=times.csv"], ["--list=times.csv"]):
        row, notices = first_row(*call)
        assert (row["events"], "use --parts" in notices) == (1, True)
    for option in ("--parts", "--as-label"):
        row, notices = first_row("times.csv", option)
        assert (row["top1"], "use --events" in notices) == (100, True)
    Path("times.csv").write_text(f"{HEADING}film.mp4,blue,,\nred.mp4,red,,\n")
    row, notices = first_row("times.csv")
    assert (row["videos"], "--events" in notices) == (2, False)


def test_the_page_draws_truth_above_answer_and_needs_nothing_from_outside(events):
    found = events(iou=0.7, report="report")

    page = Path("report/report.html").read_text()
    tags = tags_of(page)
    bars = [
        (a["class"], *(round(float(n)) for n in re.findall(r"[\d.]+", a["style"])))
        for tag, a in tags
        if tag == "i" and "style" in a
    ]
    assert bars == [
        *(("true", 0, 50), ("matched", 0, 50), ("missed", 70, 30), ("unmatched", 50, 50)),
        ("false-alarm", 0, 100),
    ]
    links = [v for _, a in tags for name, v in a.items() if name in ("src", "href")]
    assert [each[:15] for each in links] == ["data:image/jpeg"] * 2
    assert not re.search(r"https?:|url\(|@import", page)
    run = json.loads(Path("report/run.json").read_text())
    assert (run["results"], run["options"]["iou"]) == (found.to_dicts(), 0.7)
    assert [len(each["revision"]) for each in run["methods"]["fast"]["models"]] == [32]


def test_users_text_stays_text(typed):
    Path("film.mp4").rename(video := '\x1b<img onerror=1>".mp4')
    with open("times.csv", "w", newline="") as file:
        rows = [(video, '=red "><script>', 0, 5), (video, "blue", 5, 9), ("<script>", "blue", 0, 1)]
        csv.writer(file).writerows([HEADING.strip().split(","), *rows])

    done = typed("evaluate", "times.csv", "--forced-choice", "--report=report")

    page = Path("report/report.html").read_text()
    assert not [tag for tag, own in tags_of(page) if tag == "script" or "onerror" in own]
    assert "\x1b" not in page + done.out + done.err
    for name in ("predictions.csv", "results.csv"):
        assert "'=red \"><script>" in {row["action"] for row in rows_of(Path("report", name))}


def test_a_report_replaces_one_of_the_other_kind_and_nothing_else(events, evaluate, labelled):
    evaluate(labelled, method="fast", report="report")
    Path("report/run.json").write_text('{"gerund_report": 1}')

    events(report="report")

    mine = Path("report/runs.csv")
    assert not mine.exists()
    mine.write_text("mine")
    events(report="report")
    with pytest.raises(UsageError, match=r"runs\.csv is not from a report"):
        evaluate(labelled, method="fast", report="report")
    assert mine.read_text() == "mine"
