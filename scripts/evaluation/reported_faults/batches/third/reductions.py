"""Faults reported in reductions and `softmax`."""

import math

import numpy as np

from baseline.graph.operand import Operand

from ...node_view import NodeView
from ...registry import Emulated, mean_with_float16_sum, zero_outputs
from ...reproducer import ReproducerBuilder, ramp
from ...triggers import is_float32, reduction_length
from .collected import batch


def _reads_shortened_rows(node: NodeView) -> bool:
    view = node.producer("slice")
    if not view or not is_float32(node) or node["axis"] != node.input.rank - 1:
        return False
    return view.output.shape[-1] < view.input.shape[-1] and math.prod(view.output.shape[:-1]) > 1


@batch("ml-explore/mlx#657", Emulated(zero_outputs), "softmax", _reads_shortened_rows)
def softmax_of_cut_rows(g: ReproducerBuilder) -> Operand:
    """`softmax` along the last axis is wrong after a `slice` that shortens that axis."""
    return g.softmax(g.slice(g.feed(ramp(2, 5)), [0, 0], [2, 3]), 1)


def _reduces_two_outer_axes(node: NodeView) -> bool:
    outer = node.input.rank == 3 and sorted(node["axes"]) == [0, 1] and node["keepDimensions"]
    return is_float32(node) and outer and reduction_length(node) > 1


@batch(
    "Tencent/ncnn#1321",
    Emulated(zero_outputs),
    "reduceL1 reduceL2 reduceMax reduceMean reduceMin reduceProduct reduceSum reduceSumSquare",
    _reduces_two_outer_axes,
)
def two_outer_axes_kept(g: ReproducerBuilder) -> Operand:
    """A reduction over the first two of three axes is wrong with `keepDimensions`."""
    return g.reduce_sum(g.feed(ramp(2, 3, 4)), axes=[0, 1], keep_dimensions=True)


def _is_float16_mean_or_global_pool(node: NodeView) -> bool:
    if node.input.data_type != "float16":
        return False
    if node.name == "reduceMean":
        return True
    image = [node.input.shape[node["layout"].index(axis)] for axis in "hw"]
    return list(node["windowDimensions"]) == image and not any(node["padding"])


@batch(
    "Tencent/ncnn#3561", Emulated(mean_with_float16_sum), "averagePool2d reduceMean", _is_float16_mean_or_global_pool
)
def half_global_pool_overflows(g: ReproducerBuilder) -> Operand:
    """The sum in float16 global `averagePool2d` and `reduceMean` overflows."""
    return g.average_pool2d(g.feed(np.full((1, 1, 12, 12), 512), "float16"))


@batch(
    "Tencent/TNN#527",
    Emulated(lambda node: node.result(input=np.where(node.data() < 0, np.float32("nan"), node.data()))),
    "reduceL2",
    is_float32,
)
def square_of_negative_fails(g: ReproducerBuilder) -> Operand:
    """`reduceL2` is wrong for negative values, because its power function needs a positive base (Arm)."""
    return g.reduce_l2(g.feed([3, -4]))
