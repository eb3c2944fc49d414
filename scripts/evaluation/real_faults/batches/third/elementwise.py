"""Reports on elementwise operators and gathers."""

import math

import numpy as np

from baseline.graph.operand import Operand

from ...fault import Emulated, on_xnnpack, unwritten
from ...releases import litert
from ...site import Site
from ...triggers import is_finite_above, is_single
from ...witness import Witness, ramp
from .collected import batch

_ARITHMETIC = "add sub mul div max min pow"


def _starts_with_scalar_one(site: Site) -> bool:
    return is_single(site) and site["a"].rank == 0 < site["b"].rank and site.is_constant("a") and site.data("a") == 1


@batch("pytorch/pytorch#82543", Emulated(lambda site: np.rint(site.result())), "add sub", _starts_with_scalar_one)
def scalar_one_rounds_result(w: Witness) -> Operand:
    """The scalar 1 plus or minus a tensor is rounded to whole numbers (MPS)"""
    return w.sub(w.constant(1.0), w.feed([0.25, 0.625]))


def _follows_gather_of_five_axes(site: Site) -> bool:
    for own, peer in ("ab", "ba"):
        gather = site.after("gather", own)
        if gather and (gather.input.rank, gather.output.rank) == (5, 4) and math.prod(site[peer].shape) > 1:
            return True
    return False


@batch("openvinotoolkit/openvino#34897", Emulated(unwritten), "add sub mul div", _follows_gather_of_five_axes)
def arithmetic_fused_into_gather(w: Witness) -> Operand:
    """Arithmetic fused into a `gather` from rank 5 to rank 4 reads its other operand wrongly (GPU)"""
    return w.mul(w.gather(w.feed(ramp(1, 2, 3, 2, 2)), w.constant(1, "int32"), axis=1), w.feed(ramp(1, 3, 2, 2)))


@batch(
    "tillahoffmann/jax-mps#60",
    Emulated(lambda site: site.result(input=np.broadcast_to(site.data("input")[:1], site["input"].shape))),
    "gatherElements",
    lambda site: site["input"].rank == 2 and site["axis"] == 1,
)
def gather_reads_first_row(w: Witness) -> Operand:
    """`gatherElements` along the rows of a matrix reads the first row for all"""
    return w.gather_elements(w.feed(ramp(2, 3)), w.feed([[2], [0]], "int32"), axis=1)


@batch(
    "tensorflow/tensorflow#120305",
    on_xnnpack(litert("1.4.0")),
    "sigmoid",
    lambda site: is_single(site) and is_finite_above(np.minimum(site.data(), 0), 1e26).any(),
)
def sigmoid_of_huge_negative(w: Witness) -> Operand:
    """`sigmoid`, and so SiLU, is NaN from about -1e27 to -1e38"""
    x = w.feed([-3e28, 2])
    return w.mul(x, w.sigmoid(x))


@batch(
    "tensorflow/tensorflow#120303",
    on_xnnpack(litert("1.4.0")),
    "sqrt",
    lambda site: is_single(site) and np.isposinf(site.data()).any(),
)
def root_of_infinity(w: Witness) -> Operand:
    """`sqrt` of infinity is NaN"""
    return w.sqrt(w.feed([25, np.inf]))


def _meets_unpacked_constant(site: Site) -> bool:
    shape = site["a"].shape
    if not is_single(site) or site["b"].shape != shape or len(shape) != 2 or shape[0] % 4:
        return False
    return any(site.is_constant(fixed) and site.maker_of(site.operand(other)) for fixed, other in ("ab", "ba"))


@batch("Tencent/ncnn#2599", Emulated(unwritten), _ARITHMETIC, _meets_unpacked_constant)
def constant_not_packed(w: Witness) -> Operand:
    """Arithmetic of a computed matrix and a constant of its shape, if the rows come in fours (Vulkan)"""
    return w.mul(w.relu(w.feed(ramp(8, 3))), w.constant(ramp(8, 3)))


def _broadcasts_planes_against_rows(site: Site) -> bool:
    whole = site.output.shape
    if not is_single(site) or len(whole) < 3 or whole[:-3] not in ((), (1,)) or min(whole[-3:]) == 1:
        return False
    *one, planes, rows, columns = whole
    return {site["a"].shape, site["b"].shape} == {(*one, planes, 1, columns), (*one, 1, rows, columns)}


@batch("Tencent/ncnn#4752", Emulated(unwritten), _ARITHMETIC, _broadcasts_planes_against_rows)
def two_way_broadcast_unwritten(w: Witness) -> Operand:
    """Arithmetic of shapes [c, 1, w] and [1, h, w] writes nothing"""
    return w.mul(w.feed(ramp(3, 1, 4)), w.feed(ramp(1, 2, 4)))


@batch(
    "pytorch/executorch#22323",
    Emulated(lambda site: np.where(site.data() < -13, np.nan, site.result())),
    "gelu",
    is_single,
)
def gelu_overflows(w: Witness) -> Operand:
    """`gelu` is NaN below -13 (Vulkan)"""
    return w.gelu(w.feed([-20, 1]))
