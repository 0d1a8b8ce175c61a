"""The paper's method from raw video, on toy models."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import timm
from footage import plain, write
from timm.models._hub import save_for_hf
from tiny_paper_models import LAYERS, WORDS, save_embedder
from transformers import RobertaConfig

import gerund
from gerund import ModelError, Settings, UsageError
from gerund.descriptors.fitted import CALIBRATIONS
from gerund.descriptors.paper import class_texts
from gerund.descriptors.paper.objects import Synset, every_sense_of, synsets
from gerund.models import hub
from gerund.models.pool import Runner
from gerund.store import measure_store
from gerund.video.reader import VideoFile

COLOURS = ["blue", "green", "red"]


@pytest.fixture
def towers_run(monkeypatch):
    """The towers that are called, with the size of each batch."""
    calls, run = [], Runner.run

    def recording(self, tower, *inputs):
        calls.append((self.model.kind, tower, len(inputs[0])))
        return run(self, tower, *inputs)

    monkeypatch.setattr(Runner, "run", recording)
    return calls


@pytest.mark.parametrize("method", ["objects", "sentences", "paper", "2*sentences+objects"])
def test_each_method_names_the_clips(paper, clips, method):
    predictions = list(paper(method=method).label_many(clips))

    assert [prediction.action for prediction in predictions] == COLOURS
    assert all(sum(each.score for each in p.top) == pytest.approx(1, abs=1e-3) for p in predictions)


def test_the_papers_descriptors_add_to_the_others(paper, tiny, clips):
    recognizer = paper(method="default+0.5*paper", models=tiny)

    assert [prediction.action for prediction in recognizer.label_many(clips)] == COLOURS


@pytest.fixture
def unsharpened(monkeypatch):
    """So that scores are a linear function of Eq. 1's shares, whatever the descriptors."""
    plain_one = replace(CALIBRATIONS["english"]["objects"], inverse_temperature=1)
    monkeypatch.setattr("gerund.scoring.classifier.calibration_for", lambda *_: plain_one)


def test_paper_is_the_mean_of_its_parts(unsharpened, paper):
    objects, sentences, both = (
        {each.action: each.score for each in paper(method=method).label(plain("red")).top}
        for method in ("objects", "sentences", "paper")
    )

    assert both == pytest.approx({c: (objects[c] + sentences[c]) / 2 for c in COLOURS}, abs=2e-4)


@pytest.mark.heavy
def test_openvino_gives_pytorchs_answers(paper, clips):
    converted, reference = (
        list(paper(engine=engine, explain=True).label_many(clips))
        for engine in ("openvino", "torch")
    )

    for ours, theirs in zip(converted, reference, strict=True):
        assert (ours.action, ours.score) == (theirs.action, pytest.approx(theirs.score, abs=0.1))
        assert ours.explanation.decided.captions == theirs.explanation.decided.captions


def test_objects_looks_at_one_frame_a_second(paper, tmp_path, towers_run):
    write(tmp_path / "long.mp4", plain("red", 20 * 25))

    paper(method="objects").label(tmp_path / "long.mp4")

    assert sum(size for _, tower, size in towers_run if tower == "pictures") == 20


def test_new_actions_and_thresholds_need_no_picture(paper, clips, towers_run, monkeypatch):
    fresh = list(paper().label_many(clips))
    monkeypatch.delattr(VideoFile, "read_frames")
    towers_run.clear()

    assert list(paper().label_many(clips)) == fresh
    assert {tower for _, tower, _ in towers_run} == {"head"}
    other = paper("blue, red", settings=Settings(objects_per_video=5))
    assert other.label(clips / "red.mp4").action == "red"


def test_without_the_cache_nothing_of_a_video_is_stored(paper, clips):
    recognizer = paper(cache=False)
    before = measure_store()
    list(recognizer.label_many(clips))
    after = measure_store()

    assert (after.videos, after.descriptions, after.texts) == (0, 0, before.texts)


def test_the_order_of_the_actions_changes_nothing(paper):
    one, other = (paper(a).label(plain("green")) for a in ("red, green, blue", "blue, red, green"))

    assert set(one.top) == set(other.top)


def test_each_setting_reaches_its_equation(paper):
    def explained(method, **settings):
        recognizer = paper(method=method, settings=Settings(**settings), explain=True)
        return recognizer.label(plain("red"))

    def counted(**settings):
        return len(explained("objects", **settings).explanation.decided.objects)

    assert counted(objects_per_video=1, objects_per_action=0) == 1
    assert counted(objects_per_video=0, objects_per_action=7) == 7
    assert [each.score for each in explained("sentences", actions_per_video=1).top][1:] == [0, 0]
    assert explained("sentences", seed=1).top != explained("sentences", seed=2).top


def test_objects_alone_names_no_action_when_it_has_no_vote(unsharpened, paper):
    strict = Settings(objects_per_video=1)

    alone = paper("green, blue", "objects", settings=strict).label(plain("red"))
    helped = paper("green, blue", "paper", settings=strict).label(plain("red"))

    assert (alone.action, alone.score, alone.error) == (None, None, None)
    assert [each.score for each in alone.top] == [0, 0]
    assert helped == paper("green, blue", "sentences").label(plain("red"))


@pytest.mark.parametrize("value", [-1, 1.5, "3"])
def test_a_setting_must_be_a_count(value):
    with pytest.raises(UsageError, match="objects_per_video must be a whole number"):
        Settings(objects_per_video=value)


@pytest.mark.parametrize("method", ["objects", "sentences"])
def test_a_fit_past_the_limit_is_refused_before_it_starts(paper, monkeypatch, towers_run, method):
    monkeypatch.setattr(class_texts, "MAX_CELLS", 30)

    with pytest.raises(UsageError, match=r"3 actions times \d+ .* limit of 30"):
        paper(method=method)
    assert not towers_run


def test_the_definitions_are_embedded_once(paper, tiny_paper, tmp_path, towers_run, caplog):
    models = {"embedder": shutil.copytree(tiny_paper["embedder"], tmp_path / "copy")}

    paper("red, blue", "objects", models)
    first = sum(size for _, _, size in towers_run)
    towers_run.clear()
    paper("red, green", "objects", models)

    assert first > 1000 > sum(size for _, _, size in towers_run)
    assert caplog.text.count("embedding the definitions of 1,000 objects") == 1


def test_wordnet_has_the_papers_objects():
    objects = synsets(21843)

    assert len(objects) == 21843
    assert dict(objects)["skateboard"].startswith("a board with wheels")
    with pytest.raises(ModelError, match="classifier of ImageNet, not of 10 classes"):
        synsets(10)


def test_the_authors_definition_joins_every_sense_of_every_lemma():
    objects = [Synset("bat, club", "a stick"), Synset("Bat", "an animal"), Synset("oar", "a pole")]

    assert every_sense_of(objects) == [
        "a stick . an animal . a stick .",
        "a stick . an animal .",
        "a pole .",
    ]


@pytest.mark.parametrize("is_full_size", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_paper_exact_runs_the_papers_architectures_in_fp32(
    tmp_path, monkeypatch, clips, is_full_size
):
    """With random weights, in folders that stand in for the hub."""
    layers = {"num_hidden_layers": 6} if is_full_size else LAYERS
    if not is_full_size:
        shape = {"layers": [1, 1, 1, 1], "channels": (128,) * 4, "width_factor": 1}
        real = timm.models.ResNetV2
        monkeypatch.setattr(timm.models.resnetv2, "ResNetV2", lambda **given: real(**given | shape))
    folders = {
        "timm/resnetv2_152x2_bit.goog_in21k": tmp_path / f"bit-{is_full_size}",
        "sentence-transformers/paraphrase-distilroberta-base-v2": tmp_path
        / f"roberta-{is_full_size}",
    }
    bit, roberta = folders.values()
    save_for_hf(timm.create_model("resnetv2_152x2_bit.goog_in21k"), bit, safe_serialization=True)
    save_embedder(roberta, RobertaConfig(vocab_size=len(WORDS), pad_token_id=0, **layers), tokens=4)
    monkeypatch.setattr(hub, "settings_file", lambda name, _, file: folders[name] / file)
    monkeypatch.setattr(hub, "_snapshot", lambda model: folders[model.source])
    captions = tmp_path / "captions.json"
    captions.write_text('{"results": {"red": [{"sentence": "A red wall"}]}}')
    described = {"red": ["It is red.", "A red wall."], "blue": []}

    recognizer = gerund.Recognizer(
        described, "paper-exact", captions=captions, explain=True, forced_choice=True
    )
    prediction = recognizer.label(clips / "red.mp4")

    parts = prediction.explanation.decided.descriptors
    (extractor,) = recognizer._ensemble.descriptors["objects"].extractors
    assert [(p.descriptor, p.weight) for p in parts] == [("objects", 0.6), ("sentences", 0.4)]
    assert extractor.key == f"objects/{bit.name}/torch-fp32/cut16"
    features = extractor.extract(np.zeros((1, 256, 256, 3), np.uint8))
    assert (features.dtype, features.shape[1]) == (np.float32, 4096 if is_full_size else 128)
    with pytest.raises(UsageError, match="runs in fp32"):
        gerund.Recognizer(described, "paper-exact", engine="openvino")
    with pytest.raises(UsageError, match="distilroberta reads English only"):
        gerund.Recognizer(described, "paper-exact", language="de")
