"""Reading and writing an array at many locations, as quickly as their pattern allows."""

import math
from typing import Any

import numpy as np

from ..data_types import Array, Values
from ..location import Location
from ..tensor import Tensor
from .coordinates import Affine
from .views import part, strided

_WORTH_ANALYSING = 2048  # elements


def read(tensor: Tensor, at: Location) -> Values:
    return _view(tensor.data, at) if _is_even(at) else _gather(tensor.data, at)


def read_at_index(tensor: Tensor, index: Values) -> Values:
    return read(tensor.flattened, (index,))


def read_padded(tensor: Tensor, at: Location, fill: Values) -> Values:
    data = tensor.data
    if _is_even(at):
        ends = [(i, i) if type(i) is int else i.ends for i in at]
        if all(lowest >= 0 and highest < size for (lowest, highest), size in zip(ends, data.shape)):
            return _view(data, at)
        if any(highest < 0 or lowest >= size for (lowest, highest), size in zip(ends, data.shape)):
            return np.array(fill, data.dtype)
        box = [highest - lowest + 1 for lowest, highest in ends]
        wanted = math.prod({axis: size for i in at if type(i) is Affine for axis, _, size in i.moves}.values())
        if math.prod(box) <= 4 * wanted + _WORTH_ANALYSING:
            return _view(_padded_copy(data, ends, box, fill), tuple([i - end[0] for i, end in zip(at, ends)]))
    inside, nearest = None, list(at)
    for axis, (coordinate, size) in enumerate(zip(map(np.asarray, at), data.shape)):
        if coordinate.min() < 0 or coordinate.max() >= size:
            nearest[axis] = np.minimum(np.maximum(coordinate, 0), size - 1)
            inside = (nearest[axis] == coordinate) & (True if inside is None else inside)
    values = _gather(data, tuple(nearest))
    return values if inside is None else np.where(inside, values, fill)


def write(data: Array, at: Location, values: Array) -> None:
    """`data[at] = values`, in row-major order, so that the last of several values for one location stays."""
    if _is_even(at):
        _view(data, at)[...] = values
    elif values.size >= _WORTH_ANALYSING and (rows := _as_rows(data, at)) and rows[2] == values.shape:
        view, picks, _ = rows
        view[picks] = values.reshape(-1, *view.shape[len(picks) :])
    else:
        index, values = np.broadcast_arrays(_flat_index(data, tuple(map(np.asarray, at))), values)
        data.put(index, values)


def _is_even(at: Location) -> bool:
    for i in at:  # noqa: SIM110  (all() takes twice as long, on every read)
        if type(i) is not int and (type(i) is not Affine or i.divisions is not None):
            return False
    return True


def _view(data: Array, at: Location) -> Array:
    rank = -min([0, *[move[0] for i in at if type(i) is Affine for move in i.moves]])
    shape, strides, origin = [1] * rank, [0] * rank, []
    for coordinate, size, stride in zip(at, data.shape, data.strides, strict=True):
        if type(coordinate) is int:
            lowest = highest = coordinate
            origin.append(coordinate)
        else:
            lowest, highest = coordinate.ends
            origin.append(coordinate.origin)
            for axis, step, count in coordinate.moves:
                shape[axis] = count
                strides[axis] += step * stride
        if lowest < 0 or highest >= size:
            raise ValueError(f"coordinates {lowest} to {highest} are outside an axis of size {size}")
    return strided(data, origin, shape, strides)


def _padded_copy(data: Array, ends: list[tuple[int, int]], box: list[int], fill: Values) -> Array:
    source = tuple([slice(max(lowest, 0), min(highest + 1, size)) for (lowest, highest), size in zip(ends, data.shape)])
    copy = np.full(box, fill, data.dtype)
    copy[tuple([slice(run.start - end[0], run.stop - end[0]) for run, end in zip(source, ends)])] = data[source]
    return copy


def _gather(data: Array, at: Location) -> Values:
    if any(type(i) is Affine and i.divisions is not None for i in at):
        return _probed(data, at)
    arrays = tuple(map(np.asarray, at))
    if math.prod([array.size for array in arrays]) >= _WORTH_ANALYSING:
        if (values := _read_axis_by_axis(data, arrays)) is not None:
            return values
        if rows := _as_rows(data, at):
            view, picks, shape = rows
            return view[picks].reshape(shape)
    index = _flat_index(data, arrays)
    return data.take(index) if data.flags.c_contiguous else data[arrays]


def _probed(data: Array, at: Location) -> Array:
    """A probe asks for the shape of a read and, if it is a view, for the strides."""
    if all(type(i) in (int, Affine) for i in at):
        return _view(data, tuple([i if type(i) is int else i.shown() for i in at]))
    return np.zeros(np.broadcast(*map(np.asarray, at)).shape, data.dtype)


def _flat_index(data: Array, at: tuple[Array, ...]) -> Values:
    """A coordinate outside its axis is refused rather than wrapped."""
    if max([array.size for array in at], default=0) < _WORTH_ANALYSING:
        return np.ravel_multi_index(at, data.shape) if at else 0
    index: Any = 0
    for axis in sorted(range(len(at)), key=lambda axis: at[axis].size):
        _ends_inside(at[axis], data.shape[axis])
        index = index + at[axis] * math.prod(data.shape[axis + 1 :])
    return index


def _ends_inside(coordinate: Array, size: int) -> tuple[int, int]:
    lowest, highest = int(coordinate.min()), int(coordinate.max())
    if lowest < 0 or highest >= size:
        raise ValueError(f"coordinates {lowest} to {highest} are outside an axis of size {size}")
    return lowest, highest


def _as_rows(data: Array, at: Location) -> tuple[Array, tuple[Array, ...], tuple[int, ...]] | None:
    """Where arrays pick whole rows of the grid: a view, flat indices into its first axes, and the grid's shape."""
    picked = 1 + max((axis for axis, i in enumerate(at) if type(i) not in (int, Affine)), default=-1)
    if not (picked and _is_even(at[picked:])):
        return None
    row = _view(data[(0,) * picked + (...,)], at[picked:])
    picks = np.broadcast_arrays(*map(np.asarray, at[:picked]))
    outer = picks[0].shape[: max(0, picks[0].ndim - row.ndim)]
    if row.size == 1 or math.prod(outer) != picks[0].size:
        return None
    for pick, size in zip(picks, data.shape):
        _ends_inside(pick, size)
    origin = [0] * picked + [i if type(i) is int else i.origin for i in at[picked:]]
    view = strided(data, origin, data.shape[:picked] + row.shape, data.strides[:picked] + row.strides)
    return view, tuple([pick.ravel() for pick in picks]), outer + row.shape


def _read_axis_by_axis(data: Array, at: tuple[Array, ...]) -> Array | None:
    """Where no two coordinates vary along the same axis of the grid, each axis is a slice or a single take."""
    rank = max(coordinate.ndim for coordinate in at)
    shapes = [(1,) * (rank - coordinate.ndim) + coordinate.shape for coordinate in at]
    varying = [(axis, size) for shape in shapes for axis, size in enumerate(shape) if size > 1]
    sizes = dict(varying)
    if len(sizes) < len(varying):
        return None

    slices, takes = [], {}
    for axis, coordinate in enumerate(at):
        run = coordinate.ravel()
        lowest, highest = _ends_inside(run, data.shape[axis])
        step = int(run[1] - run[0]) if run.size > 1 else 1
        if step > 0 and (run[1:] - run[:-1] == step).all():
            slices.append(slice(lowest, highest + 1, step))
        else:
            slices.append(slice(lowest, highest + 1))
            takes[axis] = run - lowest

    values = part(data, slices)
    copies_whole_view = len(takes) > 1 or (takes and not values.flags.c_contiguous)
    if copies_whole_view and values.size > 4 * math.prod(sizes.values()):
        return None
    for axis in sorted(takes, key=lambda axis: (takes[axis].size > values.shape[axis], -axis)):
        values = values.take(takes[axis], axis, mode="wrap")  # the quickest, and the indices are checked
    in_grid_order = values.reshape(list(sizes.values())).transpose(np.argsort(list(sizes)))
    return in_grid_order.reshape([sizes.get(axis, 1) for axis in range(rank)])
