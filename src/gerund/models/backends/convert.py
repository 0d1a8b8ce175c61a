"""A program that converts a model's towers for OpenVINO: `convert MODEL REVISION FOLDER`.

Most are built from their weights. Classifiers and captioners come in too many architectures for
that, and are traced in PyTorch.
"""

import errno
import json
import os
import shutil
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gerund.errors import cause
from gerund.linalg import Array
from gerund.models.artifacts import folder_name
from gerund.models.backends.openvino import save_compiled_blob
from gerund.models.graphs.dual import DualGraphs
from gerund.models.graphs.encoder import Graph, openvino
from gerund.models.graphs.sentences import sentence_graph
from gerund.models.graphs.weights import Checkpoint
from gerund.models.hub import model_folder
from gerund.models.registry import find_model
from gerund.models.spec import (
    CONFIG_FILE,
    PYTORCH_KINDS,
    SENTENCEPIECE_FILE,
    TOKENIZER_FILE,
    Model,
    Tower,
)
from gerund.threads import all_cores

if TYPE_CHECKING:
    from gerund.models.towers.base import TowerModule


def ranges_file(model: Model) -> Path:
    """The fixed int8 ranges of a lean model, which `benchmarks/fit_ranges.py` measures."""
    return Path(__file__).parent.parent / "graphs" / "ranges" / f"{folder_name(model)}.npz"


def tower_builders(model: Model, ranges: Mapping[str, Array]) -> dict[Tower, Callable[[], Graph]]:
    folder = model_folder(model, "*")
    weights, config = Checkpoint(folder), json.loads((folder / CONFIG_FILE).read_bytes())
    if model.kind == "embedder":
        return {"sentences": partial(sentence_graph, weights, config)}
    dual = DualGraphs(weights, config, model.spec, ranges, merges_padding=model.static_int8)
    return {"pictures": dual.pictures, "text": dual.text}


def _traced(module: "TowerModule") -> Graph:
    import nncf

    examples, shapes = zip(*module.examples, strict=True)
    graph = openvino.convert_model(module, example_input=examples, input=list(shapes))
    return nncf.compress_weights(graph, mode=nncf.CompressWeightsMode.INT8_ASYM)


def convert(model: Model, folder: Path) -> None:
    def save(tower: Tower, build: Callable[[], Graph]) -> None:
        _save(build(), folder / f"{tower}.xml")
        # With free sizes a plan may not load as it was saved: the captioner's mask loses its shape.
        if tower == "pictures" or model.static_int8:
            save_compiled_blob(folder / f"{tower}.xml")

    if model.kind in PYTORCH_KINDS:
        from gerund.models.towers.loading import load_towers

        for tower, module in load_towers(model).items():
            save(tower, partial(_traced, module))
    else:
        ranges = dict(np.load(ranges_file(model))) if model.static_int8 else {}
        builders = tower_builders(model, ranges)
        with all_cores() as pool:
            [*pool.map(save, builders, builders.values())]
    for name in (TOKENIZER_FILE, SENTENCEPIECE_FILE):
        if (original := model_folder(model) / name).is_file():
            shutil.copyfile(original, folder / name)


def _save(graph: Graph, file: Path) -> None:
    size = sum(each.get_byte_size() for each in graph.get_ops() if hasattr(each, "get_byte_size"))
    if shutil.disk_usage(file.parent).free < size:  # OpenVINO would only say "iostream error".
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    openvino.save_model(graph, file, compress_to_fp16=False)


if __name__ == "__main__":
    try:
        convert(find_model(*sys.argv[1:3]), Path(sys.argv[3]))
    except Exception as error:  # The last line is what the user is told.
        sys.exit(f"\n{cause(error)}")
