"""Faults reported in OpenVINO."""

import numpy as np
from faulty.arrays import Array

from baseline.graph.operand import Operand

from ...node_view import NodeView
from ...registry import Emulated, zero_outputs
from ...reproducer import ReproducerBuilder, ramp
from .collected import batch


def _adds_bias_to_row_sums(node: NodeView) -> bool:
    total = node.producer("reduceSum", "a")
    if not total or total.input.rank != 3 or list(total["axes"]) != [2] or total["keepDimensions"]:
        return False
    return node.is_constant("b") and node["b"].shape == total.output.shape[1:] != (1,)


@batch("openvinotoolkit/openvino#23616", Emulated(zero_outputs), "add", _adds_bias_to_row_sums)
def bias_after_sum(g: ReproducerBuilder) -> Operand:
    """Adding a constant bias is wrong after a rank-3 `reduceSum` that drops the last axis."""
    return g.add(g.reduce_sum(g.feed(ramp(1, 3, 4)), axes=[2]), g.constant(ramp(3)))


@batch(
    "openvinotoolkit/openvino#1441",
    Emulated(zero_outputs),
    "reduceSum",
    lambda node: (
        node.input.rank <= 4 and list(node["axes"]) == [node.input.rank - 2] and min(node.input.shape[-2:]) > 1
    ),
)
def sum_over_rows(g: ReproducerBuilder) -> Operand:
    """`reduceSum` over the second-to-last axis is wrong."""
    return g.reduce_sum(g.feed(ramp(2, 2, 3)), axes=[1])


@batch(
    "openvinotoolkit/openvino#37957",
    Emulated(lambda node: node.result(input=node.data().astype(np.int32).astype(np.int64))),
    "clamp sign abs neg",
    lambda node: node.input.data_type == "int64",
)
def int64_cut_to_32_bits(g: ReproducerBuilder) -> Operand:
    """int64 `clamp`, `sign`, `abs` and `neg` read only the low 32 bits."""
    return g.clamp(g.feed([2**40 + 3], "int64"), min_value=-50, max_value=50)


def _in_float32(node: NodeView) -> Array:
    """Return the result computed in float32 wherever it fits in int32, and the correct result elsewhere."""
    inexact = np.trunc(node.result(a=np.float32(node.data("a")), b=np.float32(node.data("b"))))
    return np.where(abs(inexact) < 2.0**31, inexact.astype(np.int64), node.result())


@batch("openvinotoolkit/openvino#37766", Emulated(_in_float32), "div pow", lambda node: node.input.data_type == "int64")
def integers_through_float32(g: ReproducerBuilder) -> Operand:
    """int64 `div` and `pow` are computed in float32."""
    return g.div(g.feed([2_000_000_011], "int64"), g.feed([7], "int64"))


@batch(
    "openvinotoolkit/openvino#35931",
    Emulated(lambda node: np.where(node.data() <= -75, 0, node.result())),
    "softplus",
    lambda node: node.input.data_type == "float32",
)
def softplus_underflows_early(g: ReproducerBuilder) -> Operand:
    """`softplus` is 0 for inputs of -75 and below."""
    return g.softplus(g.feed([-78]))
