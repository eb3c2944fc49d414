"""Ten reports that were picked because the suite missed them."""

import numpy as np
from faulty.arrays import Array

from baseline.graph.operand import Operand

from ..fault import Batch, Emulated, Reproduced, mean_of_half_sum, unoptimized
from ..releases import onnxruntime, tfjs_cpu, tfjs_wasm
from ..site import Site
from ..triggers import has_quantized_factors, is_float, is_requantized, is_strided_line_filter, terms, zero_pad_before
from ..witness import Witness, ramp

batch = Batch("first")


@batch("microsoft/onnxruntime#24737", unoptimized(onnxruntime("1.27.0")), "maxPool2d", zero_pad_before)
def zero_pad_before_max_pool(w: Witness) -> Operand:
    """A `pad` with zeros becomes the padding of `maxPool2d`, which ignores it"""
    return w.max_pool2d(w.pad(w.feed(-ramp(1, 1, 2, 2)), [0, 0, 1, 1], [0, 0, 0, 0]), window_dimensions=[2, 2])


def _transposes_nothing_beside_product(site: Site) -> bool:
    products = site.before("gemm matmul") or site.after("gemm matmul add")
    return list(site["permutation"]) == [0, 1] and bool(products)


@batch(
    "microsoft/onnxruntime#32228",
    unoptimized(onnxruntime("1.27.0"), also_raises=True),
    "transpose",
    _transposes_nothing_beside_product,
)
def identity_transpose_before_gemm(w: Witness) -> Operand:
    """A `transpose` that moves nothing is folded into a product as a real one"""
    return w.gemm(w.transpose(w.feed(ramp(2, 2)), permutation=[0, 1]), w.constant(ramp(2, 2, start=5)))


def _truncates_before_truth(site: Site) -> bool:
    if not is_float(site.input) or is_float(site.output):
        return False
    while following := site.before("cast"):
        site = following
    return bool(site.before("logicalNot logicalAnd logicalOr logicalXor where reduceAll reduceAny"))


@batch(
    "microsoft/onnxruntime#11994",
    Reproduced(onnxruntime("1.24.4"), onnxruntime("1.27.0")),
    "cast",
    _truncates_before_truth,
)
def float_to_integer_to_truth(w: Witness) -> Operand:
    """A cast to an integer is dropped when only the result's truth is read"""
    return w.logical_not(w.cast(w.cast(w.feed([0.25, 0.75, 1.5]), "int32"), "uint8"))


@batch(
    "microsoft/onnxruntime#28130",
    Reproduced(onnxruntime("1.24.4"), onnxruntime("1.32.0")),
    "gemm",
    lambda site: site["alpha"] != 1 and site["c"] is not None and has_quantized_factors(site),
)
def quantized_gemm_scales_bias(w: Witness) -> Operand:
    """Quantized `gemm` multiplies its bias by `alpha`"""
    a, b = w.feed([[1, 2]], "uint8"), w.constant(np.uint8(ramp(2, 2)))
    bias = w.dequantized(w.constant([20, 30]))
    return w.quantized(w.gemm(w.dequantized(a), w.dequantized(b), c=bias, alpha=2), "uint8")


@batch(
    "microsoft/onnxruntime#28448",
    Reproduced(onnxruntime("1.24.4"), onnxruntime("1.27.0")),
    "resample2d",
    lambda site: site["mode"] == "linear" and is_requantized(site),
)
def quantized_resample_truncates(w: Witness) -> Operand:
    """Linear `resample2d` between quantizations truncates"""
    x = w.dequantized(w.feed([[[[1, 8]]]], "uint8"), zero_point=1)  # the engine rewrites only with a zero point
    return w.quantized(w.resample2d(x, mode="linear", sizes=[1, 4]), "uint8", zero_point=1)


@batch("tensorflow/tfjs#6629", Reproduced(tfjs_wasm("4.22.0"), tfjs_cpu("4.22.0")), "conv2d", is_strided_line_filter)
def depthwise_line_filter_in_wasm(w: Witness) -> Operand:
    """Depthwise `conv2d` with an N x 1 filter, stride 2 and SAME padding"""
    x, weights = w.feed(ramp(1, 2, 4, 4)), w.constant(ramp(2, 1, 3, 1))
    return w.conv2d(x, weights, strides=[2, 2], padding=[0, 1, 0, 0], groups=2)


def _first_channels_only(site: Site) -> Array:
    result = site.result()
    np.moveaxis(result, site["inputLayout"].index("c"), 0)[2**16 :] = 0
    return result


@batch(
    "pytorch/pytorch#129207",
    Emulated(_first_channels_only),
    "conv2d",
    lambda site: site.output.shape[site["inputLayout"].index("c")] > 2**16,
)
def channels_past_sixteen_bits(w: Witness) -> Operand:
    """`conv2d` leaves output channels past 65,536 unwritten"""
    return w.conv2d(w.feed([[[[2]]]]), w.constant(ramp(2**16 + 1, 1, 1, 1)))


@batch("tracel-ai/burn#4769", Emulated(mean_of_half_sum), "reduceMean", lambda site: site.input.data_type == "float16")
def half_mean_overflows(w: Witness) -> Operand:
    """float16 `reduceMean` is infinite when the sum is past 65,504"""
    return w.reduce_mean(w.feed(np.full(128, 1024), "float16"))


@batch(
    "microsoft/onnxruntime#28450",
    Reproduced(onnxruntime("1.32.0")),
    "reduceSum",
    lambda site: site.input.data_type == "float32" and terms(site) >= 2**12,
)
def long_sum_drifts(w: Witness) -> Operand:
    """A long float32 `reduceSum` drifts"""
    return w.reduce_sum(w.feed(np.full(2**18, 0.1)))


@batch("intel/caffe#275", Emulated(stale=True), "concat")
def second_run_repeats_first(w: Witness) -> Operand:
    """A graph with `concat` gives its first run's result again"""
    x = w.feed([[[[1, 2]]]], then=[[[[-1, -2]]]])
    return w.concat([x, w.conv2d(x, w.constant([[[[3.0]]]]))], 1)
