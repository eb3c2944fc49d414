"""Reports on reductions and `softmax`."""

import math

import numpy as np

from baseline.graph.operand import Operand

from ...fault import Emulated, mean_of_half_sum, unwritten
from ...site import Site
from ...triggers import is_single, terms
from ...witness import Witness, ramp
from .collected import batch


def _normalizes_cut_rows(site: Site) -> bool:
    view = site.after("slice")
    if not view or not is_single(site) or site["axis"] != site.input.rank - 1:
        return False
    return view.output.shape[-1] < view.input.shape[-1] and math.prod(view.output.shape[:-1]) > 1


@batch("ml-explore/mlx#657", Emulated(unwritten), "softmax", _normalizes_cut_rows)
def softmax_of_cut_rows(w: Witness) -> Operand:
    """`softmax` along the last axis of a `slice` that shortens that axis"""
    return w.softmax(w.slice(w.feed(ramp(2, 5)), [0, 0], [2, 3]), 1)


def _folds_two_outer_axes(site: Site) -> bool:
    outer = site.input.rank == 3 and sorted(site["axes"]) == [0, 1] and site["keepDimensions"]
    return is_single(site) and outer and terms(site) > 1


@batch(
    "Tencent/ncnn#1321",
    Emulated(unwritten),
    "reduceL1 reduceL2 reduceMax reduceMean reduceMin reduceProduct reduceSum reduceSumSquare",
    _folds_two_outer_axes,
)
def two_outer_axes_kept(w: Witness) -> Operand:
    """A reduction over the first two of three axes, which keeps them"""
    return w.reduce_sum(w.feed(ramp(2, 3, 4)), axes=[0, 1], keep_dimensions=True)


def _is_half_mean_of_whole_axes(site: Site) -> bool:
    if site.input.data_type != "float16":
        return False
    if site.name == "reduceMean":
        return True
    image = [site.input.shape[site["layout"].index(axis)] for axis in "hw"]
    return list(site["windowDimensions"]) == image and not any(site["padding"])


@batch("Tencent/ncnn#3561", Emulated(mean_of_half_sum), "averagePool2d reduceMean", _is_half_mean_of_whole_axes)
def half_global_pool_overflows(w: Witness) -> Operand:
    """float16 global `averagePool2d` and `reduceMean` overflow in their sum"""
    return w.average_pool2d(w.feed(np.full((1, 1, 12, 12), 512), "float16"))


@batch(
    "Tencent/TNN#527",
    Emulated(lambda site: site.result(input=np.where(site.data() < 0, np.float32("nan"), site.data()))),
    "reduceL2",
    is_single,
)
def square_of_negative_fails(w: Witness) -> Operand:
    """`reduceL2` squares with a power function that takes no negative base (Arm)"""
    return w.reduce_l2(w.feed([3, -4]))
