"""Gather and scatter."""

from functools import partial

import numpy as np

from ..core.data_types import Shape, Values
from ..core.definition import Definition, Placement
from ..core.location import Location, replace
from ..core.rules import require
from ..core.tensor import Tensor
from .checks import check_axis, check_shape
from .registry import operator_with
from .traits import Kind, Traits


def check_index(name: str, index: Values, at: Location, lowest: int, size: int) -> None:
    if index.min() < lowest or index.max() >= size:
        outside, *arrays = np.broadcast_arrays((index < lowest) | (index >= size), index, *at)
        value, *location = (int(array.flat[outside.argmax()]) for array in arrays)
        raise IndexError(f"{name}{location} is {value}, outside the range [{lowest}, {size})")


def _coordinate(indices: Tensor, at: Location, size: int, out_of_bounds: str) -> Values:
    """The index stored at a location, as a coordinate on an axis of `size` elements."""
    index = np.asarray(indices[at], np.int64)
    if out_of_bounds == "clamp":
        index = np.minimum(np.maximum(index, -size), size - 1)
    else:
        check_index("indices", index, at, -size, size)
    return index + size * (index < 0)


@operator_with(Traits(kind=Kind.MOVEMENT))
def gather(input: Tensor, indices: Tensor, *, axis: int = 0, out_of_bounds: str = "raise") -> Definition:
    """Pick whole slices along an axis. The shape of `indices` takes that axis's place."""
    check_axis(axis, input)

    def element(at: Location) -> Values:
        before, in_indices, after = at[:axis], at[axis : axis + indices.rank], at[axis + indices.rank :]
        picked = _coordinate(indices, in_indices, input.shape[axis], out_of_bounds)
        return input[(*before, picked, *after)]

    return Definition(input.data_type, input.shape[:axis] + indices.shape + input.shape[axis + 1 :], element)


@operator_with(Traits(kind=Kind.MOVEMENT))
def gather_elements(input: Tensor, indices: Tensor, *, axis: int = 0, out_of_bounds: str = "raise") -> Definition:
    """Pick single elements: each index replaces its own location's coordinate on one axis."""
    _check_element_indices(input, indices, axis)
    source = partial(_element_target, input, indices, axis, out_of_bounds)
    return Definition(input.data_type, indices.shape, lambda at: input[source(at)])


@operator_with(Traits(kind=Kind.MOVEMENT))
def scatter_elements(
    input: Tensor, indices: Tensor, updates: Tensor, *, axis: int = 0, out_of_bounds: str = "raise"
) -> Placement:
    """The input with single elements replaced, at the locations that gather_elements would read."""
    _check_element_indices(input, indices, axis)
    check_shape("updates", updates, indices.shape)
    destination = partial(_element_target, input, indices, axis, out_of_bounds)
    return Placement(input.data_type, input.shape, [(input, lambda at: at), (updates, destination)])


def _check_element_indices(input: Tensor, indices: Tensor, axis: int) -> None:
    check_axis(axis, input)
    check_shape("indices", indices, replace(input.shape, axis, indices.shape[axis]))


def _element_target(input: Tensor, indices: Tensor, axis: int, out_of_bounds: str, at: Location) -> Location:
    return replace(at, axis, _coordinate(indices, at, input.shape[axis], out_of_bounds))


@operator_with(Traits(kind=Kind.MOVEMENT, indexes_leading_axes=True))
def gather_nd(input: Tensor, indices: Tensor, *, out_of_bounds: str = "raise") -> Definition:
    """Pick slices: each row of `indices` holds coordinates on the input's leading axes."""
    source = partial(_slice_target, input, indices, out_of_bounds)
    return Definition(input.data_type, _slices_shape(input, indices), lambda at: input[source(at)])


@operator_with(Traits(kind=Kind.MOVEMENT, indexes_leading_axes=True))
def scatter_nd(input: Tensor, indices: Tensor, updates: Tensor, *, out_of_bounds: str = "raise") -> Placement:
    """The input with slices replaced, at the locations that gather_nd would read."""
    check_shape("updates", updates, _slices_shape(input, indices))
    destination = partial(_slice_target, input, indices, out_of_bounds)
    return Placement(input.data_type, input.shape, [(input, lambda at: at), (updates, destination)])


def _slices_shape(input: Tensor, indices: Tensor) -> Shape:
    depth = indices.shape[-1]
    message = f"indices has rows of {depth} coordinates, but the input's rank is {input.rank}"
    require(depth <= input.rank, "indices.depth", message)
    return indices.shape[:-1] + input.shape[depth:]


def _slice_target(input: Tensor, indices: Tensor, out_of_bounds: str, at: Location) -> Location:
    row, within = at[: indices.rank - 1], at[indices.rank - 1 :]
    leading = (_coordinate(indices, (*row, i), input.shape[i], out_of_bounds) for i in range(indices.shape[-1]))
    return (*leading, *within)
