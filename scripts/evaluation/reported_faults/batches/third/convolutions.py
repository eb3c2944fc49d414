"""Faults reported in convolutions, alone or fused with the next node."""

import math

import numpy as np
from faulty.arrays import Array, relayout

from baseline.graph.operand import Operand

from ...node_view import NodeView
from ...registry import Emulated, zero_outputs
from ...reproducer import ReproducerBuilder, ramp
from ...triggers import axis_size, is_float32
from .collected import batch


def _output_size(node: NodeView, axis: str) -> int:
    return int(node.output.shape[node["inputLayout"].index(axis)])


def _scales_grouped_transposed(node: NodeView) -> bool:
    """Return whether the node scales each channel of a grouped `convTranspose2d`, with all weights constant."""
    conv = node.producer("convTranspose2d")
    if not conv or conv["groups"] == 1 or not conv.is_constant("filter"):
        return False
    if not all(node.is_constant(parameter) for parameter, _ in list(node.raw.operands())[1:]):
        return False
    channels = conv["inputLayout"].index("c")
    if node.name == "batchNormalization":
        return bool(node["axis"] == channels)
    factor = (1,) * (4 - node["b"].rank) + tuple(node["b"].shape)
    return bool(math.prod(factor) == factor[channels] > 1)


@batch("alibaba/MNN#2916", Emulated(zero_outputs), "batchNormalization mul", _scales_grouped_transposed)
def scale_after_grouped_transposed(g: ReproducerBuilder) -> Operand:
    """A per-channel normalization or scale is folded wrongly into a grouped `convTranspose2d`."""
    grown = g.conv_transpose2d(g.feed(ramp(1, 4, 2, 2)), g.constant(ramp(4, 2, 2, 2)), groups=2)
    return g.mul(grown, g.constant(ramp(4, 1, 1)))


def _read_as_channels_first(node: NodeView) -> Array:
    x, weights = node.data("input"), node.data("filter")
    x, weights = (array.reshape(relayout(array, "nhwc", "nchw").shape) for array in (x, weights))
    return node.result(input=x, filter=weights, inputLayout="nchw", filterLayout="oihw").reshape(node.output.shape)


@batch(
    "pytorch/executorch#22951",
    Emulated(_read_as_channels_first),
    "conv2d",
    lambda node: is_float32(node) and (node["inputLayout"], node["filterLayout"]) == ("nhwc", "ohwi"),
)
def channels_last_read_as_first(g: ReproducerBuilder) -> Operand:
    """`conv2d` reads channels-last operands as if they were channels-first (Metal)."""
    return g.conv2d(g.feed(ramp(1, 3, 3, 2)), g.constant(ramp(2, 2, 2, 2)), input_layout="nhwc", filter_layout="ohwi")


def _channels_wrap(node: NodeView) -> Array:
    result = node.result()
    channels = np.moveaxis(result, node["inputLayout"].index("c"), 0)
    channels[: len(channels) - 2**16] = channels[2**16 :].copy()
    channels[2**16 :] = 0
    return result


@batch(
    "tensorflow/tensorflow#71577",
    Emulated(_channels_wrap),
    "conv2d",
    lambda node: is_float32(node) and _output_size(node, "c") > 2**16,
)
def channels_wrap_at_sixteen_bits(g: ReproducerBuilder) -> Operand:
    """`conv2d` writes output channels past 65,536 over the first ones (Metal)."""
    return g.conv2d(g.feed([[[[3]]]]), g.constant(ramp(2**16 + 2, 1, 1, 1)))


def _filter_view(node: NodeView) -> NodeView | None:
    """Return the `transpose` or `slice` node that computes an ungrouped `oihw` filter, or None."""
    return (
        node.producer("transpose slice", "filter") if node["filterLayout"] == "oihw" and node["groups"] == 1 else None
    )


def _filter_without_strides(node: NodeView) -> Array:
    view = _filter_view(node)
    assert view is not None
    start = np.ravel_multi_index(view["starts"], view.input.shape) if view.name == "slice" else 0
    stored = view.data().ravel()[start : start + math.prod(view.output.shape)]
    return node.result(filter=stored.reshape(view.output.shape))


@batch("huggingface/candle#3836", Emulated(_filter_without_strides), "conv2d", _filter_view)
def filter_view_read_in_order(g: ReproducerBuilder) -> Operand:
    """`conv2d` reads a transposed or sliced filter as if it were contiguous in memory (Metal)."""
    return g.conv2d(g.feed(ramp(1, 2, 3, 3)), g.transpose(g.feed(ramp(2, 3, 2, 2)), permutation=[1, 0, 2, 3]))


@batch(
    "intel/webml-polyfill#191",
    Emulated(lambda node: relayout(node.result(), "nhwc", "nchw").reshape(node.output.shape)),
    "conv2d",
    lambda node: is_float32(node) and node["inputLayout"] == "nhwc" and node["groups"] == 1,
)
def result_written_in_planes(g: ReproducerBuilder) -> Operand:
    """`nhwc` `conv2d` writes its output channels-first (Chromium's WebML prototype on BNNS)."""
    return g.conv2d(g.feed(ramp(1, 2, 2, 1)), g.constant(ramp(2, 1, 1, 1)), input_layout="nhwc")


def _is_padded_three_by_two(node: NodeView) -> bool:
    window = [axis_size(node, "filter", axis) for axis in "hw"], list(node["strides"]), list(node["padding"])
    plain = node["groups"] == 1 and max(node["dilations"]) == 1
    return plain and axis_size(node, "input", "c") > 1 and window == ([3, 2], [2, 2], [1] * 4)


def _last_position_lost(node: NodeView) -> Array:
    result = node.result()
    relayout(result, node["inputLayout"], "nchw")[..., -1, -1] = 0
    return result


@batch("apple/coremltools#2515", Emulated(_last_position_lost), "conv2d", _is_padded_three_by_two)
def last_position_wrong(g: ReproducerBuilder) -> Operand:
    """`conv2d` is wrong at its last position for several channels, a 3 x 2 filter, stride 2 and padding 1."""
    return g.conv2d(g.feed(ramp(1, 3, 3, 3)), g.constant(ramp(1, 3, 3, 2)), strides=[2, 2], padding=[1] * 4)


def _is_long_1d_convolution(node: NodeView) -> bool:
    shorter, longer = sorted(_output_size(node, axis) for axis in "hw")
    return is_float32(node) and node["inputLayout"] == "nhwc" and shorter == 1 and longer > 2**15


def _only_last_positions(node: NodeView) -> Array:
    line = node.result().reshape(node.output.shape[0], -1, node.output.shape[3])
    line[:, : -(2**15)] = 0
    return line.reshape(node.output.shape)


@batch("ml-explore/mlx-swift#424", Emulated(_only_last_positions), "conv2d convTranspose2d", _is_long_1d_convolution)
def long_line_loses_start(g: ReproducerBuilder) -> Operand:
    """A channels-last 1-D convolution is right only at its last 32,768 positions (iOS)."""
    return g.conv2d(g.feed(ramp(1, 1, 2**15 + 4, 1)), g.constant(ramp(1, 1, 1, 2)), input_layout="nhwc")


def _normalizes_convolution(node: NodeView) -> bool:
    return (
        is_float32(node) and node.is_constant("mean") and node.is_constant("variance") and bool(node.producer("conv2d"))
    )


@batch(
    "PaddlePaddle/Paddle-Lite#79",
    Emulated(zero_outputs, first_run_is_right=True),
    "batchNormalization",
    _normalizes_convolution,
)
def normalization_changes_with_each_run(g: ReproducerBuilder) -> Operand:
    """`batchNormalization` after `conv2d` is wrong from the second run on."""
    conv = g.conv2d(g.feed(ramp(1, 1, 2, 2), second_run=-ramp(1, 1, 2, 2)), g.constant(ramp(2, 1, 1, 1)))
    return g.batch_normalization(conv, g.constant([9.0, 12.0]), g.constant([4.0, 16.0]))
