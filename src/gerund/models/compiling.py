"""Compiling a converted tower for this processor, which a plan that was saved cuts to a third."""

import os
from pathlib import Path
from typing import Any

import xxhash

from gerund.models.engine import workers
from gerund.models.privacy import silence_openvino


def compiled(file: Path) -> Any:
    core = _core()
    if (plan := _plan_file(core, file)).is_file():
        weights = {"WEIGHTS_PATH": str(file.with_suffix(".bin"))}
        return core.import_model(plan.read_bytes(), "CPU", _settings() | weights)
    return core.compile_model(file, "CPU", _settings())


def save_plan(file: Path) -> None:
    """It is passed over once OpenVINO, the processor or the number of cores is another."""
    core = _core()
    model = core.compile_model(file, "CPU", _settings())
    _plan_file(core, file).write_bytes(model.export_model().getvalue())


def _core() -> Any:
    silence_openvino()
    # Told only through oneDNN, OpenVINO picks bf16 kernels that oneDNN then refuses.
    if instructions := os.environ.get("ONEDNN_MAX_CPU_ISA"):
        os.environ.setdefault("OV_CPU_MAX_ISA", instructions)
    import openvino

    return openvino.Core()


def _settings() -> dict[str, object]:
    return {
        "PERFORMANCE_HINT": "THROUGHPUT",
        "NUM_STREAMS": workers(),
        "INFERENCE_NUM_THREADS": workers(),  # A second thread in a stream changes the numbers.
        "DYNAMIC_QUANTIZATION_GROUP_SIZE": 128,
        "ENABLE_CPU_PINNING": False,  # Two pinned models often share a core and idle another.
        "CACHE_MODE": "OPTIMIZE_SIZE",  # A plan refers to the weights, and holds no copy of them.
    }


def _plan_file(core: Any, file: Path) -> Path:
    setting = [
        core.get_versions("CPU")["CPU"].build_number,
        core.get_property("CPU", "FULL_DEVICE_NAME"),
        core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"),
        os.environ.get("OV_CPU_MAX_ISA"),
        _settings(),
    ]
    return file.with_suffix(f".{xxhash.xxh3_64_hexdigest(repr(setting).encode())}.plan")
