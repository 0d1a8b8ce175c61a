"""A timm classifier, cut before its last linear layer."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

from gerund.models.checkpoint import WEIGHTS_FILE
from gerund.models.model import Blueprint
from gerund.models.towers.base import FREE, PictureTower, TowerModule, Towers
from gerund.models.towers.shortcuts import finish_class_token_only


class HeadTower(TowerModule):
    """From features to logits. BiT's head is a 1x1 convolution, which is the same product."""

    def forward(self, features: Tensor) -> tuple[Tensor]:
        weight = self.network.weight.flatten(1)
        return (torch.nn.functional.linear(features.to(weight.dtype), weight, self.network.bias),)


def load(folder: Path, blueprint: Blueprint) -> Towers:
    import timm

    # Not pretrained=True, with which timm would settle for a pickle.
    network: Any = timm.create_model(f"local-dir:{folder}")
    missing, _ = network.load_state_dict(load_file(folder / WEIGHTS_FILE), strict=False)
    if missing:
        raise ValueError(f"its weights lack {min(missing)}")
    head = network.get_classifier()
    if not isinstance(head, torch.nn.Linear | torch.nn.Conv2d):
        raise ValueError("its head is not one linear layer")
    if type(network) is timm.models.VisionTransformer and network.global_pool == "token":
        finish_class_token_only(network.blocks[-1].norm2)

    def features(pixels: Tensor) -> Any:
        return network.forward_head(network.forward_features(pixels), pre_logits=True)

    width = head.weight.shape[1]
    return {
        "pictures": PictureTower(network, blueprint, features),
        "head": HeadTower(head, [(torch.zeros(2, width), [FREE, width])]),
    }
