"""Chooses the device, and the engine for it."""

import os
import re
import shutil
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from gerund.errors import UsageError, are_installed, install_command, require, unknown
from gerund.messages import notice
from gerund.models.backends.base import Engine

ENGINES = ("auto", "openvino", "torch")

PYTORCH_MODULES = ("torch", "transformers")
"""What the engine needs of the extra `torch`."""


def choose_engine(
    device: str = "auto", engine: str = "auto", full_precision: bool = False
) -> Engine:
    """PyTorch on a GPU, if there is one, and otherwise OpenVINO."""
    if not re.fullmatch(r"auto|cpu|mps|cuda(:(0|[1-9]\d?))?", device):
        raise unknown("device", device, ("auto", "cpu", "cuda", "cuda:N", "mps"))
    if engine not in ENGINES:
        raise unknown("engine", engine, ENGINES)
    if full_precision and engine == "openvino":
        raise UsageError("this method runs in fp32, and the openvino engine in int8; use torch")
    if full_precision:
        engine = "torch"
    if engine == "torch" or (engine == "auto" and device not in ("auto", "cpu")):
        purpose = "fp32" if full_precision else "this engine" if engine == "torch" else device
        require("torch", f"PyTorch, which {purpose} needs,", *PYTORCH_MODULES)
    if device == "auto":
        device = "cpu" if engine == "openvino" else _best_device()
    has_openvino = are_installed("openvino")
    if engine == "torch" or (engine == "auto" and (device != "cpu" or not has_openvino)):
        from gerund.models.backends.torch import TorchEngine

        return TorchEngine(device, full_precision)
    if device != "cpu":
        raise UsageError(f"the openvino engine runs on the cpu, not on {device}")
    if not has_openvino:
        raise UsageError("OpenVINO is not installed; run: pip install openvino")
    from gerund.models.backends.openvino import OpenVinoEngine

    return OpenVinoEngine()


def _best_device() -> str:
    """Apple's GPU is taken only when it is asked for, since gerund has not been run on one."""
    if not are_installed(*PYTORCH_MODULES):
        _tell_of_an_idle_gpu()
        return "cpu"
    if not _may_have_gpu():
        return "cpu"
    from gerund.models.backends.torch import gpus, why_unusable

    found = [each for each in gpus() if each.startswith("cuda")]
    for device in found:
        if why_unusable(device) is None:
            return device
    if found:
        notice(f"using the CPU, since PyTorch cannot run on the GPU: {why_unusable(found[0])}")
    return "cpu"


@cache
def _tell_of_an_idle_gpu() -> None:
    if _has_nvidia_driver():
        notice(f"using the CPU; to use the NVIDIA GPU, add PyTorch: {install_command('torch')}")


def _has_nvidia_driver() -> bool:
    return bool(shutil.which("nvidia-smi")) or os.path.exists("/dev/nvidiactl")


def _may_have_gpu() -> bool:
    """Asking PyTorch takes seconds, so first look for a driver, and a build that can use it."""
    has_driver = _has_nvidia_driver() or os.path.exists("/dev/kfd")
    torch = find_spec("torch")
    if not has_driver or torch is None or torch.origin is None:
        return False
    libraries = Path(torch.origin).parent / "lib"
    # Where the libraries are kept elsewhere, only PyTorch knows.
    is_cpu_build = any(libraries.glob("*torch_cpu*")) and not any(
        file for name in ("cuda", "hip") for file in libraries.glob(f"*torch_{name}*")
    )
    return not is_cpu_build
