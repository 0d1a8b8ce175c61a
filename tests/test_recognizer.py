import threading
from itertools import count, islice

import numpy as np
import pytest
from footage import COLOURS, plain, sequence, write
from PIL import Image

import gerund
from gerund import UsageError, VideoError
from gerund.models.encoders import DualEncoder
from gerund.scoring.methods import parse_method
from gerund.scoring.open_set import calibration_for
from gerund.threads import workers
from gerund.video.reader import VideoFile


@pytest.mark.parametrize("engine", ["openvino", "torch"])
@pytest.mark.parametrize("method", ["default", "fast", "motion", "appearance+2*motion"])
def test_each_clip_gets_its_action(recognizer, clips, method, engine):
    predictions = list(recognizer(method=method, engine=engine).label_many(clips))

    assert [(p.video, p.action) for p in predictions] == [
        (str(clips / f"{colour}.mp4"), colour) for colour in sorted(COLOURS)
    ]


def test_one_call_gives_a_ranking_under_the_names_as_written(tiny, clips):
    prediction = gerund.label(
        clips / "red.mp4", ["GREEN", "Red", "blue_"], models=tiny, forced_choice=True
    )

    scores = [entry.score for entry in prediction.top]
    assert (prediction.action, prediction.score) == ("Red", scores[0])
    assert {entry.action for entry in prediction.top} == {"GREEN", "Red", "blue_"}
    assert scores == sorted(scores, reverse=True)
    assert sum(scores) == pytest.approx(1, abs=1e-3)
    assert prediction.duration == 0.4


def test_a_sum_is_the_weighted_mean_of_its_parts_logits(recognizer):
    def log_odds(method):
        best, other = recognizer("red, blue", method).label(plain("red")).top
        open_set_members = [term.descriptor for term in parse_method(method).terms]
        return (
            np.log(best.score / other.score)
            / calibration_for(open_set_members, "en").inverse_temperature
        )

    expected = (log_odds("appearance") + 3 * log_odds("motion")) / 4

    assert log_odds("appearance+3*motion") == pytest.approx(expected, abs=0.03)


def test_the_paper_judges_a_long_video_as_a_whole(paper, tmp_path):
    pictures = sequence(("blue", 10), ("green", 35), ("blue", 5))

    prediction = paper(method="objects").label(write(tmp_path / "long.mp4", pictures, rate=1))

    assert (prediction.action, prediction.present) == ("green", None)


@pytest.mark.parametrize(
    "frames",
    [
        plain("green"),
        list(plain("green")),
        plain("green")[0],
        plain("green")[:, ::2, ::-1],
        [Image.fromarray(plain("green")[0]).quantize()],
        [plain("green")[0], plain("green")[0, :9, :9]],
    ],
    ids=["array", "list", "one picture", "view", "palette image", "mixed sizes"],
)
def test_frames_from_the_caller(recognizer, frames):
    prediction = recognizer().label(frames)

    assert (prediction.video, prediction.action) == (None, "green")


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        (plain("red") / 255, "float64"),
        (plain("red").transpose(0, 3, 1, 2), r"shaped \(3, 48, 64\)"),
        (plain("red")[0].transpose(2, 0, 1), r"shaped \(48, 64\)"),
        (plain("red")[:0], "no frames"),
        (["a.mp4", "b.mp4"], "label_many"),
        (None, "not NoneType"),
    ],
)
def test_frames_that_would_be_misread_are_refused(recognizer, frames, cause):
    with pytest.raises(VideoError, match=cause):
        recognizer().label(frames)


def test_label_raises_where_label_many_goes_on(recognizer, clips):
    inputs = [clips / "red.mp4", clips / "gone.mp4", plain("blue")]

    answers = [p.action or p.error for p in recognizer().label_many(inputs)]

    assert answers == ["red", "no such file or folder", "blue"]
    with pytest.raises(VideoError, match=r"gone\.mp4: no such file"):
        recognizer().label(clips / "gone.mp4")
    with pytest.raises(VideoError, match="folder"):
        recognizer().label(clips)


@pytest.mark.parametrize(
    "settings", [{"top": 0}, {"device": "gpu"}, {"engine": "onnx"}, {"models": {"sound": "a/b"}}]
)
def test_wrong_settings_are_refused(recognizer, settings):
    with pytest.raises(UsageError):
        recognizer(**settings)


def test_an_answer_depends_on_neither_the_batch_nor_the_store(recognizer, clips):
    alone = recognizer(cache=False).label(clips / "green.mp4")
    list(recognizer("red, blue", "appearance").label_many(clips))

    partly_stored = list(recognizer().label_many(clips))[1]
    stored = recognizer().label(clips / "green.mp4")

    assert alone == partly_stored == stored


def test_results_keep_their_order_when_the_first_is_the_slowest(recognizer, clips, monkeypatch):
    last_is_read, read_frames = threading.Event(), VideoFile.read_frames

    def held_back(file, *arguments):
        if file.path.endswith("blue.mp4"):
            assert last_is_read.wait(30)
        if file.path.endswith("red.mp4"):
            last_is_read.set()
        return read_frames(file, *arguments)

    monkeypatch.setattr(VideoFile, "read_frames", held_back)

    assert [p.action for p in recognizer().label_many(clips)] == ["blue", "green", "red"]


def test_an_endless_input_streams_and_stops_cleanly(recognizer, clips):
    taken = count()
    predictions = recognizer(cache=False).label_many(clips / "red.mp4" for _ in taken)

    assert [p.action for p in islice(predictions, 5)] == ["red"] * 5
    predictions.close()

    assert next(taken) <= 5 + 8 * workers()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("gerund")]


def test_one_decoding_serves_every_descriptor(recognizer, clips, decoded):
    recognizer().label(clips / "red.mp4")

    assert len(decoded) == 1


def test_a_failing_model_is_not_taken_for_a_bad_video(recognizer, clips, monkeypatch):
    monkeypatch.setattr(DualEncoder, "embed_frames", lambda *_: 1 / 0)

    with pytest.raises(ZeroDivisionError):
        list(recognizer().label_many(clips))


def test_a_file_with_no_decodable_picture_is_an_error(recognizer, clips):
    data = (clips / "red.mp4").read_bytes()
    start, end = data.index(b"mdat") + 4, data.index(b"moov") - 4
    (clips / "red.mp4").write_bytes(data[:start] + bytes(end - start) + data[end:])

    with pytest.raises(VideoError, match="cannot be decoded"):
        recognizer().label(clips / "red.mp4")
