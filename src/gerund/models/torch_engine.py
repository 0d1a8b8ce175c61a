"""PyTorch: the engine for GPUs, and in fp32 on the CPU the reference for the other one."""

from functools import lru_cache
from pathlib import Path
from threading import Lock

import torch

from gerund.errors import ModelError, UsageError
from gerund.models.engine import Network
from gerund.models.hub import model_folder
from gerund.models.model import Model, Tower
from gerund.models.towers import load_towers
from gerund.vectors import Array, Floats

# Calls take turns, so that a model is loaded once and the device holds one call's activations.
_TURN = Lock()


class TorchEngine:
    def __init__(self, device: str) -> None:
        if device != "cpu" and device not in gpus():
            raise UsageError(
                f"PyTorch finds no {device} device; it has {', '.join(['cpu', *gpus()])}"
            )
        self._device = device
        self._dtype = torch.float16 if device.startswith("cuda") else torch.float32

    @property
    def precision(self) -> str:
        return "torch-fp16" if self._dtype == torch.float16 else "torch-fp32"

    def prepare(self, model: Model) -> Path:
        return model_folder(model)

    def load(self, model: Model, tower: Tower) -> Network:
        def run(batch: Array) -> list[Floats]:
            try:
                with _TURN:
                    module = _towers_on(model, self._device, self._dtype)[tower]
                    with torch.inference_mode():
                        outputs = module(torch.tensor(batch, device=self._device))
                    return [output.float().cpu().numpy() for output in outputs]
            except torch.OutOfMemoryError:
                raise ModelError(
                    f"{self._device} has too little free memory for {model.source}; "
                    "free some, or use --device cpu"
                ) from None

        return run


def gpus() -> list[str]:
    if torch.cuda.is_available():
        return ["cuda", *(f"cuda:{number}" for number in range(torch.cuda.device_count()))]
    return ["mps"] if torch.backends.mps.is_available() else []


@lru_cache(maxsize=4)
def _towers_on(model: Model, device: str, dtype: torch.dtype) -> dict[Tower, torch.nn.Module]:
    return {tower: module.to(device, dtype) for tower, module in load_towers(model).items()}
