"""The towers of SigLIP, CLIP and X-CLIP, which embed frames and texts in one space."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gerund.linalg import Array
from gerund.models.graphs.encoder import (
    Encoder,
    Graph,
    Node,
    affine,
    length_of,
    openvino,
    ops,
    tokens_between,
)
from gerund.models.graphs.weights import Checkpoint
from gerund.models.spec import ModelSpec

_PADDING_LEFT = 33
_FAR = np.float32(4)  # more than any two cosines differ by

# What transformers assumes where a configuration is silent.
_BASE = {"num_hidden_layers": 12, "num_attention_heads": 12}
_SIGLIP = _BASE | {"hidden_act": "gelu_pytorch_tanh", "layer_norm_eps": 1e-6}
_CLIP = _BASE | {"hidden_act": "quick_gelu", "layer_norm_eps": 1e-5}
_CLIP_TEXT = _CLIP | {"num_attention_heads": 8, "eos_token_id": 49407}
_CLIP_VISION = _CLIP | {"mit_num_hidden_layers": 1, "mit_num_attention_heads": 8}

_first_token = partial(tokens_between, start=0, end=1)


class DualGraphs:
    def __init__(
        self,
        weights: Checkpoint,
        config: Mapping[str, Any],
        spec: ModelSpec,
        ranges: Mapping[str, Array],
        merges_padding: bool,
    ) -> None:
        self._weights, self._config, self._spec = weights, config, spec
        self._ranges, self._merges_padding = ranges, merges_padding
        self._family = config["model_type"]

    def pictures(self) -> Graph:
        """From one uint8 RGB frame, or one clip of them, to its embedding."""
        frames = ops.parameter([1, *self._spec.frame_shape], np.uint8)
        encoder, layers, settings = self._stack("vision", _CLIP_VISION)
        states = self._patches(frames)
        positions = self._weights["vision_model.embeddings.position_embedding.weight"]
        if self._family == "siglip":
            states = ops.add(states, positions)
            for layer in layers:
                states = encoder.layer(states, layer)
            states = _attention_pool(encoder, encoder.norm(states, "vision_model.post_layernorm"))
            return openvino.Model([ops.squeeze(states, [1])], [frames])
        start = self._weights["vision_model.embeddings.class_embedding"]
        starts = np.tile(start, (self._spec.clip_frames or 1, 1, 1))
        states = ops.add(ops.concat([ops.constant(starts), states], 1), positions)
        is_video = self._family == "xclip"
        states = encoder.norm(states, f"vision_model.pre_{'layernorm' if is_video else 'layrnorm'}")
        for layer in layers:
            # Only the class token leaves the last layer, so its MLP need not see the others.
            keep = partial(
                tokens_between, start=0, end=1 if layer == layers[-1] else len(positions)
            )
            given = _with_message(encoder, states, layer) if is_video else states
            states = encoder.layer(given, layer, keep=keep)
        states = encoder.norm(states, "vision_model.post_layernorm")
        states = encoder.linear(states, "visual_projection", has_bias=False)
        if is_video:
            states = self._over_time(encoder, states, settings)
        return openvino.Model([ops.reduce_mean(states, [1])], [frames])

    def text(self) -> Graph:
        """From token ids to embeddings, and the factor that makes a cosine a logit.

        SigLIP was trained without a mask, and CLIP never looks ahead at the padding.
        """
        is_siglip = self._family == "siglip"
        tokens = ops.parameter([-1, self._spec.tokens if is_siglip else -1], np.int64)
        encoder, layers, settings = self._stack("text", _CLIP_TEXT)
        encoder.is_causal, mask = not is_siglip, None
        positions = self._weights["text_model.embeddings.position_embedding.weight"]
        states = ops.add(
            encoder.lookup(tokens, "text_model.embeddings.token_embedding"),
            tokens_between(ops.constant(positions[np.newaxis]), 0, length_of(tokens)),
        )
        keep: Callable[[Node], Node]
        if is_siglip and self._merges_padding:
            states, keep = encoder.layer(states, layers.pop(0)), _first_token
            states, mask = _merged(states, encoder.norm(states, f"{layers[0]}.layer_norm1"), tokens)
        elif is_siglip:
            keep = partial(tokens_between, start=-1, end=self._spec.tokens)
        else:
            end = 2 if self._family == "xclip" else settings["eos_token_id"]
            keep = partial(ops.gather, indices=_ends(tokens, end), axis=1, batch_dims=1)
        for layer in layers:
            states = encoder.layer(states, layer, mask, keep if layer == layers[-1] else None)
        states = encoder.norm(states, "text_model.final_layer_norm")
        head = "text_model.head" if is_siglip else "text_projection"
        embeddings = ops.squeeze(encoder.linear(states, head, has_bias=is_siglip), [1])
        scale = ops.constant(np.exp(self._weights["logit_scale"].reshape(1)))
        return openvino.Model([embeddings, scale], [tokens])

    def _stack(self, half: str, clips: Mapping[str, Any]) -> tuple[Encoder, list[str], Any]:
        """The encoder of the vision or text half, the names of its layers, and its settings."""
        given = self._config.get(f"{half}_config_dict") or self._config.get(f"{half}_config") or {}
        settings = {**(_SIGLIP if self._family == "siglip" else clips), **given}
        encoder = Encoder(
            self._weights,
            settings["num_attention_heads"],
            settings["hidden_act"],
            settings["layer_norm_eps"],
            self._ranges,
        )
        numbers = range(settings["num_hidden_layers"])
        return encoder, [f"{half}_model.encoder.layers.{each}" for each in numbers], settings

    def _patches(self, frames: Node) -> Node:
        """A convolution over patches that do not overlap, as the product that int8 speeds up."""
        name, spec = "vision_model.embeddings.patch_embedding", self._spec
        kernels = self._weights[f"{name}.weight"].transpose(0, 2, 3, 1)
        side, rows = kernels.shape[1], spec.framing.side // kernels.shape[1]
        mean, std = 255 * np.array([spec.mean, spec.std], np.float32)
        pixels = ops.divide(ops.subtract(ops.convert(frames, np.float32), mean), std)
        pixels = ops.slice(pixels, [0, 0], [rows * side] * 2, [1, 1], [-3, -2])
        grid = ops.transpose(
            ops.reshape(pixels, [-1, rows, side, rows, 3 * side], False), [0, 1, 3, 2, 4]
        )
        patches = ops.reshape(grid, [0, rows * rows, -1], True)
        bias = self._weights[f"{name}.bias"] if self._family == "siglip" else None
        return affine(patches, kernels.reshape(len(kernels), -1), bias)

    def _over_time(self, encoder: Encoder, frames: Node, settings: Mapping[str, Any]) -> Node:
        """X-CLIP makes the same of a frame and its copy up to here, so the copies come last."""
        length, shown = self._spec.clip_length or 1, self._spec.clip_frames or 1
        given = ops.gather(_swapped(frames), np.arange(length) * shown // length, 1)
        states = ops.add(given, self._weights["mit.position_embedding"])
        encoder = replace(encoder, heads=settings["mit_num_attention_heads"])
        for number in range(settings["mit_num_hidden_layers"]):
            states = encoder.layer(states, f"mit.encoder.layers.{number}")
        return ops.add(states, given)


def _attention_pool(encoder: Encoder, states: Node) -> Node:
    """SigLIP has no class token. One learnt query reads all the patches."""
    name, weights = "vision_model.head", encoder.weights
    matrices, biases = (
        np.split(weights[f"{name}.attention.in_proj_{each}"], 3) for each in ("weight", "bias")
    )
    query = ops.constant(weights[f"{name}.probe"] @ matrices[0].T + biases[0])
    found = encoder.attend([query, *map(partial(affine, states), matrices[1:], biases[1:])])
    states = encoder.linear(found, f"{name}.attention.out_proj")
    return ops.add(states, encoder.mlp(encoder.norm(states, f"{name}.layernorm"), name))


def _with_message(encoder: Encoder, states: Node, layer: str) -> Node:
    """In X-CLIP each frame gets a further token, made of the class tokens of all the frames."""
    messages = _swapped(encoder.linear(_first_token(states), f"{layer}.message_fc"))
    parts = [f"{layer}.message_attn.{each}_proj" for each in ("q", "k", "v", "out")]
    heard = encoder.attention(encoder.norm(messages, f"{layer}.message_ln"), parts)
    return ops.concat([states, _swapped(ops.add(messages, heard))], 1)


def _swapped(states: Node) -> Node:
    """Turns a batch of single tokens into one sequence, or back."""
    return ops.transpose(states, [1, 0, 2])


def _ends(tokens: Node, end_token: int) -> Node:
    """Where each text ends. Early configurations say 2, and mean the highest id."""
    marks = tokens if end_token == 2 else ops.equal(tokens, np.int64(end_token))
    return _argmax(ops.convert(marks, np.float32), 1)


def _argmax(values: Node, axis: int) -> Node:
    """The first of equals. The axis is kept."""
    return ops.topk(values, 1, axis, "max", "value", stable=True).output(1)


def _merged(states: Node, features: Node, tokens: Node) -> tuple[Node, Node]:
    """Fewer tokens, with the last one first, and the mask that makes up for the others.

    SigLIP keeps notes in most of its padding, so that cannot be cut. But after the first layer a
    third of it repeats the rest, and is merged as in Bolya et al., "Token Merging" (2023).
    """
    length = tokens.get_output_partial_shape(0)[1].get_length()
    is_word = ops.convert(ops.not_equal(tokens, tokens_between(tokens, -1, length)), np.float32)
    ranks = ops.add(is_word, 2 * np.eye(length, dtype=np.float32)[-1])  # The last is read out.
    words = ops.convert(ops.reduce_max(ops.reduce_sum(is_word, [1]), [0]), np.int32)
    count = ops.minimum(ops.add(words, np.int32(1 + _PADDING_LEFT)), np.int32(length))
    groups = group_alike(features, ranks, count)
    sizes = ops.reduce_sum(groups, [2], True)
    # A group draws the attention of all its members.
    mask = ops.reshape(ops.log(sizes), [0, 1, 1, -1], True)
    return ops.divide(ops.matmul(groups, states, False, False), sizes), mask


def group_alike(features: Node, ranks: Node, count: Node) -> Node:
    """Batch x `count` x tokens, with a 1 for each token's group.

    Tokens with a rank above 0 stay alone and come first, by rank. Of the others, those that are
    least like any before them found the groups, and the rest join the closest.
    """
    length = features.get_output_partial_shape(0)[1].get_length()
    directions = ops.normalize_l2(features, [-1], 1e-24, "max")
    apart = ops.multiply(ops.unsqueeze(ops.sign(ranks), [2]), _FAR)
    likeness = ops.subtract(ops.matmul(directions, directions, False, True), apart)
    before = ops.subtract(likeness, _FAR * np.tri(length, dtype=np.float32))
    merit = ops.subtract(ops.multiply(ranks, 4 * _FAR), ops.reduce_max(before, [1]))
    founders = ops.topk(merit, count, 1, "max", "value").output(1)
    column = ops.unsqueeze(founders, [2])
    is_founder = ops.convert(ops.equal(column, np.arange(length, dtype=np.int32)), np.float32)
    pull = ops.add(
        ops.matmul(is_founder, likeness, False, False), ops.multiply(is_founder, 2 * _FAR)
    )
    joined = ops.gather(founders, _argmax(pull, 1), 1, 1)
    return ops.convert(ops.equal(column, joined), np.float32)
