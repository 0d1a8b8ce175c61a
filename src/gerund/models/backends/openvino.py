"""OpenVINO with int8 weights, which is the engine for CPUs."""

import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Lock
from typing import Any

import numpy as np
import xxhash

from gerund.errors import ModelError
from gerund.linalg import Array, Floats
from gerund.models.artifacts import converted_model
from gerund.models.backends.base import Network
from gerund.models.hub import import_openvino
from gerund.models.spec import Model, Tower
from gerund.threads import workers

# The bindings set up their NumPy support on first use, holding a C++ lock while they let go of the
# GIL. A second thread that gets there meanwhile deadlocks the process.
_NUMPY_BINDINGS = Lock()
_ITEMS_AT_ONCE = 8


class OpenVinoEngine:
    def __init__(self) -> None:
        self.device, self.calls_at_once = "cpu", workers()

    def precision(self, model: Model) -> str:
        return "openvino-int8-lean" if model.static_int8 else "openvino-int8"

    def prepare(self, model: Model, needed: str = "") -> Path:
        return converted_model(model, self.precision(model), needed)

    def load(self, model: Model, tower: Tower) -> Network:
        file = self.prepare(model, f"{tower}.*") / f"{tower}.xml"
        version = file.stat().st_mtime_ns  # It may have been made again.
        if tower == "pictures":
            return _kept(file, version).item_by_item
        # A text tower is large, and is done with once the actions are embedded.
        return (_Compiled(file) if tower == "text" else _kept(file, version)).whole_batch

    def free_memory(self) -> None:
        _kept.cache_clear()


class _Compiled:
    def __init__(self, file: Path) -> None:
        try:
            self._model = compiled(file)
        except RuntimeError as error:
            reason = str(error).strip().rpartition("\n")[2]
            raise ModelError(
                f"OpenVINO cannot load {file} ({reason}); "
                "try `gerund cache clear --models`, or --engine torch"
            ) from error
        self._idle_requests: SimpleQueue[Any] = SimpleQueue()

    def whole_batch(self, *inputs: Array) -> list[Floats]:
        return self._outputs(self._started(inputs))

    def item_by_item(self, *inputs: Array) -> list[Floats]:
        """A fixed shape starts sooner than a free one, and a larger batch is no faster.

        The items run side by side, so that one span alone keeps several cores busy.
        """
        outputs: list[list[Floats]] = []
        for first in range(0, len(inputs[0]), _ITEMS_AT_ONCE):
            items = inputs[0][first : first + _ITEMS_AT_ONCE]
            outputs += map(self._outputs, [self._started([each[np.newaxis]]) for each in items])
        return [np.concatenate(parts) for parts in zip(*outputs, strict=True)]

    def _started(self, inputs: Sequence[Array]) -> Any:
        try:
            request = self._idle_requests.get_nowait()
        except Empty:
            request = self._model.create_infer_request()
        with _NUMPY_BINDINGS:
            request.start_async(list(inputs))
        return request

    def _outputs(self, request: Any) -> list[Floats]:
        request.wait()
        with _NUMPY_BINDINGS:
            outputs = [tensor.data.copy() for tensor in request.output_tensors]
        self._idle_requests.put(request)
        return outputs


@lru_cache(maxsize=8)
def _kept(file: Path, version: int) -> _Compiled:
    return _Compiled(file)


def compiled(file: Path) -> Any:
    """Compiles a converted model for this CPU. A saved blob makes that three times as fast."""
    core = _core()
    if (blob := _blob_file(core, file)).is_file():
        weights = {"WEIGHTS_PATH": str(file.with_suffix(".bin"))}
        return core.import_model(blob.read_bytes(), "CPU", _settings() | weights)
    return core.compile_model(file, "CPU", _settings())


def save_compiled_blob(file: Path) -> None:
    """It is passed over once OpenVINO, the processor or the number of cores is another."""
    core = _core()
    model = core.compile_model(file, "CPU", _settings())
    _blob_file(core, file).write_bytes(model.export_model().getvalue())


def _core() -> Any:
    # Told only through oneDNN, OpenVINO picks bf16 kernels that oneDNN then refuses.
    if instructions := os.environ.get("ONEDNN_MAX_CPU_ISA"):
        os.environ.setdefault("OV_CPU_MAX_ISA", instructions)
    return import_openvino().Core()


def _settings() -> dict[str, object]:
    return {
        "PERFORMANCE_HINT": "THROUGHPUT",
        "NUM_STREAMS": workers(),
        "INFERENCE_NUM_THREADS": workers(),  # A second thread in a stream changes the numbers.
        "DYNAMIC_QUANTIZATION_GROUP_SIZE": 128,
        "ENABLE_CPU_PINNING": False,  # Two pinned models often share a core and idle another.
        "CACHE_MODE": "OPTIMIZE_SIZE",  # A plan refers to the weights, and holds no copy of them.
    }


def _blob_file(core: Any, file: Path) -> Path:
    setting = [
        core.get_versions("CPU")["CPU"].build_number,
        core.get_property("CPU", "FULL_DEVICE_NAME"),
        core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"),
        os.environ.get("OV_CPU_MAX_ISA"),
        _settings(),
    ]
    return file.with_suffix(f".{xxhash.xxh3_64_hexdigest(repr(setting).encode())}.plan")
