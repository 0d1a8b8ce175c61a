"""SmolVLM: pictures become tokens, and a language model goes on from them one token a call."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from gerund.models.spec import ModelSpec
from gerund.models.towers.base import (
    FREE,
    FrameTower,
    TowerModule,
    Towers,
    from_transformers,
    token_example,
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
            token_example(5),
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


def load(folder: Path, spec: ModelSpec) -> Towers:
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
