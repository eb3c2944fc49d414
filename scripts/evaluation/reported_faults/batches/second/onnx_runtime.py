"""Faults reported in ONNX Runtime."""

import numpy as np
from faulty.arrays import Array

from baseline.graph.operand import Operand

from ...node_view import NodeView
from ...registry import Emulated, OnRelease, in_optimizer, zero_outputs
from ...releases import onnxruntime
from ...reproducer import ReproducerBuilder, ramp
from ...triggers import axis_size, is_finite_above, zero_pad_before
from .collected import batch


@batch(
    "microsoft/onnxruntime#22177",
    OnRelease(onnxruntime("1.19.2", opset=19), onnxruntime("1.21.1", opset=19)),
    "averagePool2d",
    zero_pad_before,
)
def zero_pad_before_average_pool(g: ReproducerBuilder) -> Operand:
    """A `pad` with zeros is fused into the padding of `averagePool2d`, so the divisor leaves the zeros out."""
    padded = g.pad(g.feed(ramp(1, 1, 3, 3)), [0, 0, 1, 1], [0, 0, 1, 1])
    return g.average_pool2d(padded, window_dimensions=[2, 2])


@batch(
    "microsoft/onnxruntime#26708",
    OnRelease(onnxruntime("1.24.4", opset=19), onnxruntime("1.27.0", opset=19)),
    "averagePool2d",
    zero_pad_before,
)
def end_pad_not_counted(g: ReproducerBuilder) -> Operand:
    """`averagePool2d` after a `pad` leaves the rows added at the end out of its divisor."""
    padded = g.pad(g.feed(ramp(1, 1, 3, 3)), [0, 0, 0, 0], [0, 0, 2, 1])
    return g.average_pool2d(padded, window_dimensions=[3, 2])


@batch(
    "microsoft/onnxruntime#29629",
    in_optimizer(onnxruntime("1.27.0", opset=18)),
    "averagePool2d",
    lambda node: zero_pad_before(node) and node["outputShapeRounding"] == "ceil",
)
def overhang_counted_after_pad(g: ReproducerBuilder) -> Operand:
    """With `ceil` rounding, `averagePool2d` after a `pad` counts positions past the padded input in its divisor."""
    padded = g.pad(g.feed(ramp(1, 1, 4, 4)), [0, 0, 1, 1], [0, 0, 1, 1])
    return g.average_pool2d(padded, window_dimensions=[3, 3], strides=[2, 2], output_shape_rounding="ceil")


def _undilated(node: NodeView) -> Array:
    result = node.result(dilations=[1, 1], outputSizes=None)
    return result[tuple(map(slice, node.output.shape))]


@batch("microsoft/onnxruntime#29631", Emulated(_undilated), "averagePool2d", lambda node: max(node["dilations"]) > 1)
def average_pool_ignores_dilations(g: ReproducerBuilder) -> Operand:
    """`averagePool2d` ignores `dilations` (CUDA)."""
    return g.average_pool2d(g.feed(ramp(1, 1, 4, 4)), window_dimensions=[2, 2], dilations=[2, 2])


def _windows_that_start_inside(node: NodeView) -> list[int]:
    """Return a pool's output shape without any last row or column whose window starts past the input."""
    counts = list(node.output.shape)
    for side, axis in enumerate(map(node["layout"].index, "hw")):
        counts[axis] -= (counts[axis] - 1) * node["strides"][side] >= node.input.shape[axis] + node["padding"][2 * side]
    return counts


@batch(
    "microsoft/onnxruntime#25848",
    Emulated(lambda node: node.result()[tuple(map(slice, _windows_that_start_inside(node)))]),
    "l2Pool2d",
    lambda node: node["outputShapeRounding"] == "ceil" and _windows_that_start_inside(node) != list(node.output.shape),
)
def l2_pool_drops_last_window(g: ReproducerBuilder) -> Operand:
    """With `ceil` rounding, `l2Pool2d` drops a last window that starts in the padding."""
    x = g.feed(ramp(1, 1, 3, 3))
    return g.l2_pool2d(x, window_dimensions=[2, 2], strides=[2, 2], padding=[1] * 4, output_shape_rounding="ceil")


def _has_independent_bias_scale(node: NodeView) -> bool:
    """Return whether a quantized convolution's bias scale differs from its input scale times its filter scale."""
    producers = [node.producer("dequantizeLinear", parameter) for parameter in ("input", "filter", "bias")]
    scales = [producer.data("scale").ravel() for producer in producers if producer]
    fit = len(scales) == 3 and scales[0].size == 1 and len({scale.size for scale in scales} - {1}) < 2
    return fit and not np.allclose(scales[0] * scales[1], scales[2], rtol=0.01, atol=0)


@batch(
    "microsoft/onnxruntime#24711",
    OnRelease(onnxruntime("1.24.4"), onnxruntime("1.27.0")),
    "conv2d",
    _has_independent_bias_scale,
)
def quantized_bias_scale_assumed(g: ReproducerBuilder) -> Operand:
    """Quantized `conv2d` assumes that the bias scale is the input scale times the filter scale."""
    x, weights = g.feed(ramp(1, 1, 2, 2), "uint8"), g.constant(np.uint8(ramp(2, 1, 1, 1)))
    bias = g.dequantized(g.constant([3, 5]), scale=8)
    return g.quantized(g.conv2d(g.dequantized(x), g.dequantized(weights), bias=bias), "uint8")


@batch(
    "microsoft/onnxruntime#28491",
    OnRelease(onnxruntime("1.24.4"), onnxruntime("1.27.0")),
    "dequantizeLinear",
    lambda node: node.input.data_type == "int8" and not node.data("zeroPoint").any() and node.consumer("reshape"),
)
def negative_weights_lost_in_reshape(g: ReproducerBuilder) -> Operand:
    """Negative int8 weights with no zero point become 0 when they are dequantized and reshaped."""
    weights = g.dequantized(g.constant(np.array([9, -20, 4, -1], np.int8)), scale=0.5)
    return g.add(g.reshape(weights, [2, 2]), g.feed(ramp(2, 2)))


def _is_unsigned_by_signed(node: NodeView) -> bool:
    """Return whether a `matmul` multiplies per-tensor quantized uint8 by per-tensor or per-column quantized int8."""
    a, b = (node.producer("dequantizeLinear", factor) for factor in "ab")
    if not a or not b or (a.input.data_type, b.input.data_type) != ("uint8", "int8"):
        return False
    return a.data("scale").size == 1 and b["scale"].shape[-2] == 1 and b["scale"].shape[-1] in (1, b.input.shape[-1])


def _saturating_pairs(node: NodeView) -> Array:
    """Return the quantized product that results if each sum of two adjacent products saturates to int16."""
    a, b = (producer for factor in "ab" if (producer := node.producer("dequantizeLinear", factor)))
    left, right = a.data().astype(np.float64), b.data().astype(np.float64)
    pairs = (left[..., k : k + 2] @ right[..., k : k + 2, :] for k in range(0, left.shape[-1], 2))
    lost = sum(np.clip(pair, -(2**15), 2**15 - 1) - pair for pair in pairs)
    return node.result() + lost * a.data("scale").item() * b.data("scale")


@batch("microsoft/onnxruntime#7524", Emulated(_saturating_pairs), "matmul", _is_unsigned_by_signed)
def product_pairs_saturate(g: ReproducerBuilder) -> Operand:
    """`matmul` of uint8 by int8 saturates each sum of two products to 16 bits (CPUs without VNNI)."""
    return g.matmul(
        g.dequantized(g.feed([[250, 240]], "uint8")), g.dequantized(g.constant(np.array([[120], [110]], np.int8)))
    )


def _addend_of_grouped_convolution(node: NodeView) -> str:
    """Return which parameter of an `add` is a full-size constant added to a grouped convolution, or "" if neither."""
    for own, other in ("ab", "ba"):
        conv = node.producer("conv2d", own)
        if conv and 1 < conv["groups"] < axis_size(conv, "input", "c") and node[other].shape == conv.output.shape:
            return other if node.is_constant(other) else ""
    return ""


@batch(
    "microsoft/onnxruntime#12498",
    Emulated(lambda node: node.data("a" if _addend_of_grouped_convolution(node) == "b" else "b")),
    "add",
    _addend_of_grouped_convolution,
)
def addend_lost_after_grouped_convolution(g: ReproducerBuilder) -> Operand:
    """An `add` of a full-size constant to the result of a grouped `conv2d` is dropped."""
    return g.add(
        g.conv2d(g.feed(ramp(1, 4, 2, 2)), g.constant(ramp(4, 2, 1, 1)), groups=2), g.constant(ramp(1, 4, 2, 2))
    )


@batch(
    "microsoft/onnxruntime#26288",
    Emulated(NodeView.data),
    "reduceL1 reduceL2 reduceLogSum reduceSumSquare",
    lambda node: node.raw["axes"] is not None and not node["axes"],
)
def empty_axes_return_input(g: ReproducerBuilder) -> Operand:
    """With `axes: []`, a reduction returns its input without taking the square, absolute value or logarithm."""
    return g.reduce_sum_square(g.feed([2, -3]), axes=[])


def _is_far_from_zero(node: NodeView) -> bool:
    """Return whether the mean of some normalized slice exceeds 100 times its standard deviation."""
    x, axes = node.data().astype(np.float64), tuple(node["axes"])
    return bool((abs(x.mean(axes)) > 100 * np.sqrt(x.var(axes) + node["epsilon"])).any())


@batch(
    "microsoft/onnxruntime#28463",
    OnRelease(onnxruntime("1.24.4"), onnxruntime("1.27.0")),
    "layerNormalization",
    _is_far_from_zero,
)
def variance_cancels(g: ReproducerBuilder) -> Operand:
    """`layerNormalization` loses the variance to cancellation when the values are far from zero."""
    return g.layer_normalization(g.feed(ramp(1, 4, start=32768)))


def _mean_of_decomposed_normalization(node: NodeView) -> NodeView | None:
    """Return the `reduceMean` node if this `div` computes (x - mean) / sqrt(...), and otherwise None."""
    centered = node.producer("sub", "a")
    return centered.producer("reduceMean", "b") if centered and node.producer("sqrt", "b") else None


def _decomposed_normalization(g: ReproducerBuilder, x: Operand, keep: bool) -> Operand:
    """Build a layer normalization from elementary operators. `keep` is the `keepDimensions` of its means."""
    last = [len(x.shape) - 1]
    centered = g.sub(x, g.reduce_mean(x, axes=last, keep_dimensions=keep))
    variance = g.reduce_mean(g.pow(centered, g.constant(2.0)), axes=last, keep_dimensions=keep)
    return g.div(centered, g.sqrt(g.add(variance, g.constant(1e-5))))


@batch(
    "microsoft/onnxruntime#31144",
    in_optimizer(onnxruntime("1.27.0"), also_raises=True),
    "div",
    lambda node: (mean := _mean_of_decomposed_normalization(node)) and not mean["keepDimensions"],
)
def near_normalization_fused(g: ReproducerBuilder) -> Operand:
    """A subgraph that resembles a layer normalization is fused into one, although its means drop their axis."""
    normal = _decomposed_normalization(g, g.feed([[1, 2, 6], [4, 9, 20], [0, 32, 7]]), keep=False)
    return g.add(g.mul(normal, g.constant(ramp(3))), g.constant(ramp(3, start=20)))


def _scales_normalization_by_broadcast(node: NodeView) -> bool:
    """Return whether a `mul` scales a decomposed layer normalization by a tensor that needs broadcasting."""
    for own, scale in ("ab", "ba"):
        if (normal := node.producer("div", own)) and (mean := _mean_of_decomposed_normalization(normal)):
            first = mean.input.rank - len(mean["axes"])
            is_fused = mean["keepDimensions"] and min(mean["axes"], default=None) == first
            return bool(is_fused and node[scale].shape != mean.input.shape[first:])
    return False


@batch("microsoft/onnxruntime#25855", Emulated(zero_outputs), "mul", _scales_normalization_by_broadcast)
def normalization_scale_not_broadcast(g: ReproducerBuilder) -> Operand:
    """A decomposed layer normalization is fused wrongly when its scale needs broadcasting (DirectML)."""
    return g.mul(_decomposed_normalization(g, g.feed([[1, 2, 6], [4, 9, 20]]), keep=True), g.constant(ramp(2, 1)))


@batch(
    "microsoft/onnxruntime#25280",
    OnRelease(onnxruntime("1.24.4"), onnxruntime("1.32.0")),
    "sign clamp",
    lambda node: node.input.data_type == "int64" and (abs(node.data().astype(np.float64)) >= 2**31).any(),
)
def wide_integers_compared_wrongly(g: ReproducerBuilder) -> Operand:
    """int64 `sign` and `clamp` compare the low 32 bits as a signed integer."""
    return g.sign(g.feed([2**31 + 5, 3_000_000_000] * 4, "int64"))


@batch(
    "microsoft/onnxruntime#22557",
    OnRelease(onnxruntime("1.24.4")),
    "sigmoid",
    lambda node: node.input.data_type == "float32" and ((node.data() < -16) & (node.data() > -80)).any(),
)
def sigmoid_not_positive(g: ReproducerBuilder) -> Operand:
    """`sigmoid` is 0 or negative for inputs near -18."""
    return g.sigmoid(g.feed([-17.5, -19]))


@batch(
    "microsoft/onnxruntime#10491",
    Emulated(lambda node: np.where(node.data() < 0, np.log(1 + np.exp(node.data())), node.result())),
    "softplus",
    lambda node: node.input.data_type == "float32",
)
def softplus_rounds_before_logarithm(g: ReproducerBuilder) -> Operand:
    """`softplus` of a negative number is inaccurate, because 1 + exp(x) is rounded before the logarithm."""
    return g.softplus(g.feed([-12.5]))


@batch(
    "microsoft/onnxruntime#27923",
    Emulated(lambda node: np.where(is_finite_above(node.data(), 2.0**126), 0, node.result())),
    "softsign",
    lambda node: node.input.data_type == "float32",
)
def softsign_of_largest_is_zero(g: ReproducerBuilder) -> Operand:
    """`softsign` is 0 for the largest float32 values (builds for AVX)."""
    return g.softsign(g.feed([3e38]))


def _resets_after_without_bias(node: NodeView) -> bool:
    unbiased = node["bias"] is None and node["recurrentBias"] is None
    exposed = node.input.shape[1] >= 3 or node["initialHiddenState"] is not None
    return bool(node["resetAfter"] and unbiased and exposed and node["steps"] > 1)


@batch("microsoft/onnxruntime#3893", Emulated(zero_outputs), "gru", _resets_after_without_bias)
def gru_buffer_not_cleared(g: ReproducerBuilder) -> list[Operand]:
    """`gru` with `resetAfter` and no bias is wrong for a batch of 3 or more, or with an initial state."""
    return g.gru(g.feed(ramp(2, 3, 1) / 8), g.constant(ramp(1, 3, 1) / 4), g.constant(ramp(1, 3, 1) / 8), 2, 1)
