"""`watch` on pipes, files and folders: its events, and that they are the timeline's segments."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
import own
import pytest
import yaml
from footage import plain, room, write
from hypothesis import given
from hypothesis import strategies as st
from local_servers import until
from PIL import Image
from scenes import panning
from watching import OWN, by_colour, coloured, command_watching, ended, told, until_said, watching

import gerund
from gerund import Source, UsageError, VideoError
from gerund.files import store_file
from gerund.models.encoders import DualEncoder
from gerund.scoring.decision import COSTS, DecisionRule, Segmenter, Window
from gerund.tasks.watch import watcher
from gerund.video import identity, live, packets, quiet, stream
from gerund.video.sampling import Span


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(identity, "SETTLING_SECONDS", 0.2)
    monkeypatch.setattr(watcher, "_POLL_SECONDS", 0.02)


def aged(path, seconds=1000):
    os.utime(path, (time.time() - seconds,) * 2)
    return path


@contextmanager
def piped(folder, write_to):
    os.mkfifo(pipe := folder / "pipe")

    def fill():
        with suppress(BrokenPipeError), pipe.open("wb", buffering=0) as target:
            write_to(target)

    threading.Thread(target=fill, daemon=True).start()
    yield pipe


@contextmanager
def as_live(video):
    with av.open(video) as container:
        yield live.Feed(container, is_live=True)


def replayed(recognizer, video, **options):
    with piped(video.parent, lambda pipe: pipe.write(video.read_bytes())) as pipe:
        return [*recognizer.watch(pipe, **options)]


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.ts", "libx264", {}),
        ("a.mkv", "libx264", {"bf": "0", "g": "250"}),
        ("a.flv", "libx264", {"g": "7"}),
        ("a.h264", "libx264", {}),
        ("b.mkv", "libx265", {}),
        ("c.mkv", "mpeg4", {}),
        ("a.y4m", "rawvideo", {}),
    ],
)
def test_a_replayed_file_gives_the_segments_of_its_timeline(
    recognizer, tmp_path, name, codec, options
):
    walks = ("green", 1.3, 4.1, 20, 300), ("blue", 7.2, 13.4, 400, 20)
    moving = panning(3)[:, :240]
    frames = np.concatenate([room(14, *walks, grey=100), moving, room(4.1, walks[0], grey=100)])
    video = write(tmp_path / name, frames, codec, options=options)
    recognizer = recognizer()
    segments = [(s.action, s.start, s.end, s.score, s.box) for s in recognizer.timeline(video)]

    of_pipe, of_file = (
        replayed(recognizer, video, cooldown=0),
        recognizer.watch(aged(video), cooldown=0),
    )

    assert len(segments) > 1
    for events in (of_pipe, of_file):
        ends = (each for each in events if each.event == "end")
        assert [(e.action, e.start, e.end, e.score, e.box) for e in ends] == segments


@given(
    st.lists(st.tuples(st.integers(5, 30), st.booleans(), st.floats(0, 1), st.floats(0, 1))),
    st.booleans(),
)
def test_what_is_told_as_begun_is_the_start_of_a_segment(spans, is_multi_label):
    rule = DecisionRule(is_multi_label=is_multi_label)
    segmenter, now, segments, begun = Segmenter(2, rule, 1, COSTS), 0, [], []
    segmenter._worth_telling = lambda runs: (run for run in runs)  # A score may still fall.
    for tenths, is_cut, present, share in spans:
        span, now = Span(now, now + 100 * tenths), now + 100 * tenths
        probs = present * np.array([share, 1 - share])
        segments += segmenter.add([Window(span, [now / 1000] * is_cut, probs)])
        begun += segmenter.begun()[0]
    segments += segmenter.finish()

    for run in begun:
        assert any((s.state, s.start) == run[:2] and s.end >= run.end for s in segments)


def test_a_start_is_told_as_soon_as_its_window_has_come(recognizer, tmp_path):
    frames = room(12, ("green", 3.2, 11, 20, 400), grey=100)
    video = write(tmp_path / "a.ts", frames, options={"bf": "0"})
    with av.open(video) as container:
        cut = next(each.pos for each in container.demux() if each.pts * each.time_base > 6.4)
    more = threading.Event()

    def feed(pipe):
        pipe.write(video.read_bytes()[:cut])
        more.wait(60)
        pipe.write(video.read_bytes()[cut:])

    with (
        piped(tmp_path, feed) as pipe,
        watching(pipe, recognizer("green", strictness=0.1), cooldown=0) as events,
    ):
        start = until(lambda: next((each for each in events if each.box), None))
        more.set()
        end = until(lambda: next((e for e in events[::-1] if e.id == start.id and e.end), None))

    assert (start.event, start.action, start.end) == ("start", "green", None)
    assert (end.start, end.end) == pytest.approx((3.2, 11), abs=0.3)
    assert start.time == end.start_time < end.time


def test_the_cooldown_makes_one_event_of_an_action_that_pauses(tmp_path):
    parts = ("red", 5), ("blue", 5), ("red", 5), ("green", 15), ("red", 5)
    video = coloured(tmp_path / "a.mp4", *parts)

    events = [*by_colour().watch(video)]

    assert sorted(ended(events)) == [
        ("blue", 5, 10),
        ("green", 15, 30),
        ("red", 0, 15),
        ("red", 30, 35),
    ]
    assert len({each.id for each in events}) == 4 == len(events) / 2
    assert events[-1].time.timestamp() == pytest.approx(video.stat().st_mtime, abs=0.01)
    assert len(ended(by_colour().watch(video, cooldown=0))) == 5


def test_the_command_prints_a_line_for_each_from_standard_input(tmp_path):
    video = coloured(tmp_path / "a.ts", ("red", 5), ("blue", 5))
    call = [sys.executable, "-m", "gerund", "watch", "-", *OWN, "--cooldown=0"]

    done = subprocess.run(call, input=video.read_bytes(), capture_output=True, check=True)

    rows = [*map(json.loads, done.stdout.splitlines())]
    assert [(row["event"], row["action"]) for row in rows] == [
        *(("start", "red"), ("end", "red"), ("start", "blue"), ("end", "blue"))
    ]
    assert rows[0].keys() >= {"id", "source", "score", "time"}
    assert gerund.Event.from_dict(rows[1]).to_dict() == rows[1]


@pytest.mark.parametrize("data", [b"", b"no video" * 999, b"#EXTM3U\n#EXTINF:1,\na.ts\n"])
def test_a_pipe_without_video_is_an_error(tmp_path, data):
    (tmp_path / "junk").write_bytes(data)
    with pytest.raises(VideoError, match="not video"):
        replayed(by_colour(), tmp_path / "junk")


def test_a_pipe_that_falls_silent_is_an_outage_and_is_watched_again(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(stream, "PATIENCE", 1)
    data, more = coloured(tmp_path / "a.ts", ("red", 40)).read_bytes(), threading.Event()

    def feed(pipe):
        pipe.write(data)
        more.wait(60)
        pipe.write(data)

    with piped(tmp_path, feed) as pipe, watching(pipe) as events:
        until(lambda: told(events) == [("start", "red"), ("end", "red")])
        more.set()
        until_said(caplog, "again, after")

    assert "is down: it sends no pictures" in caplog.text


def test_a_stream_that_cannot_be_decoded_is_an_error(tmp_path):
    video = write(tmp_path / "a.mkv", plain("red", 400), "mpeg4")
    with av.open(video) as source, av.open(tmp_path / "a.ts", "w") as bare:  # It loses the header.
        copy = bare.add_stream_from_template(source.streams.video[0])
        for packet in filter(lambda each: each.size, source.demux()):
            packet.stream = copy
            bare.mux(packet)

    with pytest.raises(VideoError, match="cannot be decoded"):
        replayed(by_colour(), tmp_path / "a.ts")


@pytest.mark.parametrize("name", ["a.ts", "a.mp4"])
def test_a_file_is_followed_while_it_is_written(tmp_path, monkeypatch, name):
    options = {"movflags": "frag_keyframe+empty_moov"} if name == "a.mp4" else {}
    whole = coloured(tmp_path / name, ("red", 20), ("blue", 20), container_options=options)
    data = whole.read_bytes()
    (growing := tmp_path / f"growing-{name}").write_bytes(data[: len(data) * 4 // 10])

    with watching(growing, cooldown=0) as events:
        until(lambda: events)
        assert told(events) == [("start", "red")]
        with growing.open("ab") as file:
            file.write(data[len(data) * 4 // 10 :])
        until(lambda: ("start", "blue") in told(events))
        monkeypatch.setattr(live, "PATIENCE", 0.5)
        until(lambda: len(events) == 4)

    assert ended(events) == [("red", 0, 20), ("blue", 20, 40)]


def test_a_plain_mp4_is_waited_for(tmp_path, caplog):
    data = coloured(tmp_path / "a.mp4", ("red", 5)).read_bytes()
    (growing := tmp_path / "b.mp4").write_bytes(data[:1000])

    with watching(growing) as events:
        until_said(caplog, "waiting until")
        growing.write_bytes(data)
        until(lambda: len(events) == 2)


def test_a_slow_machine_passes_over_windows_and_says_so(tmp_path, monkeypatch, caplog):
    seen, video = [], coloured(tmp_path / "a.ts", ("red", 50), ("blue", 50))
    monkeypatch.setattr(stream, "MOST_LAG", 0.2)
    monkeypatch.setattr(
        own.Colour, "describe", lambda _, f: seen.append(time.sleep(0.3)) or f.mean((1, 2)) / 255
    )

    monkeypatch.setattr(live, "pipe", lambda _: as_live(video))
    events = replayed(by_colour(), video)

    assert len(seen) < 10
    assert ended(events)[-1][::2] == ("blue", 100)
    assert "cannot keep up" in caplog.text


def test_a_replay_waits_for_a_slow_machine(tmp_path, monkeypatch):
    video, taken = coloured(tmp_path / "a.ts", ("red", 20), ("green", 2.5), ("blue", 50)), []

    def slowly(_, frames):
        taken.append(time.sleep(0.5 * (not taken)) or 4)  # The stream reads ahead meanwhile.
        return frames.mean((1, 2)) / 255

    clock = SimpleNamespace(monotonic=lambda: time.monotonic() + sum(taken), time=time.time)
    monkeypatch.setattr(stream, "time", clock)
    monkeypatch.setattr(own.Colour, "describe", slowly)

    assert ("green", 20, 22.5) in ended(replayed(by_colour(), video))
    assert len(taken) == 29


def test_only_the_last_seconds_of_a_stream_are_held(tmp_path, monkeypatch):
    held, at_hand = [], stream.PacketStream._at_hand
    monkeypatch.setattr(
        stream.PacketStream,
        "_at_hand",
        lambda self: held.append(len(self._packets)) or at_hand(self),
    )

    replayed(by_colour(), coloured(tmp_path / "a.ts", ("red", 300)))

    assert max(held) < 10 * 35


@pytest.mark.parametrize("region", [None, "32,0,32,48"])
def test_a_change_of_size_is_followed_and_a_region_keeps_its_place(tmp_path, region, caplog):
    small = np.concatenate([plain("green", 50)[:, :, :32], plain("red", 50)[:, :, :32]], axis=2)
    large = np.concatenate([plain("green", 50), plain("blue", 50)], axis=2).repeat(2, axis=1)
    parts = (write(tmp_path / "part.ts", each, rate=10).read_bytes() for each in (small, large))
    (video := tmp_path / "a.ts").write_bytes(b"".join(parts))

    events = replayed(by_colour("red, blue", region=region), video, cooldown=0)

    assert ended(events) == [("red", 0, 5), ("blue", 5, 10)]
    assert "128 x 96" in caplog.text


def test_a_webcam_is_opened_through_its_driver(tmp_path, monkeypatch):
    raw = write(tmp_path / "a.nut", plain("blue", 100), "rawvideo", pix_fmt="yuyv422")
    asked, real = [], av.open

    def pretend(device, **options):
        asked.append((device, options["format"]))
        return real(raw)

    monkeypatch.setattr(av, "open", pretend)
    monkeypatch.setattr(sys, "platform", "linux")
    with watching("webcam:2") as events:
        until(lambda: events)

    assert (asked[0], events[0].action, events[0].source) == (
        ("/dev/video2", "v4l2"),
        "blue",
        "webcam:2",
    )


def test_nothing_is_stored_unless_it_is_asked_for(tmp_path, described):
    video = coloured(tmp_path / "a.mp4", ("red", 5))

    assert len([*by_colour().watch(video)]) == 2
    assert not store_file().exists()
    assert len([*by_colour().watch(video, store=True)]) == 2
    described.clear()
    assert (len(by_colour().timeline(video)), described) == (1, [])


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.ts", "libx264"), ("a.mkv", "libx265"), ("a.nut", "mpeg4"), ("a.mp4", "libx264")],
)
def test_an_event_keeps_a_snapshot_and_a_clip_that_begins_before_it(tmp_path, name, codec):
    video = coloured(tmp_path / name, ("red", 20), ("blue", 5), ("green", 60), codec=codec)
    run = by_colour().watch if name == "a.mp4" else lambda *a, **k: replayed(by_colour(), *a, **k)

    events = {(e.event, e.action): e for e in run(video, keep=tmp_path / "kept", before=3)}

    assert np.asarray(Image.open(events["start", "blue"].snapshot)).mean((0, 1)).argmax() == 2
    for action, seconds, middle in (("blue", 10, 2), ("green", 33, 1)):
        with av.open(events["end", action].clip) as clip:
            frames = [*clip.decode(video=0)]
            assert clip.streams.video[0].codec_context.name in ("h264", "hevc")
        assert len(frames) / 10 == pytest.approx(seconds + 0.5, abs=1)
        assert np.diff([each.time for each in frames]) == pytest.approx(0.1, abs=0.002)
        colours = [frames[at].to_ndarray(format="rgb24").mean((0, 1)).argmax() for at in (20, 55)]
        assert colours[0] != colours[1] == middle


def test_the_cap_removes_the_oldest_kept_files_and_no_others(tmp_path):
    video = coloured(tmp_path / "a.mp4", *[("red", 5), ("blue", 5)] * 6)
    (kept := tmp_path / "kept").mkdir()
    (kept / "mine.mp4").write_bytes(bytes(10**5))

    for _ in range(2):
        events = [*by_colour().watch(video, cooldown=0, keep=kept, keep_gb=20e-6)]

    assert sum(each.stat().st_size for each in kept.iterdir()) - 10**5 in range(10_000, 20_001)
    assert [Path(each.clip).exists() for each in events if each.end][::11] == [False, True]


def dropped(folder, name, *parts, age=1000):
    return aged(coloured(folder.parent / name, *parts), age).rename(folder / name)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "recordings").mkdir()
    return tmp_path / "recordings"


def test_a_folder_resumes_with_no_file_missed_or_told_twice(folder, caplog):
    dropped(folder, "a.mp4", ("red", 5))
    with watching(folder) as first:
        until(lambda: len(first) == 2)
        dropped(folder, "b.mp4", ("green", 5), age=900)
        until(lambda: len(first) == 4)
    (folder / "a.mp4").rename(folder / "renamed.mp4")
    (folder / "b.mp4").chmod(0o600)
    aged(Path(shutil.copy(folder / "b.mp4", folder / "copy.mp4")), 800)
    (folder / "broken.mp4").write_text("not a video")
    aged(folder / "broken.mp4", 700)
    dropped(folder, "c.mp4", ("blue", 5), age=600)
    with watching(folder) as second:
        until(lambda: ("end", "blue") in told(second))

    assert [Path(e.video).name for e in first + second if e.end] == [
        "a.mp4",
        "b.mp4",
        "copy.mp4",
        "c.mp4",
    ]
    assert caplog.text.count("broken.mp4: it is text") == 1


def test_an_event_goes_on_into_the_recorders_next_file(folder):
    dropped(folder, "a.mp4", ("green", 15), ("red", 5))
    dropped(folder, "b.mp4", ("red", 5), ("blue", 15), age=980)
    with watching(folder) as events:
        until(lambda: ("end", "blue") in told(events))

    assert ended(events) == [("green", 0, 15), ("red", 15, 25), ("blue", 5, 20)]


def test_a_file_that_grows_after_it_was_watched_tells_only_what_is_new(folder):
    whole = coloured(folder.parent / "whole.ts", ("red", 20), ("blue", 20)).read_bytes()
    (video := folder / "a.ts").write_bytes(whole[: len(whole) // 188 // 3 * 188])
    aged(video)
    with watching(folder) as events:
        until(lambda: len(events) == 2)
        video.write_bytes(whole)
        aged(video, 900)
        until(lambda: ("end", "blue") in told(events))

    assert [each.action for each in events] == ["red", "red", "blue", "blue"]


def test_a_folder_that_vanishes_is_an_outage(folder, caplog):
    dropped(folder, "a.mp4", ("red", 5))
    with watching(folder) as events:
        until(lambda: len(events) == 2)
        folder.rename(away := folder.with_name("away"))
        until_said(caplog, "the folder is gone")
        dropped(away, "b.mp4", ("blue", 5), age=500)
        away.rename(folder)
        until(lambda: ("end", "blue") in told(events))

    assert len(events) == 4


def test_a_folder_that_falls_behind_its_recorder_is_looked_at_less_often(
    folder, monkeypatch, caplog
):
    monkeypatch.setattr(watcher, "_FOLDER_LAG", 0.2)
    monkeypatch.setattr(
        own.Colour, "describe", lambda _, f: time.sleep(0.5) or f.mean((1, 2)) / 255
    )
    dropped(folder, "a.mp4", ("red", 0.2))
    dropped(folder, "b.mp4", ("blue", 10), age=500)
    with watching(folder) as events:
        until(lambda: ("end", "blue") in told(events))

    assert "cannot keep up" in caplog.text


@pytest.mark.heavy
def test_kill_9_loses_no_event_of_a_folder_and_gives_none_a_second_id(folder, tmp_path):
    for number in range(8):
        dropped(folder, f"{number}.mp4", *[("red", 20), ("blue", 20)] * 4, age=9000 - 1000 * number)

    for enough in (3, 30, 61, 100):
        with command_watching(tmp_path, folder) as (_, lines):
            until(lambda: len(lines()) >= enough)  # noqa: B023
    with command_watching(tmp_path, folder) as (process, lines):
        until(lambda: len({(each["id"], each["event"]) for each in lines()}) >= 128)
        until(lambda: (tmp_path / "err.txt").read_text().count("watching") == 5)
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 0

    ends = {
        each["id"]: (each["video"], each["start"], each["end"]) for each in lines() if each["end"]
    }
    expected = [(str(video), at, at + 20) for video in folder.iterdir() for at in range(0, 160, 20)]
    assert sorted(ends.values()) == sorted(expected)


def test_one_source_is_not_watched_twice_at_once(folder, caplog):
    with watching(folder):
        until_said(caplog, "watching")
        with pytest.raises(UsageError, match="watched already"):
            next(by_colour().watch(folder))


SOURCES = """\
left door:
  address: both.mp4
  region: 0,0,32,48
right:
  address: both.mp4
  region: [32, 0, 32, 48]
  actions:
    - green
    - blue
"""


def test_each_source_has_its_name_region_and_actions(command, tmp_path):
    frames = np.concatenate([plain("red", 50)[:, :, :32], plain("blue", 50)[:, :, :32]], axis=2)
    write(tmp_path / "b\u00f6th.mp4", frames)
    (tmp_path / "cameras.yaml").write_text(SOURCES.replace("both", "bo\u0308th"), "utf-16")

    done = command("watch", tmp_path / "cameras.yaml", "--actions=red,green", *OWN[1:])
    without = command("watch", tmp_path / "cameras.yaml", *OWN[1:])

    rows = map(json.loads, done.out.splitlines())
    assert {(row["source"], row["action"]) for row in rows} == {
        ("left door", "red"),
        ("right", "blue"),
    }
    assert (without.code, "name the actions for left door" in without.err) == (2, True)


def test_a_source_may_have_a_detector_and_still_shares_the_models(
    recognizer, tiny, labelled, tmp_path
):
    (labelled / "red/b.mp4").unlink()
    gerund.teach(labelled, tmp_path / "a.gerund", models=tiny, device="cpu")
    video, main = labelled / "green/a.mp4", recognizer("red, blue")
    source = Source(video, "taught", detector=tmp_path / "a.gerund")

    events = main.watch([source, video], min_duration=0)

    assert {(e.source, e.action == "green") for e in events} == {
        ("taught", True),
        (str(video), False),
    }
    assert main._for(source)._session.models is main._session.models


def test_a_source_that_fails_does_not_stop_the_others(command, tmp_path):
    (tmp_path / "bad.mp4").write_text("text")

    done = command(
        "watch", aged(tmp_path / "bad.mp4"), coloured(tmp_path / "a.mp4", ("red", 5)), *OWN
    )

    assert (done.code, len(done.out.splitlines()), "bad.mp4: it is text" in done.err) == (
        1,
        2,
        True,
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("", "name something to watch"),
        ("gone", "gone: no such file"),
        ("a.mp4 a.mp4", "two sources are called"),
        ("ftp://127.0.0.1/a", "must begin with rtsp://"),
        ("a.mp4 --cooldown=-1", "the cooldown must be"),
        ("a.mp4 --cooldown=nan", "the cooldown must be"),
        ("a.mp4 --before=999", "0 to 120 s"),
        ("a.mp4 --keep-gb=0", "above 0"),
        (". --keep=kept", "would be watched too"),
        ("a.mp4 --command=no-such-program", "is not found"),
        ("a.mp4 --webhook=127.0.0.1", "must begin with http://"),
        ("a.mp4 --mqtt=mqtt://127.0.0.1/a+b", "cannot hold"),
        ("a.mp4 --webhook=http://127.0.0.1/a --webhook=http://127.0.0.1/b", "once"),
    ],
)
def test_a_wrong_call_is_refused_with_its_cause(command, tmp_path, monkeypatch, call, message):
    monkeypatch.chdir(coloured(tmp_path / "a.mp4", ("red", 1)).parent)

    done = command("watch", *call.split(), *OWN)

    assert (done.code, message in done.err) == (2, True), done.err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no sources"),
        ("door:\n  adress: a.mp4", "unknown setting 'adress'"),
        ("door:\n  region: 0,0,20,20", "door has no address"),
        ("door: a.mp4\ndoor: a.mp4", "door"),
        ("door: [a.mp4]", "one line of text"),
        ("door: {address: a.mp4, region: '1,2'}", "door: the region must be"),
        ("door: {address: a.mp4, actions: [[]]}", "door: "),
        ("door: a.mp4\n  actions: red", "line 2"),
    ],
)
def test_a_wrong_file_of_sources_is_refused_with_its_cause(command, tmp_path, text, message):
    coloured(tmp_path / "a.mp4", ("red", 1))
    (tmp_path / "cameras.yml").write_text(text)

    done = command("watch", tmp_path / "cameras.yml", *OWN)

    assert (done.code, message in done.err) == (2, True), done.err


def test_the_manuals_file_of_sources_and_its_service_are_accepted(command, tmp_path, monkeypatch):
    page = (Path(__file__).parents[1] / "docs/watch.md").read_text()
    listed, automation = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    (file := tmp_path / "cameras.yaml").write_text(listed.replace("/srv/recordings/shop", "."))
    _, *call = shlex.split(re.search("ExecStart=(.*)", page)[1].replace("$$", "$"))
    asked = []
    monkeypatch.setenv("HALL_PASSWORD", "secret")
    monkeypatch.setattr(gerund.Recognizer, "__init__", lambda *_, **__: None)
    monkeypatch.setattr(  # Nothing is contacted.
        gerund.Recognizer, "watch", lambda _, given, **__: (e for e in asked.extend(given) or ())
    )

    assert command(*(file if each.endswith(".yaml") else each for each in call)).code == 0

    assert [each.name for each in asked] == ["hall", "yard", "shop"]
    (trigger,) = yaml.safe_load(automation)["triggers"]
    assert trigger["entity_id"] == f"binary_sensor.{asked[0].name}_{asked[0].actions}"


@pytest.mark.parametrize("region", [None, "0,0,400,240"])
def test_under_load_quiet_windows_are_not_decoded_and_no_event_is_lost(
    recognizer, tmp_path, monkeypatch, region
):
    frames = room(40, ("green", 21.3, 24.4, 20, 300), grey=100)
    frames[np.arange(len(frames)) // 25 % 2 == 0, 5:10, 5:10] = 255  # a clock's digit
    video = write(tmp_path / "a.ts", frames, options={"g": "50"})
    recognizer, decoded = recognizer("green", strictness=0.1, region=region), []
    decode = packets._Cursor._decode
    monkeypatch.setattr(
        packets._Cursor, "_decode", lambda *call: decoded.append(1) or decode(*call)
    )
    monkeypatch.setattr(quiet.DecodingLoad, "is_high", True)
    monkeypatch.setattr(stream, "MOST_LAG", 1e9)
    monkeypatch.setattr(live, "pipe", lambda _: as_live(video))

    events = replayed(recognizer, video)

    assert ended(events) == [(s.action, s.start, s.end) for s in recognizer.timeline(video)] != []
    assert len(decoded) < 0.7 * len(frames)


def test_the_load_is_high_once_decoding_would_take_a_third_of_the_cores(monkeypatch, caplog):
    monkeypatch.setenv("GERUND_CORES", "3")
    load, states = quiet.DecodingLoad(), []
    for camera in "aabc":
        load.note(camera, 0.4)
        states.append(load.is_high)
    load.forget("b")

    assert (states, load.is_high) == ([False, False, False, True], False)
    assert "only at their keyframes" in caplog.text


@pytest.mark.parametrize(("action", "looks"), [("walking", 1), ("green", 3)])
def test_stills_are_looked_at_again_only_if_an_action_can_show_in_one(
    recognizer, tmp_path, monkeypatch, action, looks
):
    frames = np.concatenate([room(5, grey=grey) for grey in (100, 110, 120)])
    video, shown = write(tmp_path / "a.ts", frames), []
    recognizer, embed = recognizer(action, strictness=0.5), DualEncoder.embed_span
    monkeypatch.setattr(
        DualEncoder, "embed_span", lambda e, f, **k: shown.append(f.any()) or embed(e, f, **k)
    )

    replayed(recognizer, video)

    assert sum(shown) == 2 * looks  # There are two models.
