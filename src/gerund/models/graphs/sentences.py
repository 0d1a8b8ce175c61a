"""The tower of a sentence embedder: BERT or one of its kin, and the mean of its tokens."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gerund.linalg import Floats
from gerund.models.graphs.encoder import (
    Encoder,
    Graph,
    LayerNames,
    length_of,
    openvino,
    ops,
    tokens_between,
)
from gerund.models.graphs.weights import Checkpoint

_BERT = LayerNames(
    (*(f"attention.self.{each}" for each in ("query", "key", "value")), "attention.output.dense"),
    ("intermediate.dense", "output.dense"),
    ("attention.output.LayerNorm", "output.LayerNorm"),
)
_NAMES = {
    "distilbert": LayerNames(
        tuple(f"attention.{each}_lin" for each in ("q", "k", "v", "out")),
        ("ffn.lin1", "ffn.lin2"),
        ("sa_layer_norm", "output_layer_norm"),
    ),
    "mpnet": _BERT._replace(
        attention=tuple(f"attention.attn.{each}" for each in "qkvo"),
        norms=("attention.LayerNorm", "output.LayerNorm"),
    ),
}
_HIDDEN = np.float32(-1e9)


def sentence_graph(weights: Checkpoint, config: Mapping[str, Any]) -> Graph:
    """From token ids, and a mask that is 0 on the padding, to vectors."""
    family, is_distilled = config["model_type"], config["model_type"] == "distilbert"
    keys = ("num_hidden_layers", "num_attention_heads", "hidden_act")
    keys = ("n_layers", "n_heads", "activation") if is_distilled else keys
    layers, heads, activation = map(config.get, keys, (6 if is_distilled else 12, 12, "gelu"))
    epsilon, names = config.get("layer_norm_eps", 1e-12), _NAMES.get(family, _BERT)
    encoder = Encoder(weights, heads, activation, epsilon, names=names, is_post_norm=True)

    tokens, mask = (ops.parameter([-1, -1], np.int64) for _ in range(2))
    is_text, length = ops.convert(mask, np.float32), length_of(tokens)
    positions = _positions(weights, config)
    states = ops.add(
        encoder.lookup(tokens, "embeddings.word_embeddings"),
        tokens_between(ops.constant(positions[np.newaxis]), 0, length),
    )
    states = encoder.norm(states, "embeddings.LayerNorm")
    bias = ops.unsqueeze(ops.multiply(ops.subtract(np.float32(1), is_text), _HIDDEN), [1, 2])
    if family == "mpnet":
        table = ops.constant(_by_distance(weights, len(positions)))
        bias = ops.add(bias, ops.slice(table, [0, 0], ops.tile(length, [2]), [1, 1], [2, 3]))
    for number in range(layers):
        layer = f"{'transformer' if is_distilled else 'encoder'}.layer.{number}"
        states = encoder.layer(states, layer, bias)
    shares = ops.unsqueeze(ops.divide(is_text, ops.reduce_sum(is_text, [1], True)), [2])
    return openvino.Model([ops.reduce_sum(ops.multiply(states, shares), [1])], [tokens, mask])


def _positions(weights: Checkpoint, config: Mapping[str, Any]) -> Floats:
    """What is added to the first token, the second, and so on."""
    family, table = config["model_type"], weights["embeddings.position_embeddings.weight"]
    if family not in ("bert", "distilbert"):  # The others count on from the id of their padding.
        table = table[1 + (1 if family == "mpnet" else config.get("pad_token_id", 1)) :]
    if family not in ("distilbert", "mpnet"):
        table = table + weights["embeddings.token_type_embeddings.weight"][0]
    return table


def _by_distance(weights: Checkpoint, length: int) -> Floats:
    """MPNet's bias of attention, as 1 x heads x queries x keys.

    In each direction it has a row for each distance up to 8, and 8 ever wider ones up to 128.
    """
    ahead = np.arange(length) - np.arange(length)[:, np.newaxis]
    wider = 8 + (2 * np.log2(np.maximum(abs(ahead), 8) / 8)).astype(int)
    rows = np.where(abs(ahead) < 8, abs(ahead), wider.clip(max=15)) + 16 * (ahead > 0)
    by_head = weights["encoder.relative_attention_bias.weight"].T
    return np.ascontiguousarray(by_head[np.newaxis, :, rows])
