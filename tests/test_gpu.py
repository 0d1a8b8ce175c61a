"""The real architectures with random weights, so that this needs a GPU but no download."""

import numpy as np
import pytest
import torch
from tiny_models import save_untrained
from transformers import SiglipConfig, XCLIPConfig

from gerund.linalg import unit
from gerund.models.backends.devices import choose_engine
from gerund.models.encoders import DualEncoder
from gerund.models.registry import find_model

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.mark.parametrize("config", [SiglipConfig, XCLIPConfig])
def test_half_precision_agrees_with_fp32_on_the_cpu(tmp_path, config):
    save_untrained(tmp_path, config())
    model = find_model(str(tmp_path))
    gpu, cpu = (
        DualEncoder(model, choose_engine()),
        DualEncoder(model, choose_engine("cpu", "torch")),
    )
    pictures = np.random.default_rng(0).integers(
        256, size=(3, *model.spec.frame_shape), dtype=np.uint8
    )
    prompts = [("red", "a green one"), ("blue",)]

    assert gpu.key.endswith("torch-fp16")
    assert (gpu.embed_frames(pictures) * cpu.embed_frames(pictures)).sum(1).min() > 0.9999
    assert (unit(gpu.embed_prompts(prompts)) * unit(cpu.embed_prompts(prompts))).sum(
        1
    ).min() > 0.9999


def test_a_pictures_numbers_do_not_depend_on_its_batch(tmp_path):
    save_untrained(tmp_path, SiglipConfig())
    encoder = DualEncoder(find_model(str(tmp_path)), choose_engine())
    pictures = np.random.default_rng(0).integers(256, size=(50, 224, 224, 3), dtype=np.uint8)

    alone = np.vstack([encoder.embed_frames(each[np.newaxis]) for each in pictures])

    assert np.array_equal(encoder.embed_frames(pictures), alone)


@pytest.mark.parametrize("device", ["auto", "cuda:0"])
def test_clips_get_their_actions(recognizer, clips, device):
    predictions = recognizer(device=device).label_many(clips)

    assert [prediction.action for prediction in predictions] == ["blue", "green", "red"]
    assert torch.cuda.memory_allocated() > 0


def test_the_papers_method_names_the_clips(paper, clips):
    predictions = paper(device="cuda").label_many(clips)

    assert [prediction.action for prediction in predictions] == ["blue", "green", "red"]
