"""Reads and writes a tensor at all locations of an output tile, as a strided view where the coordinates allow it."""

import math
from typing import Any

import numpy as np

from ..data_types import Array, Values
from ..location import Location
from ..tensor import Reader, Tensor
from .coordinates import Affine
from .settings import settings
from .views import block_of, floats_as_float64, strided


class TileReader(Reader):
    """The grid's `Reader`. A coordinate may be an integer, an `Affine` or an integer array."""

    def read(self, tensor: Tensor, at: Location) -> Values:
        return _view(tensor.data, at) if _is_affine(at) else _gather(tensor.data, at)

    def read_wide(self, tensor: Tensor, at: Location) -> Values:
        return floats_as_float64(np.asarray(self.read(tensor, at)))

    def read_at_index(self, tensor: Tensor, index: Values) -> Values:
        return self.read(tensor.flattened, (index,))

    def read_padded(self, tensor: Tensor, at: Location, fill: Values) -> Values:
        data = tensor.data
        if _is_affine(at):
            bounds = [(i, i) if type(i) is int else i.bounds for i in at]
            if all(lowest >= 0 and highest < size for (lowest, highest), size in zip(bounds, data.shape)):
                return _view(data, at)
            if any(highest < 0 or lowest >= size for (lowest, highest), size in zip(bounds, data.shape)):
                return np.array(fill, data.dtype)
            spans = [highest - lowest + 1 for lowest, highest in bounds]
            wanted = math.prod({axis: size for i in at if type(i) is Affine for axis, _, size in i.steps}.values())
            if math.prod(spans) <= 4 * wanted + settings().small_array:
                return _view(_padded_copy(data, bounds, spans, fill), tuple([i - end[0] for i, end in zip(at, bounds)]))
        inside, nearest = None, list(at)
        for axis, (coordinate, size) in enumerate(zip(map(np.asarray, at), data.shape)):
            if coordinate.min() < 0 or coordinate.max() >= size:
                nearest[axis] = np.minimum(np.maximum(coordinate, 0), size - 1)
                inside = (nearest[axis] == coordinate) & (True if inside is None else inside)
        values = _gather(data, tuple(nearest))
        return values if inside is None else np.where(inside, values, fill)


TILE_READER = TileReader()


def write(data: Array, at: Location, values: Array) -> None:
    """Do `data[at] = values` in row-major order, so that the last of several values for one location stays."""
    if _is_affine(at):
        _view(data, at)[...] = values
    elif values.size < settings().small_array // 2 or not _write_rows(data, at, values):
        index, values = np.broadcast_arrays(_flat_index(data, tuple(map(np.asarray, at))), values)
        data.put(index, values)


def _is_affine(at: Location) -> bool:
    """Return whether every coordinate is an integer or an `Affine` that is no probe."""
    for i in at:  # noqa: SIM110  (all() would take twice as long, on every read)
        if type(i) is not int and (type(i) is not Affine or i.divisions is not None):
            return False
    return True


def _view(data: Array, at: Location) -> Array:
    """Return the strided view of `data` at an affine location. Raise `ValueError` if it reaches outside."""
    rank = -min([0, *[step[0] for i in at if type(i) is Affine for step in i.steps]])
    shape, strides, origin = [1] * rank, [0] * rank, []
    for coordinate, size, stride in zip(at, data.shape, data.strides, strict=True):
        if type(coordinate) is int:
            lowest = highest = coordinate
            origin.append(coordinate)
        else:
            lowest, highest = coordinate.bounds
            origin.append(coordinate.origin)
            for axis, step, count in coordinate.steps:
                shape[axis] = count
                strides[axis] += step * stride
        if lowest < 0 or highest >= size:
            raise _outside_error(lowest, highest, size)
    return strided(data, origin, shape, strides)


def _padded_copy(data: Array, bounds: list[tuple[int, int]], spans: list[int], fill: Values) -> Array:
    """Return a copy of the block of `data` between `bounds`, with `fill` where that lies outside `data`."""
    source = tuple(
        [slice(max(lowest, 0), min(highest + 1, size)) for (lowest, highest), size in zip(bounds, data.shape)]
    )
    copy = np.full(spans, fill, data.dtype)
    copy[tuple([slice(run.start - end[0], run.stop - end[0]) for run, end in zip(source, bounds)])] = data[source]
    return copy


def _gather(data: Array, at: Location) -> Values:
    """Return the elements at a location that is not affine."""
    if any(type(i) is Affine and i.divisions is not None for i in at):
        return _read_probe(data, at)
    arrays = tuple(map(np.asarray, at))
    if math.prod([array.size for array in arrays]) >= settings().small_array // 2:
        values = _read_axis_by_axis(data, arrays)
        if values is not None:
            return values
    index = _flat_index(data, arrays)
    return data.take(index) if data.flags.c_contiguous else data[arrays]


def _read_probe(data: Array, at: Location) -> Array:
    """Return an array with the shape of a probe's read and, if the read would be a view, with its strides."""
    if all(type(i) in (int, Affine) for i in at):
        return _view(data, tuple([i if type(i) is int else i.truncated() for i in at]))
    return np.zeros(np.broadcast(*map(np.asarray, at)).shape, data.dtype)


def _flat_index(data: Array, at: tuple[Array, ...]) -> Values:
    """Return the row-major index of a location. Raise `ValueError` if a coordinate is outside its axis."""
    if max([array.size for array in at], default=0) < settings().small_array // 2:
        return np.ravel_multi_index(at, data.shape) if at else 0
    index: Any = 0
    for axis in sorted(range(len(at)), key=lambda axis: at[axis].size):
        _checked_bounds(at[axis], data.shape[axis])
        index = index + at[axis] * math.prod(data.shape[axis + 1 :])
    return index


def _checked_bounds(coordinate: Array, size: int) -> tuple[int, int]:
    """Return the lowest and the highest coordinate. Raise `ValueError` if one is outside an axis of this size."""
    lowest, highest = int(coordinate.min()), int(coordinate.max())
    if lowest < 0 or highest >= size:
        raise _outside_error(lowest, highest, size)
    return lowest, highest


def _outside_error(lowest: int, highest: int, size: int) -> ValueError:
    return ValueError(f"coordinates {lowest} to {highest} are outside an axis of size {size}")


def _write_rows(data: Array, at: Location, values: Array) -> bool:
    """Write whole rows at once, if arrays index only the leading axes, as in scatterND. Return whether it did."""
    indexed = 1 + max((axis for axis, i in enumerate(at) if type(i) not in (int, Affine)), default=-1)
    if not (indexed and _is_affine(at[indexed:])):
        return False
    row = _view(data[(0,) * indexed + (...,)], at[indexed:])
    indices = np.broadcast_arrays(*map(np.asarray, at[:indexed]))
    outer = indices[0].shape[: max(0, indices[0].ndim - row.ndim)]
    if row.size == 1 or math.prod(outer) != indices[0].size or outer + row.shape != values.shape:
        return False
    for index, size in zip(indices, data.shape):
        _checked_bounds(index, size)
    origin = [0] * indexed + [i if type(i) is int else i.origin for i in at[indexed:]]
    view = strided(data, origin, data.shape[:indexed] + row.shape, data.strides[:indexed] + row.strides)
    view[tuple([index.ravel() for index in indices])] = values.reshape(-1, *row.shape)
    return True


def _read_axis_by_axis(data: Array, at: tuple[Array, ...]) -> Array | None:
    """Read with one slice or `take` for each axis, or return None if that is impossible or would copy too much.

    It is possible if no two coordinates vary along the same axis of the output tile.
    """
    rank = max(coordinate.ndim for coordinate in at)
    shapes = [(1,) * (rank - coordinate.ndim) + coordinate.shape for coordinate in at]
    varying = [(axis, size) for shape in shapes for axis, size in enumerate(shape) if size > 1]
    sizes = dict(varying)
    if len(sizes) < len(varying):
        return None

    slices, takes = [], {}
    for axis, coordinate in enumerate(at):
        run = coordinate.ravel()
        lowest, highest = _checked_bounds(run, data.shape[axis])
        step = int(run[1] - run[0]) if run.size > 1 else 1
        if step > 0 and (run[1:] - run[:-1] == step).all():
            slices.append(slice(lowest, highest + 1, step))
        else:
            slices.append(slice(lowest, highest + 1))
            takes[axis] = run - lowest

    values = block_of(data, slices)
    copies_whole_view = len(takes) > 1 or (takes and not values.flags.c_contiguous)
    if copies_whole_view and values.size > 4 * math.prod(sizes.values()):
        return None
    for axis in sorted(takes, key=lambda axis: (takes[axis].size > values.shape[axis], -axis)):
        values = values.take(takes[axis], axis, mode="wrap")  # the quickest mode; the indices were checked
    in_tile_order = values.reshape(list(sizes.values())).transpose(np.argsort(list(sizes)))
    return in_tile_order.reshape([sizes.get(axis, 1) for axis in range(rank)])
