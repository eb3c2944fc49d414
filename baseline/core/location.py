"""Locations: one coordinate for each axis. On the grid, a coordinate stands for many integers at once."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from .data_types import Values

Location: TypeAlias = tuple[Any, ...]
Block: TypeAlias = tuple[slice, ...]


def location_from_index(index: Values, shape: Sequence[int]) -> Location:
    coordinates = []
    for size in reversed(shape):
        index, coordinate = divmod(index, size)
        coordinates.append(coordinate)
    return tuple(reversed(coordinates))


def index_from_location(at: Location, shape: Sequence[int]) -> Values:
    index = 0
    for coordinate, size in zip(at, shape, strict=True):
        index = index * size + coordinate
    return index


def replace(at: Sequence[Any], axis: int, coordinate: Values) -> Location:
    return (*at[:axis], coordinate, *at[axis + 1 :])


def replace_each(at: Sequence[Any], axes: Sequence[int], coordinates: Sequence[Any]) -> Location:
    result = list(at)
    for axis, coordinate in zip(axes, coordinates, strict=True):
        result[axis] = coordinate
    return tuple(result)


def blocks(shape: Sequence[int], most: int) -> Iterator[Block]:
    """Cover a shape, in row-major order, with boxes of at most `most` elements."""
    whole = tuple([slice(0, size) for size in shape])
    if math.prod(shape) <= most:
        yield whole
        return
    cut = next(axis for axis in range(len(shape)) if math.prod(shape[axis + 1 :]) <= most)
    step = even_part(shape[cut], most // math.prod(shape[cut + 1 :]))
    for outer in itertools.product(*map(range, shape[:cut])):
        for start in range(0, shape[cut], step):
            yield (*(slice(i, i + 1) for i in outer), slice(start, min(start + step, shape[cut])), *whole[cut + 1 :])


def even_part(size: int, most: int) -> int:
    """The size of the fewest, nearly equal parts that are no larger than `most`."""
    return -(-size // -(-size // max(1, most)))
