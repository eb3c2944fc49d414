"""Reports against PyTorch. Its `channels_last` memory format is WebNN's `nhwc` or `ohwi` layout."""

import numpy as np
from faulty.arrays import Array, rows

from baseline.graph.operand import Operand

from ...fault import Emulated, unwritten
from ...site import Site
from ...triggers import size, terms
from ...witness import Witness, ramp
from .collected import batch


def _has_one_channel(site: Site) -> bool:
    return size(site, "input", "c") == 1 and size(site, "filter", "o") > 1 and size(site, "filter", "h") > 1


@batch(
    "pytorch/pytorch#82060",
    Emulated(unwritten),
    "conv2d",
    lambda site: (site["inputLayout"], site["filterLayout"]) == ("nchw", "ohwi") and _has_one_channel(site),
)
def one_channel_with_mixed_layouts(w: Witness) -> Operand:
    """`conv2d` of one `nchw` channel with a channels-last filter"""
    return w.conv2d(w.feed(ramp(1, 1, 3, 3)), w.constant(ramp(2, 2, 2, 1)), filter_layout="ohwi")


@batch(
    "pytorch/pytorch#99519",
    Emulated(unwritten),
    "convTranspose2d",
    lambda site: site["inputLayout"] == "nhwc" and site["filterLayout"] != "iohw" and _has_one_channel(site),
)
def one_channel_transposed_channels_last(w: Witness) -> Operand:
    """`convTranspose2d` of one channel, with input and filter channels-last"""
    x, weights = w.feed(ramp(1, 2, 2, 1)), w.constant(ramp(2, 3, 3, 1))
    return w.conv_transpose2d(x, weights, input_layout="nhwc", filter_layout="ohwi")


@batch(
    "pytorch/pytorch#62594",
    Emulated(unwritten),
    "batchNormalization",
    lambda site: site.input.data_type == "float16" and site.input.rank == 4 and site["axis"] == 3,
)
def half_batch_normalization_channels_last(w: Witness) -> Operand:
    """float16 `batchNormalization` with channels last (CUDA)"""
    mean, variance = w.constant([1, 2], "float16"), w.constant([4, 16], "float16")
    return w.batch_normalization(w.feed(ramp(1, 2, 2, 2, start=3), "float16"), mean, variance, axis=3)


def _takes_two_pieces(site: Site) -> bool:
    a, b = (site.after("split", parameter) for parameter in "ab")
    return a is not None and b is not None and a.node is b.node and site["a"].shape == site["b"].shape


@batch("pytorch/pytorch#91065", Emulated(lambda site: site.result(b=site.data("a"))), "mul", _takes_two_pieces)
def pieces_of_one_split(w: Witness) -> Operand:
    """`mul` of two pieces of one `split` reads the same piece twice (MPS)"""
    first, second = w.split(w.feed(ramp(4)), 2)
    return w.mul(first, second)


def _slice_behind(site: Site, operand: str) -> Site | None:
    maker = site.maker_of(operand)
    while maker and maker.name == "reshape":
        maker = maker.maker_of(maker.operand())
    return maker if maker and maker.name == "slice" else None


def _joins_like_slices(site: Site) -> bool:
    views = [_slice_behind(site, name) for name in site.node["inputs"]]
    kinds = {view and (view.operand(), view.output.shape) for view in views}
    return len(views) > 1 and len(kinds) == 1 and None not in kinds


@batch(
    "pytorch/pytorch#87856",
    Emulated(lambda site: np.concatenate([site.data()] * len(site["inputs"]), site["axis"])),
    "concat",
    _joins_like_slices,
)
def slices_of_one_tensor_joined(w: Witness) -> Operand:
    """`concat` of equal-sized slices of one tensor repeats the first (MPS)"""
    x = w.feed(ramp(1, 3))
    return w.concat([w.slice(x, [0, start], [1, 1]) for start in (0, 2)], 1)


def _scalar_view(site: Site) -> Site | None:
    return _slice_behind(site, site.operand("b")) if site["b"].rank == 0 else None


def _without_offset(site: Site) -> Array:
    view = _scalar_view(site)
    assert view is not None
    return site.result(b=view.data().flat[0])


@batch("pytorch/pytorch#187117", Emulated(_without_offset), "add sub mul div", _scalar_view)
def scalar_view_loses_offset(w: Witness) -> Operand:
    """Arithmetic with a scalar that was sliced from a tensor reads that tensor's first element (MPS)"""
    return w.mul(w.feed(ramp(2, 2)), w.reshape(w.slice(w.feed([2, 3, 5]), [2], [1]), []))


def _summed_in_order(site: Site) -> Array:
    totals = np.add.accumulate(rows(site.data(), site["axes"]), axis=-1)[..., -1].reshape(site.output.shape)
    return totals / terms(site) if site.name == "reduceMean" else totals


def _is_long_and_outer(site: Site) -> bool:
    keeps_last = site.input.rank - 1 not in site["axes"] and site.input.shape[-1:] > (1,)
    return site.input.data_type == "float32" and keeps_last and terms(site) >= 2**12


@batch("pytorch/pytorch#38716", Emulated(_summed_in_order), "reduceMean reduceSum", _is_long_and_outer)
def outer_sum_stalls(w: Witness) -> Operand:
    """A long float32 sum or mean over outer axes has one running total, which stalls"""
    return w.reduce_mean(w.feed(np.full((2**16, 3), 0.7)), axes=[0])
