"""A program that converts a model's towers for OpenVINO: `convert MODEL REVISION FOLDER`."""

import errno
import os
import shutil
import sys
from pathlib import Path

from gerund.errors import cause
from gerund.models.backends.openvino import save_compiled_blob
from gerund.models.backends.quantize import calibration_data, quantize_static
from gerund.models.hub import disable_openvino_telemetry, model_folder
from gerund.models.registry import find_model
from gerund.models.spec import SENTENCEPIECE_FILE, TOKENIZER_FILE, Model
from gerund.models.towers.base import FrameTower
from gerund.models.towers.loading import load_towers
from gerund.models.towers.optimize import MergingTextTower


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
