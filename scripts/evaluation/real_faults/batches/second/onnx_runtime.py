"""Reports against ONNX Runtime."""

import numpy as np
from faulty.arrays import Array

from baseline.graph.operand import Operand

from ...fault import Emulated, Reproduced, unoptimized, unwritten
from ...releases import onnxruntime
from ...site import Site
from ...triggers import is_finite_above, size, zero_pad_before
from ...witness import Witness, ramp
from .collected import batch


@batch(
    "microsoft/onnxruntime#22177",
    Reproduced(onnxruntime("1.19.2", opset=19), onnxruntime("1.21.1", opset=19)),
    "averagePool2d",
    zero_pad_before,
)
def zero_pad_before_average_pool(w: Witness) -> Operand:
    """A `pad` with zeros becomes the padding of `averagePool2d`, which does not count it"""
    padded = w.pad(w.feed(ramp(1, 1, 3, 3)), [0, 0, 1, 1], [0, 0, 1, 1])
    return w.average_pool2d(padded, window_dimensions=[2, 2])


@batch(
    "microsoft/onnxruntime#26708",
    Reproduced(onnxruntime("1.24.4", opset=19), onnxruntime("1.27.0", opset=19)),
    "averagePool2d",
    zero_pad_before,
)
def end_pad_not_counted(w: Witness) -> Operand:
    """`averagePool2d` after a `pad` does not count the rows added at the end"""
    padded = w.pad(w.feed(ramp(1, 1, 3, 3)), [0, 0, 0, 0], [0, 0, 2, 1])
    return w.average_pool2d(padded, window_dimensions=[3, 2])


@batch(
    "microsoft/onnxruntime#29629",
    unoptimized(onnxruntime("1.27.0", opset=18)),
    "averagePool2d",
    lambda site: zero_pad_before(site) and site["outputShapeRounding"] == "ceil",
)
def overhang_counted_after_pad(w: Witness) -> Operand:
    """`averagePool2d` after a `pad` counts the overhang from `ceil`"""
    padded = w.pad(w.feed(ramp(1, 1, 4, 4)), [0, 0, 1, 1], [0, 0, 1, 1])
    return w.average_pool2d(padded, window_dimensions=[3, 3], strides=[2, 2], output_shape_rounding="ceil")


def _undilated(site: Site) -> Array:
    result = site.result(dilations=[1, 1], outputSizes=None)
    return result[tuple(map(slice, site.output.shape))]


@batch("microsoft/onnxruntime#29631", Emulated(_undilated), "averagePool2d", lambda site: max(site["dilations"]) > 1)
def average_pool_ignores_dilations(w: Witness) -> Operand:
    """`averagePool2d` ignores `dilations` (CUDA)"""
    return w.average_pool2d(w.feed(ramp(1, 1, 4, 4)), window_dimensions=[2, 2], dilations=[2, 2])


def _windows_that_start_inside(site: Site) -> list[int]:
    counts = list(site.output.shape)
    for side, axis in enumerate(map(site["layout"].index, "hw")):
        counts[axis] -= (counts[axis] - 1) * site["strides"][side] >= site.input.shape[axis] + site["padding"][2 * side]
    return counts


@batch(
    "microsoft/onnxruntime#25848",
    Emulated(lambda site: site.result()[tuple(map(slice, _windows_that_start_inside(site)))]),
    "l2Pool2d",
    lambda site: site["outputShapeRounding"] == "ceil" and _windows_that_start_inside(site) != list(site.output.shape),
)
def l2_pool_drops_last_window(w: Witness) -> Operand:
    """`l2Pool2d` with `ceil` drops a last window that starts in the padding"""
    x = w.feed(ramp(1, 1, 3, 3))
    return w.l2_pool2d(x, window_dimensions=[2, 2], strides=[2, 2], padding=[1] * 4, output_shape_rounding="ceil")


def _has_own_bias_scale(site: Site) -> bool:
    makers = [site.after("dequantizeLinear", parameter) for parameter in ("input", "filter", "bias")]
    scales = [maker.data("scale").ravel() for maker in makers if maker]
    fit = len(scales) == 3 and scales[0].size == 1 and len({scale.size for scale in scales} - {1}) < 2
    return fit and not np.allclose(scales[0] * scales[1], scales[2], rtol=0.01, atol=0)


@batch(
    "microsoft/onnxruntime#24711",
    Reproduced(onnxruntime("1.24.4"), onnxruntime("1.27.0")),
    "conv2d",
    _has_own_bias_scale,
)
def quantized_bias_scale_assumed(w: Witness) -> Operand:
    """Quantized `conv2d` takes its bias's scale to be the product of the other two"""
    x, weights = w.feed(ramp(1, 1, 2, 2), "uint8"), w.constant(np.uint8(ramp(2, 1, 1, 1)))
    bias = w.dequantized(w.constant([3, 5]), scale=8)
    return w.quantized(w.conv2d(w.dequantized(x), w.dequantized(weights), bias=bias), "uint8")


@batch(
    "microsoft/onnxruntime#28491",
    Reproduced(onnxruntime("1.24.4"), onnxruntime("1.27.0")),
    "dequantizeLinear",
    lambda site: site.input.data_type == "int8" and not site.data("zeroPoint").any() and site.before("reshape"),
)
def negative_weights_lost_in_reshape(w: Witness) -> Operand:
    """Negative int8 weights with no zero point become 0 when dequantized and reshaped"""
    weights = w.dequantized(w.constant(np.array([9, -20, 4, -1], np.int8)), scale=0.5)
    return w.add(w.reshape(weights, [2, 2]), w.feed(ramp(2, 2)))


def _is_unsigned_by_signed(site: Site) -> bool:
    a, b = (site.after("dequantizeLinear", factor) for factor in "ab")
    if not a or not b or (a.input.data_type, b.input.data_type) != ("uint8", "int8"):
        return False
    return a.data("scale").size == 1 and b["scale"].shape[-2] == 1 and b["scale"].shape[-1] in (1, b.input.shape[-1])


def _saturating_pairs(site: Site) -> Array:
    a, b = (maker for factor in "ab" if (maker := site.after("dequantizeLinear", factor)))
    left, right = a.data().astype(np.float64), b.data().astype(np.float64)
    pairs = (left[..., k : k + 2] @ right[..., k : k + 2, :] for k in range(0, left.shape[-1], 2))
    lost = sum(np.clip(pair, -(2**15), 2**15 - 1) - pair for pair in pairs)
    return site.result() + lost * a.data("scale").item() * b.data("scale")


@batch("microsoft/onnxruntime#7524", Emulated(_saturating_pairs), "matmul", _is_unsigned_by_signed)
def product_pairs_saturate(w: Witness) -> Operand:
    """uint8 times int8 `matmul` saturates each pair of products to 16 bits (CPUs without VNNI)"""
    return w.matmul(
        w.dequantized(w.feed([[250, 240]], "uint8")), w.dequantized(w.constant(np.array([[120], [110]], np.int8)))
    )


def _addend_of_grouped_convolution(site: Site) -> str:
    for own, other in ("ab", "ba"):
        conv = site.after("conv2d", own)
        if conv and 1 < conv["groups"] < size(conv, "input", "c") and site[other].shape == conv.output.shape:
            return other if site.is_constant(other) else ""
    return ""


@batch(
    "microsoft/onnxruntime#12498",
    Emulated(lambda site: site.data("a" if _addend_of_grouped_convolution(site) == "b" else "b")),
    "add",
    _addend_of_grouped_convolution,
)
def addend_lost_after_grouped_convolution(w: Witness) -> Operand:
    """A constant of the result's whole shape is not added to a grouped `conv2d`"""
    return w.add(
        w.conv2d(w.feed(ramp(1, 4, 2, 2)), w.constant(ramp(4, 2, 1, 1)), groups=2), w.constant(ramp(1, 4, 2, 2))
    )


@batch(
    "microsoft/onnxruntime#26288",
    Emulated(Site.data),
    "reduceL1 reduceL2 reduceLogSum reduceSumSquare",
    lambda site: site.node["axes"] is not None and not site["axes"],
)
def empty_axes_return_input(w: Witness) -> Operand:
    """With `axes: []`, a reduction skips its square, magnitude or logarithm too"""
    return w.reduce_sum_square(w.feed([2, -3]), axes=[])


def _is_far_from_zero(site: Site) -> bool:
    x, axes = site.data().astype(np.float64), tuple(site["axes"])
    return bool((abs(x.mean(axes)) > 100 * np.sqrt(x.var(axes) + site["epsilon"])).any())


@batch(
    "microsoft/onnxruntime#28463",
    Reproduced(onnxruntime("1.24.4"), onnxruntime("1.27.0")),
    "layerNormalization",
    _is_far_from_zero,
)
def variance_cancels(w: Witness) -> Operand:
    """`layerNormalization` loses the variance of values far from zero"""
    return w.layer_normalization(w.feed(ramp(1, 4, start=32768)))


def _mean_of_spelled_normalization(site: Site) -> Site | None:
    """For a `div`: the mean in (x - mean) / sqrt(...)."""
    centered = site.after("sub", "a")
    return centered.after("reduceMean", "b") if centered and site.after("sqrt", "b") else None


def _spelled_normalization(w: Witness, x: Operand, keep: bool) -> Operand:
    last = [len(x.shape) - 1]
    centered = w.sub(x, w.reduce_mean(x, axes=last, keep_dimensions=keep))
    variance = w.reduce_mean(w.pow(centered, w.constant(2.0)), axes=last, keep_dimensions=keep)
    return w.div(centered, w.sqrt(w.add(variance, w.constant(1e-5))))


@batch(
    "microsoft/onnxruntime#31144",
    unoptimized(onnxruntime("1.27.0"), also_raises=True),
    "div",
    lambda site: (mean := _mean_of_spelled_normalization(site)) and not mean["keepDimensions"],
)
def near_normalization_fused(w: Witness) -> Operand:
    """A chain like a layer normalization is fused, although its means drop their axis"""
    normal = _spelled_normalization(w, w.feed([[1, 2, 6], [4, 9, 20], [0, 32, 7]]), keep=False)
    return w.add(w.mul(normal, w.constant(ramp(3))), w.constant(ramp(3, start=20)))


def _scales_normalization_by_broadcast(site: Site) -> bool:
    for own, scale in ("ab", "ba"):
        if (normal := site.after("div", own)) and (mean := _mean_of_spelled_normalization(normal)):
            first = mean.input.rank - len(mean["axes"])
            is_fused = mean["keepDimensions"] and min(mean["axes"], default=None) == first
            return bool(is_fused and site[scale].shape != mean.input.shape[first:])
    return False


@batch("microsoft/onnxruntime#25855", Emulated(unwritten), "mul", _scales_normalization_by_broadcast)
def normalization_scale_not_broadcast(w: Witness) -> Operand:
    """A spelled-out layer normalization is fused, although its scale has another shape (DirectML)"""
    return w.mul(_spelled_normalization(w, w.feed([[1, 2, 6], [4, 9, 20]]), keep=True), w.constant(ramp(2, 1)))


@batch(
    "microsoft/onnxruntime#25280",
    Reproduced(onnxruntime("1.24.4"), onnxruntime("1.32.0")),
    "sign clamp",
    lambda site: site.input.data_type == "int64" and (abs(site.data().astype(np.float64)) >= 2**31).any(),
)
def wide_integers_compared_wrongly(w: Witness) -> Operand:
    """int64 `sign` and `clamp` compare the low 32 bits as signed"""
    return w.sign(w.feed([2**31 + 5, 3_000_000_000] * 4, "int64"))


@batch(
    "microsoft/onnxruntime#22557",
    Reproduced(onnxruntime("1.24.4")),
    "sigmoid",
    lambda site: site.input.data_type == "float32" and ((site.data() < -16) & (site.data() > -80)).any(),
)
def sigmoid_not_positive(w: Witness) -> Operand:
    """`sigmoid` is 0 or negative near -18"""
    return w.sigmoid(w.feed([-17.5, -19]))


@batch(
    "microsoft/onnxruntime#10491",
    Emulated(lambda site: np.where(site.data() < 0, np.log(1 + np.exp(site.data())), site.result())),
    "softplus",
    lambda site: site.input.data_type == "float32",
)
def softplus_rounds_before_logarithm(w: Witness) -> Operand:
    """`softplus` of a negative number is rounded near 1 before its logarithm"""
    return w.softplus(w.feed([-12.5]))


@batch(
    "microsoft/onnxruntime#27923",
    Emulated(lambda site: np.where(is_finite_above(site.data(), 2.0**126), 0, site.result())),
    "softsign",
    lambda site: site.input.data_type == "float32",
)
def softsign_of_largest_is_zero(w: Witness) -> Operand:
    """`softsign` is 0 for the largest float32 values (builds for AVX)"""
    return w.softsign(w.feed([3e38]))


def _resets_after_without_bias(site: Site) -> bool:
    unbiased = site["bias"] is None and site["recurrentBias"] is None
    exposed = site.input.shape[1] >= 3 or site["initialHiddenState"] is not None
    return bool(site["resetAfter"] and unbiased and exposed and site["steps"] > 1)


@batch("microsoft/onnxruntime#3893", Emulated(unwritten), "gru", _resets_after_without_bias)
def gru_buffer_not_cleared(w: Witness) -> list[Operand]:
    """`gru` with `resetAfter` and no bias, from a batch of 3 or with an initial state"""
    return w.gru(w.feed(ramp(2, 3, 1) / 8), w.constant(ramp(1, 3, 1) / 4), w.constant(ramp(1, 3, 1) / 8), 2, 1)
