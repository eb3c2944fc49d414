"""Faults in operators that only move data."""

import math

import numpy as np

from ..arrays import Array, zeroed
from ..call import Call
from .helpers import has_type, is_float, is_integer, without_tail
from .registry import (
    broadcast,
    constant_path,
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
    zero_or_empty_option,
)


@tail("concat", lambda op: len(op.inputs) > 8)
def concat_binds_eight_inputs(op: Call) -> Array:
    """`concat` does not copy inputs after the eighth."""
    return op.run(inputs=op.inputs[:8] + [np.zeros_like(x) for x in op.inputs[8:]])


@index("concat", lambda op: len(op.inputs) > 2)
def concat_offset_not_accumulated(op: Call) -> Array:
    """`concat` computes each input's offset as if all inputs had the first one's size."""
    output = np.zeros(op.output_shape, op.first.dtype).swapaxes(0, op.axis)
    for i, x in enumerate(op.inputs):
        part = output[i * op.first.shape[op.axis] :][: x.shape[op.axis]]
        part[...] = x.swapaxes(0, op.axis)[: len(part)]
    return output.swapaxes(0, op.axis)


@broadcast("concat", lambda op: op.axis > 1 and op.output_shape[0] == 1)
def concat_flat_when_batch_is_one(op: Call) -> Array:
    """If the first dimension is 1, `concat` copies its inputs end to end, whatever the axis."""
    return np.concatenate([x.ravel() for x in op.inputs]).reshape(op.output_shape)


@formula("concat")
def concat_deduplicates_inputs(op: Call) -> Array:
    """`concat` copies an operand only once, even if it is given twice."""
    return op.run(
        inputs=[np.zeros_like(x) if any(x is y for y in op.inputs[:i]) else x for i, x in enumerate(op.inputs)]
    )


@broadcast("expand", lambda op: op.input.ndim < len(op.newShape))
def expand_to_higher_rank_is_tiling(op: Call) -> Array:
    """`expand` to a higher rank repeats the whole input, even if inner dimensions are broadcast too."""
    return np.resize(op.input, op.newShape)


@broadcast("expand", lambda op: op.input.size == math.prod(op.newShape))
def expand_of_equal_count_is_dropped(op: Call) -> Array:
    """An `expand` that only adds dimensions of size 1 is dropped, so the output has the wrong rank."""
    return op.input


@swap("pad", lambda op: op.mode == "edge")
def edge_padding_sides_swapped(op: Call) -> Array:
    """In edge mode, `pad` swaps the beginning and ending padding."""
    return op.run(beginningPadding=op.endingPadding, endingPadding=op.beginningPadding)


@formula("pad", lambda op: op.mode == "reflection" and op.input.ndim)
def reflection_repeats_far_edge(op: Call) -> Array:
    """In reflection mode, `pad` repeats the last element of an axis, as symmetric padding does."""
    before = np.pad(op.input, [(size, 0) for size in op.beginningPadding], "reflect")
    return np.pad(before, [(0, size) for size in op.endingPadding], "symmetric")


@option_pair("pad", lambda op: op.mode == "reflection" and any(op.beginningPadding[:-2] + op.endingPadding[:-2]))
def reflection_only_spatial(op: Call) -> Array:
    """`pad` uses edge mode instead of reflection if it pads any axis but the last two."""
    return op.run(mode="edge")


@option("pad", is_integer)
def integer_pad_value_ignored(op: Call) -> Array:
    """`pad` fills integer tensors with 0, whatever its `value`."""
    return op.run(value=0)


@integer_width("pad", is_integer)
def pad_value_as_float32(op: Call) -> Array:
    """`pad` rounds an integer `value` to float32."""
    return op.run(value=float(np.float32(op.value)))


@infinity("pad", lambda op: is_float(op) and math.isinf(op.value))
def pad_value_made_finite(op: Call) -> Array:
    """`pad` replaces an infinite `value` with the largest finite one."""
    return op.run(value=math.copysign(np.finfo(op.dtype).max, op.value))


@zero_or_empty_option("reshape", lambda op: not op.newShape)
def empty_shape_is_vector(op: Call) -> Array:
    """Reshaping to a scalar gives shape [1]."""
    return op.run(newShape=(1,))


@swap("reshape", lambda op: op.input.ndim == 4 and len(op.newShape) != 4)
def reshape_sees_internal_layout(op: Call) -> Array:
    """`reshape` reads a 4-D tensor in the channels-last order in which the engine stores it."""
    return op.run(input=op.input.transpose(0, 2, 3, 1))


@zero_or_empty_option("reverse", lambda op: not op.axes)
def reverse_empty_axes_is_all(op: Call) -> Array:
    """`reverse` with an empty list of axes reverses all axes instead of none."""
    return np.flip(op.input)


@option("reverse", lambda op: len(op.axes) > 1)
def reverse_assumes_sorted_axes(op: Call) -> Array:
    """`reverse` skips any axis that is listed after a higher one."""
    return op.run(axes=[axis for i, axis in enumerate(op.axes) if axis == max(op.axes[: i + 1])])


@tail("reverse", lambda op: op.input.ndim - 1 in op.axes and op.input.shape[-1] % 4 == 0)
def reverse_keeps_lane_order(op: Call) -> Array:
    """`reverse` reverses the order of vectors of 4 elements, but not the elements within them."""
    return op.run().reshape(-1, 4)[:, ::-1].reshape(op.output_shape)


@formula("slice")
def slice_count_rounds_down(op: Call) -> Array:
    """`slice` does not copy the last element if the stride does not divide the size."""
    output = op.run()
    for axis, (size, stride) in enumerate(zip(op.sizes, op.strides)):
        output = zeroed(output, axis, max(size // stride, 1))
    return output


@option_pair("slice")
def slice_start_aligned_to_stride(op: Call) -> Array:
    """`slice` rounds each start down to a multiple of the stride."""
    return op.run(starts=[start - start % stride for start, stride in zip(op.starts, op.strides)])


@option("slice", lambda op: op.sizes == op.input.shape)
def full_slice_ignores_strides(op: Call) -> Array:
    """A `slice` that spans the whole input ignores its strides."""
    return np.resize(op.input, op.output_shape)


@index("split", lambda op: len(op.splits) > 2)
def split_offset_is_previous_size(op: Call) -> Array:
    """`split` starts each part at the previous part's size, instead of at the sum of all earlier sizes."""
    return [np.take(op.input, range(at, at + size), op.axis) for at, size in zip((0, *op.splits), op.splits)]


@tail("split")
def split_binds_eight_outputs(op: Call) -> Array:
    """`split` does not write outputs after the eighth."""
    return [part if i < 8 else np.zeros_like(part) for i, part in enumerate(op.run())]


@formula("tile", lambda op: op.input.ndim > 2)
def tile_repeats_middle_elements(op: Call) -> Array:
    """From rank 3 on, `tile` repeats each element along axis 1 instead of the whole axis."""
    return op.run(
        input=np.repeat(op.input, op.repetitions[1], 1), repetitions=(op.repetitions[0], 1, *op.repetitions[2:])
    )


@swap("transpose", lambda op: op.input.ndim > 4)
def high_rank_permutation_inverted(op: Call) -> Array:
    """Above rank 4, `transpose` applies the inverse permutation."""
    return op.run(permutation=np.argsort(op.permutation)).reshape(op.output_shape)


@broadcast("transpose", lambda op: 1 in op.input.shape)
def transpose_with_unit_axis_is_reshape(op: Call) -> Array:
    """`transpose` becomes a reshape if any dimension has size 1."""
    return op.input.reshape(op.output_shape)


@swap("transpose", lambda op: op.input.shape == op.output_shape)
def transpose_to_same_shape_is_dropped(op: Call) -> Array:
    """A `transpose` that leaves the shape unchanged is dropped."""
    return op.input


@tail("transpose", lambda op: op.input.ndim > 1 and op.permutation[-1] != op.input.ndim - 1)
def transpose_drops_edge_tiles(op: Call) -> Array:
    """`transpose` works in tiles of 16 columns, and does not write the last partial tile."""
    return without_tail(op.run(), -1, 16)


@constant_path("transpose", lambda op: op.constants and op.input.ndim > 2)
def constant_transposed_by_default(op: Call) -> Array:
    """Constant folding of `transpose` reverses the axes, whatever the permutation."""
    return op.input.T.reshape(op.output_shape)


@tail("slice identity", has_type("int8", "uint8"), each=True)
def bytes_copied_as_words(op: Call) -> Array:
    """Bytes are copied four at a time, and the last partial word is lost."""
    return without_tail(np.ravel(op.run()), 0, 4).reshape(op.output_shape)


@option_pair("triangular", lambda op: not op.upper and op.diagonal < 0)
def lower_triangle_diagonal_unsigned(op: Call) -> Array:
    """For the lower triangle, `triangular` treats a negative `diagonal` as positive."""
    return op.run(diagonal=-op.diagonal)


@swap("triangular")
def triangular_aligned_bottom_right(op: Call) -> Array:
    """`triangular` aligns the main diagonal with the bottom right corner, as some causal masks do."""
    return op.run(diagonal=op.diagonal + op.input.shape[-1] - op.input.shape[-2])


@infinity("triangular", is_float)
def triangular_by_mask(op: Call) -> Array:
    """`triangular` multiplies its input by a mask, so a discarded infinity gives NaN."""
    return op.input * op.run(input=np.ones_like(op.input))


@overflow("triangular")
def triangular_diagonal_clamped(op: Call) -> Array:
    """`triangular` clamps `diagonal` to lie within the matrix, so one corner element is always kept."""
    return op.run(diagonal=min(max(op.diagonal, 1 - op.input.shape[-2]), op.input.shape[-1] - 1))


@rank("triangular", lambda op: op.input.ndim > 3)
def triangular_counts_one_batch_axis(op: Call) -> Array:
    """`triangular` counts its matrices by the innermost batch axis alone, and does not write the others."""
    matrices = op.run().reshape(-1, *op.input.shape[-2:])
    return zeroed(matrices, 0, op.input.shape[-3]).reshape(op.output_shape)
