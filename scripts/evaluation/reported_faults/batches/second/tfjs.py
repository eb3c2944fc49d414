"""Faults reported in TensorFlow.js."""

import numpy as np
from faulty.arrays import Array

from baseline.graph.operand import Operand

from ...node_view import NodeView
from ...registry import Emulated, OnRelease
from ...releases import tfjs_cpu, tfjs_wasm
from ...reproducer import ReproducerBuilder, ramp
from ...triggers import axis_size, is_finite_above
from .collected import batch


@batch(
    "tensorflow/tfjs#7062",
    OnRelease(tfjs_wasm("4.1.0"), tfjs_wasm("4.2.0")),
    "matmul",
    lambda node: node["a"].shape[:-2] != node["b"].shape[:-2],
)
def broadcast_batches_mismatched(g: ReproducerBuilder) -> Operand:
    """`matmul` multiplies the wrong pairs of matrices when it broadcasts batch dimensions."""
    return g.matmul(g.feed(ramp(2, 2, 1, 2)), g.feed(ramp(2, 2, 1)))


@batch(
    "tensorflow/tfjs#6969",
    OnRelease(tfjs_wasm("4.0.0"), tfjs_wasm("4.1.0"), also_raises=True),
    "averagePool2d maxPool2d",
    lambda node: list(node["windowDimensions"]) == [1, 1],
)
def one_pixel_window_unwritten(g: ReproducerBuilder) -> Operand:
    """Pooling with a 1 x 1 window writes no output."""
    return g.max_pool2d(g.feed(ramp(1, 1, 3, 3)), window_dimensions=[1, 1], strides=[2, 2])


@batch(
    "tensorflow/tfjs#7689",
    OnRelease(tfjs_wasm("4.6.0"), tfjs_wasm("4.8.0")),
    "cos tan",
    lambda node: is_finite_above(node.data(), 2 * np.pi).any(),
)
def large_angles_in_wasm(g: ReproducerBuilder) -> Operand:
    """`cos` and `tan` are wrong for large angles."""
    return g.cos(g.feed([1e3, 1e5, -1e7, 3e9]))


@batch(
    "tensorflow/tfjs#8389",
    Emulated(lambda node: np.where(is_finite_above(node.data(), 6e7), 0, node.result())),
    "cos",
    lambda node: node.input.data_type == "float32",
)
def huge_angles_in_webgl(g: ReproducerBuilder) -> Operand:
    """`cos` is wrong for angles past 6e7 (WebGL)."""
    return g.cos(g.feed([1e8]))


@batch(
    "tensorflow/tfjs#5518",
    OnRelease(tfjs_wasm("3.8.0"), tfjs_wasm("3.9.0")),
    "convTranspose2d",
    lambda node: axis_size(node, "filter", "o") > 1,
)
def transposed_convolution_channels_first(g: ReproducerBuilder) -> Operand:
    """`convTranspose2d` writes its output channels-first, whatever the layout."""
    return g.conv_transpose2d(g.feed(ramp(1, 1, 2, 2)), g.constant(ramp(1, 2, 2, 2)))


@batch(
    "tensorflow/tfjs#4981",
    OnRelease(tfjs_wasm("3.4.0"), tfjs_wasm("3.6.0")),
    "convTranspose2d",
    lambda node: max(node["strides"]) > 1,
)
def transposed_convolution_strides(g: ReproducerBuilder) -> Operand:
    """`convTranspose2d` with a stride above 1 uses the wrong filter elements."""
    return g.conv_transpose2d(g.feed(ramp(1, 1, 2, 2)), g.constant(ramp(1, 1, 3, 3)), strides=[2, 2])


@batch(
    "tensorflow/tfjs#5662",
    OnRelease(tfjs_wasm("3.9.0"), tfjs_wasm("3.10.0")),
    "abs neg relu",
    lambda node: node.input.data_type == "int32",
)
def integers_read_as_floats(g: ReproducerBuilder) -> Operand:
    """Unary kernels read the bits of int32 data as float32."""
    return g.abs(g.feed([-3, 4], "int32"))


def _strides_past_image(node: NodeView) -> bool:
    past = any(stride > axis_size(node, "input", axis) for stride, axis in zip(node["strides"], "hw"))
    return past and node["groups"] == 1


@batch("tensorflow/tfjs#5907", OnRelease(tfjs_wasm("4.22.0"), tfjs_cpu("4.22.0")), "conv2d", _strides_past_image)
def stride_past_image(g: ReproducerBuilder) -> Operand:
    """`conv2d` returns zeros with SAME padding and a stride larger than the image."""
    return g.conv2d(g.feed(ramp(1, 3, 3, 4)), g.constant(ramp(3, 3, 2, 3)), strides=[5, 1], padding=[0, 0, 1, 1])


def _width_equals_channels(conv: NodeView) -> bool:
    """Return whether an `nchw` convolution's output has as many columns as channels.

    Only then does broadcasting along the wrong axis give wrong values. Otherwise it raises an error.
    """
    return conv["inputLayout"] == "nchw" and conv.output.shape[1] == conv.output.shape[3] > 1


def _bias_along_columns(node: NodeView) -> Array:
    return node.result(bias=None) + node.data("bias")


@batch(
    "tensorflow/tfjs#6379",
    Emulated(_bias_along_columns),
    "conv2d",
    lambda node: node["bias"] is not None and _width_equals_channels(node),
)
def fused_bias_along_columns(g: ReproducerBuilder) -> Operand:
    """Fused `nchw` `conv2d` broadcasts its bias along the columns instead of the channels."""
    return g.conv2d(g.feed(ramp(1, 1, 2, 2)), g.constant(ramp(2, 1, 1, 1)), bias=g.constant([10.0, 20.0]))


def _has_per_channel_slope_after_convolution(node: NodeView) -> bool:
    conv = node.producer("conv2d")
    return (
        conv is not None and _width_equals_channels(conv) and node["slope"].shape[-3:] == (conv.output.shape[1], 1, 1)
    )


@batch(
    "tensorflow/tfjs#6400",
    Emulated(lambda node: node.result(slope=node.data("slope").swapaxes(-1, -3))),
    "prelu",
    _has_per_channel_slope_after_convolution,
)
def fused_slope_along_columns(g: ReproducerBuilder) -> Operand:
    """`prelu` fused into `nchw` `conv2d` broadcasts its slope along the columns instead of the channels."""
    return g.prelu(g.conv2d(g.feed(-ramp(1, 1, 2, 2)), g.constant(ramp(2, 1, 1, 1))), g.constant(ramp(2, 1, 1)))
