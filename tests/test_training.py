"""Training the paper's observer, on toy clips."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from footage import COLOURS, plain, write
from hypothesis import given
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import gerund
from gerund import ModelError, TrainingOptions, UsageError
from gerund.descriptors.paper.observer_file import read_card
from gerund.descriptors.paper.transformer import CaptionTransformer, load_transformer
from gerund.files import store_file
from gerund.io.activitynet import Event
from gerund.tasks.training import trainer
from gerund.tasks.training.data import read_corpus, rows_of
from gerund.video.reader import VideoFile

QUICK = TrainingOptions(epochs=15, width=32, layers=1, batch_size=4, learning_rate=3e-3)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Videos of two colours, 2 s each, with a caption for each half."""
    folder, annotations = tmp_path_factory.mktemp("corpus"), {}
    pairs = [(first, second) for first in COLOURS for second in COLOURS]
    for first, second in pairs:
        write(folder / f"{first}-{second}.mp4", [*plain(first, 10), *plain(second, 10)], rate=5)
        annotations[f"v_{first}-{second}"] = {
            "duration": 4,
            "timestamps": [[0, 2], [2, 4]],
            "sentences": [f"A {first} wall.", f" A {second} wall."],
        }
    annotations["v_not_downloaded"] = annotations["v_red-red"]
    (folder / "train.json").write_text(json.dumps(annotations))
    return folder


@pytest.fixture
def train(corpus, tiny_paper, tmp_path):
    def run(output="observer", videos=corpus, model=tiny_paper["objects"], **options):
        return gerund.train_observer(
            videos,
            corpus / "train.json",
            tmp_path / output,
            options=replace(QUICK, **options),
            model=model,
            device="cpu",
            engine="torch",
        )

    return run


def weights_of(result):
    return load_file(Path(result.observer, "observer.safetensors"))


def test_a_trained_observer_captions_new_clips_from_the_stored_features(
    train, paper, clips, monkeypatch
):
    observer = train().observer
    list(paper(method="objects").label_many(clips))
    monkeypatch.delattr(VideoFile, "_decoder")

    found = list(paper(observers=observer, explain=True).label_many(clips))

    assert [(each.action, each.explanation.decided.captions[0].text) for each in found] == [
        (colour, f"a {colour} wall") for colour in ("blue", "green", "red")
    ]
    monkeypatch.delattr(CaptionTransformer, "caption")
    assert list(paper(observers=observer, explain=True).label_many(clips)) == found
    with closing(sqlite3.connect(store_file())) as store:  # The key is that of every release.
        (key,) = store.execute("SELECT max(descriptor) FROM descriptions").fetchone()
    assert (
        re.sub("[0-9a-f]{32}", "#", key) == "observer1/#/objects/#/torch-fp32/cut0/1x32-squash/r1"
    )


def test_an_interrupted_training_resumes_to_the_same_weights(train, monkeypatch):
    whole, learn = train("whole", epochs=5), trainer.learn

    def interrupted(*arguments):
        learn(*arguments)
        if arguments[-1] == "Epoch 3":
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(trainer, "learn", interrupted)
        train(epochs=5)
    tasks = []
    monkeypatch.setattr(trainer, "learn", lambda *call: tasks.append(call[-1]) or learn(*call))
    resumed = train(epochs=5)

    assert tasks == ["Epoch 3", "Epoch 4", "Epoch 5"]
    assert resumed.validation_losses == whole.validation_losses
    assert all(np.array_equal(w, weights_of(whole)[n]) for n, w in weights_of(resumed).items())


def test_training_stops_early_and_keeps_the_best_epoch(train, monkeypatch):
    losses = iter([3.0, 1.0, 2.0, 1.0, 0.5, 3.0, 1.0])
    monkeypatch.setattr(trainer, "mean_loss", lambda *_: next(losses))

    stopped = train(patience=2)

    assert (stopped.validation_losses, stopped.best_epoch) == ((3, 1, 2, 1), 2)
    assert read_card(Path(stopped.observer, "observer.safetensors")).training["epoch"] == 2
    assert train(patience=2) == stopped
    best = weights_of(stopped)["say.bias"]
    next(losses)
    assert np.array_equal(best, weights_of(train("two", epochs=2))["say.bias"])


def test_another_training_never_replaces_an_observer(train, tmp_path):
    file = Path(train(epochs=1).observer, "observer.safetensors")
    before = file.read_bytes()

    with pytest.raises(UsageError, match="holds a training with other width"):
        train(width=64)
    with FileLock(file.with_name(".lock")), pytest.raises(UsageError, match="another training"):
        train()
    file.with_name("training.safetensors").unlink()
    with pytest.raises(UsageError, match="holds an observer already"):
        train()
    assert file.read_bytes() == before


def test_an_observer_is_kept_out_of_the_cache(train, cache):
    with pytest.raises(UsageError, match="may be cleared"):
        train(cache / "gerund-models/mine")


def test_an_observer_insists_on_the_features_that_it_learned(train, paper, tiny_paper, tmp_path):
    from tiny_paper_models import save_classifier

    first = shutil.copytree(tiny_paper["objects"], tmp_path / "first")
    other = {"objects": save_classifier(tmp_path / "other", seed=1)}
    observer = train(model=first).observer

    def answer(models=()):
        return paper("red, blue", "sentences", models, observers=observer).label(plain("blue"))

    assert answer(other).action == "blue"
    shutil.rmtree(first)
    assert answer().action == "blue"
    with pytest.raises(ModelError, match="has moved or changed"):
        answer(other)


def test_a_spoiled_observer_gets_its_cause(train, paper):
    file = Path(train(epochs=1).observer, "observer.safetensors")
    with safe_open(file, "numpy") as opened:
        metadata, weights = opened.metadata(), load_file(file)
    del weights["say.bias"]

    for changed, cause in [
        (metadata, "cannot load"),
        (metadata | {"gerund-observer": "2"}, "a newer gerund wrote"),
        ({}, "is not an observer"),
    ]:
        save_file(weights, file, changed)
        with pytest.raises(ModelError, match=cause):
            paper(observers=file).label(plain("red"))
    file.write_bytes(b"cut")
    with pytest.raises(ModelError, match="cannot read"):
        paper(observers=file)


def test_an_observer_of_format_1_still_speaks():
    """It was trained to name the one of its three features that is on."""
    file = Path(__file__).parent.joinpath("released", "observer-format-1.safetensors")

    network = load_transformer(file, read_card(file))

    assert [network.caption(row[None]) for row in np.eye(3)] == ["one", "two of them", "three"]


def test_no_video_both_trains_and_validates(corpus, tmp_path):
    everything = json.loads((corpus / "train.json").read_text())
    (file := tmp_path / "val.json").write_text(json.dumps({"v_red-red": everything["v_red-red"]}))

    for validation in (None, file):
        learning, checking = read_corpus(corpus, corpus / "train.json", validation, seed=0)
        assert (len(learning), len(checking), checking[0] in learning) == (8, 1, False)
    with pytest.raises(UsageError, match="none is left"):
        read_corpus(corpus, file, file, seed=0)
    with pytest.raises(UsageError, match="at least 2 videos"):
        read_corpus(corpus, file, None, seed=0)


@given(st.integers(1, 40), st.floats(0, 50), st.floats(0, 20))
def test_an_event_gets_its_own_seconds(seconds, start, length):
    moments, end = np.arange(seconds) + 0.5, start + length

    shown = moments[list(rows_of(Event("", start, end), moments))]

    inside = moments[(start <= moments) & (moments <= end)]
    if len(inside):
        assert np.array_equal(shown, inside)
    else:
        assert len(shown) == (start - 1 <= moments[-1])
        assert all(abs(shown - start) <= 1)
    assert not rows_of(Event("", end + 1, start), moments)


def test_the_command_trains_past_an_unreadable_video(command, corpus, tiny_paper, tmp_path):
    videos = shutil.copytree(corpus, tmp_path / "videos")
    (videos / "blue-blue.mp4").write_bytes(b"")
    call = ["train-observer", "--annotations", corpus / "train.json", "-o", tmp_path / "mine"]
    call += ["--model", tiny_paper["objects"], "--engine=torch", "--epochs=2", "--width=16"]

    code, out, err = command(*call, videos)

    assert (code, out[:20]) == (1, "Trained for 2 epochs")
    assert "found 9 of its 10 videos" in err
    assert "blue-blue.mp4: the file is empty" in err
    assert sorted(each.name for each in (tmp_path / "mine").glob("[!.]*")) == [
        "observer.safetensors",
        "training.safetensors",
    ]
    assert "none of the 10 videos" in command(*call, corpus / "train.json").err
    assert "multiple of 8" in command(*call, videos, "--width=12").err
