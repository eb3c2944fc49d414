"""Reports against OpenVINO."""

import numpy as np
from faulty.arrays import Array

from baseline.graph.operand import Operand

from ...fault import Emulated, unwritten
from ...site import Site
from ...witness import Witness, ramp
from .collected import batch


def _adds_bias_to_row_sums(site: Site) -> bool:
    total = site.after("reduceSum", "a")
    if not total or total.input.rank != 3 or list(total["axes"]) != [2] or total["keepDimensions"]:
        return False
    return site.is_constant("b") and site["b"].shape == total.output.shape[1:] != (1,)


@batch("openvinotoolkit/openvino#23616", Emulated(unwritten), "add", _adds_bias_to_row_sums)
def bias_after_sum(w: Witness) -> Operand:
    """A constant bias after a rank-3 `reduceSum` that drops the last axis"""
    return w.add(w.reduce_sum(w.feed(ramp(1, 3, 4)), axes=[2]), w.constant(ramp(3)))


@batch(
    "openvinotoolkit/openvino#1441",
    Emulated(unwritten),
    "reduceSum",
    lambda site: (
        site.input.rank <= 4 and list(site["axes"]) == [site.input.rank - 2] and min(site.input.shape[-2:]) > 1
    ),
)
def sum_over_rows(w: Witness) -> Operand:
    """`reduceSum` over the last axis but one"""
    return w.reduce_sum(w.feed(ramp(2, 2, 3)), axes=[1])


@batch(
    "openvinotoolkit/openvino#37957",
    Emulated(lambda site: site.result(input=site.data().astype(np.int32).astype(np.int64))),
    "clamp sign abs neg",
    lambda site: site.input.data_type == "int64",
)
def int64_cut_to_32_bits(w: Witness) -> Operand:
    """int64 `clamp`, `sign`, `abs` and `neg` read only the low 32 bits"""
    return w.clamp(w.feed([2**40 + 3], "int64"), min_value=-50, max_value=50)


def _in_float32(site: Site) -> Array:
    inexact = np.trunc(site.result(a=np.float32(site.data("a")), b=np.float32(site.data("b"))))
    return np.where(abs(inexact) < 2.0**31, inexact.astype(np.int64), site.result())


@batch("openvinotoolkit/openvino#37766", Emulated(_in_float32), "div pow", lambda site: site.input.data_type == "int64")
def integers_through_float32(w: Witness) -> Operand:
    """int64 `div` and `pow` are computed in float32"""
    return w.div(w.feed([2_000_000_011], "int64"), w.feed([7], "int64"))


@batch(
    "openvinotoolkit/openvino#35931",
    Emulated(lambda site: np.where(site.data() <= -75, 0, site.result())),
    "softplus",
    lambda site: site.input.data_type == "float32",
)
def softplus_underflows_early(w: Witness) -> Operand:
    """`softplus` is 0 from -75 down"""
    return w.softplus(w.feed([-78]))
