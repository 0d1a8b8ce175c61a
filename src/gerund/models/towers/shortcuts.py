"""Changes to a loaded network that leave its embeddings as they are, and make them cheaper."""

from typing import Any

import torch
from torch import Tensor


class _PatchesByProduct(torch.nn.Module):
    """A convolution over patches that do not overlap, as the matrix product that int8 speeds up."""

    def __init__(self, convolution: torch.nn.Conv2d) -> None:
        super().__init__()
        self.side, self.bias = convolution.kernel_size[0], convolution.bias
        self.weight = torch.nn.Parameter(convolution.weight.permute(0, 2, 3, 1).flatten(1))

    def forward(self, pixels: Tensor) -> Tensor:
        rows = pixels.shape[-1] // self.side
        covered = pixels.movedim(1, -1)[:, : rows * self.side, : rows * self.side]
        patches = covered.reshape(-1, rows, self.side, rows, self.side * 3).transpose(2, 3)
        embedded = torch.nn.functional.linear(
            patches.flatten(3).flatten(1, 2), self.weight, self.bias
        )
        return embedded.transpose(1, 2).reshape(-1, len(self.weight), rows, rows)


def take_shortcuts(network: Any) -> None:
    vision = network.vision_model
    convolution = vision.embeddings.patch_embedding
    if convolution.kernel_size[0] >= 32:  # With smaller patches it saves nothing.
        vision.embeddings.patch_embedding = _PatchesByProduct(convolution)
    if hasattr(vision.embeddings, "class_embedding"):
        finish_class_token_only(vision.encoder.layers[-1].layer_norm2)


def repeat_frames_last(network: Any, frames: int, times: int) -> None:
    """X-CLIP makes the same of a frame and its copy, up to the layer that reads their order."""
    for layer in network.vision_model.encoder.layers:
        layer.num_frames = frames
    network.mit.register_forward_pre_hook(lambda _, inputs: inputs[0].repeat_interleave(times, 1))


def finish_class_token_only(norm_before_last_mlp: Any) -> None:
    """Only the class token leaves the last layer, so its MLP need not see the others."""
    norm_before_last_mlp.register_forward_pre_hook(lambda _, inputs: inputs[0][:, :1])
