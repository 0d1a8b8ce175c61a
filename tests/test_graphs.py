"""Every tower that is built without PyTorch, against transformers, with random weights."""

import json

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file
from tiny_models import TEMPORAL, TEXT, VISION, save_untrained
from tiny_paper_models import save_embedder

from gerund.linalg import unit
from gerund.models.backends.convert import ranges_file, tower_builders
from gerund.models.graphs.dual import DualGraphs, group_alike
from gerund.models.graphs.encoder import openvino, ops
from gerund.models.graphs.weights import Checkpoint, FixedRange, Rounded
from gerund.models.registry import MODELS, find_model
from gerund.models.towers.loading import load_towers

seeds = st.integers(0, 2**32 - 1)
DEEPER = {"num_hidden_layers": 3}
# Rounding the weights to 8 bits moves an output by about 0.01 of its length.
TOLERANCE = 0.03


def run(graph, *inputs):
    exact = {"INFERENCE_PRECISION_HINT": "f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0}
    return openvino.Core().compile_model(graph, "CPU", exact)(inputs).to_tuple()


def change_weights(folder, change):
    weights = change(load_file(folder / "model.safetensors"))
    save_file(weights, folder / "new", {"format": "pt"})
    (folder / "new").replace(folder / "model.safetensors")


def scrambled(weights):
    """New networks have biases of 0 and gains of 1, which would hide a mistake."""
    torch.manual_seed(0)

    def drawn(name, old):
        if old.dim() < 2 or "embedding" in name or "relative" in name:
            is_gain = old.dim() == 1 and name.endswith("weight")
            return is_gain + 0.3 * torch.randn(old.shape) * (1 + 4 * ("relative" in name))
        return torch.randn(old.shape) / old[0].numel() ** 0.5

    return {name: drawn(name, old) for name, old in weights.items()}


def error(folder, tower, *inputs):
    model = find_model(str(folder))
    found = run(tower_builders(model, {})[tower](), *inputs)
    expected = load_towers(model)[tower](*map(torch.tensor, inputs))
    return max(
        (np.linalg.norm(ours - theirs.numpy(), axis=-1) / theirs.norm(dim=-1).numpy()).max()
        for ours, theirs in zip(found, expected, strict=True)
    )


def save_dual(folder, family, text=(), vision=()):
    vision = VISION | DEEPER | (TEMPORAL if family == "XCLIP" else {}) | dict(vision)
    config = getattr(transformers, f"{family}Config")(
        text_config=TEXT | DEEPER | dict(text), vision_config=vision, projection_dim=32
    )
    save_untrained(folder, config)
    change_weights(folder, scrambled)
    return find_model(str(folder)).spec


def texts(length=16):
    """Their last word has the highest id, and padding follows."""
    tokens = np.random.default_rng(0).integers(1, 5, (3, length))
    for row, end in zip(tokens, (2, 7, length - 1), strict=True):
        row[end], row[end + 1 :] = 5, 0
    return tokens


@pytest.mark.parametrize(
    ("family", "text", "vision"),
    [
        ("Siglip", {}, {}),
        ("Siglip", {"hidden_act": "relu"}, {"patch_size": 7, "hidden_act": "silu"}),
        ("CLIP", {}, {}),
        ("CLIP", {"eos_token_id": 3, "hidden_act": "gelu"}, {"hidden_act": "gelu_new"}),
        ("XCLIP", {}, {}),
        ("XCLIP", {}, {"num_frames": 3, "mit_num_hidden_layers": 2, "mit_num_attention_heads": 4}),
    ],
)
def test_a_dual_encoder_agrees_with_transformers(tmp_path, family, text, vision):
    spec = save_dual(tmp_path, family, text, vision)
    frames = np.random.default_rng(0).integers(256, size=(1, *spec.frame_shape), dtype=np.uint8)

    assert error(tmp_path, "pictures", frames) < TOLERANCE
    assert error(tmp_path, "text", texts()) < TOLERANCE


@pytest.mark.parametrize("family", ["Bert", "DistilBert", "MPNet", "Roberta", "XLMRoberta"])
def test_an_embedder_agrees_with_transformers(tmp_path, family):
    sizes = {"hidden_size": 32, "num_attention_heads": 2, "num_hidden_layers": 2, "vocab_size": 9}
    sizes["hidden_dim" if family == "DistilBert" else "intermediate_size"] = 48
    save_embedder(tmp_path, getattr(transformers, f"{family}Config")(**sizes))
    change_weights(tmp_path, scrambled)
    mask = (np.arange(200) < np.array([[3], [20], [200]])).astype(np.int64)
    tokens = np.random.default_rng(0).integers(2, 9, mask.shape) * mask

    assert error(tmp_path, "sentences", tokens, mask) < TOLERANCE


def test_the_names_in_an_early_bert_with_a_head_are_read(tmp_path):
    save_embedder(tmp_path)
    before = Checkpoint(tmp_path)["embeddings.LayerNorm.weight"]

    def renamed(name):
        return "bert." + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")

    change_weights(tmp_path, lambda weights: {renamed(k): each for k, each in weights.items()})

    assert np.array_equal(Checkpoint(tmp_path)["embeddings.LayerNorm.weight"], before)
    assert error(tmp_path, "sentences", texts(), np.ones((3, 16), np.int64)) < TOLERANCE


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_weights_may_be_halved_and_in_several_files(tmp_path, dtype):
    save_dual(tmp_path, "Siglip")
    network = transformers.AutoModel.from_pretrained(tmp_path, dtype=dtype)
    (tmp_path / "model.safetensors").unlink()
    network.save_pretrained(tmp_path, max_shard_size="60KB")

    assert len([*tmp_path.glob("*.safetensors")]) > 2
    assert error(tmp_path, "text", texts()) < TOLERANCE


def test_an_unknown_activation_names_the_engine_that_has_it(tmp_path):
    save_dual(tmp_path, "CLIP", {"hidden_act": "mish"})

    with pytest.raises(ValueError, match="mish runs only with --engine torch"):
        tower_builders(find_model(str(tmp_path)), {})["text"]()


def test_merging_leaves_a_text_with_little_padding_as_it_is(tmp_path):
    spec, config = save_dual(tmp_path, "Siglip"), (tmp_path / "config.json").read_text()
    whole, merged = (
        run(DualGraphs(Checkpoint(tmp_path), json.loads(config), spec, {}, merges).text(), texts())[
            0
        ]
        for merges in (False, True)
    )

    assert unit(merged) == pytest.approx(unit(whole), abs=1e-4)


@pytest.fixture(scope="module")
def grouped():
    kinds = ([1, 24, 64], np.float32), ([1, 24], np.float32), ([], np.int32)
    inputs = [ops.parameter(*each) for each in kinds]
    graph = openvino.Model([group_alike(*inputs)], inputs)
    return openvino.Core().compile_model(graph, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})


@given(seed=seeds, count=st.integers(6, 20))
def test_padding_is_merged_with_its_like_and_words_with_nothing(grouped, seed, count):
    random = np.random.default_rng(seed)
    kinds = np.concatenate([np.arange(count - 4), random.integers(count - 4, size=24 - count)])
    features = random.normal(size=(20, 64))[[0, 0, 0, *kinds, 0]].astype(np.float32)
    ranks = np.array([1] * 3 + [0] * 20 + [2], np.float32)

    (groups,) = grouped([features[None], ranks[None], np.array(count, np.int32)])[0]

    members = [np.flatnonzero(row).tolist() for row in groups]
    assert members[0] == [23]
    alike = [(3 + np.flatnonzero(kinds == kind)).tolist() for kind in range(count - 4)]
    assert sorted(members[1:]) == [[0], [1], [2], *alike]


@given(seeds, st.sampled_from([-3, 0, 3]), st.sampled_from([0, 1e-3, 100]))
def test_a_rounded_weight_is_within_a_step_of_itself(seed, mean, size):
    matrix = (size * np.random.default_rng(seed).normal(mean, 1, (5, 40))).astype(np.float32)

    counts, zeros, steps = Rounded.of(matrix)

    assert (abs((counts.astype(int) - zeros) * steps - matrix) <= 0.51 * steps).all()


@given(seeds)
def test_rounding_for_a_fixed_range_changes_nothing_for_the_mean_input(seed):
    random = np.random.default_rng(seed)
    fixed, matrix = FixedRange(np.sort(random.normal(size=(3, 40)), 0)), random.normal(size=(5, 40))

    counts, steps, shift = fixed.rounded(matrix)

    found = steps[:, 0] * (counts @ fixed.middles) + shift
    assert found == pytest.approx(matrix @ fixed.mean, abs=1e-4)


def test_every_lean_model_has_its_ranges_in_the_package():
    files = {ranges_file(model) for model in MODELS.values() if model.static_int8}

    assert files == set(next(iter(files)).parent.iterdir())
