"""One pass over the examples, to learn or to measure."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from gerund.messages import progress
from gerund.observers.transformer import CaptionTransformer
from gerund.observers.vocabulary import PAD
from gerund.training.examples import Example

_LABEL_SMOOTHING = 0.1
_SORTED_BATCHES = 20


def learn(
    network: CaptionTransformer,
    optimiser: torch.optim.Optimizer,
    examples: Sequence[Example],
    batch_size: int,
    task: str,
) -> None:
    network.train()
    batches = _shuffled_batches(examples, batch_size)
    for batch in progress(batches, task, "batches", len(batches)):
        optimiser.zero_grad()
        loss = cross_entropy(*_predict(network, batch), label_smoothing=_LABEL_SMOOTHING)
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()


@torch.no_grad()
def mean_loss(network: CaptionTransformer, examples: Sequence[Example], batch_size: int) -> float:
    """In nats a word."""
    network.eval()
    losses = [
        cross_entropy(*_predict(network, batch), reduction="none")
        for batch in _like_with_like(examples, batch_size)
    ]
    return float(torch.cat(losses).mean())


def _shuffled_batches(examples: Sequence[Example], size: int) -> list[Sequence[Example]]:
    shuffled = [examples[at] for at in torch.randperm(len(examples)).tolist()]
    pools = _pieces(shuffled, size * _SORTED_BATCHES)
    batches = [batch for pool in pools for batch in _like_with_like(pool, size)]
    return [batches[at] for at in torch.randperm(len(batches)).tolist()]


def _like_with_like(examples: Sequence[Example], size: int) -> Iterator[Sequence[Example]]:
    """Events last from a second to minutes, so a mixed batch would be mostly padding."""
    return _pieces(sorted(examples, key=lambda each: len(each.features)), size)


def _pieces(examples: Sequence[Example], size: int) -> Iterator[Sequence[Example]]:
    return (examples[start : start + size] for start in range(0, len(examples), size))


def _predict(network: CaptionTransformer, batch: Sequence[Example]) -> tuple[Tensor, Tensor]:
    """The logits of each next word, and the right words."""
    device = next(network.parameters()).device
    seen = [torch.from_numpy(np.array(each.features, np.float32)) for each in batch]
    features = pad_sequence(seen, batch_first=True).to(device)
    is_padding = torch.arange(features.shape[1]) >= torch.tensor([[len(each)] for each in seen])
    said = [torch.tensor(network.vocabulary.encode(each.caption)) for each in batch]
    words = pad_sequence(said, batch_first=True, padding_value=PAD).to(device)
    logits = network(features, is_padding.to(device), words[:, :-1])
    is_word = words[:, 1:] != PAD
    return logits[is_word], words[:, 1:][is_word]
