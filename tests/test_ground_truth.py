"""Data sets as they are downloaded, and people's own folders and sheets."""

import csv
import io
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gerund import UsageError
from gerund.io.label_lists import read_list
from gerund.tasks.evaluation.datasets import datasets
from gerund.tasks.evaluation.ground_truth import read_ground_truth


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(*paths, text=""):
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())


def labels(source="data", lists=(), dataset=None, actions=None, ids=()):
    """By file name; a missing video's has a question mark."""
    truth = read_ground_truth(source, lists, datasets().get(dataset), actions, ids, "en", False)
    pairs = zip(truth.videos, truth.labels, strict=True)
    return {
        os.path.basename(each.video) + "?" * (not each.is_found): truth.actions.names[at]
        for each, at in pairs
    }


@pytest.mark.parametrize(
    ("one", "two"),
    [
        ("data/surfing", "data/hiking"),
        ("data/wrapper/surfing", "data/wrapper/hiking"),
        ("data/train/surfing", "data/val/hiking"),
        ("data/surfing/day 1", "data/hiking/2024/june"),
    ],
)
def test_folders_are_classes(one, two):
    make(f"{one}/a.mp4", f"{two}/b.MOV", f"{two}/notes.txt")

    assert labels() == labels("./data/") == {"a.mp4": "surfing", "b.MOV": "hiking"}


@pytest.mark.parametrize("folders", [("walking_a_dog", "HIKING"), ("01 WalkingADog", "02_hiking")])
def test_a_folder_finds_its_action(folders):
    make(f"data/{folders[0]}/a.mp4", f"data/{folders[1]}/b.mp4")

    found = labels(actions="hiking, walking a dog")

    assert found == {"a.mp4": "walking a dog", "b.mp4": "hiking"}


def test_what_matches_nothing_is_named(caplog):
    make("data/golf/a.avi", "data/glof/b.avi", "data/glof/c.avi", "data/loose.avi")

    assert labels(dataset="hmdb51") == labels("data/golf", dataset="hmdb51") == {"a.avi": "golf"}
    assert "glof (2)" in caplog.text
    assert "loose.avi" in caplog.text


def test_ucf101_with_its_lists():
    make("data/UCF-101/Archery/v_Archery_g01_c01.avi", "data/v_HandStandPushups_g08_c01.mp4")
    test = "Archery/v_Archery_g01_c01.avi\r\nYoYo/v_YoYo_g01_c01.avi\r\n"
    make("lists/testlist01.txt", text=test)
    make("lists/trainlist01.txt", text="HandstandPushups/v_HandStandPushups_g08_c01.avi 37\r\n")

    tested = {"v_Archery_g01_c01.avi": "Archery", "v_YoYo_g01_c01.avi?": "YoYo"}
    trained = {"v_HandStandPushups_g08_c01.mp4": "HandstandPushups"}
    assert labels(lists=["lists"], dataset="ucf101") == tested
    assert labels(lists=["lists/trainlist01.txt"], dataset="ucf101") == trained
    assert labels(dataset="ucf101") == {"v_Archery_g01_c01.avi": "Archery"} | trained
    assert labels(None, ["lists"], "ucf101", ids={"v_YoYo_g01_c01"}) == {
        "v_Archery_g01_c01.avi?": "Archery",
        "v_YoYo_g01_c01": "YoYo",
    }


def test_hmdb51_with_its_file_for_each_class():
    make("data/golf/a (1).avi", "data/golf/b.avi", "data/ride_bike/#c;d.avi")
    make("lists/golf_test_split1.txt", text="a (1).avi 2 \nb.avi 1 \n\n")
    make("lists/ride_bike_test_split1.txt", text="#c;d.avi 2 \ne.avi 0 \n")
    make("lists/golf_test_split2.txt", text="a (1).avi 1 \nb.avi 2 \n")

    first = {"a (1).avi": "golf", "#c;d.avi": "ride_bike"}
    assert labels(lists=["lists"], dataset="hmdb51") == first
    assert labels(lists=["lists/golf_test_split1.txt"], dataset="hmdb51") == first
    assert labels(lists=["lists/golf_test_split2.txt"], dataset="hmdb51") == {"b.avi": "golf"}


def test_kinetics_with_its_list():
    make("data/val/-a_000001_000011.mp4", "data/hurling_(sport)/b.mp4")
    rows = ["abseiling,-a,1,11,val,0", "hurling (sport),b,0,10,val,0", "zumba,c,5,15,val,0"]
    make("val.csv", text="\n".join(["label,youtube_id,time_start,time_end,split,is_cc", *rows]))

    assert labels(lists=["val.csv"], dataset="kinetics400") == {
        "-a_000001_000011.mp4": "abseiling",
        "b.mp4": "hurling (sport)",
        "c_000005_000015?": "zumba",
    }


@pytest.mark.parametrize(
    "sheet",
    [
        "file,label\nx/é.mp4,surfing\nb.mp4,hiking\n",
        "My clips;\r\n\r\nClass;File name;Notes\r\nsurfing;x\\é.mp4;good\r\nhiking;b.mp4\r\n;;",
        "video\taction\tlabel\nx/e\u0301.mp4\tgolf\tsurfing\nb\tgolf\thiking\n".encode("utf-16"),
        "x/é.mp4, surfing\n./b.mp4, hiking\nb.mp4, Hiking\nc.mp4,\n".encode("cp1252"),
        "surfing,x/é.mp4\nhiking,b.mp4",
    ],
)
def test_a_sheet_as_people_save_it(sheet):
    make("data/x/é.mp4", "data/b.mp4")
    make("data/labels.csv", "elsewhere.csv", text=sheet)

    expected = {"é.mp4": "surfing", "b.mp4": "hiking"}
    assert labels("data/labels.csv") == labels(lists=["elsewhere.csv"]) == expected


def test_a_sheet_never_takes_a_namesake_from_another_folder():
    make("data/tuesday/a.mp4", "data/b.mp4")
    make("data/labels.csv", text="file,label\nmonday/a.mp4,surfing\nb.mp4,hiking")

    assert labels("data/labels.csv") == {"a.mp4?": "surfing", "b.mp4": "hiking"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "lists no videos"),
        ("one,two,three\na.mp4,golf,chess", "unclear which columns"),
        ("file,label\nb.mp4,golf\nb.mp4,chess", "listed as 'golf' and as 'chess'"),
        ("file,label\nb.mp4,rock, paper", "does not fit the columns"),
        ("file,label\nb.mp4,0\nc.mp4,1", "labels must be words"),
        ("file,label\nb.mp4,golf", "only the class 'golf'"),
        ("file,label\na.mp4,golf", "could be .*x/a.mp4 or .*y/a.mp4"),
        ("Golf/v_Golf_g01_c01.avi\nGolf", "line 2"),
        ("youtube_id,time_start,time_end\na,1,2", "no column label"),
        ("label,youtube_id,time_start,time_end\ngolf,a,0:01,2", "lacks a label, an id or"),
    ],
)
def test_a_bad_list_gets_its_cause(text, cause):
    make("data/x/a.mp4", "data/y/a.mp4", "data/b.mp4")
    make("list.csv", text=text)

    with pytest.raises(UsageError, match=cause):
        labels(lists=["list.csv"])


cell = st.text("abé ,;\"'-", min_size=1).map(str.strip).filter(bool)


@given(st.lists(st.tuples(cell, cell), min_size=1), st.sampled_from(",;\t"))
def test_what_a_library_writes_is_read_back(tmp_path_factory, rows, delimiter):
    sheet, file = io.StringIO(), tmp_path_factory.getbasetemp() / "written.csv"
    csv.writer(sheet, delimiter=delimiter).writerows([("file", "label"), *rows])
    file.write_bytes(sheet.getvalue().encode())

    assert [each[:2] for each in read_list(file, "en")] == rows


pieces = ["file", "label", "youtube_id", "a.mp4", "A/v_a.avi", "1", ",", ";", '"', "\n", " "]


@given(st.lists(st.sampled_from(pieces)).map("".join))
def test_any_text_gives_a_list_or_a_usage_error(tmp_path_factory, text):
    (file := tmp_path_factory.getbasetemp() / "any.csv").write_text(text)
    try:
        listed = read_list(file, "en")
    except UsageError:
        return
    assert all(each.path for each in listed)
