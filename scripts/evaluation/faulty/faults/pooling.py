"""Faults in pooling."""

import math

import numpy as np

from ..arrays import Array, relayout, zeroed
from ..call import Call
from ..kernels.windows import windows
from .helpers import POOLS, has_type, without_tail, wrapped
from .registry import broadcast, formula, index, infinity, initial_value, option, option_pair, swap, tail


def _sizes(op: Call) -> tuple[int, ...]:
    return tuple(op.input.shape[op.layout.index(axis)] for axis in "hw")


def _counts(op: Call) -> Array:
    """Return how many input elements each window holds, shaped to broadcast against the output."""
    _, present = windows(op, op.layout, op.windowDimensions)
    return relayout(present.sum(-1, dtype=np.float32)[None, None], "nchw", op.layout)


def _padded(op: Call, mode: str) -> Array:
    """Return the pool's result if its padding counted as input, filled with "zeros" or with "edge" values."""
    sides = {"n": (0, 0), "c": (0, 0), "h": op.padding[:2], "w": op.padding[2:]}
    image = np.pad(op.input, [sides[axis] for axis in op.layout], "edge" if mode == "edge" else "constant")
    return op.run(input=image, padding=(0, 0, 0, 0))


@formula("averagePool2d")
def average_counts_padding(op: Call) -> Array:
    """`averagePool2d` counts the padding in its divisor."""
    return _padded(op, "zeros")


@option_pair("averagePool2d", lambda op: not any(op.padding))
def average_counts_overhang(op: Call) -> Array:
    """Unpadded `averagePool2d` divides by the full window size, even where `ceil` lets a window pass the edge."""
    return op.run() * (_counts(op) / math.prod(op.windowDimensions))


@option_pair("averagePool2d", lambda op: any(op.padding) and max(op.dilations) > 1)
def average_divisor_ignores_dilation(op: Call) -> Array:
    """At the borders, `averagePool2d` computes its divisor as if the window were not dilated."""
    undilated = op.with_fields(arguments={**op.arguments, "dilations": (1, 1)})
    return op.run() * (_counts(op) / np.maximum(_counts(undilated), 1))


@initial_value("maxPool2d")
def max_pool_pads_with_zeros(op: Call) -> Array:
    """`maxPool2d` treats the padding as zeros instead of ignoring it."""
    return _padded(op, "zeros")


@index("maxPool2d l2Pool2d", each=True)
def padded_taps_clamped(op: Call) -> Array:
    """Window positions in the padding read the nearest input element instead of being ignored."""
    return _padded(op, "edge")


@initial_value("maxPool2d", has_type("int32", "int64"))
def max_pool_starts_at_int8_minimum(op: Call) -> Array:
    """The running maximum of int32 and int64 `maxPool2d` starts at -128."""
    return np.maximum(op.run(), -128)


@formula("l2Pool2d")
def l2_pool_is_root_mean_square(op: Call) -> Array:
    """`l2Pool2d` averages the squares instead of summing them, as TensorFlow Lite does."""
    return op.run() / np.sqrt(np.maximum(_counts(op), 1))


@broadcast("l2Pool2d", lambda op: op.windowDimensions == (1, 1))
def unit_window_copies(op: Call) -> Array:
    """`l2Pool2d` with a 1 x 1 window copies its input instead of taking the absolute value."""
    return op.with_fields(name="maxPool2d").run()


@swap(POOLS, lambda op: op.layout == "nhwc", each=True)
def channels_last_window_swapped(op: Call) -> Array:
    """Channels-last pooling swaps the window's height and width."""
    return op.run(windowDimensions=op.windowDimensions[::-1])


@option_pair(POOLS, lambda op: op.windowDimensions == _sizes(op))
def full_window_is_global(op: Call) -> Array:
    """A pool whose window is as large as its input becomes a global pool, even if it has padding."""
    return op.run(padding=(0, 0, 0, 0), strides=(0, 0), dilations=(1, 1))


@option_pair(POOLS, lambda op: op.outputSizes == (1, 1))
def single_output_is_global(op: Call) -> Array:
    """A pool with a 1 x 1 output becomes a global pool, even if its window is smaller than its input."""
    return op.run(windowDimensions=_sizes(op), padding=(0, 0, 0, 0), dilations=(1, 1))


@option(POOLS, each=True)
def partial_window_unwritten(op: Call) -> Array:
    """A pool does not write the last column that `ceil` rounding adds."""
    room = _sizes(op)[1] + sum(op.padding[2:]) - (op.windowDimensions[1] - 1) * op.dilations[1] - 1
    return zeroed(op.run(), op.layout.index("w"), room // op.strides[1] + 1)


@tail(POOLS, lambda op: op.layout == "nhwc", each=True)
def pooled_channel_tail(op: Call) -> Array:
    """Channels-last pooling does not write the channels after the last whole vector of 8."""
    return without_tail(op.run(), 3, 8)


@tail("maxPool2d", lambda op: math.prod(op.windowDimensions) > 9)
def max_pool_single_pass(op: Call) -> Array:
    """`maxPool2d` reads only the first nine elements of each window."""
    values, present = windows(op, op.layout, op.windowDimensions)
    return relayout(np.where(present, values, values.min())[..., :9].max(-1), "nchw", op.layout)


@broadcast("averagePool2d", lambda op: op.layout == "nhwc")
def pool_reads_first_image(op: Call) -> Array:
    """Channels-last `averagePool2d` reads the first image for the whole batch."""
    return op.run(input=wrapped(op.input, 0, 1))


@infinity("averagePool2d")
def average_by_summed_area(op: Call) -> Array:
    """`averagePool2d` subtracts running sums, so one infinity turns the later windows of its row into NaN."""
    earlier = np.cumsum(0 * op.input, op.layout.index("w"))
    return op.run(input=np.where(np.isinf(op.input), op.input, op.input + earlier))
