"""The registry's own models, on real footage."""

import os
import platform
import subprocess
import sys

import av
import numpy as np
import pytest
import torch
from footage import look
from PIL import Image, ImageDraw
from transformers import AutoModel, AutoProcessor

import gerund
from gerund.linalg import unit
from gerund.models.backends.devices import choose_engine
from gerund.models.backends.openvino import compiled
from gerund.models.encoders import DualEncoder
from gerund.models.hub import model_folder
from gerund.models.registry import MODELS
from gerund.models.spec import read_spec
from gerund.models.tokenizer import load_tokenizer

pytestmark = pytest.mark.real

CLIPS = ("bikes.mp4", "carphone_pristine.mp4", "bigbuckbunny.mp4")
PROMPTS = ("surfing", "a photo of a person riding a bike.", "talking in a moving car")

EMBED_WITH_AVX2 = """
import sys, numpy as np
from gerund.models.backends.devices import choose_engine
from gerund.models.registry import MODELS
engine, model, inputs = choose_engine("cpu"), MODELS[sys.argv[1]], np.load(sys.argv[2])
towers = {tower: engine.load(model, tower)(inputs[tower])[0] for tower in inputs}
np.savez(sys.argv[2], **towers)

import openvino
graph = openvino.Core().compile_model(engine.prepare(model) / "pictures.xml", "CPU")
for operation in graph.get_runtime_model().get_ops():
    print(operation.get_rt_info()["primitiveType"].astype(str))
"""


def cosines(ours, reference):
    return (unit(ours) * unit(reference)).sum(axis=-1)


@pytest.fixture(scope="module", params=["siglip2-base", "xclip-base"])
def case(request, samples):
    """Real frames and prompts, and what transformers alone makes of them in fp32."""
    model = MODELS[request.param]
    folder, is_video = model_folder(model), model.kind == "video-text"
    network, processor = AutoModel.from_pretrained(folder), AutoProcessor.from_pretrained(folder)
    shots = [look(samples / c, 4 if is_video else 2, model.spec.framing) for c in CLIPS]
    pictures = np.reshape([shot.frames for _, (shot,) in shots], (-1, *model.spec.frame_shape))
    shown = pictures.repeat(2, axis=1) if is_video else pictures
    frames = [*shown.reshape(-1, 224, 224, 3)]
    pixels = processor.image_processor(frames, return_tensors="pt").pixel_values
    padding = {"padding": True} if is_video else {"padding": "max_length", "max_length": 64}
    tokens = processor.tokenizer([*PROMPTS], return_tensors="pt", **padding)
    embed = network.get_video_features if is_video else network.get_image_features
    with torch.inference_mode():
        mask = tokens.attention_mask if is_video else None
        expected = {
            "pictures": embed(pixels.view(*shown.shape[:-3], 3, 224, 224)).pooler_output.numpy(),
            "text": network.get_text_features(tokens.input_ids, mask).pooler_output.numpy(),
            "scale": network.logit_scale.exp().item(),
        }
    return request.param, {"pictures": pictures, "text": tokens.input_ids.numpy()}, expected


def test_the_registry_agrees_with_the_models_own_files(case):
    model = MODELS[case[0]]

    assert read_spec(model_folder(model).joinpath, case[0]) == model.spec


def test_both_of_siglips_vocabularies_give_the_same_tokens(tmp_path):
    model = MODELS["siglip2-base"]
    (tmp_path / "tokenizer.json").symlink_to(model_folder(model) / "tokenizer.json")
    general, quick = (load_tokenizer(at, model.spec) for at in (tmp_path, model_folder(model)))
    words = ["surfing", "pétanque", "бег", "游泳", "ركوب", "🏄", "3-point", "(o'clock)", "<eos>"]
    random = np.random.default_rng(0)
    prompts = [" ".join(random.choice(words, random.integers(1, 50))) for _ in range(200)]

    assert np.array_equal(general(prompts), quick(prompts))


@pytest.mark.parametrize(("engine", "least"), [("torch", 0.9999), ("openvino", 0.985)])
def test_an_engine_agrees_with_transformers_in_fp32(case, engine, least):
    alias, inputs, expected = case
    encoder = DualEncoder(MODELS[alias], choose_engine("cpu", engine))

    singly = encoder.embed_prompts([(prompt,) for prompt in PROMPTS])
    together = encoder.embed_prompts([PROMPTS])

    assert cosines(encoder.embed_frames(inputs["pictures"]), expected["pictures"]).min() > least
    assert cosines(singly, expected["text"]).min() > least
    assert cosines(together, unit(expected["text"]).mean(axis=0)).min() > least
    assert np.linalg.norm(singly, axis=1) == pytest.approx(expected["scale"], rel=0.005)


def test_fixed_ranges_hold_for_pictures_and_texts_of_every_kind(case):
    model, random = MODELS[case[0]], np.random.default_rng(0)
    lean, exact = (DualEncoder(model, choose_engine("cpu", each)) for each in ("openvino", "torch"))
    real = case[1]["pictures"][0]
    card = Image.new("RGB", (224, 224), "white")
    ImageDraw.Draw(card).text((20, 90), "Chapter 2", "black", font_size=40)
    odd = [0 * real, 0 * real + 255, real // 16, 255 * (real > 100), 255 - real, 0 * real + card]
    pictures = np.array([*odd, random.integers(256, size=real.shape)], np.uint8)
    texts = [("",), ("游泳",), ("езда на велосипеде", "3"), ("she serves the ball and runs. " * 4,)]
    texts.append(("word " * 100, "a"))

    assert cosines(lean.embed_frames(pictures), exact.embed_frames(pictures)).min() > 0.97
    assert cosines(lean.embed_prompts(texts), exact.embed_prompts(texts)).min() > 0.985


@pytest.mark.slow
def test_the_large_model_agrees_with_pytorch(samples):
    model, prompts = MODELS["siglip2-large"], [(prompt,) for prompt in PROMPTS]
    built, exact = (
        DualEncoder(model, choose_engine("cpu", each)) for each in ("openvino", "torch")
    )
    frames = np.vstack([look(samples / c, 1, model.spec.framing)[1][0].frames for c in CLIPS])

    assert cosines(built.embed_frames(frames), exact.embed_frames(frames)).min() > 0.985
    assert cosines(built.embed_prompts(prompts), exact.embed_prompts(prompts)).min() > 0.985


def test_an_explanation_says_what_each_model_saw_whatever_is_offered(samples, monkeypatch):
    monkeypatch.setattr("gerund.models.pool.are_installed", lambda *_: False)
    found = [
        gerund.label(samples / CLIPS[1], actions, explain=True, forced_choice=True).explanation
        for actions in ("surfing, cooking", "swimming, skiing")
    ]

    ones, others = ({p.descriptor: p.phrases for p in each.decided.descriptors} for each in found)
    assert ones == others
    assert [len(each) for each in ones.values()] == [3, 3, 0]
    assert any("car" in phrase for phrase in ones["appearance"])


def test_a_saved_plan_gives_what_compiling_does(case, tmp_path):
    alias, inputs, _ = case
    folder = choose_engine("cpu").prepare(MODELS[alias])
    for tower, batches in ("pictures", [slice(1)]), ("text", [slice(1), slice(3), slice(1, 3)]):
        assert len([*folder.glob(f"{tower}.*.plan")]) == 1
        for name in (f"{tower}.xml", f"{tower}.bin"):
            (tmp_path / name).symlink_to(folder / name)
        planned, anew = (compiled(each / f"{tower}.xml") for each in (folder, tmp_path))

        for rows in batches:
            assert np.array_equal(planned(inputs[tower][rows])[0], anew(inputs[tower][rows])[0])


def test_a_picture_that_has_not_changed_is_not_embedded_again(samples, monkeypatch):
    encoder, counts = DualEncoder(MODELS["siglip2-base"], choose_engine("cpu")), []
    (shot,) = look(samples / CLIPS[0], 2, encoder.model.spec.framing)[1]
    expected = encoder.embed_frames(shot.frames)
    run = encoder.run
    monkeypatch.setattr(encoder, "run", lambda *call: counts.append(len(call[1])) or run(*call))

    assert np.array_equal(encoder.embed_span(shot.frames[[0, 0, 1]]), expected[[0, 0, 1]])
    assert counts == [2]


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="AVX2 is x86's")
def test_openvino_agrees_with_avx2_forced(case, tmp_path):
    alias, inputs, expected = case
    np.savez(file := tmp_path / "arrays.npz", **inputs)

    kernels = subprocess.check_output(
        [sys.executable, "-c", EMBED_WITH_AVX2, alias, file],
        env=os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"},
        text=True,
    )

    assert "avx2" in kernels
    assert "avx512" not in kernels
    for tower, embeddings in np.load(file).items():
        assert cosines(embeddings, expected[tower]).min() > 0.985


@pytest.mark.parametrize(
    ("method", "language", "actions"),
    [
        ("default", "en", "riding a bike, sitting in a car, surfing, cooking, playing guitar"),
        ("fast", "en", "RidingABike, sitting_in_a_car, Surfing, Cooking, PlayingGuitar"),
        ("default", "de", "Fahrrad fahren, im Auto sitzen, surfen, kochen, Gitarre spielen"),
        ("default", "ru", "езда на велосипеде, поездка в машине, сёрфинг, готовка, игра на гитаре"),
    ],
)
def test_real_clips_get_the_right_actions(samples, method, language, actions):
    recognizer = gerund.Recognizer(actions, method, language=language, forced_choice=True)

    bikes, car = (samples / clip for clip in CLIPS[:2])

    # The first shots of the one show a man among cars, and no bike.
    predictions = recognizer.label_many([gerund.Clip(bikes, start=3.1), car])

    assert [prediction.action for prediction in predictions] == actions.split(", ")[:2]


def test_decoded_frames_get_the_files_action(samples):
    with av.open(str(samples / "carphone_pristine.mp4")) as container:
        frames = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]

    assert gerund.label(frames, "surfing, sitting in a car").action == "sitting in a car"


def test_the_number_of_cores_changes_no_embedding(samples, tmp_path):
    call = [sys.executable, "-m", "gerund", "export", samples / CLIPS[0], "--no-cache"]
    for cores in ("1", ""):
        output = ["--device=cpu", "-o", tmp_path / f"cores{cores}.npz"]
        subprocess.run([*call, *output], env=os.environ | {"GERUND_CORES": cores}, check=True)

    np.testing.assert_equal(
        *(dict(np.load(tmp_path / name)) for name in ("cores1.npz", "cores.npz"))
    )
