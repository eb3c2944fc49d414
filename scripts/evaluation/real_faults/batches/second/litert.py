"""Reports against LiteRT and TensorFlow Lite."""

import numpy as np
from faulty.arrays import Array

from baseline.graph.operand import Operand

from ...fault import Emulated, on_xnnpack, unwritten
from ...releases import litert
from ...site import Site
from ...triggers import is_requantized, is_strided_line_filter
from ...witness import Witness, ramp
from .collected import batch


@batch(
    "tensorflow/tensorflow#61815",
    on_xnnpack(litert("1.4.0")),
    "conv2d",
    is_strided_line_filter,
)
def depthwise_line_filter(w: Witness) -> Operand:
    """Depthwise `conv2d` with a 3 x 1 filter, stride 2 and SAME padding"""
    x, weights = w.feed(ramp(1, 2, 8, 8)), w.constant(ramp(2, 1, 3, 1))
    return w.conv2d(x, weights, strides=[2, 2], padding=[0, 1, 0, 0], groups=2)


def _is_output_and_operand(site: Site) -> bool:
    at_run_time = not any(map(site.is_constant, "ab")) and site["a"].shape == site["b"].shape
    return at_run_time and site.node.outputs[0] in site.graph.outputs and bool(site.readers())


@batch("google-ai-edge/LiteRT#8599", Emulated(Site.data), "add", _is_output_and_operand)
def sum_both_output_and_operand(w: Witness) -> list[Operand]:
    """An `add` that is an output and is also read gives one of its operands (GPU)"""
    total = w.add(w.feed(ramp(2, 2)), w.feed(ramp(2, 2, start=10)))
    return [total, w.reduce_sum(total)]


def _bias_raises_rank(site: Site) -> bool:
    product = site.after("matmul", "a")
    if not product or product.output.rank != 2 or not product.is_constant("b") or not site.is_constant("b"):
        return False
    return bool(site["b"].rank > 2 and set(site["b"].shape[:-1]) == {1})


@batch(
    "tensorflow/tensorflow#124048",
    Emulated(lambda site: site.result().reshape(site.output.shape[-2:])),
    "add",
    _bias_raises_rank,
)
def bias_of_higher_rank(w: Witness) -> Operand:
    """A bias of higher rank is fused into `matmul`, and its leading axes are lost"""
    return w.add(w.matmul(w.feed(ramp(3, 2)), w.constant(ramp(2, 2))), w.constant(ramp(1, 1, 2)))


def _first_lane_only(site: Site) -> Array:
    return np.where(np.arange(site.output.shape[-1]) % 4 == 0, site.result(), 0)


@batch(
    "tensorflow/tensorflow#61594",
    Emulated(_first_lane_only),
    "expand",
    lambda site: site.input.data_type == "float32" and site.input.shape[-1:] == (1,) and site.output.shape[-1] > 1,
)
def expand_fills_one_lane(w: Witness) -> Operand:
    """`expand` along the last axis fills one element in four (GPU)"""
    return w.expand(w.feed(ramp(2, 1)), [2, 8])


def _is_signed_mean_off_image_axes(site: Site) -> bool:
    source = site.after("dequantizeLinear")
    if not source or source.input.data_type != "int8" or not is_requantized(site):
        return False
    return site.input.rank == 4 and site["keepDimensions"] and sorted(site["axes"]) not in ([], [1, 2])


@batch("tensorflow/tensorflow#33588", Emulated(unwritten), "reduceMean", _is_signed_mean_off_image_axes)
def quantized_mean_ignores_axes(w: Witness) -> Operand:
    """Quantized int8 `reduceMean` takes the rows and columns, whatever its axes"""
    x = w.dequantized(w.feed(ramp(1, 2, 2, 3), "int8"))
    return w.quantized(w.reduce_mean(x, axes=[3], keep_dimensions=True), "int8")
