"""Faults reported in LiteRT and TensorFlow Lite."""

import numpy as np
from faulty.arrays import Array

from baseline.graph.operand import Operand

from ...node_view import NodeView
from ...registry import Emulated, in_xnnpack, zero_outputs
from ...releases import litert
from ...reproducer import ReproducerBuilder, ramp
from ...triggers import is_requantized, is_strided_1d_depthwise
from .collected import batch


@batch(
    "tensorflow/tensorflow#61815",
    in_xnnpack(litert("1.4.0")),
    "conv2d",
    is_strided_1d_depthwise,
)
def depthwise_line_filter(g: ReproducerBuilder) -> Operand:
    """Depthwise `conv2d` is wrong with a 3 x 1 filter, stride 2 and SAME padding."""
    x, weights = g.feed(ramp(1, 2, 8, 8)), g.constant(ramp(2, 1, 3, 1))
    return g.conv2d(x, weights, strides=[2, 2], padding=[0, 1, 0, 0], groups=2)


def _is_output_and_operand(node: NodeView) -> bool:
    """Return whether the node has two non-constant operands of one shape, and is both a graph output and read again."""
    at_run_time = not any(map(node.is_constant, "ab")) and node["a"].shape == node["b"].shape
    return at_run_time and node.raw.outputs[0] in node.graph.outputs and bool(node.consumers())


@batch("google-ai-edge/LiteRT#8599", Emulated(NodeView.data), "add", _is_output_and_operand)
def sum_both_output_and_operand(g: ReproducerBuilder) -> list[Operand]:
    """`add` returns one of its operands if its result is both a graph output and another node's input (GPU)."""
    total = g.add(g.feed(ramp(2, 2)), g.feed(ramp(2, 2, start=10)))
    return [total, g.reduce_sum(total)]


def _bias_raises_rank(node: NodeView) -> bool:
    """Return whether an `add` applies a constant bias of rank 3 or more to a 2-D `matmul` with constant weights."""
    product = node.producer("matmul", "a")
    if not product or product.output.rank != 2 or not product.is_constant("b") or not node.is_constant("b"):
        return False
    return bool(node["b"].rank > 2 and set(node["b"].shape[:-1]) == {1})


@batch(
    "tensorflow/tensorflow#124048",
    Emulated(lambda node: node.result().reshape(node.output.shape[-2:])),
    "add",
    _bias_raises_rank,
)
def bias_of_higher_rank(g: ReproducerBuilder) -> Operand:
    """A bias of higher rank is fused into `matmul`, and the result loses its leading axes."""
    return g.add(g.matmul(g.feed(ramp(3, 2)), g.constant(ramp(2, 2))), g.constant(ramp(1, 1, 2)))


def _first_lane_only(node: NodeView) -> Array:
    return np.where(np.arange(node.output.shape[-1]) % 4 == 0, node.result(), 0)


@batch(
    "tensorflow/tensorflow#61594",
    Emulated(_first_lane_only),
    "expand",
    lambda node: node.input.data_type == "float32" and node.input.shape[-1:] == (1,) and node.output.shape[-1] > 1,
)
def expand_fills_one_lane(g: ReproducerBuilder) -> Operand:
    """`expand` along the last axis writes only every fourth element (GPU)."""
    return g.expand(g.feed(ramp(2, 1)), [2, 8])


def _is_signed_mean_off_image_axes(node: NodeView) -> bool:
    """Return whether the node is a quantized int8 mean of a 4-D tensor, over axes other than [1, 2]."""
    source = node.producer("dequantizeLinear")
    if not source or source.input.data_type != "int8" or not is_requantized(node):
        return False
    return node.input.rank == 4 and node["keepDimensions"] and sorted(node["axes"]) not in ([], [1, 2])


@batch("tensorflow/tensorflow#33588", Emulated(zero_outputs), "reduceMean", _is_signed_mean_off_image_axes)
def quantized_mean_ignores_axes(g: ReproducerBuilder) -> Operand:
    """Quantized int8 `reduceMean` always reduces the height and width, whatever its `axes`."""
    x = g.dequantized(g.feed(ramp(1, 2, 2, 3), "int8"))
    return g.quantized(g.reduce_mean(x, axes=[3], keep_dimensions=True), "int8")
