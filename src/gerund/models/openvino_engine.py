"""OpenVINO with int8 weights: the engine for CPUs."""

from functools import lru_cache
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Lock
from typing import Any

import numpy as np

from gerund.errors import ModelError
from gerund.models.compiling import compiled
from gerund.models.converted import converted_model
from gerund.models.engine import Network, workers
from gerund.models.model import Model, Tower
from gerund.vectors import Array, Floats

# The bindings set up their NumPy support on first use, holding a C++ lock while they let go of the
# GIL. A second thread that gets there meanwhile deadlocks the process.
_NUMPY_BINDINGS = Lock()


class OpenVinoEngine:
    def __init__(self) -> None:
        self.device, self.calls_at_once = "cpu", workers()

    def precision(self, model: Model) -> str:
        return "openvino-int8-lean" if model.is_lean else "openvino-int8"

    def prepare(self, model: Model, needed: str = "") -> Path:
        return converted_model(model, self.precision(model), needed)

    def load(self, model: Model, tower: Tower) -> Network:
        file = self.prepare(model, f"{tower}.*") / f"{tower}.xml"
        version = file.stat().st_mtime_ns  # It may have been made again.
        if tower == "pictures":
            return _kept(file, version).item_by_item
        # A text tower is large, and is done with once the actions are embedded.
        return (_Compiled(file) if tower == "text" else _kept(file, version)).whole_batch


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
        try:
            request = self._idle_requests.get_nowait()
        except Empty:
            request = self._model.create_infer_request()
        with _NUMPY_BINDINGS:
            request.start_async(list(inputs))
        request.wait()
        with _NUMPY_BINDINGS:
            outputs = [tensor.data.copy() for tensor in request.output_tensors]
        self._idle_requests.put(request)
        return outputs

    def item_by_item(self, *inputs: Array) -> list[Floats]:
        """A fixed shape starts sooner than a free one, and a larger batch is no faster."""
        outputs = [self.whole_batch(item[np.newaxis]) for item in inputs[0]]
        return [np.concatenate(parts) for parts in zip(*outputs, strict=True)]


@lru_cache(maxsize=8)
def _kept(file: Path, version: int) -> _Compiled:
    return _Compiled(file)
