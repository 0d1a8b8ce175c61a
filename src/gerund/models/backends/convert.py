"""A program that converts a model's towers for OpenVINO: `convert MODEL REVISION FOLDER`.

Some models also get static int8 ranges, whose kernels are faster than those that find their own.
Only the layers that read a LayerNorm get them. What those see hardly depends on the input, so
synthetic inputs find their ranges. The others have channels that wake only for certain things.
NNCF's own pass is as accurate only with its bias correction, which takes five times as long.
"""

import errno
import os
import shutil
import string
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gerund.errors import cause
from gerund.linalg import Array, Floats, Pixels
from gerund.models.backends.openvino import save_compiled_blob
from gerund.models.hub import disable_openvino_telemetry, model_folder
from gerund.models.registry import find_model
from gerund.models.spec import SENTENCEPIECE_FILE, TOKENIZER_FILE, Model, Tower
from gerund.models.tokenizer import load_tokenizer
from gerund.models.towers.base import FrameTower
from gerund.models.towers.loading import load_towers
from gerund.models.towers.optimize import MergingTextTower

_MARGIN = 1.4
# Narrower channels get the step of this quantile, or their weights would round to nothing.
_FINEST_QUANTILE = 0.85
_FEWEST_TOKENS = 16

_FRAMES, _TEXTS = 32, 64


class _Range(NamedTuple):
    """Of each channel."""

    low: Floats
    mean: Floats
    high: Floats


def quantize_static(graph: Any, samples: Iterable[Array]) -> None:
    """Changes an OpenVINO model in place. Each sample is a batch."""
    from openvino import opset13 as ops

    readers = _readers_of_norms(graph)
    for source, seen in zip(readers, _measure(graph, [*readers], samples), strict=True):
        widths = np.maximum(_MARGIN * (seen.high - seen.low), 1e-6)
        steps = np.maximum(widths, np.quantile(widths, _FINEST_QUANTILE)) / 255
        middles = (255 * _MARGIN * (seen.mean - seen.low) / widths).astype(np.float32)
        steps = steps.astype(np.float32)
        scaled = ops.add(ops.multiply(source, 1 / steps), middles - seen.mean / steps)
        counts = ops.fake_quantize(scaled, *np.array([0, 255, 0, 255], np.float32), 256)
        for product in readers[source]:
            weights = product.input_value(1).get_node().data
            scales = np.abs(weights * steps).max(axis=1, keepdims=True).clip(min=1e-12) / 127
            rounded = np.rint(weights * steps / scales).astype(np.int8)
            # So that rounding the weights changes nothing for the mean input.
            shift = weights @ seen.mean - scales[:, 0] * (rounded @ middles)
            stored = ops.multiply(ops.convert(ops.constant(rounded), np.float32), scales)
            (taker,) = product.output(0).get_target_inputs()
            with_bias = taker.get_node()
            bias = with_bias.input_value(1 - taker.get_index()).get_node().data
            result = ops.add(ops.matmul(counts, stored, False, True), bias + shift)
            with_bias.output(0).replace(result.output(0))
    graph.validate_nodes_and_infer_types()


def _readers_of_norms(graph: Any) -> dict[Any, list[Any]]:
    """By a LayerNorm's output, the linear layers that read it, if they read many tokens."""
    readers: dict[Any, list[Any]] = {}
    for operation in graph.get_ordered_ops():
        if _ends_a_chain(operation, ("MVN", "Multiply", "Add", "MatMul")):
            given, weights = operation.input_values()
            _, *tokens, _ = given.get_partial_shape()
            is_many = any(each.is_dynamic or each.get_length() >= _FEWEST_TOKENS for each in tokens)
            if is_many and weights.get_node().get_type_name() == "Constant":
                readers.setdefault(given, []).append(operation)
    return readers


def _ends_a_chain(operation: Any, kinds: tuple[str, ...]) -> bool:
    if operation.get_type_name() != kinds[-1]:
        return False
    return len(kinds) == 1 or _ends_a_chain(operation.input_value(0).get_node(), kinds[:-1])


def _measure(graph: Any, sources: list[Any], samples: Iterable[Array]) -> list[_Range]:
    import openvino
    from openvino import opset13 as ops

    reductions = (ops.reduce_min, ops.reduce_mean, ops.reduce_max)
    probes = [reduce(source, [0, 1]) for source in sources for reduce in reductions]
    run = openvino.Core().compile_model(openvino.Model(probes, graph.get_parameters()), "CPU")
    found = [np.stack(each) for each in zip(*(run(x).to_tuple() for x in samples), strict=True)]
    triples = zip(found[::3], found[1::3], found[2::3], strict=True)
    return [_Range(low.min(0), mean.mean(0), high.max(0)) for low, mean, high in triples]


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


def convert(model: Model, folder: Path) -> None:
    disable_openvino_telemetry()
    import nncf
    import openvino

    towers = load_towers(model)
    if model.static_int8 and model.spec.pad_token is not None:
        towers["text"] = MergingTextTower(towers["text"]).eval()
    for tower, module in towers.items():
        examples, shapes = zip(*module.examples, strict=True)
        graph = openvino.convert_model(module, example_input=examples, input=list(shapes))
        if model.static_int8 and isinstance(module, FrameTower | MergingTextTower):
            quantize_static(graph, calibration_data(model, tower))
        graph = nncf.compress_weights(graph, mode=nncf.CompressWeightsMode.INT8_ASYM)
        _check_room(folder, sum(op.get_byte_size() for op in graph.get_ops() if _is_constant(op)))
        openvino.save_model(graph, folder / f"{tower}.xml", compress_to_fp16=False)
        # With free sizes a plan may not load as it was saved: the captioner's mask loses its shape.
        if tower == "pictures" or model.static_int8:
            save_compiled_blob(folder / f"{tower}.xml")
    for name in (TOKENIZER_FILE, SENTENCEPIECE_FILE):
        if (original := model_folder(model) / name).is_file():
            shutil.copyfile(original, folder / name)


def _is_constant(operation: object) -> bool:
    return hasattr(operation, "get_byte_size")


def _check_room(folder: Path, size: int) -> None:
    """OpenVINO reports a full disk only as "iostream error"."""
    if shutil.disk_usage(folder).free < size:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


if __name__ == "__main__":
    try:
        convert(find_model(*sys.argv[1:3]), Path(sys.argv[3]))
    except Exception as error:  # The last line is what the user is told.
        sys.exit(f"\n{cause(error)}")
