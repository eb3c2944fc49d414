"""Faults reported in PyTorch. Its `channels_last` memory format is WebNN's `nhwc` or `ohwi` layout."""

import numpy as np
from faulty.arrays import Array, rows

from baseline.graph.operand import Operand

from ...node_view import NodeView
from ...registry import Emulated, zero_outputs
from ...reproducer import ReproducerBuilder, ramp
from ...triggers import axis_size, reduction_length
from .collected import batch


def _has_one_channel(node: NodeView) -> bool:
    """Return whether a convolution has one input channel, several output channels and several filter rows."""
    return (
        axis_size(node, "input", "c") == 1 and axis_size(node, "filter", "o") > 1 and axis_size(node, "filter", "h") > 1
    )


@batch(
    "pytorch/pytorch#82060",
    Emulated(zero_outputs),
    "conv2d",
    lambda node: (node["inputLayout"], node["filterLayout"]) == ("nchw", "ohwi") and _has_one_channel(node),
)
def one_channel_with_mixed_layouts(g: ReproducerBuilder) -> Operand:
    """`conv2d` is wrong for a one-channel `nchw` input with a channels-last filter."""
    return g.conv2d(g.feed(ramp(1, 1, 3, 3)), g.constant(ramp(2, 2, 2, 1)), filter_layout="ohwi")


@batch(
    "pytorch/pytorch#99519",
    Emulated(zero_outputs),
    "convTranspose2d",
    lambda node: node["inputLayout"] == "nhwc" and node["filterLayout"] != "iohw" and _has_one_channel(node),
)
def one_channel_transposed_channels_last(g: ReproducerBuilder) -> Operand:
    """`convTranspose2d` is wrong for one input channel when the input and filter are channels-last."""
    x, weights = g.feed(ramp(1, 2, 2, 1)), g.constant(ramp(2, 3, 3, 1))
    return g.conv_transpose2d(x, weights, input_layout="nhwc", filter_layout="ohwi")


@batch(
    "pytorch/pytorch#62594",
    Emulated(zero_outputs),
    "batchNormalization",
    lambda node: node.input.data_type == "float16" and node.input.rank == 4 and node["axis"] == 3,
)
def half_batch_normalization_channels_last(g: ReproducerBuilder) -> Operand:
    """float16 `batchNormalization` is wrong for a channels-last input (CUDA)."""
    mean, variance = g.constant([1, 2], "float16"), g.constant([4, 16], "float16")
    return g.batch_normalization(g.feed(ramp(1, 2, 2, 2, start=3), "float16"), mean, variance, axis=3)


def _reads_two_split_outputs(node: NodeView) -> bool:
    a, b = (node.producer("split", parameter) for parameter in "ab")
    return a is not None and b is not None and a.raw is b.raw and node["a"].shape == node["b"].shape


@batch("pytorch/pytorch#91065", Emulated(lambda node: node.result(b=node.data("a"))), "mul", _reads_two_split_outputs)
def pieces_of_one_split(g: ReproducerBuilder) -> Operand:
    """`mul` of two outputs of one `split` reads the same output twice (MPS)."""
    first, second = g.split(g.feed(ramp(4)), 2)
    return g.mul(first, second)


def _source_slice(node: NodeView, operand: str) -> NodeView | None:
    """Return the `slice` node that computes the operand, directly or through reshapes, or None."""
    producer = node.producer_of(operand)
    while producer and producer.name == "reshape":
        producer = producer.producer_of(producer.operand())
    return producer if producer and producer.name == "slice" else None


def _joins_equal_slices(node: NodeView) -> bool:
    views = [_source_slice(node, name) for name in node.raw["inputs"]]
    kinds = {view and (view.operand(), view.output.shape) for view in views}
    return len(views) > 1 and len(kinds) == 1 and None not in kinds


@batch(
    "pytorch/pytorch#87856",
    Emulated(lambda node: np.concatenate([node.data()] * len(node["inputs"]), node["axis"])),
    "concat",
    _joins_equal_slices,
)
def slices_of_one_tensor_joined(g: ReproducerBuilder) -> Operand:
    """`concat` of equal-sized slices of one tensor repeats the first slice (MPS)."""
    x = g.feed(ramp(1, 3))
    return g.concat([g.slice(x, [0, start], [1, 1]) for start in (0, 2)], 1)


def _scalar_view(node: NodeView) -> NodeView | None:
    """Return the `slice` node that the second operand comes from, if that operand is a scalar."""
    return _source_slice(node, node.operand("b")) if node["b"].rank == 0 else None


def _without_offset(node: NodeView) -> Array:
    view = _scalar_view(node)
    assert view is not None
    return node.result(b=view.data().flat[0])


@batch("pytorch/pytorch#187117", Emulated(_without_offset), "add sub mul div", _scalar_view)
def scalar_view_loses_offset(g: ReproducerBuilder) -> Operand:
    """Arithmetic with a scalar that was sliced from a tensor reads that tensor's first element instead (MPS)."""
    return g.mul(g.feed(ramp(2, 2)), g.reshape(g.slice(g.feed([2, 3, 5]), [2], [1]), []))


def _summed_in_order(node: NodeView) -> Array:
    totals = np.add.accumulate(rows(node.data(), node["axes"]), axis=-1)[..., -1].reshape(node.output.shape)
    return totals / reduction_length(node) if node.name == "reduceMean" else totals


def _is_long_and_outer(node: NodeView) -> bool:
    """Return whether a float32 reduction has at least 4,096 terms and does not reduce the last axis."""
    keeps_last = node.input.rank - 1 not in node["axes"] and node.input.shape[-1:] > (1,)
    return node.input.data_type == "float32" and keeps_last and reduction_length(node) >= 2**12


@batch("pytorch/pytorch#38716", Emulated(_summed_in_order), "reduceMean reduceSum", _is_long_and_outer)
def outer_sum_stalls(g: ReproducerBuilder) -> Operand:
    """A long float32 sum or mean over outer axes uses one running total, which stops growing."""
    return g.reduce_mean(g.feed(np.full((2**16, 3), 0.7)), axes=[0])
