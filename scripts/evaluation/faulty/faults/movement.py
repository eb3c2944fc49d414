"""Faults in operators that only move data."""

import math

import numpy as np

from ..arrays import Array
from ..call import Call
from .model import (
    broadcast,
    constant_path,
    explicit_default,
    formula,
    index,
    infinity,
    integer_width,
    option,
    option_pair,
    overflow,
    rank,
    swap,
    tail,
)
from .tools import is_float, is_integer, typed, without_tail, zeroed


@tail("concat", lambda op: len(op.inputs) > 8)
def concat_binds_eight_inputs(op: Call) -> Array:
    """Inputs after the eighth are not copied."""
    return op.run(inputs=op.inputs[:8] + [np.zeros_like(x) for x in op.inputs[8:]])


@index("concat", lambda op: len(op.inputs) > 2)
def concat_offset_not_accumulated(op: Call) -> Array:
    """Each input starts at its number times the first input's size."""
    output = np.zeros(op.output_shape, op.first.dtype).swapaxes(0, op.axis)
    for i, x in enumerate(op.inputs):
        part = output[i * op.first.shape[op.axis] :][: x.shape[op.axis]]
        part[...] = x.swapaxes(0, op.axis)[: len(part)]
    return output.swapaxes(0, op.axis)


@broadcast("concat", lambda op: op.axis > 1 and op.output_shape[0] == 1)
def concat_flat_when_batch_is_one(op: Call) -> Array:
    """With a first dimension of 1, inputs are copied end to end whatever the axis."""
    return np.concatenate([x.ravel() for x in op.inputs]).reshape(op.output_shape)


@formula("concat")
def concat_deduplicates_inputs(op: Call) -> Array:
    """Offsets are keyed by operand, so one that is given twice is copied once."""
    return op.run(
        inputs=[np.zeros_like(x) if any(x is y for y in op.inputs[:i]) else x for i, x in enumerate(op.inputs)]
    )


@broadcast("expand", lambda op: op.input.ndim < len(op.newShape))
def expand_to_higher_rank_is_tiling(op: Call) -> Array:
    """When the rank grows the data is repeated whole, even if inner dimensions stretch too."""
    return np.resize(op.input, op.newShape)


@broadcast("expand", lambda op: op.input.size == math.prod(op.newShape))
def expand_of_equal_count_is_dropped(op: Call) -> Array:
    """An expand that only adds dimensions of 1 is dropped."""
    return op.input


@swap("pad", lambda op: op.mode == "edge")
def edge_padding_sides_swapped(op: Call) -> Array:
    """In edge mode the beginning and the ending are swapped."""
    return op.run(beginningPadding=op.endingPadding, endingPadding=op.beginningPadding)


@formula("pad", lambda op: op.mode == "reflection" and op.input.ndim)
def reflection_repeats_far_edge(op: Call) -> Array:
    """At the far end, reflection repeats the edge."""
    before = np.pad(op.input, [(size, 0) for size in op.beginningPadding], "reflect")
    return np.pad(before, [(0, size) for size in op.endingPadding], "symmetric")


@option_pair("pad", lambda op: op.mode == "reflection" and any(op.beginningPadding[:-2] + op.endingPadding[:-2]))
def reflection_only_spatial(op: Call) -> Array:
    """Reflection in other than the last two axes falls back to edge mode."""
    return op.run(mode="edge")


@option("pad", is_integer)
def integer_pad_value_ignored(op: Call) -> Array:
    """Integer tensors are always padded with 0."""
    return op.run(value=0)


@integer_width("pad", is_integer)
def pad_value_as_float32(op: Call) -> Array:
    """The value is stored in a float32 attribute."""
    return op.run(value=float(np.float32(op.value)))


@infinity("pad", lambda op: is_float(op) and math.isinf(op.value))
def pad_value_made_finite(op: Call) -> Array:
    """An infinite value becomes the largest finite one."""
    return op.run(value=math.copysign(np.finfo(op.dtype).max, op.value))


@explicit_default("reshape", lambda op: not op.newShape)
def empty_shape_is_vector(op: Call) -> Array:
    """Reshaping to a scalar gives shape [1]."""
    return op.run(newShape=(1,))


@swap("reshape", lambda op: op.input.ndim == 4 and len(op.newShape) != 4)
def reshape_sees_internal_layout(op: Call) -> Array:
    """A 4-D tensor is kept channels-last inside, and is reshaped without converting back."""
    return op.run(input=op.input.transpose(0, 2, 3, 1))


@explicit_default("reverse", lambda op: not op.axes)
def reverse_empty_axes_is_all(op: Call) -> Array:
    """An empty list of axes reverses them all."""
    return np.flip(op.input)


@option("reverse", lambda op: len(op.axes) > 1)
def reverse_assumes_sorted_axes(op: Call) -> Array:
    """Axes are matched in one ascending pass, so those out of order are missed."""
    return op.run(axes=[axis for i, axis in enumerate(op.axes) if axis == max(op.axes[: i + 1])])


@tail("reverse", lambda op: op.input.ndim - 1 in op.axes and op.input.shape[-1] % 4 == 0)
def reverse_keeps_lane_order(op: Call) -> Array:
    """The vector path reverses the order of vectors of 4, but not the lanes in them."""
    return op.run().reshape(-1, 4)[:, ::-1].reshape(op.output_shape)


@formula("slice")
def slice_count_rounds_down(op: Call) -> Array:
    """The last element is not copied when the stride does not divide the size."""
    output = op.run()
    for axis, (size, stride) in enumerate(zip(op.sizes, op.strides)):
        output = zeroed(output, axis, max(size // stride, 1))
    return output


@option_pair("slice")
def slice_start_aligned_to_stride(op: Call) -> Array:
    """The start is rounded down to a multiple of the stride."""
    return op.run(starts=[start - start % stride for start, stride in zip(op.starts, op.strides)])


@option("slice", lambda op: op.sizes == op.input.shape)
def full_slice_ignores_strides(op: Call) -> Array:
    """A slice over the whole input is a plain copy, whatever its strides."""
    return np.resize(op.input, op.output_shape)


@index("split", lambda op: len(op.splits) > 2)
def split_offset_is_previous_size(op: Call) -> Array:
    """Each part starts at the previous part's size, not at the sum so far."""
    return [np.take(op.input, range(at, at + size), op.axis) for at, size in zip((0, *op.splits), op.splits)]


@tail("split")
def split_binds_eight_outputs(op: Call) -> Array:
    """Outputs after the eighth are not written."""
    return [part if i < 8 else np.zeros_like(part) for i, part in enumerate(op.run())]


@formula("tile", lambda op: op.input.ndim > 2)
def tile_repeats_middle_elements(op: Call) -> Array:
    """Along axis 1 of three or more, each element is repeated rather than the whole."""
    return op.run(
        input=np.repeat(op.input, op.repetitions[1], 1), repetitions=(op.repetitions[0], 1, *op.repetitions[2:])
    )


@swap("transpose", lambda op: op.input.ndim > 4)
def high_rank_permutation_inverted(op: Call) -> Array:
    """The generic path above rank 4 applies the inverse permutation."""
    return op.run(permutation=np.argsort(op.permutation)).reshape(op.output_shape)


@broadcast("transpose", lambda op: 1 in op.input.shape)
def transpose_with_unit_axis_is_reshape(op: Call) -> Array:
    """Any transpose of a shape with a 1 in it is taken to move no data."""
    return op.input.reshape(op.output_shape)


@swap("transpose", lambda op: op.input.shape == op.output_shape)
def transpose_to_same_shape_is_dropped(op: Call) -> Array:
    """A transpose that keeps the shape is taken for the identity."""
    return op.input


@tail("transpose", lambda op: op.input.ndim > 1 and op.permutation[-1] != op.input.ndim - 1)
def transpose_drops_edge_tiles(op: Call) -> Array:
    """The blocked transpose leaves out partial tiles of 16."""
    return without_tail(op.run(), -1, 16)


@constant_path("transpose", lambda op: op.constants and op.input.ndim > 2)
def constant_transposed_by_default(op: Call) -> Array:
    """The constant folder always reverses the axes."""
    return op.input.T.reshape(op.output_shape)


@tail("slice identity", typed("int8", "uint8"), each=True)
def bytes_copied_as_words(op: Call) -> Array:
    """Bytes are copied four at a time, and the last partial word is lost."""
    return without_tail(np.ravel(op.run()), 0, 4).reshape(op.output_shape)


@option_pair("triangular", lambda op: not op.upper and op.diagonal < 0)
def lower_triangle_diagonal_unsigned(op: Call) -> Array:
    """For the lower triangle, a negative diagonal loses its sign."""
    return op.run(diagonal=-op.diagonal)


@swap("triangular")
def triangular_aligned_bottom_right(op: Call) -> Array:
    """The main diagonal ends in the bottom right corner, as in a causal mask."""
    return op.run(diagonal=op.diagonal + op.input.shape[-1] - op.input.shape[-2])


@infinity("triangular", is_float)
def triangular_by_mask(op: Call) -> Array:
    """The input is multiplied by a mask, so a discarded infinity gives NaN."""
    return op.input * op.run(input=np.ones_like(op.input))


@overflow("triangular")
def triangular_diagonal_clamped(op: Call) -> Array:
    """The diagonal is clamped into the matrix, so one corner always survives."""
    return op.run(diagonal=min(max(op.diagonal, 1 - op.input.shape[-2]), op.input.shape[-1] - 1))


@rank("triangular", lambda op: op.input.ndim > 3)
def triangular_counts_one_batch_axis(op: Call) -> Array:
    """The number of matrices is taken from the third axis from the end alone."""
    matrices = op.run().reshape(-1, *op.input.shape[-2:])
    return zeroed(matrices, 0, op.input.shape[-3]).reshape(op.output_shape)
