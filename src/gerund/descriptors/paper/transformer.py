"""The paper's observer: an encoder-decoder Transformer from per-second features to a sentence."""

import math
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from gerund.descriptors.paper.observer_file import (
    END,
    MAX_CAPTION_WORDS,
    PAD,
    START,
    UNKNOWN,
    CaptionVocabulary,
    Card,
)
from gerund.errors import ModelError, cause
from gerund.linalg import Array

HEADS = 4

_DROPOUT = 0.1


class CaptionTransformer(nn.Module):
    """The names of its attributes are keys in saved observers, so they must not change."""

    def __init__(self, card: Card) -> None:
        super().__init__()
        self.vocabulary, width = CaptionVocabulary(card.words), card.width
        self.see = nn.Sequential(nn.LayerNorm(card.features), nn.Linear(card.features, width))
        self.read = nn.Embedding(len(card.words), width)
        self.dropout = nn.Dropout(_DROPOUT)
        shape = (width, HEADS, 4 * width, _DROPOUT)
        self.encoder = nn.TransformerEncoder(
            nn.TransformerEncoderLayer(*shape, batch_first=True, norm_first=True),
            card.layers,
            nn.LayerNorm(width),
            enable_nested_tensor=False,
        )
        self.decoder = nn.TransformerDecoder(
            nn.TransformerDecoderLayer(*shape, batch_first=True, norm_first=True),
            card.layers,
            nn.LayerNorm(width),
        )
        self.say = nn.Linear(width, len(card.words))
        for weights in (*self.encoder.parameters(), *self.decoder.parameters()):
            if weights.dim() > 1:  # The layers start as copies of one.
                nn.init.xavier_uniform_(weights)

    def forward(self, features: Tensor, is_padding: Tensor, words: Tensor) -> Tensor:
        """For each of the words so far, the logits of the next."""
        return self._decode(self._encode(features, is_padding), is_padding, words)

    @torch.inference_mode()
    def caption(self, features: Array) -> str:
        """The likeliest word at each step, for one stretch of video."""
        memory, words = self._encode(torch.tensor(features).float()[None], None), [START]
        while len(words) <= MAX_CAPTION_WORDS:
            logits = self._decode(memory, None, torch.tensor([words]))[0, -1]
            logits[[PAD, START, UNKNOWN, *([END] if words == [START] else [])]] = -math.inf
            if (word := int(logits.argmax())) == END:
                break
            words.append(word)
        return self.vocabulary.decode(words[1:])

    def _encode(self, features: Tensor, is_padding: Tensor | None) -> Tensor:
        seen = self.dropout(_with_positions(self.see(features)))
        memory: Tensor = self.encoder(seen, src_key_padding_mask=is_padding)
        return memory

    def _decode(self, memory: Tensor, is_padding: Tensor | None, words: Tensor) -> Tensor:
        ahead = nn.Transformer.generate_square_subsequent_mask(words.shape[1], words.device)
        read = self.dropout(_with_positions(self.read(words)))
        logits: Tensor = self.say(
            self.decoder(read, memory, ahead, memory_key_padding_mask=is_padding)
        )
        return logits


def load_transformer(file: Path, card: Card) -> CaptionTransformer:
    try:
        with torch.device("meta"):  # Nothing is allocated until the weights are known to fit.
            network = CaptionTransformer(card)
        network.load_state_dict(load_file(file), assign=True)
    except (OSError, SafetensorError, RuntimeError, TypeError, AssertionError) as error:
        raise ModelError(f"cannot load {file}: {cause(error)}") from None
    return network.eval()


def _with_positions(sequence: Tensor) -> Tensor:
    _, length, width = sequence.shape
    rates = 10_000 ** (-torch.arange(0, width, 2, device=sequence.device) / width)
    angles = torch.arange(length, device=sequence.device)[:, None] * rates
    positions: Tensor = torch.cat([angles.sin(), angles.cos()], dim=1)
    return sequence + positions
