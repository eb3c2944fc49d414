"""Faults in reductions, argMin, argMax and cumulativeSum."""

import numpy as np

from ..arrays import Array, extremes
from ..call import Call
from ..sums import reduce_in_order
from .helpers import has_type, is_float, is_integer, round_trip
from .registry import (
    broadcast,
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
    zero_or_empty_option,
)


@zero_or_empty_option("reduceSum reduceMax reduceMean reduceAny", lambda op: not op.axes, each=True)
def empty_axes_reduce_all(op: Call) -> Array:
    """A reduction with an empty list of axes reduces all axes instead of none."""
    return op.run(axes=range(op.input.ndim))


@zero_or_empty_option("reduceL1 reduceL2 reduceLogSum reduceSumSquare reduceAll", lambda op: not op.axes, each=True)
def empty_axes_copy(op: Call) -> Array:
    """A reduction with an empty list of axes copies its input, without applying its function to each value."""
    return op.input


@broadcast("reduceL2 reduceSumSquare", lambda op: op.axes and all(op.input.shape[i] == 1 for i in op.axes), each=True)
def unit_axes_reduce_by_reshape(op: Call) -> Array:
    """A reduction over axes of size 1 becomes a reshape, so the values are not squared."""
    return op.input.reshape(op.output_shape)


@option("reduceSum reduceMin reduceProduct", lambda op: len(op.axes) > 1, each=True)
def axes_assumed_adjacent(op: Call) -> Array:
    """Reduced axes that are not adjacent are merged by a reshape, without transposing them first."""
    last, shape = max(op.axes), op.input.shape
    before = [shape[axis] for axis in range(last) if axis not in op.axes]
    merged = op.input.reshape(*before, -1, *shape[last + 1 :])
    return op.run(input=merged, axes=[len(before)], keepDimensions=False).reshape(op.output_shape)


@option_pair("reduceMean reduceMax", lambda op: not op.keepDimensions and list(op.axes) != sorted(op.axes))
def unsorted_axes_shift(op: Call) -> Array:
    """Axes are reduced one at a time in reverse list order, which is wrong unless the list is ascending."""
    x = op.input
    for axis in op.axes[::-1]:
        x = op.run(input=x, axes=[min(axis, x.ndim - 1)])
    return x


@option_pair("reduceLogSum reduceL1", lambda op: len(op.axes) == op.input.ndim)
def full_reduction_drops_dimensions(op: Call) -> Array:
    """A reduction over all axes ignores `keepDimensions`."""
    return op.run(keepDimensions=False)


@formula("reduceSumSquare reduceLogSum", lambda op: len(op.axes) > 1 and max(np.diff(sorted(op.axes))) > 1)
def function_applied_in_every_pass(op: Call) -> Array:
    """Non-adjacent axes are reduced in separate passes, and every pass takes the square or the logarithm again."""
    x = op.input
    for axis in op.axes:
        x = op.run(input=x, axes=[axis], keepDimensions=True)
    return x.reshape(op.output_shape)


@rank("reduceMean", lambda op: len(op.axes) > 3)
def mean_counts_three_axes(op: Call) -> Array:
    """The divisor of `reduceMean` includes the sizes of only the first three reduced axes."""
    return op.run() * float(np.prod([op.input.shape[axis] for axis in op.axes[3:]]))


@tail("reduceMean")
def mean_of_block_means(op: Call) -> Array:
    """`reduceMean` averages the means of blocks of 64 with equal weights, although the last block is shorter."""

    def total(terms: Array) -> Array:
        count = terms.shape[-1]
        return np.mean([terms[..., at : at + 64].mean(-1) for at in range(0, count, 64)], 0) * count

    return op.with_fields(summation=total).run()


@initial_value("reduceMax maxPool2d", each=True)
def maximum_starts_at_zero(op: Call) -> Array:
    """The running maximum starts at 0, so the result is never negative."""
    return np.maximum(op.run(), 0)


@initial_value("reduceMax reduceMin maxPool2d", is_float, each=True)
def extreme_starts_finite(op: Call) -> Array:
    """The running maximum or minimum starts at a finite value, so a row of infinities gives a finite result."""
    largest = float(np.finfo(op.dtype).max)
    return np.minimum(op.run(), largest) if op.name == "reduceMin" else np.maximum(op.run(), -largest)


@initial_value("reduceMin", has_type("uint32", "int64", "uint64"))
def minimum_starts_at_int_max(op: Call) -> Array:
    """The running minimum of `reduceMin` starts at 2^31 - 1, even for integer types with larger values."""
    return np.minimum(op.run(), 2**31 - 1)


@tail("reduceMin reduceProduct reduceAll", lambda op: op.input.ndim - 1 in op.axes, each=True)
def last_vector_padded_with_zeros(op: Call) -> Array:
    """Rows longer than 16 are padded with zeros to a multiple of 16, and the zeros are reduced too."""
    size = op.input.shape[-1]
    return op.run(input=np.pad(op.input, [(0, 0)] * (op.input.ndim - 1) + [(0, -size % 16 if size > 16 else 0)]))


@overflow("reduceLogSumExp")
def log_sum_exp_unshifted(op: Call) -> Array:
    """`reduceLogSumExp` does not subtract the maximum, so exp can overflow."""
    return op.with_fields(name="reduceLogSum").run(input=np.exp(op.input))


@overflow("reduceLogSumExp")
def log_sum_exp_global_shift(op: Call) -> Array:
    """`reduceLogSumExp` subtracts the whole tensor's maximum, so rows with much lower values underflow."""
    return op.with_fields(name="reduceLogSum").run(input=np.exp(op.input - op.input.max())) + op.input.max()


@infinity("reduceLogSumExp")
def log_sum_exp_of_masked_row(op: Call) -> Array:
    """`reduceLogSumExp` subtracts an infinite maximum from itself, which gives NaN."""
    return op.run() + 0 * op.with_fields(name="reduceMax").run()


@formula("reduceProduct", is_float)
def product_by_logarithms(op: Call) -> Array:
    """`reduceProduct` sums the logarithms of absolute values, and loses the sign."""
    return abs(op.run())


@integer_width("reduceSum reduceSumSquare", has_type("int64", "uint64"), each=True)
def sum_in_32_bits(op: Call) -> Array:
    """The accumulator for 64-bit integers is 32 bits wide."""
    return op.with_fields(summation=lambda terms: reduce_in_order(terms.astype(f"{op.dtype.kind}4"), op.order)).run()


@integer_width("reduceProduct", is_integer)
def product_in_float32(op: Call) -> Array:
    """Integer products are accumulated in float32."""
    return op.run(input=op.input.astype(np.float32))


@truthiness("reduceAny")
def any_by_byte_sum(op: Call) -> Array:
    """`reduceAny` tests the 8-bit sum of its values, which can wrap around to zero."""
    return op.with_fields(name="reduceSum").run() != 0


@truthiness("reduceAll")
def all_is_minimum(op: Call) -> Array:
    """`reduceAll` returns the minimum of its values instead of 0 or 1."""
    return op.with_fields(name="reduceMin").run()


@index("argMax argMin", each=True)
def position_in_8_bits(op: Call) -> Array:
    """The index of the maximum or minimum is held in 8 bits, so it wraps around at 256."""
    return op.run() % 256


@initial_value("argMax")
def arg_max_starts_at_zero(op: Call) -> Array:
    """The running maximum of `argMax` starts at 0, so a row of negative values gives index 0."""
    return op.run(input=np.maximum(op.input, 0))


@tail("argMax argMin", lambda op: op.input.shape[op.axis] > 16, each=True)
def search_skips_tail(op: Call) -> Array:
    """Values after the last whole vector of 16 are not searched."""
    return op.run(input=np.take(op.input, range(op.input.shape[op.axis] // 16 * 16), op.axis))


@overflow("argMin", is_integer)
def arg_min_by_negation(op: Call) -> Array:
    """`argMin` is computed as `argMax` of the negated input, which is wrong for an integer type's lowest value."""
    return op.run(input=np.where(op.input == extremes(op.dtype)[0], extremes(op.dtype)[1], op.input))


@precision("argMax", has_type("float32"))
def arg_max_packs_value_and_position(op: Call) -> Array:
    """`argMax` packs each value and its index into 32 bits, so float32 values are compared as float16."""
    return op.run(input=round_trip("float16")(op.input))


@option_pair("argMax argMin", lambda op: op.outputDataType == "int64")
def int64_positions_drop_dimensions(op: Call) -> Array:
    """`argMax` and `argMin` ignore `keepDimensions` if their output is int64."""
    return op.run(keepDimensions=False)


@option_pair("cumulativeSum", lambda op: op.exclusive and op.reversed)
def reversed_scan_is_inclusive(op: Call) -> Array:
    """A reversed `cumulativeSum` ignores `exclusive`."""
    return op.run(exclusive=False)


@infinity("cumulativeSum", lambda op: op.exclusive and is_float(op))
def exclusive_scan_by_subtraction(op: Call) -> Array:
    """An exclusive `cumulativeSum` subtracts each value from the inclusive sum, which fails for a huge value."""
    return op.run(exclusive=False) - op.input


@tail("cumulativeSum", lambda op: op.input.shape[op.axis] > 128)
def scan_restarts_each_block(op: Call) -> Array:
    """`cumulativeSum` restarts from zero after every 128 elements."""
    blocks = np.split(op.input, range(128, op.input.shape[op.axis], 128), op.axis)
    return np.concatenate([op.run(input=block) for block in blocks], op.axis)


@option_pair("cumulativeSum", lambda op: op.reversed and op.axis < op.input.ndim - 1)
def reversed_outer_scan_not_flipped_back(op: Call) -> Array:
    """A reversed `cumulativeSum` along any axis but the last writes its output in reverse order."""
    return np.flip(op.run(), op.axis)
