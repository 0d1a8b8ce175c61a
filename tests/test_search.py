import csv
import io
import json
import shutil

import numpy as np
import pytest
from awkward import holed
from footage import plain, sequence, write
from hypothesis import given
from hypothesis import strategies as st

import gerund
from gerund import UsageError
from gerund.features.pipeline import BATCH_WINDOWS, Pipeline
from gerund.linalg import unit
from gerund.tasks import search_index
from gerund.tasks.search import peaks
from gerund.tasks.search_index import Shard
from gerund.video import identity
from gerund.video.decoder import Decoder


@pytest.fixture
def search(tiny, monkeypatch):
    monkeypatch.setattr(identity, "SETTLING_SECONDS", -1)
    return lambda *call, **options: gerund.search(*call, models=tiny, device="cpu", **options)


@pytest.fixture
def footage(tmp_path):
    (folder := tmp_path / "footage").mkdir()
    parts = ("blue", 10), ("red", 10), ("blue", 20), ("red", 5), ("blue", 5)
    write(folder / "a.mp4", sequence(*parts), rate=1, options={"g": "5"})
    write(folder / "b.mp4", plain("green", 10), rate=1)
    return folder


def places(hits):
    return [(hit.video.rpartition("/")[2], hit.start, hit.end) for hit in hits]


def test_each_moment_is_one_hit(search, footage):
    hits = search("red", footage, top=3)

    assert sorted(places(hits)[:2]) == [("a.mp4", 10, 20), ("a.mp4", 40, 45)]
    assert hits[0].score >= hits[1].score >= hits[2].score
    assert places(search("green", footage, top=1)) == [("b.mp4", 0, 10)]


def test_a_copy_of_a_file_is_no_second_hit(search, footage):
    shutil.copy(footage / "b.mp4", footage / "copy.mp4")

    first, *others = places(search("green", footage))

    assert first[0] in ("b.mp4", "copy.mp4")
    assert {name for name, _, _ in others} == {"a.mp4"}


def test_another_recording_of_the_same_scene_is_a_hit(search, footage):
    later = plain("green", 10)
    later[:, :4, :4] = 0
    write(footage / "later.mp4", later, rate=1)

    assert {name for name, _, _ in places(search("green", footage, top=2))} == {
        "b.mp4",
        "later.mp4",
    }


def test_a_cut_clip_gives_way_to_its_source(search, footage):
    before = places(search("red", footage, top=2))
    clips = gerund.cut(search("red", footage, top=2), footage / "cuts", padding=1)

    assert not {name for name, _, _ in places(search("red", footage))} & {c.name for c in clips}
    assert places(search("red", footage, top=2)) == before
    (footage / "a.mp4").unlink()
    assert {name for name, _, _ in places(search("red", footage, top=2))} == {c.name for c in clips}


def test_damage_is_told_on_every_search(search, tmp_path):
    video = holed(tmp_path / "holed.mp4")

    first, second = search("red", video), search("red", video)

    assert "are damaged" in first.warnings[str(video)]
    assert second.warnings == first.warnings


def test_without_the_cache_no_query_is_stored(search, footage, cache):
    search("a secret meeting", footage, cache=False)
    assert not any(b"secret" in each.read_bytes() for each in cache.glob("gerund-store*"))

    search("a secret meeting", footage)
    assert any(b"secret" in each.read_bytes() for each in cache.glob("gerund-store*"))


def test_later_searches_read_only_the_store_and_give_the_same(search, footage, opened, monkeypatch):
    monkeypatch.setattr(search_index, "SHARD_WINDOWS", BATCH_WINDOWS)
    unstored, fresh = search("red", footage, cache=False), search("red", footage)
    opened.clear()
    monkeypatch.delattr(Pipeline, "stream")

    assert search("red", footage) == fresh == unstored
    assert opened == []


def test_moved_edited_and_deleted_files_give_no_stale_hit(search, footage, described):
    search("red", footage)
    described.clear()

    (footage / "a.mp4").rename(footage / "moved.mp4")
    assert (places(search("red", footage, top=1))[0][0], described) == ("moved.mp4", [])
    write(footage / "moved.mp4", sequence(("blue", 30), ("red", 5)), rate=1)
    assert places(search("red", footage, top=1)) == [("moved.mp4", 30, 35)]
    (footage / "moved.mp4").unlink()
    assert {name for name, _, _ in places(search("red", footage))} == {"b.mp4"}


def test_an_unplugged_drive_is_an_error_and_its_descriptions_are_kept(
    search, footage, clips, described
):
    before = search("red", footage)
    away = footage.rename(footage.with_name("away"))

    assert search("red", [footage, clips]).errors == {str(footage): "no such file or folder"}
    away.rename(footage)
    described.clear()
    assert (search("red", footage), described) == (before, [])


def test_keyframes_only_decodes_nothing_else(search, footage, monkeypatch):
    kinds, decode = [], Decoder._packets_for

    def watched(*call):
        for number, packet in decode(*call):
            kinds.extend([packet.is_keyframe] if packet else [])
            yield number, packet

    monkeypatch.setattr(Decoder, "_packets_for", watched)

    hits = search("red", footage, top=2, keyframes_only=True)

    assert (len(kinds), all(kinds), hits.errors, hits.warnings) == (11, True, {}, {})
    assert sorted(places(hits)) == [("a.mp4", 10, 20), ("a.mp4", 40, 45)]


@pytest.mark.parametrize("name", ["edit_list.mp4", "starts_between_keyframes.ts"])
def test_keyframes_only_sees_the_start_of_a_trimmed_file(search, made, name):
    assert search("red", made(name), keyframes_only=True)[0].start == 0


@pytest.mark.parametrize(
    ("query", "options", "cause"),
    [
        (" ", {}, "what to search for"),
        ("red", {"top": 1001}, "from 1 to 1,000"),
        ("red", {"method": "paper"}, "cannot search"),
        ("red", {"method": "default", "keyframes_only": True}, "no motion"),
    ],
)
def test_a_wrong_search_is_refused(search, clips, query, options, cause):
    with pytest.raises(UsageError, match=cause):
        search(query, clips, **options)


def test_the_command(command, tiny_options, footage, tmp_path):
    (footage / "bad.mp4").write_text("not a video")
    call = ("search", "green, mostly", footage, "--top=1", *tiny_options)

    code, out, err = command(*call, "-f", "jsonl", "--cut", tmp_path / "cuts")
    (sheet,) = csv.DictReader(io.StringIO(command(*call, "-f", "csv").out))

    row = json.loads(out)
    assert (code, list(row)) == (1, ["video", "start", "end", "score", "clip", "box"])
    assert "bad.mp4: it is text" in err
    assert (sheet["video"], row["clip"]) == (row["video"], str(tmp_path / "cuts/b_0h00m00s.mp4"))
    assert command(*call).out.split()[5:] == ["0:00.0", "0:10.0", row["video"]]
    shutil.rmtree(footage)
    assert command(*call).code == 2


@given(st.lists(st.floats(-9, 9) | st.just(-np.inf), min_size=1, max_size=60))
def test_peaks_fall_and_never_share_a_window(logits):
    found = peaks(np.array(logits), -np.inf, 99)

    taken = [at for _, first, last in found for at in range(first, last + 1)]
    assert len(taken) == len(set(taken))
    assert [each[0] for each in found[:1]] == [each for each in [max(logits)] if each > -np.inf]
    assert [each[0] for each in found] == sorted((each[0] for each in found), reverse=True)
    assert all(peak == max(logits[first : last + 1]) for peak, first, last in found)


@given(st.integers(0, 2**32))
def test_a_page_keeps_its_vectors_closely(seed):
    vectors = unit(np.random.default_rng(seed).normal(size=(5, 64)))
    vectors[[0, 2]] = 0
    shard = Shard.of(0, vectors)

    assert shard.vectors(slice(None)) == pytest.approx(vectors, abs=0.005)
    assert shard.logits(vectors[1])[:3] == pytest.approx([-np.inf, 1, 1], abs=0.005)
