"""Kernels for gathers and scatters."""

import numpy as np

from ..arrays import Array
from ..call import Call, kernel


def positions(indices: Array, size: Array) -> Array:
    """Clamp indices to [-size, size - 1], and convert negative ones to positions from the start."""
    return np.clip(indices.astype(np.int64), -size, size - 1) % size


def indexed_sizes(op: Call) -> Array:
    """Return the size of the input dimension that each index points into."""
    return np.array(op.input.shape[: op.indices.shape[-1]]) if op.name.endswith("ND") else op.input.shape[op.axis]


def _positions(op: Call) -> Array:
    return positions(op.indices, indexed_sizes(op))


@kernel("gather")
def gather(op: Call) -> Array:
    """Select the slices at the given indices along one axis."""
    return np.take(op.input, _positions(op), op.axis)


@kernel("gatherElements")
def gather_elements(op: Call) -> Array:
    """Select one input element for each index, along one axis."""
    return np.take_along_axis(op.input, _positions(op), op.axis)


@kernel("gatherND")
def gather_nd(op: Call) -> Array:
    """Select the slice at each tuple of coordinates."""
    return op.input[tuple(np.moveaxis(_positions(op), -1, 0))]


@kernel("scatterElements")
def scatter_elements(op: Call) -> Array:
    """Return a copy of the input with one element replaced for each index, along one axis."""
    output = op.input.copy()
    np.put_along_axis(output, _positions(op), op.updates, op.axis)
    return output


@kernel("scatterND")
def scatter_nd(op: Call) -> Array:
    """Return a copy of the input with the slice at each tuple of coordinates replaced."""
    output = op.input.copy()
    output[tuple(np.moveaxis(_positions(op), -1, 0))] = op.updates
    return output
