"""The one pipeline, and the session that owns it."""

import gc
import threading
import weakref
from itertools import count, islice

import numpy as np
import pytest
from footage import plain, sequence, write
from own import Colour

import gerund
from gerund import Clip, UsageError
from gerund.features.changes import CHANGES
from gerund.features.extractor import WHOLE, View
from gerund.features.inputs import read_inputs
from gerund.features.pipeline import Failed, Request
from gerund.files import store_file
from gerund.models.backends import openvino
from gerund.tasks.session import Config, Session
from gerund.video.decoder import Decoder
from gerund.video.sampling import Region, windows

FPS = 10


@pytest.fixture
def session():
    with Session(Config("colour", descriptors=Colour)) as opened:
        yield opened


def batches_of(session, videos, **options):
    """What the pipeline yields for each video, with no stage after it."""
    (extractor,) = session.ensemble().descriptors["colour"].extractors
    request = Request([extractor, CHANGES], **options)
    found = session.pipeline.stream(read_inputs(videos, FPS), request, lambda _, batches: batches)
    return extractor, [[*batches] for batches in found]


def test_every_batch_has_its_inputs_id_and_the_last_says_so(session, tmp_path):
    video = write(tmp_path / "a.mp4", sequence(("red", 50)), rate=1)

    _, (whole, gone, part) = batches_of(
        session, [Clip(video, "a"), Clip("x", 7), Clip(video, "b", 45)]
    )

    assert {batch.input.id for batch in whole} == {"a"}
    assert [span for batch in whole for span in batch.windows] == windows(50)
    assert [batch.is_last for batch in whole] == [False] * (len(whole) - 1) + [True]
    assert [(type(each), each.input.id) for each in gone] == [(Failed, 7)]
    assert [(b.input.id, b.input.start, min(b.windows).start_ms) for b in part] == [
        ("b", 45, 45_000)
    ]


def test_several_views_of_a_window_come_from_one_decoding_and_are_stored_apart(
    session, tmp_path, monkeypatch
):
    frames = np.array(plain("blue"))
    frames[:, :16, :16] = (255, 0, 0)
    video, corner = write(tmp_path / "a.mp4", frames), View(Region(0, 0, 16, 16))
    passes, decode = [], Decoder.frames
    monkeypatch.setattr(Decoder, "frames", lambda *call: passes.append(1) or decode(*call))

    for _ in range(2):
        extractor, ((batch,),) = batches_of(session, [video], views=[WHOLE, corner])
        means = [batch.in_view(view).by(extractor) for view in (WHOLE, corner)]

        assert [rows.mean(axis=0).argmax() for each in means for rows in each.values()] == [2, 0]
        assert [*map(len, batch.windows.values())] == [3]  # Cuts are looked for only once.
        assert len(passes) == 1


def holdings():
    """gerund's threads, and whether the store is open: SQLite removes its log at the last close."""
    threads = [each.name for each in threading.enumerate() if each.name.startswith("gerund-")]
    return threads, store_file().with_suffix(".sqlite3-wal").exists()


def test_an_idle_recognizer_holds_no_thread_and_no_file(recognizer, clips):
    before, labeller = holdings(), recognizer()

    assert holdings() == before
    assert labeller.label(clips / "red.mp4").action == "red"
    assert holdings() == before


def test_closing_stops_an_unfinished_run_which_then_says_so(clips):
    before = holdings()
    with gerund.Recognizer("red, blue", "colour", descriptors=Colour) as recognizer:
        endless = recognizer.label_many(clips / "red.mp4" for _ in count())
        assert next(endless).action == "red"
        assert holdings() != before

    assert holdings() == before
    with pytest.raises(UsageError, match="was closed"):
        list(islice(endless, 10_000))


def test_closing_frees_the_models_and_a_later_call_loads_them_again(recognizer, clips, monkeypatch):
    loaded, load = [], openvino._Compiled.__init__
    monkeypatch.setattr(
        openvino._Compiled,
        "__init__",
        lambda *call: loaded.append(weakref.ref(call[0])) or load(*call),
    )
    openvino._kept.cache_clear()

    with recognizer(cache=False) as labeller:
        first = labeller.label(clips / "red.mp4")
        assert any(each() for each in loaded)
    gc.collect()

    assert not any(each() for each in loaded)
    assert labeller.label(clips / "red.mp4") == first


def test_the_pages_labels_and_searches_share_their_models(serve, clips, monkeypatch):
    client, loaded, load = serve(clips), [], openvino.OpenVinoEngine.load
    client.labels()
    monkeypatch.setattr(
        openvino.OpenVinoEngine, "load", lambda *call: loaded.append(call[2]) or load(*call)
    )

    assert client.run("search", query="a green wall")["rows"]
    assert loaded == []
