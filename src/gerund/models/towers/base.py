"""What the towers have in common."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import torch
from torch import Tensor

from gerund.models.spec import ModelSpec, Tower

FREE = -1
Example: TypeAlias = tuple[Tensor, list[int]]
"""An input to trace a tower with, and its shape, with `FREE` for a size that varies."""


class TowerModule(torch.nn.Module):
    allows_half_precision = True

    def __init__(self, network: Any, examples: Sequence[Example] = ()) -> None:
        super().__init__()
        self.network, self.examples = network, examples


Towers: TypeAlias = dict[Tower, TowerModule]


class FrameTower(TowerModule):
    """From uint8 RGB frames, or clips of them, to what `embed` makes of the scaled pixels."""

    mean: Tensor
    std: Tensor

    def __init__(self, network: Any, spec: ModelSpec, embed: Callable[[Tensor], Tensor]) -> None:
        frame = torch.zeros(1, *spec.frame_shape, dtype=torch.uint8)
        super().__init__(network, [(frame, [*frame.shape])])
        self._embed, self._margin = embed, spec.margin
        self.register_buffer("mean", 255 * torch.tensor(spec.mean).view(3, 1, 1))
        self.register_buffer("std", 255 * torch.tensor(spec.std).view(3, 1, 1))

    def forward(self, frames: Tensor) -> tuple[Tensor]:
        if margin := self._margin:
            frames = frames[..., margin:-margin, margin:-margin, :]
        pixels = (frames.movedim(-1, -3).to(self.mean.dtype) - self.mean) / self.std
        return (self._embed(pixels),)


def from_transformers(loader: Any, folder: Path, unused: str | None = None) -> Any:
    """`unused` is the prefix of weights that may be missing."""
    with _quiet_transformers():
        network, report = loader.from_pretrained(
            folder,
            dtype=torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
            local_files_only=True,
            output_loading_info=True,
        )
    # transformers would fill them in at random.
    if missing := [key for key in report["missing_keys"] if key.partition(".")[0] != unused]:
        raise ValueError(f"its weights lack {min(missing)}")
    return network


@contextmanager
def _quiet_transformers() -> Iterator[None]:
    from transformers.utils import logging

    verbosity, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if has_bars:
            logging.enable_progress_bar()
