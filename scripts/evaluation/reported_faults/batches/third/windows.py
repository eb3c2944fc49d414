"""Faults reported in pooling and `resample2d`."""

import numpy as np
from faulty.arrays import Array, zeroed

from baseline.graph.operand import Operand
from baseline.ops.window import slides

from ...node_view import NodeView
from ...registry import Emulated, zero_outputs
from ...reproducer import ReproducerBuilder, ramp
from ...triggers import is_float32
from .collected import batch


@batch("webonnx/wonnx#76", Emulated(lambda node: np.maximum(node.result(), 0)), "maxPool2d", is_float32)
def maximum_starts_at_zero(g: ReproducerBuilder) -> Operand:
    """The running maximum of `maxPool2d` starts at 0, so the result is never negative."""
    return g.max_pool2d(g.feed(-ramp(1, 1, 2, 2)))


def _grows_middle_axes(node: NodeView) -> bool:
    by_sizes = node["mode"] == "linear" and node.raw["sizes"] is not None and list(node["axes"]) == [1, 2]
    return is_float32(node) and by_sizes and node.output.shape[1] > node.input.shape[1]


def _added_rows_unwritten(node: NodeView) -> Array:
    return zeroed(node.result(), 1, node.input.shape[1])


@batch("microsoft/onnxruntime#12019", Emulated(_added_rows_unwritten), "resample2d", _grows_middle_axes)
def resample_leaves_end_unwritten(g: ReproducerBuilder) -> Operand:
    """Linear `resample2d` to larger `sizes` on axes 1 and 2 does not write its last elements."""
    return g.resample2d(g.feed(ramp(1, 2, 2, 1)), mode="linear", sizes=[4, 4], axes=[1, 2])


def _shape_through_float32(node: NodeView) -> tuple[int, ...]:
    """Return a pool's output shape as it would be if it were computed in float32."""
    shape, rounded = list(node.output.shape), np.ceil if node["outputShapeRounding"] == "ceil" else np.floor
    both = slides(node["windowDimensions"], node["padding"], node["strides"], node["dilations"])
    for slide, axis in zip(both, map(node["layout"].index, "hw")):
        travel = node.input.shape[axis] + slide.before + slide.after - slide.span
        if travel > 2**24:
            shape[axis] = int(rounded(np.float32(travel) / np.float32(slide.stride))) + 1
    return tuple(shape)


@batch(
    "pytorch/pytorch#13386",
    Emulated(lambda node: np.zeros(_shape_through_float32(node))),
    "averagePool2d maxPool2d",
    lambda node: _shape_through_float32(node) != node.output.shape,
)
def pool_size_through_float32(g: ReproducerBuilder) -> Operand:
    """A pool's output size is computed in float32, which is inexact past 2^24."""
    line = g.expand(g.feed([7]), [1, 1, 1, 2**24 + 4])
    return g.max_pool2d(line, window_dimensions=[1, 1], strides=[1, 2**22 + 1])


@batch(
    "tenstorrent/tt-metal#15731",
    Emulated(zero_outputs),
    "maxPool2d",
    lambda node: node["layout"] == "nhwc" and node.input.shape[3] > 32 and node.input.shape[3] % 32,
)
def channels_past_one_tile(g: ReproducerBuilder) -> Operand:
    """`nhwc` `maxPool2d` is wrong for more than 32 channels, unless their number is a multiple of 32."""
    return g.max_pool2d(g.feed(ramp(1, 2, 2, 40)), layout="nhwc")
