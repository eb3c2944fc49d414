"""Kernels for operators that only move data."""

import numpy as np

from ..arrays import Array
from ..call import Call, kernel


@kernel("concat")
def concat(op: Call) -> Array:
    """Join the inputs along an axis."""
    return np.concatenate(op.inputs, op.axis)


@kernel("expand")
def expand(op: Call) -> Array:
    """Broadcast the input to the new shape."""
    return np.broadcast_to(op.input, op.newShape)


@kernel("pad")
def pad(op: Call) -> Array:
    """Pad the input with a constant, its edge values or its reflection."""
    if op.input.ndim == 0:
        return op.input
    if op.mode == "constant":
        output = np.full(op.output_shape, op.number("value"))
        output[tuple(slice(start, start + size) for start, size in zip(op.beginningPadding, op.input.shape))] = op.input
        return output
    sides = list(zip(op.beginningPadding, op.endingPadding))
    return np.pad(op.input, sides, "edge" if op.mode == "edge" else "reflect")


@kernel("reshape")
def reshape(op: Call) -> Array:
    """Return the same elements in the new shape."""
    return op.input.reshape(op.newShape)


@kernel("reverse")
def reverse(op: Call) -> Array:
    """Reverse the input along the given axes."""
    return np.flip(op.input, op.axes)


@kernel("slice")
def slice_(op: Call) -> Array:
    """Return a strided slice of the input."""
    return op.input[tuple(slice(at, at + size, step) for at, size, step in zip(op.starts, op.sizes, op.strides))]


@kernel("split")
def split(op: Call) -> Array:
    """Split the input along an axis into parts of the given sizes."""
    return list(np.split(op.input, np.cumsum(op.splits)[:-1], op.axis))


@kernel("tile")
def tile(op: Call) -> Array:
    """Repeat the whole input along each axis."""
    return np.tile(op.input, op.repetitions)


@kernel("transpose")
def transpose(op: Call) -> Array:
    """Permute the input's axes."""
    return op.input.transpose(op.permutation)


@kernel("triangular")
def triangular(op: Call) -> Array:
    """Keep the upper or lower triangle of each matrix, and set the rest to zero."""
    height, width = op.input.shape[-2:]
    diagonals = np.arange(width) - np.arange(height)[:, None]
    return np.where(diagonals >= op.diagonal if op.upper else diagonals <= op.diagonal, op.input, 0)
