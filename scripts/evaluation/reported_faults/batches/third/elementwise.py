"""Faults reported in element-wise operators and gathers."""

import math

import numpy as np
from faulty.faults.helpers import ARITHMETIC

from baseline.graph.operand import Operand

from ...node_view import NodeView
from ...registry import Emulated, in_xnnpack, zero_outputs
from ...releases import litert
from ...reproducer import ReproducerBuilder, ramp
from ...triggers import is_finite_above, is_float32
from .collected import batch


def _first_operand_is_scalar_one(node: NodeView) -> bool:
    return is_float32(node) and node["a"].rank == 0 < node["b"].rank and node.is_constant("a") and node.data("a") == 1


@batch("pytorch/pytorch#82543", Emulated(lambda node: np.rint(node.result())), "add sub", _first_operand_is_scalar_one)
def scalar_one_rounds_result(g: ReproducerBuilder) -> Operand:
    """`1 + x` and `1 - x` are rounded to integers when the 1 is a scalar (MPS)."""
    return g.sub(g.constant(1.0), g.feed([0.25, 0.625]))


def _follows_rank_5_gather(node: NodeView) -> bool:
    for own, peer in ("ab", "ba"):
        gather = node.producer("gather", own)
        if gather and (gather.input.rank, gather.output.rank) == (5, 4) and math.prod(node[peer].shape) > 1:
            return True
    return False


@batch("openvinotoolkit/openvino#34897", Emulated(zero_outputs), "add sub mul div", _follows_rank_5_gather)
def arithmetic_fused_into_gather(g: ReproducerBuilder) -> Operand:
    """Arithmetic fused into a `gather` from rank 5 to rank 4 reads its other operand wrongly (GPU)."""
    return g.mul(g.gather(g.feed(ramp(1, 2, 3, 2, 2)), g.constant(1, "int32"), axis=1), g.feed(ramp(1, 3, 2, 2)))


@batch(
    "tillahoffmann/jax-mps#60",
    Emulated(lambda node: node.result(input=np.broadcast_to(node.data("input")[:1], node["input"].shape))),
    "gatherElements",
    lambda node: node["input"].rank == 2 and node["axis"] == 1,
)
def gather_reads_first_row(g: ReproducerBuilder) -> Operand:
    """`gatherElements` along axis 1 of a matrix reads every element from the first row."""
    return g.gather_elements(g.feed(ramp(2, 3)), g.feed([[2], [0]], "int32"), axis=1)


@batch(
    "tensorflow/tensorflow#120305",
    in_xnnpack(litert("1.4.0")),
    "sigmoid",
    lambda node: is_float32(node) and is_finite_above(np.minimum(node.data(), 0), 1e26).any(),
)
def sigmoid_of_huge_negative(g: ReproducerBuilder) -> Operand:
    """`sigmoid`, and therefore SiLU, is NaN for inputs from about -1e27 to -1e38."""
    x = g.feed([-3e28, 2])
    return g.mul(x, g.sigmoid(x))


@batch(
    "tensorflow/tensorflow#120303",
    in_xnnpack(litert("1.4.0")),
    "sqrt",
    lambda node: is_float32(node) and np.isposinf(node.data()).any(),
)
def root_of_infinity(g: ReproducerBuilder) -> Operand:
    """`sqrt` of infinity is NaN."""
    return g.sqrt(g.feed([25, np.inf]))


def _combines_matrix_with_constant(node: NodeView) -> bool:
    shape = node["a"].shape
    if not is_float32(node) or node["b"].shape != shape or len(shape) != 2 or shape[0] % 4:
        return False
    return any(node.is_constant(fixed) and node.producer_of(node.operand(other)) for fixed, other in ("ab", "ba"))


@batch("Tencent/ncnn#2599", Emulated(zero_outputs), ARITHMETIC, _combines_matrix_with_constant)
def constant_not_packed(g: ReproducerBuilder) -> Operand:
    """Arithmetic on a computed matrix and a constant of the same shape is wrong for 4, 8, 12, ... rows (Vulkan)."""
    return g.mul(g.relu(g.feed(ramp(8, 3))), g.constant(ramp(8, 3)))


def _broadcasts_planes_against_rows(node: NodeView) -> bool:
    whole = node.output.shape
    if not is_float32(node) or len(whole) < 3 or whole[:-3] not in ((), (1,)) or min(whole[-3:]) == 1:
        return False
    *one, planes, rows, columns = whole
    return {node["a"].shape, node["b"].shape} == {(*one, planes, 1, columns), (*one, 1, rows, columns)}


@batch("Tencent/ncnn#4752", Emulated(zero_outputs), ARITHMETIC, _broadcasts_planes_against_rows)
def two_way_broadcast_unwritten(g: ReproducerBuilder) -> Operand:
    """Arithmetic on shapes [c, 1, w] and [1, h, w] writes no output."""
    return g.mul(g.feed(ramp(3, 1, 4)), g.feed(ramp(1, 2, 4)))


@batch(
    "pytorch/executorch#22323",
    Emulated(lambda node: np.where(node.data() < -13, np.nan, node.result())),
    "gelu",
    is_float32,
)
def gelu_overflows(g: ReproducerBuilder) -> Operand:
    """`gelu` is NaN for inputs below -13 (Vulkan)."""
    return g.gelu(g.feed([-20, 1]))
