"""A program that converts a model's towers for OpenVINO: `convert MODEL REVISION FOLDER`."""

import errno
import os
import shutil
import sys
from pathlib import Path

from gerund.errors import cause
from gerund.models.checkpoint import SENTENCEPIECE_FILE, TOKENIZER_FILE
from gerund.models.compiling import save_plan
from gerund.models.fixed_ranges import fix_ranges
from gerund.models.hub import model_folder
from gerund.models.made_up import made_up_batches
from gerund.models.model import Model
from gerund.models.privacy import silence_openvino
from gerund.models.registry import find_model
from gerund.models.towers import load_towers
from gerund.models.towers.base import PictureTower
from gerund.models.towers.padding import MergingTextTower


def convert(model: Model, folder: Path) -> None:
    silence_openvino()
    import nncf
    import openvino

    towers = load_towers(model)
    if model.is_lean and model.blueprint.pad_token is not None:
        towers["text"] = MergingTextTower(towers["text"]).eval()
    for tower, module in towers.items():
        examples, shapes = zip(*module.examples, strict=True)
        graph = openvino.convert_model(module, example_input=examples, input=list(shapes))
        if model.is_lean and isinstance(module, PictureTower | MergingTextTower):
            fix_ranges(graph, made_up_batches(model, tower))
        graph = nncf.compress_weights(graph, mode=nncf.CompressWeightsMode.INT8_ASYM)
        _check_room(folder, sum(op.get_byte_size() for op in graph.get_ops() if _is_constant(op)))
        openvino.save_model(graph, folder / f"{tower}.xml", compress_to_fp16=False)
        # With free sizes a plan may not load as it was saved: the captioner's mask loses its shape.
        if tower == "pictures" or model.is_lean:
            save_plan(folder / f"{tower}.xml")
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
