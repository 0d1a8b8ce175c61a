import json
import shutil

import pytest
from footage import plain
from safetensors.torch import load_file, save_file
from tiny_models import save_trained

from gerund import ModelError, UsageError
from gerund.models import devices
from gerund.models.registry import MODELS, find_model

LARGE = MODELS["siglip2-large"]


@pytest.fixture
def folder(tiny, tmp_path):
    return shutil.copytree(tiny["appearance"], tmp_path / "model")


def test_an_alias_and_its_hub_id_are_one_model():
    assert find_model("xclip-base") == find_model("microsoft/xclip-base-patch32")


@pytest.mark.parametrize("name", ["siglip", "./no/such/folder", ""])
def test_an_unknown_model_lists_the_aliases(name):
    with pytest.raises(UsageError, match=", ".join(MODELS)):
        find_model(name)


def test_a_model_must_suit_its_descriptor(recognizer, tiny):
    with pytest.raises(UsageError, match="appearance takes image-text models"):
        recognizer(models={"appearance": tiny["motion"]})


def test_a_clip_model_serves_appearance(recognizer, tmp_path):
    models = {"appearance": save_trained(tmp_path, "clip")}

    assert recognizer(method="fast", models=models).label(plain("blue")).action == "blue"


def test_new_weights_are_a_new_revision(folder):
    before = find_model(str(folder)).revision
    save_file(load_file(folder / "model.safetensors"), folder / "new")
    (folder / "new").replace(folder / "model.safetensors")

    assert find_model(str(folder)).revision != before


def drop_a_weight(folder):
    weights = load_file(folder / "model.safetensors")
    del weights["logit_scale"]
    save_file(weights, folder / "new", {"format": "pt"})
    (folder / "new").replace(folder / "model.safetensors")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (
            lambda f: (f / "model.safetensors").rename(f / "pytorch_model.bin"),
            "no model.safetensors",
        ),
        (lambda f: (f / "config.json").unlink(), "no config.json"),
        (lambda f: (f / "config.json").write_text("{"), "cannot be read"),
        (lambda f: (f / "config.json").write_text(json.dumps({"model_type": "gpt2"})), "'gpt2'"),
        (lambda f: (f / "tokenizer.json").write_text("{}"), "tokenizer.json"),
        (lambda f: (f / "model.safetensors").write_bytes(b"cut"), "cannot load"),
        (drop_a_weight, "lack logit_scale"),
    ],
)
def test_a_spoiled_folder_is_refused(recognizer, folder, spoil, cause):
    spoil(folder)

    with pytest.raises(ModelError, match=cause):
        recognizer(method="fast", models={"appearance": folder}, engine="torch")


def test_a_failed_conversion_tells_why_and_leaves_no_model(recognizer, folder, converted):
    drop_a_weight(folder)

    with pytest.raises(ModelError, match=r"cannot convert .* lack logit_scale"):
        recognizer(method="fast", models={"appearance": folder})
    assert not [path for path in converted.glob("model-*") if path.is_dir()]


def test_without_openvino_the_cpu_runs_pytorch(monkeypatch):
    monkeypatch.setattr(devices, "find_spec", lambda name: None)

    assert devices.choose_engine("cpu").precision(LARGE) == "torch-fp32"
    with pytest.raises(UsageError, match="pip install openvino"):
        devices.choose_engine("cpu", "openvino")


def test_a_gpu_is_taken_when_there_is_one(monkeypatch):
    monkeypatch.setattr(devices, "_may_have_gpu", lambda: True)
    monkeypatch.setattr("gerund.models.torch_engine.gpus", lambda: ["cuda"])
    monkeypatch.setattr("gerund.models.torch_engine.why_unusable", lambda device: None)
    monkeypatch.setattr("gerund.models.torch_engine.batch_size", lambda device: 32)

    assert devices.choose_engine().precision(LARGE) == "torch-fp16"
    assert devices.choose_engine("cpu").precision(LARGE) == "openvino-int8"
    assert devices.choose_engine(engine="openvino").precision(LARGE) == "openvino-int8"
