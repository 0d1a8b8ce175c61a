import csv
import io
import json
import os
import sys
from datetime import timedelta

import own
import pyarrow
import pytest
from footage import sequence, write
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyarrow import parquet

import gerund
from gerund import Clip, read_manifest
from gerund.video.time_range import seconds_of

OWN = ("--actions=red,green,blue", f"--descriptor={own.__file__}:Colour", "--method=colour")
CLEAN = "id,path,start,end\né1,a.mp4,1.5,3\n007,b c.mp4,,\n"
CLIPS = [Clip("a.mp4", "é1", "1.5", "3"), Clip("b c.mp4", "007")]


@pytest.fixture
def read(tmp_path):
    def clips_of(content):
        data = content if isinstance(content, bytes) else content.encode()
        (tmp_path / "list.csv").write_bytes(data)
        return [*read_manifest(tmp_path / "list.csv")]

    return clips_of


@pytest.fixture
def manifest(clips):
    write(clips / "both.mp4", sequence(("red", 50), ("blue", 50)))
    (clips / "list.csv").write_text(
        "id,path,start,end\n=a,both.mp4,0,2\nb,both.mp4,2,\nc,gone.mp4,,\nd,,,\nb,green.mp4,,\n"
    )
    return clips / "list.csv"


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(each) for each in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        *(CLEAN.replace("\n", each) for each in ("\r\n", "\r", "\n\n", ",\n,,,\n")),
        *(CLEAN.replace(",", each) for each in (";", "\t", ", ")),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "My clips\n# made today\n" + CLEAN.rstrip(),
        CLEAN.replace("id,path,start,end", "Clip ID,File Name,Start (s),end_time"),
        CLEAN.replace("id,path,start,end", "video_id,video,time_start,time_end"),
    ],
)
def test_as_people_save_it(read, content):
    assert read(content) == CLIPS


def test_an_id_is_not_taken_for_a_remark(read):
    assert read("id,path\n# so far, so good\n# 1,a.mp4\n") == [Clip("a.mp4", "# 1")]


def test_a_code_page_that_shows_only_far_down(read):
    content = "path,id\n" + "a.mp4,plain\n" * 30_000 + "a.mp4,café\n"

    assert read(content.encode("cp1252"))[-1].id == "café"


@pytest.mark.parametrize("heading", ["", "path\n"])
def test_a_path_on_each_line_is_its_own_id(read, heading):
    paths = ["Rome, 2019.mp4", "a;b.mp4", "plain.avi"]

    assert read(heading + '{}\n"{}"\n{}\n'.format(*paths)) == [Clip(each, each) for each in paths]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "lists no videos"),
        ("path,id\n", "lists no videos"),
        ("where,key\na.mp4,1\n", "none of its columns is headed path.*'where', 'key'"),
        ("a.mp4,1,0,5\n", "no headings"),
        ("path,start,duration\na.mp4,0,5\n", "add a column end"),
        ("path,begin,start_time\na.mp4,0,5\n", "the start could be"),
        ("path,path\na.mp4,b.mp4\n", "two of its columns"),
        ('path,id\n"a.mp4,1\nb.mp4,2\n', "not valid CSV"),
        (b"PAR1\x15 and no more", "not whole Parquet"),
        (b"\0\1\2\3\xff", "not text"),
    ],
)
def test_what_is_unclear_is_refused(read, content, message):
    with pytest.raises(gerund.UsageError, match=f"list.csv: .*{message}"):
        read(content)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.text('ab é日,;"\n|', min_size=1).map(lambda text: f"x{text}x"), min_size=1),
    st.sampled_from(",;\t"),
)
def test_any_table_that_csv_writes_is_read_back(read, names, delimiter):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(
        [("id", "path"), *((name, f"{name}.mp4") for name in names)]
    )

    assert read(text.getvalue()) == [Clip(f"{name}.mp4", name) for name in names]


def test_a_relative_path_is_beside_the_list_or_here_but_not_both(tmp_path, monkeypatch):
    (tmp_path / "lists/sub").mkdir(parents=True)
    for name in ("lists/sub/beside.mp4", "here.mp4", "both.mp4", "lists/both.mp4"):
        (tmp_path / name).write_text(name)
    (tmp_path / "lists/m.txt").write_text("sub\\beside.mp4\nhere.mp4\nboth.mp4\n")
    monkeypatch.chdir(tmp_path)

    beside, here, both = (each.video for each in read_manifest("lists/m.txt"))

    assert (beside, here) == ("lists/sub/beside.mp4", "here.mp4")
    assert "could be lists/both.mp4 or ./both.mp4" in both.error


@pytest.mark.parametrize("ending", ["jsonl", "json", "csv", "parquet"])
def test_each_row_gives_one_row_in_each_format(command, manifest, tmp_path, ending):
    done = command("label", "--from", manifest, *OWN, "-o", file := tmp_path / f"out.{ending}")
    rows = {
        "jsonl": lambda: [*map(json.loads, file.read_text().splitlines())],
        "json": lambda: json.loads(file.read_text()),
        "csv": lambda: [*csv.DictReader(io.StringIO(file.read_text("utf-8-sig")))],
        "parquet": lambda: parquet.read_table(file).to_pylist(),
    }[ending]()

    assert done.code == 1
    assert [(row["id"], row["action"] or row["error"]) for row in rows] == [
        ("'=a" if ending == "csv" else "=a", "red"),
        ("b", "blue"),
        ("c", "no such file or folder"),
        ("d", "the row has no path"),
        ("b", "green"),
    ]
    assert len({tuple(row) for row in rows}) == 1


def test_the_table_has_the_failures_too(command, manifest):
    lines = command("label", "--from", manifest, *OWN).out.splitlines()

    assert [line.count("(failed)") for line in lines[1:]] == [0, 0, 1, 1, 0]
    assert lines[1].endswith("both.mp4  0:00.0-0:02.0")


def test_parquet_keeps_its_types_over_many_groups(command, manifest, tmp_path, monkeypatch):
    monkeypatch.setattr("gerund.io.rows._GROUP_ROWS", 2)
    columns = {"path": [None, "gone.mp4", "both.mp4"], "id": [None, None, 2**40]}
    columns["start"] = [None, None, timedelta(seconds=2)]
    parquet.write_table(pyarrow.table(columns), listed := manifest.with_name("list.parquet"))

    command("label", "--from", listed, *OWN, "-o", tmp_path / "out.parquet")

    table = parquet.read_table(tmp_path / "out.parquet")
    assert table.select(["id", "start", "action"]).to_pylist()[2] == {
        "id": 2**40,
        "start": 2,
        "action": "blue",
    }
    assert table["top"][2].as_py()[0]["action"] == "blue"


def test_standard_input_is_read_as_it_comes(clips, monkeypatch):
    reading, writing = os.pipe()
    with open(reading) as stdin, open(writing, "w", buffering=1) as pipe:
        monkeypatch.setattr(sys, "stdin", stdin)
        rows = iter(read_manifest("-"))
        for name in ("red", "blue"):
            print(path := str(clips / f"{name}.mp4"), file=pipe)
            assert next(rows) == Clip(path, path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--from", "list.csv", "red.mp4"], "either --from or paths"),
        (["--from", "list.csv", "-o", "list.csv"], "also an input"),
        (["list.csv"], "give it to --from"),
        (["--from", "red.mp4"], "it is a video"),
        (["--from", "list.xlsx"], "save it as CSV"),
        (["--from", "gone.csv"], "gone.csv: No such file"),
    ],
)
def test_a_wrong_call(command, manifest, monkeypatch, arguments, message):
    monkeypatch.chdir(manifest.parent)
    done = command("label", *arguments, *OWN)

    assert (done.code, done.out) == (2, "")
    assert message in done.err


def test_the_other_commands_write_parquet(command, labelled, tiny_options, tmp_path):
    def rows(*call):
        assert command(*call, "-o", tmp_path / "out.parquet").code == 0
        return parquet.read_table(tmp_path / "out.parquet").to_pylist()

    assert [row["action"] for row in rows("timeline", labelled / "red", *OWN)] == ["red", "blue"]
    assert rows("evaluate", labelled, *OWN)[0]["top1"] == 75
    assert "green" in rows("search", "green", labelled, *tiny_options)[0]["video"]


def test_a_missing_extra_says_how_to_get_it(command, clips, monkeypatch):
    monkeypatch.setattr("gerund.errors.find_spec", lambda name: None)

    assert '"gerund[parquet]"' in command("label", clips, *OWN, "--format=parquet").err
    assert '"gerund[cluster]"' in command("label", clips, *OWN, "--ray=auto").err
    assert '"gerund[web]"' in command("serve", clips).err


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("Start (mm:ss),End (mm:ss)", "0:06,0:10"),
        ("onset,offset", "6,10"),
        ("In,Out", "00:00:06,00:00:10"),
        ("Start time in seconds,End time in seconds", "6,10"),
        ("startOffset,endOffset", "6,10"),
        ("Start [min:sec],Finish [min:sec]", "0:06,0:10"),
        ("start_ms,end_ms", "6000,10000"),
        ("Beginn,Ende", "6,10"),
        (
            "Begin Time - hh:mm:ss.ms,Begin Time - msec,End Time - ss.msec",
            "0:00:06.000,6000,10.000",
        ),
        ("start_frame,start,end,time", "150,6,10,14:03:22"),
    ],
)
def test_times_that_are_clear_are_read(read, headings, cells):
    (clip,) = read(f"path,{headings}\na.mp4,{cells}\n")

    assert (seconds_of(clip.start, "start"), seconds_of(clip.end, "end")) == (6, 10)


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("start_frame,end_frame", "150,250"),
        ("Start (min),End (min)", "1,2"),
        ("Start (hh:mm),End (hh:mm)", "1:00,2:00"),
        ("timestamp", "6"),
        ("offset,duration", "6,4"),
        ("t1,t2", "6,10"),
        ("start,alku", "6,0:10"),
        ("when", "0:06-0:10"),
    ],
)
def test_times_that_are_unclear_are_refused(read, headings, cells):
    with pytest.raises(gerund.UsageError, match="holds times"):
        read(f"path,{headings}\nb.mp4\na.mp4,{cells}\n")


def test_other_columns_are_passed_over(read):
    headings = "path,duration,frames,frame_rate,start_date,end_user,timestamp,fine,score"

    (clip,) = read(f"{headings}\na.mp4,0:07,175,25,2024-01-01,Ann,1700000000,tabby,0.9\n")

    assert clip == Clip("a.mp4", "a.mp4")


def test_parquet_has_its_times_checked_too(read):
    parquet.write_table(
        pyarrow.table({"path": ["a.mp4"], "at": [timedelta(seconds=6)]}), sink := io.BytesIO()
    )

    with pytest.raises(gerund.UsageError, match="'at' holds times"):
        read(sink.getvalue())


def test_one_name_in_latin_1_is_found_and_garbles_no_other(read, tmp_path):
    names = ["日本.mp4".encode(), b"caf\xe9.mp4", "Zoë.mp4".encode()]
    for name in names:
        (tmp_path / os.fsdecode(name)).touch()

    clips = read(b"\n".join(names))

    assert [os.fsencode(os.path.basename(each.video)) for each in clips] == names
    assert [each.id for each in clips] == ["日本.mp4", "café.mp4", "Zoë.mp4"]


def test_evaluate_scores_the_parts_that_a_list_gives(command, manifest, tmp_path):
    manifest.write_text("file,label,onset,offset\nboth.mp4,red,0,2\nboth.mp4,blue,0:02,\n")

    done = command(
        "evaluate", manifest, *OWN, "--parts", "-fjsonl", "--report", tmp_path / "report"
    )

    assert [json.loads(done.out)[key] for key in ("videos", "top1")] == [2, 100]
    rows = csv.DictReader((tmp_path / "report/predictions.csv").read_text().splitlines())
    assert [(row["start"], row["end"]) for row in rows] == [("0", "2.0"), ("2.0", "")]
