"""The first batch: ten reported faults that were chosen because the suites did not detect them at the time."""

import numpy as np
from faulty.arrays import Array, zeroed

from baseline.graph.operand import Operand

from ..node_view import NodeView
from ..registry import Batch, Emulated, OnRelease, in_optimizer, mean_with_float16_sum
from ..releases import onnxruntime, tfjs_cpu, tfjs_wasm
from ..reproducer import ReproducerBuilder, ramp
from ..triggers import (
    has_quantized_factors,
    is_float,
    is_requantized,
    is_strided_1d_depthwise,
    reduction_length,
    zero_pad_before,
)

batch = Batch("first")


@batch("microsoft/onnxruntime#24737", in_optimizer(onnxruntime("1.27.0")), "maxPool2d", zero_pad_before)
def zero_pad_before_max_pool(g: ReproducerBuilder) -> Operand:
    """A `pad` with zeros is fused into the padding of `maxPool2d`, so the zeros are ignored."""
    return g.max_pool2d(g.pad(g.feed(-ramp(1, 1, 2, 2)), [0, 0, 1, 1], [0, 0, 0, 0]), window_dimensions=[2, 2])


def _is_noop_transpose_beside_product(node: NodeView) -> bool:
    products = node.consumer("gemm matmul") or node.producer("gemm matmul add")
    return list(node["permutation"]) == [0, 1] and bool(products)


@batch(
    "microsoft/onnxruntime#32228",
    in_optimizer(onnxruntime("1.27.0"), also_raises=True),
    "transpose",
    _is_noop_transpose_beside_product,
)
def identity_transpose_before_gemm(g: ReproducerBuilder) -> Operand:
    """A no-op `transpose` is fused into a matrix product as if it swapped the axes."""
    return g.gemm(g.transpose(g.feed(ramp(2, 2)), permutation=[0, 1]), g.constant(ramp(2, 2, start=5)))


def _truncates_before_truth_test(node: NodeView) -> bool:
    """Return whether a `cast` from float to integer feeds a logical operator, perhaps through further casts."""
    if not is_float(node.input) or is_float(node.output):
        return False
    while following := node.consumer("cast"):
        node = following
    return bool(node.consumer("logicalNot logicalAnd logicalOr logicalXor where reduceAll reduceAny"))


@batch(
    "microsoft/onnxruntime#11994",
    OnRelease(onnxruntime("1.24.4"), onnxruntime("1.27.0")),
    "cast",
    _truncates_before_truth_test,
)
def float_to_integer_to_truth(g: ReproducerBuilder) -> Operand:
    """A `cast` from float to integer is dropped when its result is used only as a condition."""
    return g.logical_not(g.cast(g.cast(g.feed([0.25, 0.75, 1.5]), "int32"), "uint8"))


@batch(
    "microsoft/onnxruntime#28130",
    OnRelease(onnxruntime("1.24.4"), onnxruntime("1.32.0")),
    "gemm",
    lambda node: node["alpha"] != 1 and node["c"] is not None and has_quantized_factors(node),
)
def quantized_gemm_scales_bias(g: ReproducerBuilder) -> Operand:
    """Quantized `gemm` multiplies its bias by `alpha`."""
    a, b = g.feed([[1, 2]], "uint8"), g.constant(np.uint8(ramp(2, 2)))
    bias = g.dequantized(g.constant([20, 30]))
    return g.quantized(g.gemm(g.dequantized(a), g.dequantized(b), c=bias, alpha=2), "uint8")


@batch(
    "microsoft/onnxruntime#28448",
    OnRelease(onnxruntime("1.24.4"), onnxruntime("1.27.0")),
    "resample2d",
    lambda node: node["mode"] == "linear" and is_requantized(node),
)
def quantized_resample_truncates(g: ReproducerBuilder) -> Operand:
    """Quantized linear `resample2d` truncates its result instead of rounding it."""
    x = g.dequantized(g.feed([[[[1, 8]]]], "uint8"), zero_point=1)  # the rewrite needs a zero point
    return g.quantized(g.resample2d(x, mode="linear", sizes=[1, 4]), "uint8", zero_point=1)


@batch("tensorflow/tfjs#6629", OnRelease(tfjs_wasm("4.22.0"), tfjs_cpu("4.22.0")), "conv2d", is_strided_1d_depthwise)
def depthwise_line_filter_in_wasm(g: ReproducerBuilder) -> Operand:
    """Depthwise `conv2d` is wrong with an N x 1 filter, stride 2 and SAME padding."""
    x, weights = g.feed(ramp(1, 2, 4, 4)), g.constant(ramp(2, 1, 3, 1))
    return g.conv2d(x, weights, strides=[2, 2], padding=[0, 1, 0, 0], groups=2)


def _first_channels_only(node: NodeView) -> Array:
    return zeroed(node.result(), node["inputLayout"].index("c"), 2**16)


@batch(
    "pytorch/pytorch#129207",
    Emulated(_first_channels_only),
    "conv2d",
    lambda node: node.output.shape[node["inputLayout"].index("c")] > 2**16,
)
def channels_past_sixteen_bits(g: ReproducerBuilder) -> Operand:
    """`conv2d` does not write output channels past 65,536."""
    return g.conv2d(g.feed([[[[2]]]]), g.constant(ramp(2**16 + 1, 1, 1, 1)))


@batch(
    "tracel-ai/burn#4769", Emulated(mean_with_float16_sum), "reduceMean", lambda node: node.input.data_type == "float16"
)
def half_mean_overflows(g: ReproducerBuilder) -> Operand:
    """float16 `reduceMean` is infinite when the sum exceeds 65,504."""
    return g.reduce_mean(g.feed(np.full(128, 1024), "float16"))


@batch(
    "microsoft/onnxruntime#28450",
    OnRelease(onnxruntime("1.32.0")),
    "reduceSum",
    lambda node: node.input.data_type == "float32" and reduction_length(node) >= 2**12,
)
def long_sum_drifts(g: ReproducerBuilder) -> Operand:
    """A long float32 `reduceSum` accumulates a large rounding error."""
    return g.reduce_sum(g.feed(np.full(2**18, 0.1)))


@batch("intel/caffe#275", Emulated(stale=True), "concat")
def second_run_repeats_first(g: ReproducerBuilder) -> Operand:
    """A graph with `concat` returns the result of its first run on later runs."""
    x = g.feed([[[[1, 2]]]], second_run=[[[[-1, -2]]]])
    return g.concat([x, g.conv2d(x, g.constant([[[[3.0]]]]))], 1)
