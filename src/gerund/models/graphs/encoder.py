"""The one transformer encoder that every tower is made of, in OpenVINO's operations."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gerund.linalg import Array, Floats
from gerund.models.graphs.weights import Checkpoint, FixedRange, Rounded
from gerund.models.hub import import_openvino

openvino = import_openvino()
ops = openvino.opset13

Graph: TypeAlias = Any
"""An `openvino.Model`."""
Node: TypeAlias = Any
"""An operation in a graph. Between layers it gives batch x tokens x width."""

_ACTIVATIONS: dict[str, Callable[[Node], Node]] = {
    "gelu": lambda states: ops.gelu(states, "erf"),
    "gelu_new": lambda states: ops.gelu(states, "tanh"),
    "gelu_pytorch_tanh": lambda states: ops.gelu(states, "tanh"),
    "quick_gelu": lambda states: ops.swish(states, np.float32(1.702)),
    "relu": ops.relu,
    "silu": ops.swish,
}


class LayerNames(NamedTuple):
    """What a family calls the weights of a layer."""

    attention: tuple[str, ...] = tuple(map("self_attn.{}_proj".format, ("q", "k", "v", "out")))
    mlp: tuple[str, str] = ("mlp.fc1", "mlp.fc2")
    norms: tuple[str, str] = ("layer_norm1", "layer_norm2")


class Quantized(NamedTuple):
    """A LayerNorm's output as bytes, which only a linear layer can read."""

    counts: Node
    range: FixedRange


@dataclass
class Encoder:
    """Adds layers to a graph, with weights in 8 bits. They are named as in the checkpoint."""

    weights: Checkpoint
    heads: int
    activation: str
    epsilon: float
    ranges: Mapping[str, Array] = field(default_factory=dict)
    """By a LayerNorm's name, what it was seen to give. Others find their range at each call."""
    names: LayerNames = LayerNames()  # noqa: RUF009
    is_post_norm: bool = False
    is_causal: bool = False

    def layer(
        self,
        states: Node,
        prefix: str,
        mask: Node | None = None,
        keep: Callable[[Node], Node] | None = None,
    ) -> Node:
        """`mask` is added to the attention's logits. Only the tokens that `keep` picks go on."""
        first, second = (f"{prefix}.{each}" for each in self.names.norms)
        parts = [f"{prefix}.{each}" for each in self.names.attention]
        states = self._residual(states, first, lambda given: self.attention(given, parts, mask))
        states = keep(states) if keep else states
        return self._residual(states, second, lambda given: self.mlp(given, prefix))

    def attention(self, states: Node, parts: list[str], mask: Node | None = None) -> Node:
        """`parts` names the layers for queries, keys, values and the output."""
        *inputs, output = parts
        return self.linear(self.attend([self.linear(states, n) for n in inputs], mask), output)

    def attend(self, inputs: list[Node], mask: Node | None = None) -> Node:
        """From queries, keys and values to what each query finds."""
        width = inputs[0].get_output_partial_shape(0)[2].get_length()
        split = [0, 0, self.heads, width // self.heads]
        by_head = (ops.transpose(ops.reshape(each, split, True), [0, 2, 1, 3]) for each in inputs)
        found = ops.scaled_dot_product_attention(*by_head, mask, causal=self.is_causal)
        return ops.reshape(ops.transpose(found, [0, 2, 1, 3]), [0, 0, width], True)

    def mlp(self, states: Node, prefix: str) -> Node:
        if self.activation not in _ACTIVATIONS:
            raise ValueError(f"its activation {self.activation} runs only with --engine torch")
        inner, outer = (f"{prefix}.{each}" for each in self.names.mlp)
        return self.linear(_ACTIVATIONS[self.activation](self.linear(states, inner)), outer)

    def norm(self, states: Node, name: str) -> Node:
        standard = ops.mvn(states, [-1], True, self.epsilon, "inside_sqrt")
        gains, biases = (self.weights[f"{name}.{each}"] for each in ("weight", "bias"))
        return ops.add(ops.multiply(standard, gains), biases, name=name)

    def linear(self, states: Node, name: str, has_bias: bool = True) -> Node:
        bias = self.weights[f"{name}.bias"] if has_bias else None
        return affine(states, self.weights[f"{name}.weight"], bias)

    def lookup(self, tokens: Node, name: str) -> Node:
        """Only the rows that are asked for are unpacked."""
        table = Rounded.of_table(self.weights, f"{name}.weight")
        return _unpacked(*(ops.gather(_constant(each), tokens, 0) for each in table))

    def _residual(self, states: Node, norm: str, branch: Callable[[Node], Node]) -> Node:
        if self.is_post_norm:
            return self.norm(ops.add(states, branch(states)), norm)
        normed = self.norm(states, norm)
        if norm in self.ranges:
            normed = _quantized(normed, FixedRange(self.ranges[norm]))
        return ops.add(states, branch(normed))


def affine(states: Node | Quantized, matrix: Floats, bias: Floats | None) -> Node:
    if isinstance(states, Quantized):
        counts, steps, shift = states.range.rounded(matrix)
        states, bias = states.counts, shift if bias is None else bias + shift
        weights = ops.multiply(ops.convert(_constant(counts), np.float32), steps)
    else:
        weights = _unpacked(*map(_constant, Rounded.of(matrix)))
    product = ops.matmul(states, weights, False, True)
    return product if bias is None else ops.add(product, bias.reshape(1, 1, -1))


def _quantized(states: Node, fixed: FixedRange) -> Quantized:
    scaled = ops.add(
        ops.multiply(states, 1 / fixed.steps), fixed.middles - fixed.mean / fixed.steps
    )
    return Quantized(ops.fake_quantize(scaled, *np.array([0, 255, 0, 255], np.float32), 256), fixed)


def _unpacked(counts: Node, zeros: Node, steps: Node) -> Node:
    """OpenVINO knows this pattern, and multiplies by the counts themselves."""
    centred = ops.subtract(ops.convert(counts, np.float32), ops.convert(zeros, np.float32))
    return ops.multiply(centred, steps)


def _constant(array: Array) -> Node:
    return ops.constant(np.ascontiguousarray(array), shared_memory=True)


def tokens_between(states: Node, start: int, end: int | Node) -> Node:
    """The same for states and for token ids."""
    return ops.slice(states, [start], [end] if isinstance(end, int) else end, [1], [1])


def length_of(states: Node) -> Node:
    """How many tokens there are, as a list of one number."""
    return ops.gather(ops.shape_of(states), [1], 0)
