"""Gathers and scatters."""

import numpy as np

from ..arrays import Array
from ..call import Call, kernel


def positions(indices: Array, size: Array) -> Array:
    """Indices clamped to [-size, size - 1], with negative ones counted from the end."""
    return np.clip(indices.astype(np.int64), -size, size - 1) % size


def indexed_sizes(op: Call) -> Array:
    """The size of the dimension that each index points into."""
    return np.array(op.input.shape[: op.indices.shape[-1]]) if op.name.endswith("ND") else op.input.shape[op.axis]


def _positions(op: Call) -> Array:
    return positions(op.indices, indexed_sizes(op))


@kernel("gather")
def gather(op: Call) -> Array:
    return np.take(op.input, _positions(op), op.axis)


@kernel("gatherElements")
def gather_elements(op: Call) -> Array:
    return np.take_along_axis(op.input, _positions(op), op.axis)


@kernel("gatherND")
def gather_nd(op: Call) -> Array:
    return op.input[tuple(np.moveaxis(_positions(op), -1, 0))]


@kernel("scatterElements")
def scatter_elements(op: Call) -> Array:
    output = op.input.copy()
    np.put_along_axis(output, _positions(op), op.updates, op.axis)
    return output


@kernel("scatterND")
def scatter_nd(op: Call) -> Array:
    output = op.input.copy()
    output[tuple(np.moveaxis(_positions(op), -1, 0))] = op.updates
    return output
