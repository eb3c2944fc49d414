"""Faults in pooling."""

import math

import numpy as np

from ..arrays import Array, relayout
from ..call import Call
from ..kernels.windows import windows
from .model import broadcast, formula, index, infinity, initial_value, option, option_pair, swap, tail
from .tools import POOLS, typed, without_tail, wrapped, zeroed


def _sizes(op: Call) -> tuple[int, ...]:
    return tuple(op.input.shape[op.layout.index(axis)] for axis in "hw")


def _counts(op: Call) -> Array:
    """How many inputs each window holds, shaped to broadcast against the output."""
    _, present = windows(op, op.layout, op.windowDimensions)
    return relayout(present.sum(-1, dtype=np.float32)[None, None], "nchw", op.layout)


def _padded(op: Call, mode: str) -> Array:
    """The result when the padding is made part of the input."""
    sides = {"n": (0, 0), "c": (0, 0), "h": op.padding[:2], "w": op.padding[2:]}
    image = np.pad(op.input, [sides[axis] for axis in op.layout], "edge" if mode == "edge" else "constant")
    return op.run(input=image, padding=(0, 0, 0, 0))


@formula("averagePool2d")
def average_counts_padding(op: Call) -> Array:
    """Padding counts toward the divisor."""
    return _padded(op, "zeros")


@option_pair("averagePool2d", lambda op: not any(op.padding))
def average_counts_overhang(op: Call) -> Array:
    """Without padding the divisor is fixed, even for a window that ceil rounding lets overhang."""
    return op.run() * (_counts(op) / math.prod(op.windowDimensions))


@option_pair("averagePool2d", lambda op: any(op.padding) and max(op.dilations) > 1)
def average_divisor_ignores_dilation(op: Call) -> Array:
    """At the borders, the divisor is counted as if the window were not dilated."""
    undilated = op.but(arguments={**op.arguments, "dilations": (1, 1)})
    return op.run() * (_counts(op) / np.maximum(_counts(undilated), 1))


@initial_value("maxPool2d")
def max_pool_pads_with_zeros(op: Call) -> Array:
    """Padding takes part as zeros."""
    return _padded(op, "zeros")


@index("maxPool2d l2Pool2d", each=True)
def padded_taps_clamped(op: Call) -> Array:
    """Taps in the padding read the nearest input."""
    return _padded(op, "edge")


@initial_value("maxPool2d", typed("int32", "int64"))
def max_pool_starts_at_int8_minimum(op: Call) -> Array:
    """The integer kernel starts from -128 whatever the width."""
    return np.maximum(op.run(), -128)


@formula("l2Pool2d")
def l2_pool_is_root_mean_square(op: Call) -> Array:
    """The sum of squares is averaged, as in TensorFlow Lite."""
    return op.run() / np.sqrt(np.maximum(_counts(op), 1))


@broadcast("l2Pool2d", lambda op: op.windowDimensions == (1, 1))
def unit_window_copies(op: Call) -> Array:
    """A 1x1 window copies its input, sign and all."""
    return op.but(name="maxPool2d").run()


@swap(POOLS, lambda op: op.layout == "nhwc", each=True)
def channels_last_window_swapped(op: Call) -> Array:
    """Channels-last, the window's height and width are swapped."""
    return op.run(windowDimensions=op.windowDimensions[::-1])


@option_pair(POOLS, lambda op: op.windowDimensions == _sizes(op))
def full_window_is_global(op: Call) -> Array:
    """A window as large as the input takes the global path, despite padding."""
    return op.run(padding=(0, 0, 0, 0), strides=(0, 0), dilations=(1, 1))


@option_pair(POOLS, lambda op: op.outputSizes == (1, 1))
def single_output_is_global(op: Call) -> Array:
    """A 1x1 output takes the global path, even if the window is smaller than the input."""
    return op.run(windowDimensions=_sizes(op), padding=(0, 0, 0, 0), dilations=(1, 1))


@option(POOLS, each=True)
def partial_window_unwritten(op: Call) -> Array:
    """The column that ceil rounding adds is never written."""
    room = _sizes(op)[1] + sum(op.padding[2:]) - (op.windowDimensions[1] - 1) * op.dilations[1] - 1
    return zeroed(op.run(), op.layout.index("w"), room // op.strides[1] + 1)


@tail(POOLS, lambda op: op.layout == "nhwc", each=True)
def pooled_channel_tail(op: Call) -> Array:
    """Channels-last, channels after the last whole vector of 8 are not written."""
    return without_tail(op.run(), 3, 8)


@tail("maxPool2d", lambda op: math.prod(op.windowDimensions) > 9)
def max_pool_single_pass(op: Call) -> Array:
    """The second pass, for taps after the ninth, is missing."""
    values, present = windows(op, op.layout, op.windowDimensions)
    return relayout(np.where(present, values, values.min())[..., :9].max(-1), "nchw", op.layout)


@broadcast("averagePool2d", lambda op: op.layout == "nhwc")
def pool_reads_first_image(op: Call) -> Array:
    """Channels-last, every batch reads the first image."""
    return op.run(input=wrapped(op.input, 0, 1))


@infinity("averagePool2d")
def average_by_summed_area(op: Call) -> Array:
    """Windows are differences of running sums, so one infinity spoils the windows after it."""
    earlier = np.cumsum(0 * op.input, op.layout.index("w"))
    return op.run(input=np.where(np.isinf(op.input), op.input, op.input + earlier))
