"""Measures the fixed int8 ranges of the lean models, and writes them into the package.

What a LayerNorm gives hardly depends on the input, so synthetic frames and texts find its range.
"""

import re
import string
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from gerund.linalg import Array, Pixels
from gerund.models.backends.convert import ranges_file, tower_builders
from gerund.models.graphs.encoder import openvino, ops
from gerund.models.hub import model_folder
from gerund.models.registry import MODELS
from gerund.models.spec import Model, Tower
from gerund.models.tokenizer import load_tokenizer

_FRAMES, _TEXTS = 32, 64
_FEWEST_TOKENS = 16  # With fewer, a layer takes too little time to matter.
_IN_A_LAYER = re.compile(r"(vision|text)_model\.encoder\.layers\.\d+\.layer_norm[12]")


def main() -> None:
    for model in (each for each in MODELS.values() if each.static_int8):
        ranges: dict[str, Array] = {}
        for tower, build in tower_builders(model, {}).items():
            if tower == "pictures" or model.spec.pad_token:  # X-CLIP's texts are a few tokens long.
                ranges |= measure(build(), calibration_data(model, tower))
        np.savez_compressed(ranges_file(model), **ranges)
        print(f"{model.source}: {len(ranges)} ranges")


def measure(graph: Any, samples: Iterable[Array]) -> dict[str, Array]:
    """By a LayerNorm's name, the least, the mean and the greatest value of each channel."""
    norms = {
        each.friendly_name: each
        for each in graph.get_ordered_ops()
        if _IN_A_LAYER.fullmatch(each.friendly_name) and _has_many_tokens(each)
    }
    reductions = (ops.reduce_min, ops.reduce_mean, ops.reduce_max)
    probes = [reduce(norm, [0, 1]) for norm in norms.values() for reduce in reductions]
    run = openvino.Core().compile_model(openvino.Model(probes, graph.get_parameters()), "CPU")
    found = np.array([run(sample).to_tuple() for sample in samples])
    seen = np.stack([found[:, ::3].min(0), found[:, 1::3].mean(0), found[:, 2::3].max(0)], axis=1)
    return dict(zip(norms, seen.astype(np.float16), strict=True))


def _has_many_tokens(states: Any) -> bool:
    tokens = states.get_output_partial_shape(0)[1]
    return bool(tokens.max_length >= _FEWEST_TOKENS)


def calibration_data(model: Model, tower: Tower) -> Iterator[Array]:
    random, spec = np.random.default_rng(0), model.spec
    if tower == "text":
        tokenize = load_tokenizer(model_folder(model), spec)
        return (tokenize([_babble(random)]) for _ in range(_TEXTS))
    frames = np.stack([_drawn(spec.framing.side, random) for _ in range(_FRAMES)])
    return iter(frames.reshape(-1, 1, *spec.frame_shape))


def _babble(random: np.random.Generator) -> str:
    return "".join(
        random.choice([*string.ascii_lowercase, *"aeiou     ."], 2 ** random.integers(2, 8))
    )


def _drawn(side: int, random: np.random.Generator) -> Pixels:
    """Shaded shapes that hide one another, few large and many small, as things in photos do."""
    frame = np.tile(random.uniform(0, 255, 3), (side, side, 1))
    places, colourfulness = np.indices((side, side), np.float32), random.uniform(6, 60)
    for size in sorted(side / 2 * random.random(random.choice([5, 30, 200, 600])) ** 3)[::-1]:
        (y, x), turn = places - random.uniform(0, side, (2, 1, 1)), random.uniform(0, np.pi)
        along = (x * np.cos(turn) + y * np.sin(turn)) / (size + 2)
        across = (y * np.cos(turn) - x * np.sin(turn)) / (size + 2) / random.uniform(0.15, 1)
        is_round = random.random() < 0.5
        inside = along**2 + across**2 < 2 if is_round else np.maximum(abs(along), abs(across)) < 1
        grain = random.normal(0, random.choice([0, 3, 15]), inside.sum())
        shade = random.uniform(0, 255) + random.normal(0, 25) * along[inside] + grain
        frame[inside] = shade[:, np.newaxis] + random.normal(0, colourfulness, 3)
    return frame.clip(0, 255).astype(np.uint8)


if __name__ == "__main__":
    main()
