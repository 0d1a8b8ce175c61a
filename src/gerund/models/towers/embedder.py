"""A Sentence-BERT model: a Transformer, and the mean over its tokens."""

from pathlib import Path

from torch import Tensor

from gerund.models.model import Blueprint
from gerund.models.towers.base import TowerModule, Towers, from_transformers, token_example


class SentenceTower(TowerModule):
    def forward(self, tokens: Tensor, mask: Tensor) -> tuple[Tensor]:
        states = self.network(input_ids=tokens, attention_mask=mask).last_hidden_state
        weights = (mask / mask.sum(dim=1, keepdim=True)).to(states.dtype)
        return ((states * weights.unsqueeze(-1)).sum(dim=1),)


def load(folder: Path, blueprint: Blueprint) -> Towers:
    from transformers import AutoModel

    network = from_transformers(AutoModel, folder, unused="pooler")
    tokens, mask = token_example(8), token_example(8)
    mask[0][0, -1] = 0  # A mask that hides nothing may be left out of the trace.
    return {"sentences": SentenceTower(network, [tokens, mask])}
