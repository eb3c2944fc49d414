"""Operators that only move data."""

import numpy as np

from ..arrays import Array
from ..call import Call, kernel


@kernel("concat")
def concat(op: Call) -> Array:
    return np.concatenate(op.inputs, op.axis)


@kernel("expand")
def expand(op: Call) -> Array:
    return np.broadcast_to(op.input, op.newShape)


@kernel("pad")
def pad(op: Call) -> Array:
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
    return op.input.reshape(op.newShape)


@kernel("reverse")
def reverse(op: Call) -> Array:
    return np.flip(op.input, op.axes)


@kernel("slice")
def slice_(op: Call) -> Array:
    return op.input[tuple(slice(at, at + size, step) for at, size, step in zip(op.starts, op.sizes, op.strides))]


@kernel("split")
def split(op: Call) -> Array:
    return list(np.split(op.input, np.cumsum(op.splits)[:-1], op.axis))


@kernel("tile")
def tile(op: Call) -> Array:
    return np.tile(op.input, op.repetitions)


@kernel("transpose")
def transpose(op: Call) -> Array:
    return op.input.transpose(op.permutation)


@kernel("triangular")
def triangular(op: Call) -> Array:
    height, width = op.input.shape[-2:]
    diagonals = np.arange(width) - np.arange(height)[:, None]
    return np.where(diagonals >= op.diagonal if op.upper else diagonals <= op.diagonal, op.input, 0)
