"""PyTorch: the engine for GPUs, and in fp32 on the CPU the reference for the other one."""

from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from pathlib import Path
from threading import Lock

import torch

from gerund.errors import ModelError, UsageError
from gerund.models.engine import Network
from gerund.models.hub import model_folder
from gerund.models.model import Model, Tower
from gerund.models.towers import load_towers
from gerund.models.towers.base import Towers
from gerund.vectors import Array, Floats

# Calls take turns, so that a model is loaded once and the device holds one call's activations.
_TURN = Lock()


class TorchEngine:
    def __init__(self, device: str, full_precision: bool = False) -> None:
        if device != "cpu" and device not in gpus():
            raise UsageError(
                f"PyTorch finds no {device} device; it has {', '.join(['cpu', *gpus()])}"
            )
        self.device = device
        is_halved = device.startswith("cuda") and not full_precision
        self._dtype = torch.float16 if is_halved else torch.float32

    @property
    def precision(self) -> str:
        return "torch-fp16" if self._dtype == torch.float16 else "torch-fp32"

    def prepare(self, model: Model) -> Path:
        return model_folder(model)

    def load(self, model: Model, tower: Tower) -> Network:
        def run(*inputs: Array) -> list[Floats]:
            try:
                with _TURN:
                    module = _towers_on(model, self.device, self._dtype)[tower]
                    with torch.inference_mode(), self._true_fp32():
                        outputs = module(*(torch.tensor(x, device=self.device) for x in inputs))
                    return [output.float().cpu().numpy() for output in outputs]
            except torch.OutOfMemoryError:
                raise ModelError(
                    f"{self.device} has too little free memory for {model.source}; "
                    "free some, or use --device cpu"
                ) from None

        return run

    def _true_fp32(self) -> AbstractContextManager[object]:
        """By default, cuDNN rounds the inputs of fp32 convolutions to 10 bits."""
        if self.device.startswith("cuda") and self._dtype == torch.float32:
            return torch.backends.cudnn.flags(enabled=True, allow_tf32=False)
        return nullcontext()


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
