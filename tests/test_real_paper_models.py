"""The registry's models for the paper's method, against the libraries that they were made for."""

import numpy as np
import pytest
import timm
import torch
from footage import look
from sentence_transformers import SentenceTransformer
from transformers import AutoModelForImageTextToText, AutoProcessor

import gerund
from gerund.descriptors.paper.objects import ObjectClassifier
from gerund.descriptors.paper.observers import QUESTIONS
from gerund.linalg import unit
from gerund.models.backends.devices import choose_engine
from gerund.models.captioner import END, Captioner
from gerund.models.encoders import SentenceEncoder
from gerund.models.hub import model_folder, settings_file
from gerund.models.registry import MODELS, find_model
from gerund.models.spec import read_spec

pytestmark = pytest.mark.real

ENGINES = [("torch", 0.9999), pytest.param("openvino", 0.985, marks=pytest.mark.slow)]
TEXTS = ["surfing", "A man rides a Bike down the street.", "бег по пляжу", "very " * 200 + "long"]


def frames_for(model, samples, count):
    _, (shot,) = look(samples / "carphone_pristine.mp4", count, model.spec.framing)
    return shot.frames


@pytest.mark.parametrize("alias", ["vit-base-21k", "paraphrase-minilm", "smolvlm2-256m"])
def test_the_registry_agrees_with_the_models_own_files(alias):
    model = MODELS[alias]

    found = read_spec(lambda file: settings_file(model.source, model.revision, file), alias)

    assert found == model.spec


@pytest.mark.parametrize(("engine", "least"), ENGINES)
def test_the_classifier_agrees_with_timm(samples, engine, least):
    model = MODELS["vit-base-21k"]
    classifier = ObjectClassifier(model, choose_engine("cpu", engine))
    pictures = frames_for(model, samples, 2)
    network = timm.create_model(f"local-dir:{model_folder(model)}", pretrained=True).eval()
    with torch.inference_mode():
        expected = network(torch.tensor(pictures).movedim(-1, 1) / 127.5 - 1).mean(dim=0).numpy()

    features = classifier.extractor().extract(pictures)
    (logits,) = classifier.logits(features.mean(axis=0, keepdims=True))

    assert np.corrcoef(logits, expected)[0, 1] > least


@pytest.mark.parametrize(("engine", "least"), [("torch", 0.9999), ("openvino", 0.985)])
def test_the_embedder_agrees_with_sentence_transformers(engine, least):
    model = MODELS["paraphrase-minilm"]
    expected = SentenceTransformer(model.source, revision=model.revision).encode(TEXTS)

    vectors = SentenceEncoder(model, choose_engine("cpu", engine)).embed(TEXTS)

    assert (vectors * unit(expected)).sum(axis=1).min() > least


def test_a_folder_that_sentence_transformers_saves_is_read(tmp_path):
    model = MODELS["paraphrase-minilm"]
    SentenceTransformer(model.source, revision=model.revision).save(str(tmp_path))

    assert find_model(str(tmp_path)).spec == model.spec


def test_the_captioner_says_what_transformers_generates(samples):
    model = MODELS["smolvlm2-256m"]
    (picture,) = frames_for(model, samples, 1)
    processor = AutoProcessor.from_pretrained(model.source, revision=model.revision)
    network = AutoModelForImageTextToText.from_pretrained(model_folder(model), dtype=torch.float32)
    # The longer prompt, which is partly read while the other is answered.
    content = [{"type": "image"}, {"type": "text", "text": QUESTIONS[0]}]
    prompt = processor.apply_chat_template(
        [{"role": "user", "content": content}], add_generation_prompt=True
    )
    inputs = processor(
        text=prompt, images=picture, do_image_splitting=False, do_resize=False, return_tensors="pt"
    )
    end = processor.tokenizer.convert_tokens_to_ids(END)
    tokens = network.generate(**inputs, max_new_tokens=20, eos_token_id=end, use_cache=True)
    expected = processor.decode(tokens[0, inputs.input_ids.shape[1] :], skip_special_tokens=True)

    captioner = Captioner(model, choose_engine("cpu", "torch"))
    answer, _ = captioner.answer(np.stack([picture] * 2), QUESTIONS[:2])

    assert answer == expected.strip()


@pytest.mark.slow
@pytest.mark.parametrize("method", ["objects", "sentences", "paper"])
def test_real_clips_get_the_right_actions(samples, method):
    actions = ["riding a bike", "sitting in a car", "surfing", "cooking", "playing guitar"]
    clips = [samples / "bikes.mp4", samples / "carphone_pristine.mp4"]

    predictions = gerund.Recognizer(actions, method, forced_choice=True).label_many(clips)

    assert [prediction.action for prediction in predictions] == actions[:2]
