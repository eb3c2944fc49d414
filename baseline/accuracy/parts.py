"""Processing a large tensor in blocks, called parts here, so that temporary arrays stay small."""

import math
from collections.abc import Callable, Collection, Iterator

import numpy as np

from ..core.data_types import Array, Shape, Values
from ..core.location import Block, blocks

PART_ELEMENTS = 1 << 15  # several float64 arrays of this size fit in a CPU core's cache


def parts(shape: Shape, whole_axes: Collection[int] = ()) -> Iterator[Block]:
    """Yield tuples of slices that cover a shape in row-major order, and split none of `whole_axes`."""
    if math.prod(shape) <= PART_ELEMENTS:
        yield (slice(None),) * len(shape)
        return
    outer = [1 if axis in whole_axes else size for axis, size in enumerate(shape)]
    whole_elements = math.prod(shape[axis] for axis in whole_axes)
    for block in blocks(outer, max(1, PART_ELEMENTS // whole_elements)):
        yield tuple(slice(None) if axis in whole_axes else run for axis, run in enumerate(block))


def is_whole(part: Block) -> bool:
    """Return whether a part covers the whole tensor."""
    return part.count(slice(None)) == len(part)


def part_of(array: Values, part: Block) -> Values:
    """Return the slice of `array` that lines up with a part of the tensor that `array` broadcasts to."""
    if not np.ndim(array) or is_whole(part):
        return array
    return array[tuple(run if size > 1 else slice(None) for run, size in zip(part[-array.ndim :], array.shape))]


def assemble(shape: Shape, compute: Callable[[Block], Values], whole_axes: Collection[int] = ()) -> Array:
    """Return a float64 array that is filled by calling `compute` for each of its parts."""
    result = np.empty(shape)
    for part in parts(shape, whole_axes):
        result[part] = compute(part)
    return result


def everywhere(array: Array, holds: Callable[[Array], Values]) -> bool:
    """Return whether the predicate `holds` is true of every element. It stops at the first part that fails."""
    return all(np.all(holds(array[part])) for part in parts(array.shape))


def finite_magnitude(values: Array) -> Array:
    """Return the absolute values in float64, with 0 in place of each infinity.

    An infinity causes no rounding error: it either decides a result or has no effect on it.
    """
    size = np.array(values, np.float64)
    np.abs(size, out=size)
    size[size == np.inf] = 0
    return size


def magnitude_or_zero(values: Array) -> Array:
    """Return the absolute values in float64, with 0 in place of each infinity and each NaN."""
    return np.asarray(np.fmax(finite_magnitude(values), 0))
