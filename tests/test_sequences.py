"""Hits and timelines for editing programs, read back through OpenTimelineIO's adapters."""

from fractions import Fraction
from pathlib import Path

import opentimelineio as otio
import pytest
from footage import plain, write

import gerund
from gerund import Hit, Hits, Segment, Timeline, UsageError

NTSC = Fraction(30000, 1001)
KINDS = pytest.mark.parametrize("kind", ["otio", "xml", "edl"])


def filmed(path, rate=25, timecode=None, **options):
    def stamp(stream):
        stream.metadata.update({"timecode": timecode} if timecode else {})

    return str(write(path, plain("red", round(6 * rate)), rate=rate, setup=stamp, **options))


def read_back(file, rate=25):
    options = {"rate": rate} if file.suffix == ".edl" else {}
    return otio.adapters.read_from_file(str(file), **options)


def pictures(sequence):
    return [*sequence.video_tracks()[0].find_clips()]


def seconds(clip):
    own = clip.source_range
    return pytest.approx(
        (own.start_time.to_seconds(), own.end_time_exclusive().to_seconds()), abs=0.05
    )


@KINDS
@pytest.mark.parametrize(("rate", "stated"), [(25, 25), (15, 30), (12, 24), (7, 30), (NTSC, 30)])
def test_hits_keep_their_order_files_and_times_at_any_rate(tmp_path, kind, rate, stated):
    first, second = filmed(tmp_path / "a & ü.mov", rate), filmed(tmp_path / "b.mov", 50)
    hits = Hits((Hit(first, 3, 5, 0.9), Hit(second, 1, 2, 0.8), Hit(first, 0, 1, 0.7)), {}, {})

    gerund.save(hits, file := tmp_path / f"hits.{kind}")

    clips = pictures(sequence := read_back(file, stated))
    assert [each.media_reference.target_url for each in clips] == [
        Path(h.video).as_uri() for h in hits
    ]
    assert [(each.start, each.end) for each in hits] == [*map(seconds, clips)]
    assert clips[0].name == "a & ü.mov"
    assert sequence.duration().to_seconds() == pytest.approx(4, abs=0.1)


@KINDS
def test_a_segment_keeps_its_action_which_stays_text(tmp_path, kind):
    video, action = filmed(tmp_path / "a.mov", sound_seconds=6), "<b> & \n002  AX V C"
    timeline = Timeline(video, (action,), (Segment(video, action, 1, 3, 0.9),), 6)

    gerund.save(timeline, file := tmp_path / f"a.{kind}")

    (clip,) = pictures(sequence := read_back(file))
    name = clip.markers[0].name if kind == "edl" else clip.name
    assert (name.lower(), (1, 3)) == (r"<b> & \n002  ax v c", seconds(clip))
    assert len(sequence.audio_tracks()) == (kind != "edl")


@pytest.mark.parametrize(
    ("rate", "timecode", "counting", "times"),
    [
        (25, "01:00:00:10", "NON-DROP", "01:00:02:10 01:00:04:10"),
        (NTSC, "01:00:59:00", "NON-DROP", "01:01:00:29 01:01:02:29"),
        (NTSC, "01:00:59;00", "DROP", "01:01:01;01 01:01:03;01"),
    ],
)
def test_an_edl_counts_as_its_source_does(tmp_path, rate, timecode, counting, times):
    gerund.save([Hit(filmed(tmp_path / "a.mov", rate, timecode), 2, 4, 1)], tmp_path / "a.edl")

    assert f"FCM: {counting} FRAME" in (text := (tmp_path / "a.edl").read_text())
    assert times in text


@KINDS
def test_no_hits_make_an_empty_sequence(tmp_path, kind):
    gerund.save(Hits((), {}, {}), file := tmp_path / f"a.{kind}")

    assert [*read_back(file).find_clips()] == []


def test_hits_are_no_subtitles(tmp_path):
    with pytest.raises(UsageError, match=r"choose from \.otio, \.xml, \.edl"):
        gerund.save([Hit("a.mp4", 0, 1, 1)], tmp_path / "a.srt")


@KINDS
@pytest.mark.parametrize(
    "call", ["search red --top=1", "timeline --actions=red,blue --forced-choice"]
)
def test_both_commands_write_them(command, tiny_options, tmp_path, kind, call):
    video, file = filmed(tmp_path / "a.mp4"), tmp_path / f"out.{kind}"

    done = command(*call.split(), video, *tiny_options, "-o", file)

    (clip,) = pictures(read_back(file))
    assert (done.code, clip.media_reference.target_url) == (0, Path(video).as_uri())
