"""PyTorch, which is the engine for GPUs, and in fp32 on the CPU the reference for OpenVINO."""

import gc
import re
import warnings
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache, lru_cache, partial
from pathlib import Path
from threading import Lock
from typing import Protocol

import numpy as np
import torch

from gerund.errors import ModelError, UsageError, cause
from gerund.linalg import Array, Floats
from gerund.models.backends.base import Network
from gerund.models.hub import model_folder
from gerund.models.spec import Model, Tower
from gerund.models.towers.base import Towers
from gerund.models.towers.loading import load_towers
from gerund.threads import cores, workers

# Calls take turns, so that a model is loaded once and the device holds one call's activations.
_TURN = Lock()
_BATCHED_SIDE = 224
# Only CUDA's allocator has an error class of its own.
_OUT_OF_MEMORY = re.compile("out of memory|Invalid buffer size|ALLOC_FAILED|can't allocate memory")


class TorchEngine:
    def __init__(self, device: str, full_precision: bool = False) -> None:
        if device != "cpu" and device not in gpus():
            raise UsageError(
                f"PyTorch finds no {device} device; it has {', '.join(['cpu', *gpus()])}"
            )
        if device != "cpu" and (reason := why_unusable(device)):
            raise ModelError(f"PyTorch cannot run on {device}: {reason}; use --device cpu")
        if torch.get_num_threads() > cores():  # It counts a container's cores as the host's.
            torch.set_num_threads(cores())
        self.device = device
        is_halved = device.startswith("cuda") and not full_precision
        self._dtype = torch.float16 if is_halved else torch.float32
        self._batch = batch_size(device)
        self._towers: dict[Model, Towers] = {}
        self.calls_at_once = max(workers(), 2 * self._batch)

    def precision(self, model: Model) -> str:
        return "torch-fp16" if self._dtype == torch.float16 else "torch-fp32"

    def prepare(self, model: Model, needed: str = "") -> Path:
        return model_folder(model, needed)

    def load(self, model: Model, tower: Tower) -> Network:
        network: Network = partial(self._run, model, tower)
        if tower == "pictures" and self._batch:
            size = max(self._batch * _BATCHED_SIDE**2 // model.spec.framing.side**2, 1)
            network = Batcher(partial(self._run, model, tower), size, torch.OutOfMemoryError)

        def run(*inputs: Array) -> list[Floats]:
            try:
                return network(*inputs)
            except RuntimeError as error:
                if isinstance(error, torch.OutOfMemoryError) or _OUT_OF_MEMORY.search(str(error)):
                    raise ModelError(
                        f"{self.device} has too little free memory for {model.source}; "
                        "free some, or use --device cpu"
                    ) from None
                problem = f"{model.source} failed on {self.device}: {cause(error)}"
                raise ModelError(problem + "; use --device cpu" * (self.device != "cpu")) from error

        return run

    def free_memory(self) -> None:
        with _TURN:
            self._towers.clear()
            _towers_on.cache_clear()
            if self.device.startswith("cuda"):
                gc.collect()  # The towers refer to themselves through their hooks.
                torch.cuda.empty_cache()

    def _run(self, model: Model, tower: Tower, *inputs: Array, size: int = 0) -> list[Floats]:
        """With a `size`, the one input is padded to it, on the device."""
        with _TURN:
            if model not in self._towers:
                self._towers[model] = _towers_on(model, self.device, self._dtype)
            module = self._towers[model][tower]
            with torch.inference_mode(), self._true_fp32():
                given = [torch.tensor(each, device=self.device) for each in inputs]
                if size:
                    padding = given[0].new_zeros(size - len(given[0]), *given[0].shape[1:])
                    outputs = [
                        each[: len(inputs[0])] for each in module(torch.cat([*given, padding]))
                    ]
                else:
                    outputs = module(*given)
            return [output.float().cpu().numpy() for output in outputs]

    def _true_fp32(self) -> AbstractContextManager[object]:
        """By default, cuDNN rounds the inputs of fp32 convolutions to 10 bits."""
        if self.device.startswith("cuda") and self._dtype == torch.float32:
            return torch.backends.cudnn.flags(enabled=True, allow_tf32=False)
        return nullcontext()


def batch_size(device: str) -> int:
    """Of 224-pixel pictures: about as many as take no longer than starting the kernels does."""
    if not device.startswith("cuda"):
        return 0
    return max(int(torch.cuda.get_device_properties(device).multi_processor_count) // 4, 1)


@cache
def why_unusable(device: str) -> str | None:
    """PyTorch also lists a GPU that it has no kernels for, so each kind of kernel is tried."""
    try:
        with warnings.catch_warnings(action="ignore"):
            pixels = torch.ones(1, 1, 8, 8, device=device).half()
            mixed = torch.nn.functional.conv2d(pixels, pixels[..., :2, :2]).softmax(-1)
            (mixed @ mixed).cpu()
    except Exception as error:  # A failed start of CUDA has types of its own.
        return cause(error)
    return None


def gpus() -> list[str]:
    if torch.cuda.is_available():
        return ["cuda", *(f"cuda:{number}" for number in range(torch.cuda.device_count()))]
    return ["mps"] if torch.backends.mps.is_available() else []


@lru_cache(maxsize=8)
def _towers_on(model: Model, device: str, dtype: torch.dtype) -> Towers:
    return {
        tower: module.to(device, dtype if module.allows_half_precision else torch.float32)
        for tower, module in load_towers(model).items()
    }


class PaddedRun(Protocol):
    def __call__(self, items: Array, /, *, size: int) -> list[Floats]:
        """Pads them to `size`. A GPU picks its kernels by shape, and each rounds in its own way."""


class Batcher:
    """Joins the frames of many threads' calls into batches, since one clip leaves a GPU idle.

    It never waits for a batch to fill: each holds what came while the last was running.
    """

    def __init__(self, run: PaddedRun, size: int, out_of_memory: type[Exception]) -> None:
        self._run, self._size, self._out_of_memory = run, size, out_of_memory
        self._waiting: deque[tuple[Array, Future[Floats]]] = deque()
        self._driver = ThreadPoolExecutor(1, "gerund-batch")

    def __call__(self, *inputs: Array) -> list[Floats]:
        calls: list[tuple[Array, Future[Floats]]] = [(item, Future()) for item in inputs[0]]
        self._waiting.extend(calls)
        self._driver.submit(self._drain)
        return [np.stack([answer.result() for _, answer in calls])]

    def _drain(self) -> None:
        while self._waiting:
            calls = [self._waiting.popleft() for _ in range(min(self._size, len(self._waiting)))]
            try:
                (outputs,) = self._run(np.stack([item for item, _ in calls]), size=self._size)
            except Exception as error:
                if isinstance(error, self._out_of_memory) and self._size > 1:
                    self._size //= 2
                    self._waiting.extendleft(reversed(calls))
                else:
                    for _, answer in calls:
                        answer.set_exception(error)
            else:
                for (_, answer), output in zip(calls, outputs, strict=True):
                    answer.set_result(output)
