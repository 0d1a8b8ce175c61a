import csv
import io
import json
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from awkward import READABLE, holed
from footage import GREEN, RED, look, plain, sequence, write
from PIL import Image

import gerund
from gerund import Segment, UsageError, VideoError
from gerund.features.changes import CHANGES, cuts_in
from gerund.files import store_file
from gerund.video.reader import VideoFile
from gerund.video.sampling import FrameSpec, Framing, Region, Span

PARTS = (("red", 108), ("green", 201), ("blue", 131))
SEGMENTS = [("red", 0, 4.32), ("green", 4.32, 12.36), ("blue", 12.36, 17.6)]


@pytest.fixture
def film(tmp_path):
    return write(tmp_path / "film.mp4", sequence(*PARTS))


@pytest.fixture
def timeline(command, recognizer, tiny_options, film, monkeypatch):
    recognizer()
    monkeypatch.chdir(film.parent)
    call = ("timeline", "film.mp4", *tiny_options, "--forced-choice")
    return lambda *arguments, actions="red, green, blue": command(*call, "-a", actions, *arguments)


def assert_on_the_cuts(segments, slack=0.034):
    assert [each.action for each in segments] == [action for action, _, _ in SEGMENTS]
    for each, (_, start, end) in zip(segments, SEGMENTS, strict=True):
        assert (each.start, each.end) == pytest.approx((start, end), abs=slack)


@pytest.mark.parametrize("method", ["default", "fast"])
def test_segments_end_on_the_cuts(recognizer, film, method):
    assert_on_the_cuts(recognizer(method=method).timeline(film))


def test_it_works_with_the_papers_method_and_with_frames(paper):
    assert_on_the_cuts(paper().timeline(sequence(*PARTS)))


def test_each_window_reads_its_own_captions_from_a_file(paper, film):
    said = {"timestamps": [[0, 5], [12.5, 17.6]], "sentences": ["red wall", "blue wall"]}
    (captions := film.with_suffix(".json")).write_text(json.dumps({"film": said}))

    found = paper(method="sentences", captions=captions).timeline(film)

    assert [(each.action, each.start) for each in found] == [("red", 0), ("blue", 12.5)]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("late.ts", {"ticks": range(15_000, 15_440)}),
        ("b_frames.avi", {"options": {"bf": "3"}}),
        ("raw.h264", {}),
        ("live.webm", {"codec": "libvpx", "container_options": {"live": "1"}}),
    ],
)
def test_times_are_a_players(recognizer, tmp_path, name, settings):
    video = write(tmp_path / name, sequence(*PARTS), **settings)

    assert_on_the_cuts(recognizer(method="fast").timeline(video), slack=0.08)


@pytest.mark.parametrize("name", READABLE)
def test_a_region_is_of_the_picture_as_shown(made, name):
    width = 96 if name == "size_changes.ts" else 190
    corners = Region(0, 0, width // 4, 16), Region(width * 3 // 4, 0, width // 4, 16)
    if name.startswith("anamorphic") or name == "size_changes.ts":
        corners = corners[:1]
    views = [FrameSpec(1, Framing(16, "squash"), region=each) for each in corners]

    with closing(VideoFile(str(made(name)))) as file:
        (shots,) = file.read_frames({Span(0, 4000): views})

    for shot, colour in zip(shots, (RED, GREEN), strict=False):
        assert np.abs(shot.frames[0, 8, 8].astype(int) - colour).max() <= 8


def test_a_region_finds_what_the_whole_picture_hides(recognizer, tmp_path):
    pictures = plain("blue", 100)
    pictures[:, :16, 48:] = plain("red")[0, 0, 0]
    video = write(tmp_path / "corner.mp4", pictures)

    whole, corner = (recognizer().timeline(video, region=r) for r in (None, (48, 0, 16, 16)))

    assert ([each.action for each in whole], [each.action for each in corner]) == (
        ["blue"],
        ["red"],
    )
    with pytest.raises(VideoError, match="does not fit in its pictures of 64 x 48"):
        recognizer().timeline(video, region="49,0,16,16")


def test_real_cuts_are_found_and_a_moving_camera_is_none(samples):
    def cuts(name, spans):
        with closing(VideoFile(str(samples / name))) as file:
            shots = file.read_frames({span: [CHANGES.frame_spec(span)] for span in spans})
            changes = [CHANGES.extract(shot.frames) for (shot,) in shots]
        return [cut for own in map(cuts_in, spans, changes) for cut in own]

    spans = [Span(start, start + 2500) for start in range(0, 10_000, 2500)]
    assert cuts("bikes.mp4", spans) == pytest.approx([1.2, 3.04, 5.48, 7.48, 9.68], abs=0.04)
    assert cuts("carphone_pristine.mp4", spans[:1]) == []


def test_other_actions_label_and_search_decode_nothing_after_a_timeline(
    recognizer, tiny, film, described
):
    recognizer().timeline(film)
    described.clear()

    recognizer("blue, green").timeline(film)
    recognizer().label(film)
    gerund.search("red", film, models=tiny, device="cpu")

    assert described == []


@pytest.mark.heavy
def test_segments_stream_and_an_interrupted_video_resumes(recognizer, tmp_path, described):
    video = write(tmp_path / "long.mp4", sequence(*[("red", 10), ("blue", 10)] * 200), rate=1)
    threads = threading.active_count()

    with closing(recognizer(method="fast").follow(video)) as news:
        first = next(news)
    with closing(sqlite3.connect(store_file())) as store:
        ((kept,),) = store.execute(
            "SELECT count(*) FROM descriptions WHERE descriptor LIKE 'changes%'"
        )
    described.clear()
    resumed = recognizer(method="fast").timeline(video)

    assert (first, threading.active_count() <= threads + 1) == (resumed[0], True)
    assert 0 < kept < 1600
    assert (len(described), len(resumed)) == (1600 - kept, 400)


def test_a_bad_video_keeps_its_place_and_a_damaged_one_is_told(recognizer, film, tmp_path):
    videos = [tmp_path / "gone.mp4", holed(tmp_path / "holed.mp4"), film]

    gone, damaged, whole = (n for n in recognizer().follow(videos) if not isinstance(n, Segment))

    assert (gone.error, len(gone)) == ("no such file or folder", 0)
    assert "damaged" in damaged.warning
    assert_on_the_cuts(whole)


def test_a_file_with_no_decodable_picture_is_an_error(recognizer, film):
    data = film.read_bytes()
    start, end = data.index(b"mdat") + 4, data.index(b"moov") - 4
    film.write_bytes(data[:start] + bytes(end - start) + data[end:])

    with pytest.raises(VideoError, match="cannot be decoded"):
        recognizer().timeline(film)


def test_a_clip_shorter_than_the_usual_minimum_has_its_segment(recognizer, clips):
    assert [(each.action, each.end) for each in recognizer().timeline(clips / "red.mp4")] == [
        ("red", 0.4)
    ]


def test_every_format_says_the_same(timeline):
    rows = [json.loads(line) for line in timeline("-f", "jsonl").out.splitlines()]
    sheet = [*csv.DictReader(io.StringIO(timeline("-f", "csv").out))]

    assert_on_the_cuts([Segment(**row) for row in rows])
    assert json.loads(timeline("-f", "json").out) == rows
    assert [(r["action"], float(r["end"])) for r in sheet] == [
        (r["action"], r["end"]) for r in rows
    ]
    assert timeline("-f", "srt").out.startswith("1\n00:00:00,000 --> 00:00:04,333\nred\n\n2\n")
    assert timeline("-f", "vtt").out.startswith("WEBVTT\n\n00:00:00.000 --> 00:00:04.333\nred\n\n")


def test_the_table_has_a_strip_and_totals(timeline):
    _, _, *rows, _, strip, longest, _, _ = timeline().out.rstrip().splitlines()

    assert rows[1].split()[:2] + rows[1].split()[3:] == ["0:04.3", "0:12.4", "green"]
    assert "".join(dict.fromkeys(strip.split()[1])) == "CAB"
    assert longest.split() == ["A", "0:08.0", "46%", "green"]


def test_no_segments_is_still_a_valid_file(timeline):
    outs = [timeline("--min-duration=99", "-f", kind).out for kind in ("json", "csv", "table")]

    assert (json.loads(outs[0]), outs[1]) == ([], "video,action,start,end,score,box\n")
    assert "None of the actions in 0:17.6" in outs[2]


def test_totals_and_seconds(timeline):
    totals = json.loads(timeline("--totals", "-f", "json", actions="red, green, blue, pink").out)
    seconds = [*csv.DictReader(io.StringIO(timeline("--per-second", "-f", "csv").out))]

    assert [(each["action"], each["segments"]) for each in totals[::3]] == [
        ("green", 1),
        ("pink", 0),
    ]
    assert sum(each["share"] for each in totals) == pytest.approx(1, abs=1e-3)
    assert [float(each["start"]) for each in seconds] == [*range(18)]
    assert float(seconds[1]["score:red"]) > 0.5 > float(seconds[8]["score:red"])


def test_names_stay_text(timeline):
    names = "<b>red</b> {\\an8}\x1b, green --> &, =blue"

    srt, vtt, table = (timeline("-f", kind, actions=names).out for kind in ("srt", "vtt", "table"))

    assert not set("<{\\\x1b") & set(srt)
    assert srt.count("-->") == vtt.count("-->") == 3
    assert "&lt;b&gt;red" in vtt
    assert "\x1b" not in table


def test_the_picture_has_a_thumbnail_of_each_segment(timeline):
    assert timeline("--picture", "film.png").code == 0

    pixels = np.asarray(Image.open("film.png")).astype(int)
    for colour in ("red", "green", "blue"):
        assert (np.abs(pixels - plain(colour)[0, 0, 0]).max(axis=2) < 8).sum() > 100 * 100


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["film.mp4", "-f", "srt"], "of one video"),
        (["--totals", "-f", "vtt"], "holds segments"),
        (["--totals", "--per-second"], "either"),
        (["--region", "0.1,0.1,0.5,0.5"], "whole pixels"),
        (["--region", "0,0,5,5"], "under 16 pixels"),
        (["--min-duration", "nan"], "seconds from 0 up"),
        (["--pad", "1"], "--cut"),
        (["--cut", "film.mp4"], "cannot write clips"),
        (["--picture", "film.mp4"], "must end in .png"),
        (["--picture", "gone/a.png"], "cannot write"),
        (["-o", "a.png"], "--picture"),
    ],
)
def test_a_wrong_call_exits_2_with_its_cause(timeline, arguments, cause):
    code, out, err = timeline(*arguments)

    assert (code, out) == (2, "")
    assert cause in err


def test_the_command_cuts_and_names_each_clip(timeline):
    rows = json.loads(timeline("--cut", "cuts", "--pad", "0.4", "-f", "json").out)

    assert Path(rows[1]["clip"]) == Path("cuts/film_0h00m04s_green.mp4")
    assert look(rows[1]["clip"])[0].duration == pytest.approx(8.04 + 0.8, abs=0.05)


def test_saving_from_python(recognizer, film, tmp_path):
    found = recognizer().timeline(film)

    gerund.save(found, tmp_path / "a.VTT")

    assert (tmp_path / "a.VTT").read_text().count("-->") == 3
    with pytest.raises(UsageError, match=r"choose from \.srt"):
        gerund.save(found, film)
