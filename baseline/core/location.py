"""Locations. A location names one element of a tensor, by a coordinate for each axis.

Under the loop evaluator a coordinate is an integer. Under the grid evaluator it stands for an array of integers.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from ..support.integers import ceil_div
from .data_types import Values

Location: TypeAlias = tuple[Any, ...]
Block: TypeAlias = tuple[slice, ...]  # a rectangular part of an array: one slice for each axis


def location_from_index(index: Values, shape: Sequence[int]) -> Location:
    """Return the location of the element that has this index in row-major order."""
    coordinates = []
    for size in reversed(shape):
        index, coordinate = divmod(index, size)
        coordinates.append(coordinate)
    return tuple(reversed(coordinates))


def index_from_location(at: Location, shape: Sequence[int]) -> Values:
    """Return the row-major index of the element at a location."""
    index = 0
    for coordinate, size in zip(at, shape, strict=True):
        index = index * size + coordinate
    return index


def replace(at: Sequence[Any], axis: int, coordinate: Values) -> Location:
    """Return a location or shape with its item on `axis` replaced."""
    return (*at[:axis], coordinate, *at[axis + 1 :])


def replace_each(at: Sequence[Any], axes: Sequence[int], coordinates: Sequence[Any]) -> Location:
    """Return a location or shape with its items on `axes` replaced by `coordinates`."""
    result = list(at)
    for axis, coordinate in zip(axes, coordinates, strict=True):
        result[axis] = coordinate
    return tuple(result)


def first_where(condition: Values, *values: Values) -> list[int]:
    """Return each of the integer `values` at the first location where `condition` holds, for an error message."""
    condition, *arrays = np.broadcast_arrays(condition, *values)
    return [int(array.flat[condition.argmax()]) for array in arrays]


def blocks(shape: Sequence[int], max_elements: int) -> Iterator[Block]:
    """Yield blocks of at most `max_elements` elements that cover a shape, in row-major order."""
    whole = tuple([slice(0, size) for size in shape])
    if math.prod(shape) <= max_elements:
        yield whole
        return
    split_axis = next(axis for axis in range(len(shape)) if math.prod(shape[axis + 1 :]) <= max_elements)
    step = balanced_size(shape[split_axis], max_elements // math.prod(shape[split_axis + 1 :]))
    for outer in itertools.product(*map(range, shape[:split_axis])):
        for start in range(0, shape[split_axis], step):
            yield (
                *(slice(i, i + 1) for i in outer),
                slice(start, min(start + step, shape[split_axis])),
                *whole[split_axis + 1 :],
            )


def balanced_size(size: int, max_size: int) -> int:
    """Return the part size that divides `size` into the fewest, nearly equal parts of at most `max_size`."""
    return ceil_div(size, ceil_div(size, max(1, max_size)))
