"""Reading and writing an array at many locations, as quickly as their pattern allows."""

import math

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..data_types import Array, Values
from ..location import Coordinates

_WORTH_ANALYSING = 2048  # elements


def read(data: Array, at: Coordinates) -> Values:
    """`data[at]`, except that a negative coordinate is refused rather than wrapped."""
    if not at:
        return data[()]
    if math.prod([getattr(coordinate, "size", 1) for coordinate in at]) >= _WORTH_ANALYSING:
        values = _strided_view(data, at)
        if values is None:
            values = _read_axis_by_axis(data, at)
        if values is not None:
            return values
    index = np.ravel_multi_index(at, data.shape)
    return data.take(index) if data.flags.c_contiguous else data.flat[index]


def write(data: Array, at: Coordinates, values: Array) -> None:
    """`data[at] = values`, in row-major order, so that the last of several values for one location stays."""
    if values.size >= _WORTH_ANALYSING and at:
        view = _strided_view(data, at)
        if view is not None and view.shape == values.shape and _is_box_of(view, data):
            view[...] = values
            return
    data.put(np.broadcast_to(np.ravel_multi_index(at, data.shape), values.shape), values)


def _is_box_of(view: Array, data: Array) -> bool:
    """Whether the view is a plain block of the data, and so holds no location twice."""
    return view.ndim == data.ndim and all(
        count == 1 or (count <= size and stride == own)
        for count, stride, size, own in zip(view.shape, view.strides, data.shape, data.strides)
    )


def _strided_view(data: Array, at: Coordinates) -> Array | None:
    """`data[at]` without a copy, where every coordinate moves in even steps, as those of slices and windows do."""
    coordinates = [np.asarray(coordinate) for coordinate in at]
    rank = max(coordinate.ndim for coordinate in coordinates)
    shape, strides, origin = [1] * rank, [0] * rank, []
    for coordinate, size, stride in zip(coordinates, data.shape, data.strides, strict=True):
        steps = _even_steps(coordinate)
        if steps is None:
            return None
        origin.append(lowest := (highest := coordinate.item(0)))
        for axis, step in steps.items():
            shape[axis] = coordinate.shape[axis]
            strides[axis] += step * stride
            travel = step * (shape[axis] - 1)
            lowest, highest = lowest + min(travel, 0), highest + max(travel, 0)
        if lowest < 0 or highest >= size:
            raise ValueError(f"coordinates {lowest} to {highest} are outside an axis of size {size}")
    return as_strided(data[tuple([slice(i, None) for i in origin])], shape, strides)


def _even_steps(coordinate: Array) -> dict[int, int] | None:
    """By how much a coordinate moves along each axis that it varies on, counted from the end. None if unevenly."""
    varying = [axis for axis in range(-coordinate.ndim, 0) if coordinate.shape[axis] > 1]
    first = coordinate.item(0)
    steps = {axis: coordinate.item(math.prod(coordinate.shape[axis:][1:])) - first for axis in varying}
    if coordinate.item(-1) != first + sum(step * (coordinate.shape[axis] - 1) for axis, step in steps.items()):
        return None  # the cheap test that most uneven coordinates fail
    for axis, step in steps.items():
        along = coordinate.swapaxes(0, axis)
        if (along[1:] - along[:-1] != step).any():
            return None
    return steps


def _read_axis_by_axis(data: Array, at: Coordinates) -> Array | None:
    """Where no two coordinates vary along the same axis of the grid, each axis is a slice or a single take."""
    rank = max(np.ndim(coordinate) for coordinate in at)
    shapes = [(1,) * (rank - np.ndim(coordinate)) + np.shape(coordinate) for coordinate in at]
    varying = [(axis, size) for shape in shapes for axis, size in enumerate(shape) if size > 1]
    sizes = dict(varying)
    if len(sizes) < len(varying):
        return None

    slices, takes = [], {}
    for axis, coordinate in enumerate(at):
        run = np.ravel(coordinate)
        lowest, highest = int(run.min()), int(run.max())
        if lowest < 0 or highest >= data.shape[axis]:
            raise ValueError(f"coordinates {lowest} to {highest} are outside axis {axis} of shape {data.shape}")
        step = int(run[1] - run[0]) if run.size > 1 else 1
        if step > 0 and (run[1:] - run[:-1] == step).all():
            slices.append(slice(lowest, highest + 1, step))
        else:
            slices.append(slice(lowest, highest + 1))
            takes[axis] = run - lowest

    values = data[tuple(slices)]
    copies_whole_view = len(takes) > 1 or (takes and not values.flags.c_contiguous)
    if copies_whole_view and values.size > 4 * math.prod(sizes.values()):
        return None
    for axis in sorted(takes, key=lambda axis: (takes[axis].size > values.shape[axis], -axis)):
        values = values.take(takes[axis], axis)
    in_grid_order = values.reshape(list(sizes.values())).transpose(np.argsort(list(sizes)))
    return in_grid_order.reshape([sizes.get(axis, 1) for axis in range(rank)])
