"""The two halves of a model that puts pictures and text in one space."""

from pathlib import Path

from torch import Tensor

from gerund.models.model import Blueprint
from gerund.models.towers.base import (
    PictureTower,
    TowerModule,
    Towers,
    from_transformers,
    token_example,
)
from gerund.models.towers.shortcuts import repeat_frames_last, take_shortcuts


class TextTower(TowerModule):
    """From token ids to embeddings, and the factor that makes a cosine a logit.

    No mask is needed: SigLIP was trained without one, and CLIP never looks ahead at the padding.
    """

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        embeddings = self.network.get_text_features(input_ids=tokens).pooler_output
        return embeddings, self.network.logit_scale.exp().reshape(1)


def load(folder: Path, blueprint: Blueprint) -> Towers:
    from transformers import AutoModel

    network = from_transformers(AutoModel, folder)
    take_shortcuts(network)
    if (length := blueprint.clip_length) and (frames := blueprint.clip_frames):
        repeat_frames_last(network, frames, length // frames)
    # X-CLIP's video vector leaves out its prompt generator, so it knows nothing of the actions.
    embed = network.get_video_features if blueprint.clip_length else network.get_image_features
    return {
        "pictures": PictureTower(
            network, blueprint, lambda pixels: embed(pixel_values=pixels).pooler_output
        ),
        "text": TextTower(network, [token_example(blueprint.tokens, bool(blueprint.pad_token))]),
    }
