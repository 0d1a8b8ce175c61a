"""Bytes, file objects and parts of videos."""

import gc
import io
import tarfile
import tempfile
from dataclasses import replace
from datetime import time, timedelta
from decimal import Decimal

import numpy as np
import pytest
from footage import sequence, write
from hypothesis import given
from hypothesis import strategies as st
from own import Colour

import gerund
from gerund import Clip
from gerund.messages import time_text
from gerund.video.sampling import label_windows
from gerund.video.source import VideoInfo
from gerund.video.time_range import TimeRange, seconds_of, section_of


@pytest.fixture
def descriptor():
    return Colour()


@pytest.fixture
def colours(descriptor):
    return gerund.Recognizer("red, green, blue", "colour", descriptors=descriptor)


@pytest.fixture
def long(tmp_path):
    return write(tmp_path / "long.mp4", sequence(("red", 50), ("green", 50), ("blue", 500)))


def test_bytes_and_file_objects_give_what_the_file_does_and_share_its_description(
    colours, descriptor, clips, tmp_path, monkeypatch
):
    (spools := tmp_path / "spools").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(spools))
    data, written = (path := clips / "red.mp4").read_bytes(), io.BytesIO()
    written.write(data)
    expected = colours.label(data)
    with path.open("rb") as file:
        others = [*colours.label_many([path, bytearray(data), memoryview(data), written, file])]

    assert all(each.top == expected.top for each in others)
    assert [each.video for each in others] == [str(path), None, None, None, str(path)]
    assert descriptor.calls == 1
    assert [each.action for each in colours.label_many(data)] == ["red"]
    gc.collect()
    assert not [*spools.iterdir()]


def test_members_of_a_streamed_archive_are_read_in_time(colours, clips, tmp_path):
    with tarfile.open(tmp_path / "clips.tar", "w") as archive:
        archive.add(clips, "clips")
    with tarfile.open(tmp_path / "clips.tar", "r|") as archive:
        members = (Clip(archive.extractfile(each), each.name) for each in archive if each.isfile())
        answers = {each.id: each.action for each in colours.label_many(members)}

    assert answers == {f"clips/{name}.mp4": name for name in ("red", "green", "blue")}


def test_every_clip_gives_one_row_with_the_same_columns(colours, clips, long):
    closed = io.BytesIO()
    closed.close()
    given = {
        "red": Clip(long, np.int64(7), 0, 2),
        "green": Clip(long, "007", "0:02", "4,0"),
        "blue": Clip(long, None, timedelta(seconds=4), float("nan")),
        "is past the video's end at 24 s": Clip(long, 1, 24),
        "is not after the start": Clip(long, 2, 3, 3),
        "'soon', is not a time": Clip(long, 3, "soon"),
        "'1,500', is not a time": Clip(long, 4, 0, "1,500"),
        "it is a folder": Clip(clips, 5),
        "the file is empty": Clip(b"", 6),
        "it is text": Clip(b"hello", 7),
        'open it with "rb"': Clip(io.StringIO("hello"), 8),
        "is closed": Clip(closed, 9),
        "not NoneType": Clip(None, 10),
    }
    rows = [each.to_row() for each in colours.label_many(given.values())]

    assert [row["id"] for row in rows] == [each.id for each in given.values()]
    assert all(key in (row["error"] or row["action"]) for key, row in zip(given, rows, strict=True))
    assert len({tuple(row) for row in rows}) == 1
    assert [(r["start"], r["end"], r["duration"]) for r in rows[1:3]] == [(2, 4, 2), (4, None, 20)]


def test_an_end_past_the_videos_is_remarked_on(colours, long):
    rounded, late = colours.label_many([Clip(long, end=24.3), Clip(long, end=60)])

    assert (rounded.warning, late.warning) == (None, "the video ends at 24 s, before 60 s")
    assert rounded.top == late.top == colours.label(long).top


def test_parts_of_a_file_read_its_frames_table_once_and_are_stored(
    colours, descriptor, long, opened
):
    parts = [Clip(long, start=start, end=start + 1) for start in range(10)]
    first = [*colours.label_many(parts + parts)]

    assert (descriptor.calls, len(opened)) == (10, 11)
    assert [*colours.label_many(parts)] == first[:10] == first[10:]
    assert descriptor.calls == 10


def test_a_part_of_an_array(colours):
    assert colours.label(Clip(sequence(("red", 25), ("blue", 25)), start=1)).action == "blue"


def test_a_timeline_takes_bytes_but_no_clip(colours, long):
    assert colours.timeline(long.read_bytes())[-1] == replace(
        colours.timeline(long)[-1], video=None
    )
    with pytest.raises(gerund.UsageError, match="not a Clip"):
        colours.timeline(Clip(long, start=3))


def test_other_actions_share_the_models_and_leave_the_first_alone(recognizer, clips):
    first = recognizer("red, green")
    second = first.with_actions("green, blue")

    assert (first.actions, second.actions) == (("red", "green"), ("green", "blue"))
    assert second.label(clips / "blue.mp4") == recognizer("green, blue").label(clips / "blue.mp4")


@pytest.mark.parametrize("text", ["1,200.5", "1.200,5", "1\xa0200,5", "1.2005E+03", "２０:００.５"])
def test_a_time_as_a_spreadsheet_writes_it(text):
    assert seconds_of(text, "start") == 1200.5


@given(st.integers(0, 10**8))
def test_a_time_is_read_as_it_is_written(milliseconds):
    seconds = milliseconds / 1000
    clock = time_text(seconds, 3)

    for text in (str(seconds), clock, clock.replace(".", ","), f" {seconds} s"):
        assert seconds_of(text, "start") == seconds


@given(st.integers(0, 10**6), st.integers(1, 10**6), st.integers(1, 2 * 10**6))
def test_a_parts_spans_lie_within_it_and_within_the_video(start, length, rest):
    part = TimeRange(start / 1000, (start + length) / 1000)
    _, spans, info = section_of(None, VideoInfo((start + rest) / 1000), part, label_windows)

    assert info.duration == min(length, rest) / 1000
    assert all(start <= each.start_ms < each.end_ms <= start + min(length, rest) for each in spans)


@pytest.mark.parametrize(
    "start",
    [np.timedelta64(4, "s"), np.timedelta64(4 * 10**9, "ns"), time(0, 0, 4), np.array(4.0)],
    ids=repr,
)
def test_a_time_as_a_library_gives_it(colours, long, start):
    assert colours.label(Clip(long, start=start)).duration == 20


@pytest.mark.parametrize(
    "start",
    [np.timedelta64(1, "M"), 10**400, Decimal("sNaN"), np.arange(2), 1j],
    ids=lambda each: type(each).__name__,
)
def test_what_is_no_time_fails_only_its_own_row(colours, long, start):
    failed, other = colours.label_many(
        [Clip(long, np.timedelta64(1, "s"), start), Clip(long, end=2)]
    )

    assert ("is not a time" in failed.error, other.action) == (True, "red")
