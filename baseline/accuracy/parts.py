"""Working on a large tensor in parts, so that temporaries stay small."""

import math
from collections.abc import Callable, Collection, Iterator

import numpy as np

from ..core.data_types import Array, Shape, Values
from ..core.location import Block, blocks

PART = 1 << 15  # elements; several float64 temporaries of this size fit a core's cache


def parts(shape: Shape, whole_axes: Collection[int] = ()) -> Iterator[Block]:
    """Boxes that cover a shape in row-major order, and cut none of `whole_axes`."""
    if math.prod(shape) <= PART:
        yield (slice(None),) * len(shape)
        return
    outer = [1 if axis in whole_axes else size for axis, size in enumerate(shape)]
    lane = math.prod(shape[axis] for axis in whole_axes)
    for block in blocks(outer, max(1, PART // lane)):
        yield tuple(slice(None) if axis in whole_axes else run for axis, run in enumerate(block))


def is_whole(part: Block) -> bool:
    return part.count(slice(None)) == len(part)


def part_of(array: Values, part: Block) -> Values:
    """What a part of a tensor reads of an array that broadcasts to that tensor."""
    if not np.ndim(array) or is_whole(part):
        return array
    return array[tuple(run if size > 1 else slice(None) for run, size in zip(part[-array.ndim :], array.shape))]


def assemble(shape: Shape, compute: Callable[[Block], Values], whole_axes: Collection[int] = ()) -> Array:
    """A float64 array, from the values of each part."""
    result = np.empty(shape)
    for part in parts(shape, whole_axes):
        result[part] = compute(part)
    return result


def everywhere(array: Array, holds: Callable[[Array], Values]) -> bool:
    """Stops at the first part that does not hold."""
    return all(np.all(holds(array[part])) for part in parts(array.shape))


def finite_size(values: Array) -> Array:
    """Magnitudes, with 0 for an infinity: it either decides a result or takes no part in it."""
    size = np.array(values, np.float64)
    np.abs(size, out=size)
    size[size == np.inf] = 0
    return size
