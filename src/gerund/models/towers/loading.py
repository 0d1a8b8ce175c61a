"""Loads each kind of model as towers: PyTorch modules, which can also be traced for OpenVINO."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

from gerund.errors import ModelError, cause
from gerund.models.hub import configure_hub_client, model_folder
from gerund.models.spec import WEIGHTS_FILE, Kind, Model, ModelSpec
from gerund.models.towers.base import (
    FREE,
    FrameTower,
    TowerModule,
    Towers,
    from_transformers,
)


class NextTokenTower(TowerModule):
    """From tokens to the logits of the next, and to what later calls need to know of them.

    `seen` stands in for the picture's placeholder tokens. `past` holds the keys and values of the
    earlier tokens, as (layers x 2, batch, heads, room, width). The first `known` are in use.
    """

    allows_half_precision = False  # It was trained in bf16, whose range fp16 lacks.

    def __init__(self, network: Any, spec: ModelSpec) -> None:
        (rows, heads, width), size = spec.past, network.lm_head.in_features
        examples = [
            (torch.ones(2, 5, dtype=torch.int64), [FREE, FREE]),
            (torch.zeros(2, 5, size), [FREE, FREE, size]),
            (torch.zeros(rows, 2, heads, 3, width), [rows, FREE, heads, FREE, width]),
            (torch.tensor([2]), [1]),
        ]
        super().__init__(network.model.text_model, examples)
        self.head, self._placeholder = network.lm_head, network.config.image_token_id

    def forward(
        self, tokens: Tensor, seen: Tensor, past: Tensor, known: Tensor
    ) -> tuple[Tensor, Tensor]:
        from transformers import DynamicCache

        cache, room = DynamicCache(), past.shape[3]
        for layer in range(len(self.network.layers)):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        slots = torch.arange(room + tokens.shape[1], device=tokens.device)
        is_visible = (slots < known) | ((slots >= room) & (slots <= slots[room:, None]))
        is_picture = (tokens == self._placeholder).unsqueeze(-1)
        states = self.network(
            None,
            is_visible[None, None],
            (slots[room:] - room + known)[None],
            cache,  # By position, since transformers renamed this parameter.
            inputs_embeds=torch.where(is_picture, seen, self.network.embed_tokens(tokens)),
            use_cache=True,
        ).last_hidden_state
        added = [part[:, :, room:] for each in cache.layers for part in (each.keys, each.values)]
        return self.head(states[:, -1]), torch.stack(added)


def _load_captioner(folder: Path, spec: ModelSpec) -> Towers:
    from transformers import AutoModelForImageTextToText

    network = from_transformers(AutoModelForImageTextToText, folder)
    vision, connector = network.model.vision_model, network.model.connector

    def as_tokens(pixels: Tensor) -> Any:
        """A full square needs none of the masks with which transformers allows for padding."""
        patches = vision.embeddings.patch_embedding(pixels).flatten(2).transpose(1, 2)
        states = vision.encoder(patches + vision.embeddings.position_embedding.weight)
        return connector(vision.post_layernorm(states.last_hidden_state))

    eyes = torch.nn.ModuleList([vision, connector])
    return {
        "pictures": FrameTower(eyes, spec, as_tokens),
        "next-token": NextTokenTower(network, spec),
    }


class TextTower(TowerModule):
    """From token ids to embeddings, and the factor that makes a cosine a logit.

    No mask is needed: SigLIP was trained without one, and CLIP never looks ahead at the padding.
    """

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        embeddings = self.network.get_text_features(input_ids=tokens).pooler_output
        return embeddings, self.network.logit_scale.exp().reshape(1)


def _load_dual(folder: Path, spec: ModelSpec) -> Towers:
    from transformers import AutoModel

    network = from_transformers(AutoModel, folder)
    frames, length = spec.clip_frames or 1, spec.clip_length or 1

    def embed_frames(pixels: Tensor) -> Any:
        return network.get_image_features(pixel_values=pixels).pooler_output

    def embed_clips(pixels: Tensor) -> Any:
        """It leaves out the prompt generator, and so knows nothing of the actions."""
        seen = network.vision_model(pixel_values=pixels.flatten(0, 1)).pooler_output
        clips = network.visual_projection(seen).unflatten(0, (-1, frames))
        # X-CLIP makes the same of a frame and its copy up to here, so the copies come last.
        return network.mit(clips.repeat_interleave(length // frames, 1)).pooler_output

    if spec.clip_length:
        for layer in network.vision_model.encoder.layers:
            layer.num_frames = frames
    return {
        "pictures": FrameTower(network, spec, embed_clips if spec.clip_length else embed_frames),
        "text": TextTower(network),
    }


class HeadTower(TowerModule):
    """From features to logits. BiT's head is a 1x1 convolution, which is the same product."""

    def forward(self, features: Tensor) -> tuple[Tensor]:
        weight = self.network.weight.flatten(1)
        return (torch.nn.functional.linear(features.to(weight.dtype), weight, self.network.bias),)


def _load_classifier(folder: Path, spec: ModelSpec) -> Towers:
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
        # Only the class token leaves the last layer, so its MLP need not see the others.
        network.blocks[-1].norm2.register_forward_pre_hook(lambda _, inputs: inputs[0][:, :1])

    def features(pixels: Tensor) -> Any:
        return network.forward_head(network.forward_features(pixels), pre_logits=True)

    width = head.weight.shape[1]
    return {
        "pictures": FrameTower(network, spec, features),
        "head": HeadTower(head, [(torch.zeros(2, width), [FREE, width])]),
    }


class SentenceTower(TowerModule):
    def forward(self, tokens: Tensor, mask: Tensor) -> tuple[Tensor]:
        states = self.network(input_ids=tokens, attention_mask=mask).last_hidden_state
        weights = (mask / mask.sum(dim=1, keepdim=True)).to(states.dtype)
        return ((states * weights.unsqueeze(-1)).sum(dim=1),)


def _load_embedder(folder: Path, spec: ModelSpec) -> Towers:
    from transformers import AutoModel

    return {"sentences": SentenceTower(from_transformers(AutoModel, folder, unused="pooler"))}


_LOADERS: dict[Kind, Callable[[Path, ModelSpec], Towers]] = {
    "image-text": _load_dual,
    "video-text": _load_dual,
    "classifier": _load_classifier,
    "embedder": _load_embedder,
    "captioner": _load_captioner,
}


def load_towers(model: Model) -> Towers:
    """In fp32 on the CPU, from safetensors, with no code from the model's folder."""
    configure_hub_client()
    folder = model_folder(model, "*")
    try:
        towers = _LOADERS[model.kind](folder, model.spec)
    except Exception as error:  # transformers, timm and safetensors raise many unrelated types.
        raise ModelError(f"cannot load {model.source}: {cause(error)}") from error
    return {name: tower.requires_grad_(False).eval() for name, tower in towers.items()}
