"""The two halves of a model as PyTorch modules, which one engine runs and the other converts."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from gerund.errors import ModelError, cause
from gerund.models.hub import model_folder
from gerund.models.model import Model, Tower
from gerund.models.privacy import silence_hub
from gerund.models.shortcuts import take_shortcuts


class PictureTower(torch.nn.Module):
    """From uint8 RGB pictures, or clips of them, to embeddings."""

    mean: Tensor
    std: Tensor

    def __init__(self, network: Any, model: Model) -> None:
        super().__init__()
        self.network, self.is_video = network, model.kind == "video-text"
        self.register_buffer("mean", 255 * torch.tensor(model.preprocessing.mean).view(3, 1, 1))
        self.register_buffer("std", 255 * torch.tensor(model.preprocessing.std).view(3, 1, 1))

    def forward(self, pictures: Tensor) -> tuple[Tensor]:
        pixels = (pictures.movedim(-1, -3).to(self.mean.dtype) - self.mean) / self.std
        # X-CLIP's video vector leaves out its prompt generator, so it knows nothing of the actions.
        embed = (
            self.network.get_video_features if self.is_video else self.network.get_image_features
        )
        return (embed(pixel_values=pixels).pooler_output,)


class TextTower(torch.nn.Module):
    """From token ids to embeddings, and the factor that makes a cosine a logit.

    No mask is needed: SigLIP was trained without one, and CLIP never looks ahead at the padding.
    """

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        embeddings = self.network.get_text_features(input_ids=tokens).pooler_output
        return embeddings, self.network.logit_scale.exp().reshape(1)


def load_towers(model: Model) -> dict[Tower, torch.nn.Module]:
    """In fp32 on the CPU, from safetensors, with no code from the model's folder."""
    silence_hub()
    from transformers import AutoModel

    folder = model_folder(model)
    try:
        with _quiet_transformers():
            network, report = AutoModel.from_pretrained(
                folder,
                dtype=torch.float32,
                use_safetensors=True,
                trust_remote_code=False,
                local_files_only=True,
                output_loading_info=True,
            )
    except Exception as error:  # transformers and safetensors raise many unrelated types.
        raise ModelError(f"cannot load {model.source}: {cause(error)}") from error
    if missing := sorted(report["missing_keys"]):  # transformers would fill them in at random.
        raise ModelError(f"the weights of {model.source} lack {missing[0]}")
    take_shortcuts(network)
    network.requires_grad_(False)
    return {"pictures": PictureTower(network, model).eval(), "text": TextTower(network).eval()}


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
