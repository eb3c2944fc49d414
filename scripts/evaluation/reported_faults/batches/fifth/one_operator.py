"""Faults of one operator."""

import numpy as np

from baseline.graph.operand import Operand

from ...node_view import NodeView
from ...registry import OnRelease
from ...releases import OLD_NUMPY, Release, onnxruntime, opencv, tfjs_cpu
from ...reproducer import ReproducerBuilder, ramp
from ...triggers import axis_size, depends_only_on_constants, is_float, is_float32
from .collected import FIXED_OPENVINO, OPENCV_2021, batch

_FIXED_ONNX = Release("onnx", "1.24.0")
_OPENCV_2022 = opencv("4.5.5.64")


@batch(
    "openvinotoolkit/openvino#30842",
    OnRelease(Release("openvino", "2025.2.0").with_settings(opset="19"), FIXED_OPENVINO.with_settings(opset="19")),
    "averagePool2d",
    lambda node: max(node["dilations"]) > 1,
)
def imported_average_loses_dilations(g: ReproducerBuilder) -> Operand:
    """`averagePool2d` ignores `dilations`."""
    return g.average_pool2d(g.feed(ramp(1, 1, 4, 4)), window_dimensions=[2, 2], dilations=[2, 2])


@batch(
    "apache/tvm#20119",
    OnRelease(Release("tvm", "0.25.0", requirements=("apache-tvm-ffi==0.1.12",)), Release("tvm", "0.27.0.post1")),
    "max min",
    depends_only_on_constants,
)
def folded_extreme_takes_an_axis(g: ReproducerBuilder) -> Operand:
    """`max` or `min` of two constants reduces the first along the second, if that is an integer scalar."""
    return g.max(g.constant(np.array([[1, -2], [-3, 4]], np.int32)), g.constant(np.array(0, np.int32)))


@batch(
    "onnx/onnx#7585",
    OnRelease(Release("onnx", "1.20.0"), _FIXED_ONNX),
    "div",
    lambda node: not is_float(node.input) and np.any((node.data("a") < 0) != (node.data("b") < 0)),
)
def integer_quotient_rounds_down(g: ReproducerBuilder) -> Operand:
    """Integer `div` rounds down instead of towards zero."""
    return g.div(g.feed([-7, 7], "int32"), g.feed([2, -2], "int32"))


@batch(
    "onnx/onnx#7203",
    OnRelease(Release("onnx", "1.16.0", requirements=OLD_NUMPY), _FIXED_ONNX),
    "div",
    lambda node: not is_float(node.input) and np.any(abs(np.float64(node.data("a"))) >= 2**53),
)
def integer_quotient_goes_through_float64(g: ReproducerBuilder) -> Operand:
    """Integer `div` is computed in float64, which is inexact past 2^53."""
    return g.div(g.feed([2**60 + 1], "int64"), g.feed([1], "int64"))


@batch(
    "opencv/opencv#21203",
    OnRelease(OPENCV_2021, _OPENCV_2022),
    "div",
    lambda node: is_float32(node) and node.is_constant("a") and not node.is_constant("b"),
)
def constant_dividend_becomes_the_divisor(g: ReproducerBuilder) -> Operand:
    """`div` swaps its operands if the first is a constant."""
    return g.div(g.constant(ramp(1, start=2)), g.feed(ramp(2, 2)))


@batch(
    "opencv/opencv#21159",
    OnRelease(OPENCV_2021, _OPENCV_2022),
    "averagePool2d maxPool2d",
    lambda node: is_float32(node) and node["outputShapeRounding"] == "ceil",
)
def pool_ignores_ceil_rounding(g: ReproducerBuilder) -> Operand:
    """Pooling rounds its output size down, although `ceil` rounding is asked for."""
    x = g.feed(ramp(1, 1, 4, 4))
    return g.max_pool2d(x, window_dimensions=[3, 3], strides=[2, 2], output_shape_rounding="ceil")


def _broadcasts_a_computed_operand(node: NodeView) -> bool:
    return is_float32(node) and node["a"].shape != node["b"].shape and not any(map(node.is_constant, "ab"))


@batch("opencv/opencv#21865", OnRelease(_OPENCV_2022, opencv("4.7.0.72")), "add", _broadcasts_a_computed_operand)
def sum_broadcasts_only_channels(g: ReproducerBuilder) -> Operand:
    """`add` broadcasts a smaller run-time operand along the channels, whatever its shape."""
    return g.add(g.feed(ramp(1, 2, 2, 2)), g.feed(ramp(1, 2)))


def _is_padded_depthwise_with_stride_2(node: NodeView) -> bool:
    depthwise = node["groups"] == axis_size(node, "input", "c")
    return is_float32(node) and depthwise and node["strides"][1] == 2 and any(node["padding"])


@batch(
    "opencv/opencv#23151",
    OnRelease(opencv("4.7.0.72"), opencv("4.8.0.76")),
    "conv2d",
    _is_padded_depthwise_with_stride_2,
)
def depthwise_reads_past_the_row(g: ReproducerBuilder) -> Operand:
    """Depthwise 3 x 3 `conv2d` with stride 2 and padding reads past the end of a row, at some widths."""
    x, weights = g.feed(ramp(1, 8, 9, 9)), g.constant(ramp(8, 1, 3, 3))
    return g.conv2d(x, weights, groups=8, strides=[2, 2], padding=[1, 1, 1, 1])


@batch(
    "tensorflow/tfjs#4872",
    OnRelease(tfjs_cpu("3.3.0"), tfjs_cpu("3.4.0")),
    "where",
    lambda node: node["condition"].rank == 1 < node.output.rank,
)
def condition_follows_the_first_axis(g: ReproducerBuilder) -> Operand:
    """`where` broadcasts a rank-1 condition along the first axis instead of the last, if both have its size."""
    return g.where(g.feed([1, 0], "uint8"), g.feed(ramp(2, 2)), g.feed(-ramp(2, 2)))


@batch(
    "microsoft/onnxruntime#28461",
    OnRelease(onnxruntime("1.22.0"), onnxruntime("1.32.0")),
    "reduceLogSumExp",
    lambda node: np.any(np.all(node.data() == -np.inf, axis=tuple(node["axes"]))),
)
def log_sum_exp_of_masked_row_is_nan(g: ReproducerBuilder) -> Operand:
    """`reduceLogSumExp` is NaN if all of its terms are minus infinity."""
    return g.reduce_log_sum_exp(g.feed([-np.inf] * 5))
