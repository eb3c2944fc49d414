"""Reports on pools and `resample2d`."""

import numpy as np
from faulty.arrays import Array

from baseline.graph.operand import Operand
from baseline.ops.window import slides

from ...fault import Emulated, unwritten
from ...site import Site
from ...triggers import is_single
from ...witness import Witness, ramp
from .collected import batch


@batch("webonnx/wonnx#76", Emulated(lambda site: np.maximum(site.result(), 0)), "maxPool2d", is_single)
def maximum_starts_at_zero(w: Witness) -> Operand:
    """`maxPool2d` starts from 0, so it is never negative"""
    return w.max_pool2d(w.feed(-ramp(1, 1, 2, 2)))


def _grows_middle_axes(site: Site) -> bool:
    by_sizes = site["mode"] == "linear" and site.node["sizes"] is not None and list(site["axes"]) == [1, 2]
    return is_single(site) and by_sizes and site.output.shape[1] > site.input.shape[1]


def _added_rows_unwritten(site: Site) -> Array:
    result = site.result()
    result[:, site.input.shape[1] :] = 0
    return result


@batch("microsoft/onnxruntime#12019", Emulated(_added_rows_unwritten), "resample2d", _grows_middle_axes)
def resample_leaves_end_unwritten(w: Witness) -> Operand:
    """Linear `resample2d` to larger `sizes` on axes 1 and 2 leaves its last elements unwritten"""
    return w.resample2d(w.feed(ramp(1, 2, 2, 1)), mode="linear", sizes=[4, 4], axes=[1, 2])


def _shape_through_float32(site: Site) -> tuple[int, ...]:
    shape, rounded = list(site.output.shape), np.ceil if site["outputShapeRounding"] == "ceil" else np.floor
    both = slides(site["windowDimensions"], site["padding"], site["strides"], site["dilations"])
    for slide, axis in zip(both, map(site["layout"].index, "hw")):
        travel = site.input.shape[axis] + slide.before + slide.after - slide.span
        if travel > 2**24:
            shape[axis] = int(rounded(np.float32(travel) / np.float32(slide.stride))) + 1
    return tuple(shape)


@batch(
    "pytorch/pytorch#13386",
    Emulated(lambda site: np.zeros(_shape_through_float32(site))),
    "averagePool2d maxPool2d",
    lambda site: _shape_through_float32(site) != site.output.shape,
)
def pool_size_through_float32(w: Witness) -> Operand:
    """A pool's output size is computed in float32, which is inexact past 2^24"""
    line = w.expand(w.feed([7]), [1, 1, 1, 2**24 + 4])
    return w.max_pool2d(line, window_dimensions=[1, 1], strides=[1, 2**22 + 1])


@batch(
    "tenstorrent/tt-metal#15731",
    Emulated(unwritten),
    "maxPool2d",
    lambda site: site["layout"] == "nhwc" and site.input.shape[3] > 32 and site.input.shape[3] % 32,
)
def channels_past_one_tile(w: Witness) -> Operand:
    """`nhwc` `maxPool2d` of more than 32 channels, unless they are a multiple of 32"""
    return w.max_pool2d(w.feed(ramp(1, 2, 2, 40)), layout="nhwc")
