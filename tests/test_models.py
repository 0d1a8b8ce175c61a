import hashlib
import json
import math
import os
import shutil
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from filelock import FileLock
from footage import plain
from safetensors.torch import load_file, save_file
from tiny_models import save_trained

from gerund import ModelError, UsageError, threads
from gerund.models import artifacts as conversion
from gerund.models import hub
from gerund.models.backends import devices
from gerund.models.backends import torch as torch_engine
from gerund.models.registry import MODELS, find_model
from gerund.models.towers.base import FrameTower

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


@pytest.mark.heavy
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


@pytest.mark.heavy
def test_a_failed_conversion_tells_why_and_leaves_no_model(recognizer, folder, converted):
    drop_a_weight(folder)

    with pytest.raises(ModelError, match=r"cannot convert .* lack logit_scale"):
        recognizer(method="fast", models={"appearance": folder})
    assert not [path for path in converted.glob("model-*") if path.is_dir()]


def test_without_openvino_the_cpu_runs_pytorch(monkeypatch):
    monkeypatch.setattr(devices, "are_installed", lambda *names: "openvino" not in names)

    assert devices.choose_engine("cpu").precision(LARGE) == "torch-fp32"
    with pytest.raises(UsageError, match="pip install openvino"):
        devices.choose_engine("cpu", "openvino")


def test_an_nvidia_gpu_without_pytorch_gets_one_notice(monkeypatch, caplog):
    monkeypatch.setattr(devices, "are_installed", lambda *names: "torch" not in names)
    monkeypatch.setattr(devices, "_has_nvidia_driver", lambda: True)
    devices._tell_of_an_idle_gpu.cache_clear()
    caplog.set_level("INFO")

    devices.choose_engine("cpu")
    assert not caplog.text
    assert [devices.choose_engine().device for _ in range(2)] == ["cpu", "cpu"]
    assert caplog.text.count('pip install "gerund[torch]"') == 1


def test_a_gpu_is_taken_when_there_is_one(monkeypatch):
    monkeypatch.setattr(devices, "_may_have_gpu", lambda: True)
    monkeypatch.setattr("gerund.models.backends.torch.gpus", lambda: ["cuda"])
    monkeypatch.setattr("gerund.models.backends.torch.why_unusable", lambda device: None)
    monkeypatch.setattr("gerund.models.backends.torch.batch_size", lambda device: 32)

    assert devices.choose_engine().precision(LARGE) == "torch-fp16"
    assert devices.choose_engine("cpu").precision(LARGE) == "openvino-int8"
    assert devices.choose_engine(engine="openvino").precision(LARGE) == "openvino-int8"


def test_a_gpu_that_pytorch_cannot_run_on_is_passed_over(monkeypatch, caplog):
    def ones(*shape, device):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    assert torch_engine.why_unusable.__wrapped__("cpu") is None
    monkeypatch.setattr(devices, "_may_have_gpu", lambda: True)
    monkeypatch.setattr(torch_engine, "gpus", lambda: ["cuda"])
    monkeypatch.setattr(torch_engine, "why_unusable", torch_engine.why_unusable.__wrapped__)
    monkeypatch.setattr(torch_engine.torch, "ones", ones)

    assert devices.choose_engine().precision(LARGE) == "openvino-int8"
    assert "no kernel image" in caplog.text
    with pytest.raises(ModelError, match=r"no kernel image.*--device cpu"):
        devices.choose_engine("cuda")


def test_apples_gpu_is_not_taken_unasked(monkeypatch):
    monkeypatch.setattr(devices, "_may_have_gpu", lambda: True)
    monkeypatch.setattr(torch_engine, "gpus", lambda: ["mps"])

    assert devices.choose_engine().device == "cpu"


def test_running_out_of_memory_is_told_whatever_its_type(recognizer, monkeypatch):
    def fail(*_):
        raise RuntimeError("MPS backend out of memory (MPS allocated: 5.56 GB)")

    labeller = recognizer(method="fast", engine="torch")
    monkeypatch.setattr(FrameTower, "forward", fail)

    with pytest.raises(ModelError, match="too little free memory"):
        labeller.label(plain("red"))


@pytest.mark.parametrize(
    ("groups", "files", "quota"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 1.5),
        ("0::/", {"cpu.max": "max 100000"}, math.inf),
        ("0::/a/b", {"a/cpu.max": "100000 100000", "a/b/cpu.max": "max 100000"}, 1),
        (
            "4:cpu,cpuacct:/x",
            {"cpu,cpuacct/cpu.cfs_quota_us": "2000", "cpu,cpuacct/cpu.cfs_period_us": "1000"},
            2,
        ),
        ("4:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "1000"}, math.inf),
    ],
)
def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch, groups, files, quota):
    for name, text in {"groups": groups, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")

    assert threads.cpu_quota(tmp_path / "groups", tmp_path) == quota
    monkeypatch.setattr(threads, "cpu_quota", lambda: quota)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert threads.cores() == math.ceil(min(quota, 64))


@pytest.fixture
def spoilable(recognizer, cache, converted, tiny, monkeypatch):
    """A copy of the toy model's conversion, which is then repeated by copying too."""
    recognizer(method="fast")
    (sound,) = converted.glob(f"{conversion.folder_name(find_model(str(tiny['appearance'])))}-v1")
    (cache / "gerund-models").unlink()
    monkeypatch.setattr(
        conversion,
        "_convert",
        lambda _, at: shutil.copytree(
            sound, at, ignore=shutil.ignore_patterns("checksums.*"), dirs_exist_ok=True
        ),
    )
    return shutil.copytree(sound, cache / "gerund-models" / sound.name)


def zero_half_of(file):
    data = file.read_bytes()
    file.unlink()
    file.write_bytes(data[: len(data) // 2].ljust(len(data), b"\0"))


@pytest.mark.parametrize("name", ["pictures.bin", "text.bin", "text.xml", "tokenizer.json"])
def test_a_damaged_conversion_is_made_again(recognizer, spoilable, name, caplog):
    whole = (spoilable / name).read_bytes()
    zero_half_of(spoilable / name)

    assert recognizer("red, crimson, blue", "fast").label(plain("blue")).action == "blue"
    assert (spoilable / name).read_bytes() == whole
    assert "is damaged" in caplog.text


@pytest.mark.parametrize("is_spoiled", [False, True])
def test_what_an_unchecked_conversion_computed_is_kept_only_if_it_was_whole(
    recognizer, spoilable, clips, described, is_spoiled
):
    recognizer(method="fast").label(clips / "red.mp4")
    (spoilable / "checksums.json").unlink()
    if is_spoiled:
        zero_half_of(spoilable / "pictures.bin")

    assert recognizer(method="fast").label(clips / "red.mp4").action == "red"
    assert len(described) == 1 + is_spoiled


def test_a_damaged_download_is_noticed_by_its_name(tmp_path):
    (blob := tmp_path / hashlib.sha256(b"weights").hexdigest()).write_bytes(b"weights")
    (link := tmp_path / "model.safetensors").symlink_to(blob)

    assert not hub._is_damaged(link, 1)
    blob.write_bytes(b"wei\0\0ts")
    assert hub._is_damaged(link, 2)


def test_an_abandoned_download_is_removed_and_a_running_one_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    (blobs := tmp_path / "models--a--b/blobs").mkdir(parents=True)
    for name in ("dead.1.incomplete", "alive.2.incomplete", "whole"):
        (blobs / name).touch()

    with FileLock(tmp_path / ".locks/models--a--b/alive.lock"):
        hub._remove_abandoned_downloads("a/b")

    assert sorted(os.listdir(blobs)) == ["alive.2.incomplete", "whole"]


def test_a_mirror_is_reached_with_a_timeout_of_years(tmp_path, monkeypatch):
    class Mirror(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            for header in {"X-Repo-Commit": "c" * 40, "ETag": "e", "Content-Length": "2"}.items():
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"{}")

    fetch = (
        "from gerund.models import hub; print(hub.settings_file('a/b', 'main', 'c').read_text())"
    )
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
        for name in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
            monkeypatch.setenv(name, "1500000000")

        assert subprocess.check_output([sys.executable, "-c", fetch], text=True) == "{}\n"
        server.shutdown()
