"""Changes to a loaded network that make it cheaper, and leave its embeddings nearly as they are."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from gerund.models.towers.base import TowerModule

_PADDING_LEFT = 33
_FAR = 4.0  # more than any two cosines differ by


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


class MergingTextTower(TowerModule):
    """Gives nearly what a `TextTower` does, with less of the padding that SigLIP reads.

    SigLIP keeps notes in most of its padding, so that cannot be cut. But after the first layer a
    third of it repeats the rest, and is merged as in Bolya et al., "Token Merging" (2023).
    """

    def __init__(self, tower: TowerModule) -> None:
        super().__init__(tower.network, tower.examples)
        text = self.network.text_model
        text.embeddings.token_embedding = _RoundedTable(text.embeddings.token_embedding.weight)
        finish_class_token_only(text.encoder.layers[-1].layer_norm2)

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        text = self.network.text_model
        first, *later = text.encoder.layers
        states = first(text.embeddings(input_ids=tokens), None)
        # The last position is the one that is read out, and takes the place of a class token.
        ranks = pad((tokens[:, :-1] != tokens[:, -1:]).to(states.dtype), (0, 1), value=2)
        count = ((ranks > 0).sum(dim=1).max() + _PADDING_LEFT).clamp(max=int(tokens.shape[1]))
        groups = group_alike(later[0].layer_norm1(states), ranks, count)
        sizes = groups.sum(dim=2, keepdim=True)
        states, mask = groups @ states / sizes, sizes.log().transpose(1, 2)[:, None]
        for layer in later:
            states = layer(states, mask)  # A group draws the attention of all its members.
        embeddings = text.head(text.final_layer_norm(states[:, 0]))
        return embeddings, self.network.logit_scale.exp().reshape(1)


class _RoundedTable(torch.nn.Module):
    """Embeddings in int8. Beside fixed ranges, OpenVINO would unpack NNCF's whole at each start."""

    counts: Tensor
    steps: Tensor

    def __init__(self, table: Tensor) -> None:
        super().__init__()
        steps = table.abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / 127
        self.register_buffer("counts", (table / steps).round_().to(torch.int8))
        self.register_buffer("steps", steps)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.counts[tokens].to(self.steps.dtype) * self.steps[tokens]


def group_alike(features: Tensor, ranks: Tensor, count: Any) -> Tensor:
    """Batch x `count` x tokens, with a 1 for each token's group.

    Tokens with a rank above 0 stay alone and come first, by rank. Of the others, those that are
    least like any before them found the groups, and the rest join the closest.
    """
    length, directions = int(features.shape[1]), normalize(features, dim=-1)
    likeness = directions @ directions.transpose(1, 2) - _FAR * (ranks > 0)[..., None]
    closest_before = (likeness - _FAR * torch.ones(length, length).tril()).amax(dim=1)
    founders = (4 * _FAR * ranks - closest_before).topk(count).indices[..., None]
    is_founder = (founders == torch.arange(length)).to(features.dtype)
    closest = (is_founder @ likeness + 2 * _FAR * is_founder).max(dim=1).indices
    joined = founders[..., 0].gather(1, closest)
    return (founders == joined[:, None]).to(features.dtype)
