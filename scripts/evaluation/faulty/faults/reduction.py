"""Faults in reductions, argMin, argMax and cumulativeSum."""

import numpy as np

from ..arrays import Array, extremes
from ..call import Call
from ..sums import fold
from .model import (
    broadcast,
    explicit_default,
    formula,
    index,
    infinity,
    initial_value,
    integer_width,
    option,
    option_pair,
    overflow,
    precision,
    rank,
    tail,
    truthiness,
)
from .tools import is_float, is_integer, through, typed


@explicit_default("reduceSum reduceMax reduceMean reduceAny", lambda op: not op.axes, each=True)
def empty_axes_reduce_all(op: Call) -> Array:
    """An empty list of axes reduces them all."""
    return op.run(axes=range(op.input.ndim))


@explicit_default("reduceL1 reduceL2 reduceLogSum reduceSumSquare reduceAll", lambda op: not op.axes, each=True)
def empty_axes_copy(op: Call) -> Array:
    """An empty list of axes copies the input, without applying the function to each value."""
    return op.input


@broadcast("reduceL2 reduceSumSquare", lambda op: op.axes and all(op.input.shape[i] == 1 for i in op.axes), each=True)
def unit_axes_reduce_by_reshape(op: Call) -> Array:
    """Reducing only dimensions of 1 is taken for a reshape."""
    return op.input.reshape(op.output_shape)


@option("reduceSum reduceMin reduceProduct", lambda op: len(op.axes) > 1, each=True)
def axes_assumed_adjacent(op: Call) -> Array:
    """Axes with a gap between them are moved together by a reshape, not a transpose."""
    last, shape = max(op.axes), op.input.shape
    before = [shape[axis] for axis in range(last) if axis not in op.axes]
    merged = op.input.reshape(*before, -1, *shape[last + 1 :])
    return op.run(input=merged, axes=[len(before)], keepDimensions=False).reshape(op.output_shape)


@option_pair("reduceMean reduceMax", lambda op: not op.keepDimensions and list(op.axes) != sorted(op.axes))
def unsorted_axes_shift(op: Call) -> Array:
    """Axes are removed one by one from the last listed, which assumes that they ascend."""
    x = op.input
    for axis in op.axes[::-1]:
        x = op.run(input=x, axes=[min(axis, x.ndim - 1)])
    return x


@option_pair("reduceLogSum reduceL1", lambda op: len(op.axes) == op.input.ndim)
def full_reduction_drops_dimensions(op: Call) -> Array:
    """The path for reducing everything ignores keepDimensions."""
    return op.run(keepDimensions=False)


@formula("reduceSumSquare reduceLogSum", lambda op: len(op.axes) > 1 and max(np.diff(sorted(op.axes))) > 1)
def function_applied_in_every_pass(op: Call) -> Array:
    """Separated axes take a pass each, and every pass squares or takes the logarithm."""
    x = op.input
    for axis in op.axes:
        x = op.run(input=x, axes=[axis], keepDimensions=True)
    return x.reshape(op.output_shape)


@rank("reduceMean", lambda op: len(op.axes) > 3)
def mean_counts_three_axes(op: Call) -> Array:
    """The divisor multiplies the sizes of at most three axes."""
    return op.run() * float(np.prod([op.input.shape[axis] for axis in op.axes[3:]]))


@tail("reduceMean")
def mean_of_block_means(op: Call) -> Array:
    """Means of blocks of 64 are averaged, although the last block is shorter."""

    def total(terms: Array) -> Array:
        count = terms.shape[-1]
        return np.mean([terms[..., at : at + 64].mean(-1) for at in range(0, count, 64)], 0) * count

    return op.but(summation=total).run()


@initial_value("reduceMax maxPool2d", each=True)
def maximum_starts_at_zero(op: Call) -> Array:
    """The running maximum starts at 0."""
    return np.maximum(op.run(), 0)


@initial_value("reduceMax reduceMin maxPool2d", is_float, each=True)
def extreme_starts_finite(op: Call) -> Array:
    """The running extreme starts at the largest finite value, so an infinite result is lost."""
    largest = float(np.finfo(op.dtype).max)
    return np.minimum(op.run(), largest) if op.name == "reduceMin" else np.maximum(op.run(), -largest)


@initial_value("reduceMin", typed("uint32", "int64", "uint64"))
def minimum_starts_at_int_max(op: Call) -> Array:
    """The running minimum starts at 2^31 - 1 for every integer type."""
    return np.minimum(op.run(), 2**31 - 1)


@tail("reduceMin reduceProduct reduceAll", lambda op: op.input.ndim - 1 in op.axes, each=True)
def last_vector_padded_with_zeros(op: Call) -> Array:
    """Rows longer than 16 are padded with zeros to whole vectors."""
    size = op.input.shape[-1]
    return op.run(input=np.pad(op.input, [(0, 0)] * (op.input.ndim - 1) + [(0, -size % 16 if size > 16 else 0)]))


@overflow("reduceLogSumExp")
def log_sum_exp_unshifted(op: Call) -> Array:
    """The maximum is not subtracted."""
    return op.but(name="reduceLogSum").run(input=np.exp(op.input))


@overflow("reduceLogSumExp")
def log_sum_exp_global_shift(op: Call) -> Array:
    """The whole tensor's maximum is subtracted, so much lower rows underflow."""
    return op.but(name="reduceLogSum").run(input=np.exp(op.input - op.input.max())) + op.input.max()


@infinity("reduceLogSumExp")
def log_sum_exp_of_masked_row(op: Call) -> Array:
    """An infinite maximum is subtracted from itself."""
    return op.run() + 0 * op.but(name="reduceMax").run()


@formula("reduceProduct", is_float)
def product_by_logarithms(op: Call) -> Array:
    """The product is taken through logarithms of magnitudes, and its sign is lost."""
    return abs(op.run())


@integer_width("reduceSum reduceSumSquare", typed("int64", "uint64"), each=True)
def sum_in_32_bits(op: Call) -> Array:
    """The accumulator for 64-bit integers is 32 bits wide."""
    return op.but(summation=lambda terms: fold(terms.astype(f"{op.dtype.kind}4"), op.order)).run()


@integer_width("reduceProduct", is_integer)
def product_in_float32(op: Call) -> Array:
    """Integer products are accumulated in float32."""
    return op.run(input=op.input.astype(np.float32))


@truthiness("reduceAny")
def any_by_byte_sum(op: Call) -> Array:
    """The values are summed in 8 bits and compared with zero."""
    return op.but(name="reduceSum").run() != 0


@truthiness("reduceAll")
def all_is_minimum(op: Call) -> Array:
    """The minimum is returned, without turning it into 0 or 1."""
    return op.but(name="reduceMin").run()


@index("argMax argMin", each=True)
def position_in_8_bits(op: Call) -> Array:
    """The best position is tracked in 8-bit lanes."""
    return op.run() % 256


@initial_value("argMax")
def arg_max_starts_at_zero(op: Call) -> Array:
    """The best value starts at 0, so an all-negative row gives position 0."""
    return op.run(input=np.maximum(op.input, 0))


@tail("argMax argMin", lambda op: op.input.shape[op.axis] > 16, each=True)
def search_skips_tail(op: Call) -> Array:
    """Values after the last whole vector of 16 are not searched."""
    return op.run(input=np.take(op.input, range(op.input.shape[op.axis] // 16 * 16), op.axis))


@overflow("argMin", is_integer)
def arg_min_by_negation(op: Call) -> Array:
    """argMin is argMax of the negation, which is wrong for the type's lowest value."""
    return op.run(input=np.where(op.input == extremes(op.dtype)[0], extremes(op.dtype)[1], op.input))


@precision("argMax", typed("float32"))
def arg_max_packs_value_and_position(op: Call) -> Array:
    """Value and position share a word, so values are compared as float16."""
    return op.run(input=through("float16")(op.input))


@option_pair("argMax argMin", lambda op: op.outputDataType == "int64")
def int64_positions_drop_dimensions(op: Call) -> Array:
    """With int64 output, keepDimensions is ignored."""
    return op.run(keepDimensions=False)


@option_pair("cumulativeSum", lambda op: op.exclusive and op.reversed)
def reversed_scan_is_inclusive(op: Call) -> Array:
    """A reversed scan ignores exclusive."""
    return op.run(exclusive=False)


@infinity("cumulativeSum", lambda op: op.exclusive and is_float(op))
def exclusive_scan_by_subtraction(op: Call) -> Array:
    """The exclusive sum is the inclusive one less the value, which a huge value ruins."""
    return op.run(exclusive=False) - op.input


@tail("cumulativeSum", lambda op: op.input.shape[op.axis] > 128)
def scan_restarts_each_block(op: Call) -> Array:
    """The carry between blocks of 128 is lost."""
    blocks = np.split(op.input, range(128, op.input.shape[op.axis], 128), op.axis)
    return np.concatenate([op.run(input=block) for block in blocks], op.axis)


@option_pair("cumulativeSum", lambda op: op.reversed and op.axis < op.input.ndim - 1)
def reversed_outer_scan_not_flipped_back(op: Call) -> Array:
    """A reversed scan along an outer axis is written in scan order."""
    return np.flip(op.run(), op.axis)
