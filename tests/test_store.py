import json
import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from threading import Event

import numpy as np
import pytest
from awkward import TRUNCATED, holed
from footage import COLOURS, plain, sequence, write

from gerund import VideoError, store
from gerund.features import workers
from gerund.files import store_file
from gerund.models.backends.openvino import OpenVinoEngine
from gerund.models.registry import find_model
from gerund.store import measure_store
from gerund.tasks.label import Labeller
from gerund.video import identity
from gerund.video.reader import VideoFile


def sql(statement):
    with closing(sqlite3.connect(store_file())) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.fixture
def settled(monkeypatch):
    """Files count as long since written."""
    monkeypatch.setattr(identity, "SETTLING_SECONDS", -1)


def test_other_actions_decode_nothing(recognizer, clips, opened):
    list(recognizer("red, green").label_many(clips))
    assert len(set(opened)) == 3
    opened.clear()

    assert recognizer("blue, green").label(clips / "blue.mp4").action == "blue"
    assert opened == []


def test_a_stored_answer_loads_no_model_and_reads_no_file(recognizer, clips, settled, monkeypatch):
    first = recognizer().label(clips / "red.mp4")
    monkeypatch.delattr(OpenVinoEngine, "load")
    monkeypatch.delattr("gerund.video.reader.content_hash")

    assert recognizer().label(clips / "red.mp4") == first


@pytest.mark.parametrize("options", [{}, {"multi_label": True}])
def test_stored_videos_are_judged_together_and_get_what_each_would_alone(
    recognizer, clips, settled, monkeypatch, options
):
    for count in range(3):
        write(clips / f"long{count}.mp4", sequence(("red", 40 + 20 * count), ("blue", 50)), rate=5)
    labeller, videos = recognizer(strictness=0.5, **options), sorted(clips.iterdir()) * 8
    alone = {video: labeller.label(video) for video in videos[:6]}
    videos[20:20] = [clips / "missing.mp4", write(clips / "new.mp4", plain("green", 11))]
    sizes, predict = [], Labeller.predict
    monkeypatch.setattr(Labeller, "predict", lambda *c: sizes.append(len(c[1])) or predict(*c))
    monkeypatch.setattr(workers, "_PATIENCE_SECONDS", 5)

    together = [*labeller.label_many(videos)]

    assert len(sizes) < len(videos) / 2
    assert [together.pop(20).error, together.pop(20).action] == ["no such file or folder", "green"]
    assert together == [*alone.values()] * 8


def test_a_renamed_file_hits(recognizer, clips, opened):
    recognizer().label(clips / "red.mp4")
    renamed = (clips / "red.mp4").rename(clips / os.fsdecode(b"caf\xe9.mp4"))
    opened.clear()

    assert recognizer().label(renamed).action == "red"
    assert opened == []


def test_an_edit_misses_even_with_the_same_size_and_time(recognizer, tmp_path, settled):
    path = write(tmp_path / "clip.y4m", plain("red"), "rawvideo")
    before = path.stat()
    assert recognizer().label(path).action == "red"

    write(path, plain("blue"), "rawvideo")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    assert path.stat().st_size == before.st_size
    assert recognizer().label(path).action == "blue"


def test_a_file_just_written_is_not_trusted_by_its_times(recognizer, clips, monkeypatch):
    monkeypatch.setattr(identity, "SETTLING_SECONDS", 3600)

    recognizer().label(clips / "red.mp4")

    assert sql("SELECT * FROM files") == []


def test_a_file_that_changes_while_it_is_read_stores_nothing(recognizer, clips, monkeypatch):
    read_frames = VideoFile.read_frames

    def swapped(file, *arguments):
        shutil.copyfile(clips / "blue.mp4", file.path)
        return read_frames(file, *arguments)

    monkeypatch.setattr(VideoFile, "read_frames", swapped)

    with pytest.raises(VideoError, match="changed while it was read"):
        recognizer().label(clips / "red.mp4")
    assert measure_store().descriptions == 0


@pytest.mark.parametrize("other", [{"engine": "torch"}, {"method": "fast"}])
def test_another_precision_or_frame_budget_misses(recognizer, clips, opened, other):
    recognizer().label(clips / "red.mp4")
    opened.clear()

    recognizer(**other).label(clips / "red.mp4")

    assert opened


def test_no_cache_neither_reads_nor_writes_descriptions(recognizer, clips, opened):
    recognizer().label(clips / "red.mp4")
    opened.clear()

    list(recognizer(cache=False).label_many(clips))

    assert "red.mp4" in opened
    assert measure_store().videos == 1


@pytest.mark.parametrize(
    ("make", "warning"), [(TRUNCATED["half.mp4"], "cut off"), (holed, "4.0 s are damaged")]
)
def test_a_warning_is_stored_too(recognizer, tmp_path, make, warning):
    path = make(tmp_path / "clip.mp4")

    first, second = recognizer().label(path), recognizer().label(path)

    assert warning in first.warning
    assert second == first


def test_only_the_missing_spans_are_described(recognizer, tmp_path, described):
    path = write(tmp_path / "long.mp4", plain("red", 60), rate=1)
    first = recognizer().label(path)
    sql("DELETE FROM descriptions WHERE start_ms >= 55000")
    described.clear()

    assert recognizer().label(path) == first
    assert sorted(described) == [(55_000, 57_500), (57_500, 60_000)]


def test_a_newer_format_is_left_untouched(recognizer, clips, caplog):
    recognizer()
    sql("PRAGMA user_version = 99")
    before = store_file().read_bytes()

    assert recognizer().label(clips / "red.mp4").action == "red"
    assert "a newer gerund" in caplog.text
    assert store_file().read_bytes() == before


def test_a_store_that_is_no_database_is_made_again(recognizer, clips, caplog):
    store_file().write_bytes(b"not a database" * 100)

    assert recognizer().label(clips / "red.mp4").action == "red"
    assert caplog.text.count("is made again") == 1
    assert measure_store().videos == 1


@pytest.mark.parametrize(
    "damage",
    [
        "descriptions SET data = zeroblob(length(data))",
        "descriptions SET data = CAST(substr(data, 3) || substr(data, 1, 2) AS BLOB)",
        "descriptions SET data = NULL",
        "descriptions SET shape = '1 2 3', dtype = 'what'",
        "texts SET data = zeroblob(length(data))",
        "videos SET duration = 99",
    ],
)
def test_a_damaged_row_is_made_again(recognizer, clips, damage):
    first, table = recognizer().label(clips / "red.mp4"), f"SELECT * FROM {damage.split()[0]}"
    rows = set(sql(table))
    sql(f"UPDATE {damage}")

    assert recognizer().label(clips / "red.mp4") == first
    assert set(sql(table)) == rows


def test_a_file_of_any_date_is_stored(recognizer, clips, settled):
    os.utime(clips / "red.mp4", (0, 2**34))

    assert recognizer().label(clips / "red.mp4").action == "red"
    assert len(sql("SELECT * FROM files")) == 1


def test_a_lock_is_waited_for_once_and_the_work_is_saved_when_it_ends(monkeypatch, caplog):
    monkeypatch.setattr(store, "_BUSY_SECONDS", 0.05)
    monkeypatch.setattr(store, "_WAS_LOCKED", Event())
    first, vector = store.Store(), np.ones(3, np.float32)
    assert first.text_vector("model", "early") is None
    with closing(sqlite3.connect(store_file(), isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        first.put_text_vector("model", "early", vector)
        with closing(store.Store()) as second:
            second.put_text_vector("model", "lost", vector)
            for each in (first, second):
                assert each._connection.execute("PRAGMA busy_timeout").fetchone() == (0,)
    first.put_text_vector("model", "late", vector)
    first.close()

    assert sorted(sql("SELECT text FROM texts")) == [("early",), ("late",)]
    assert caplog.text.count("another program holds its lock") == 1


@pytest.fixture
def batch(tmp_path, recognizer, tiny_options):
    """Starts `gerund label` on 150 different clips, each named after its colour."""
    recognizer()
    (folder := tmp_path / "batch").mkdir()
    for colour in COLOURS:
        clip = write(tmp_path / "clip.mp4", plain(colour)).read_bytes()
        for number in range(50):
            (folder / f"{number}-{colour}.mp4").write_bytes(clip + b"\0\0\0\x09free%c" % number)
    call = [
        sys.executable,
        "-m",
        "gerund",
        "label",
        folder,
        "-a",
        "red, green, blue",
        "-f",
        "jsonl",
        "--forced-choice",
    ]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return lambda **settings: subprocess.Popen([*call, *tiny_options], **pipes, **settings)


def finish(process):
    """Check every answer, and return the messages."""
    out, err = process.communicate(timeout=120)
    rows = [json.loads(line) for line in out.splitlines()]
    assert (process.returncode, len(rows)) == (0, 150), err
    assert all(row["video"].endswith(f"-{row['action']}.mp4") for row in rows)
    assert sql("PRAGMA integrity_check") == [("ok",)]
    return err


@pytest.mark.heavy
def test_processes_share_a_new_store(batch):
    store_file().unlink()

    assert [finish(process) for process in [batch(), batch(), batch()]] == [""] * 3
    assert measure_store().descriptions == 450  # A track and two embeddings for each.


@pytest.mark.parametrize(
    ("sent", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 130), (signal.SIGTERM, 143)]
)
@pytest.mark.heavy
def test_a_stopped_run_keeps_its_work_and_a_rerun_carries_on(batch, sent, code):
    process = batch(preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    for _ in range(5):
        process.stdout.readline()
    process.send_signal(sent)
    _, err = process.communicate(timeout=60)

    assert (process.returncode, err.strip()) == (code, "")
    kept = set(sql("SELECT rowid, * FROM descriptions"))
    assert 10 <= len(kept) < 450
    assert finish(batch()) == ""
    assert kept < set(sql("SELECT rowid, * FROM descriptions"))


@pytest.mark.heavy
def test_a_full_disk_costs_one_notice_and_no_answer(batch):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    assert finish(batch(preexec_fn=limit_file_size)).count("without saving") == 1
    assert measure_store().descriptions < 450
    assert finish(batch()) == ""
    assert measure_store().descriptions == 450


def test_rows_under_an_earlier_releases_keys_stay_whole_and_change_no_answer(
    recognizer, clips, tiny
):
    fresh = recognizer().label(clips / "red.mp4")
    appearance, motion = (find_model(str(folder)).revision for folder in tiny.values())
    assert sorted(sql("SELECT descriptor FROM descriptions")) == [
        (f"appearance/{appearance}/openvino-int8/2x32-squash-thrifty/r1",),
        (f"motion/{motion}/openvino-int8/4x32-crop-thrifty/r1",),
        ("track2/5x96-squash-glimpse-grey/r1",),
    ]
    sql("DELETE FROM descriptions WHERE descriptor LIKE 'track%'")  # No release had one.
    earlier = "replace(replace(descriptor, '-thrifty', ''), '/4x', '/8x')"
    sql(f"UPDATE descriptions SET descriptor = {earlier}, data = zeroblob(length(data))")
    rows = sql("SELECT * FROM descriptions")

    assert recognizer().label(clips / "red.mp4") == fresh
    assert set(rows) < set(sql("SELECT * FROM descriptions"))
