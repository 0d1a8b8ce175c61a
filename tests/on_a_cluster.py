"""Run by `test_cluster.py` in a namespace of its own, in the folder of the clips."""

import sys
from itertools import islice
from pathlib import Path

import local_cluster
from own import NOTES, notes

import gerund


def main(model, workers_cache):
    options = {"descriptors": f"{Path(__file__).with_name('own.py')}:Logged", "device": "cpu"}
    options |= {"method": "appearance+change+logged", "models": {"appearance": model}}
    clips = [*gerund.read_manifest("list.csv"), gerund.Clip(Path("0.mp4").read_bytes(), "bytes")]
    expected = [*gerund.Recognizer("red, green, blue", cache=False, **options).label_many(clips)]
    with local_cluster.cluster([1, 1], GERUND_CACHE=workers_cache, ON_A_NODE="1"):
        recognizer = gerund.Recognizer("red, green, blue", ray=local_cluster.ADDRESS, **options)
        NOTES.write_text("")
        answers = recognizer.label_many(clips)
        first = [*islice(answers, 20)]
        local_cluster.kill_the_last_node()
        assert len(notes("called")) < len(clips) - 20
        assert [*first, *answers] == expected
        assert 3 <= len(notes("made")) <= 5  # Once a worker, and not once for each of 30 lots.

        NOTES.write_text("")
        readable = [clip for clip, each in zip(clips, expected, strict=True) if not each.error]
        assert [*recognizer.label_many(readable)] == [each for each in expected if not each.error]
        assert not NOTES.read_text()
    assert not [*Path(workers_cache).glob("*.sqlite3*")]


if __name__ == "__main__":
    main(*sys.argv[1:])
