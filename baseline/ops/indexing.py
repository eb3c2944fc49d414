"""Gather and scatter operators."""

from functools import partial

import numpy as np

from ..core.data_types import Shape, Values
from ..core.definition import Definition, Placement
from ..core.location import Location, first_where, replace
from ..core.rules import require
from ..core.tensor import Tensor
from .checks import check_axis, check_shape
from .registry import operator_with
from .traits import Kind, Traits


def check_index(name: str, index: Values, at: Location, lowest: int, size: int) -> None:
    """Raise `IndexError` unless lowest <= index < size. `at` is the index's location in the operand `name`."""
    outside = (index < lowest) | (index >= size)
    if outside.any():
        value, *location = first_where(outside, index, *at)
        raise IndexError(f"{name}{location} is {value}, outside the range [{lowest}, {size})")


def _coordinate(indices: Tensor, at: Location, size: int, out_of_bounds: str) -> Values:
    """Return the index stored at a location, as a coordinate on an axis of `size` elements."""
    index = np.asarray(indices[at], np.int64)
    if out_of_bounds == "clamp":
        index = np.clip(index, -size, size - 1)
    else:
        check_index("indices", index, at, -size, size)
    return index + size * (index < 0)  # a negative index counts from the end


@operator_with(Traits(kind=Kind.MOVEMENT))
def gather(input: Tensor, indices: Tensor, *, axis: int = 0, out_of_bounds: str = "raise") -> Definition:
    """Pick slices of the input along one axis.

        output[*before, *j, *after] = input[*before, indices[*j], *after], where `before` has `axis` coordinates

    A negative index counts from the end. One that is out of range raises `IndexError`, or with
    `out_of_bounds="clamp"` is clamped.

    Shapes: the output has the input's shape, with the shape of `indices` in place of `axis`.

    >>> baseline.gather([[1, 2, 3], [4, 5, 6]], [-1, 0], axis=1).tolist()
    [[3, 1], [6, 4]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-gather
    """
    check_axis(axis, input)

    def element(at: Location) -> Values:
        before, in_indices, after = at[:axis], at[axis : axis + indices.rank], at[axis + indices.rank :]
        picked = _coordinate(indices, in_indices, input.shape[axis], out_of_bounds)
        return input[(*before, picked, *after)]

    return Definition(input.data_type, input.shape[:axis] + indices.shape + input.shape[axis + 1 :], element)


@operator_with(Traits(kind=Kind.MOVEMENT))
def gather_elements(input: Tensor, indices: Tensor, *, axis: int = 0, out_of_bounds: str = "raise") -> Definition:
    """Pick single elements of the input along one axis.

        output[*i] = input[*i, but with indices[*i] as the coordinate on `axis`]

    A negative index counts from the end. One that is out of range raises `IndexError`, or with
    `out_of_bounds="clamp"` is clamped.

    Shapes: `indices` has the input's shape, except on `axis`. The output has the shape of `indices`.

    >>> baseline.gather_elements([[1, 2, 3], [4, 5, 6]], [[2], [0]], axis=1).tolist()
    [[3], [4]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-gatherelements
    """
    _check_element_indices(input, indices, axis)
    source = partial(_element_target, input, indices, axis, out_of_bounds)
    return Definition(input.data_type, indices.shape, lambda at: input[source(at)])


@operator_with(Traits(kind=Kind.MOVEMENT))
def scatter_elements(
    input: Tensor, indices: Tensor, updates: Tensor, *, axis: int = 0, out_of_bounds: str = "raise"
) -> Placement:
    """Copy the input, and replace single elements along one axis by `updates`.

        output[*i, but with indices[*i] as the coordinate on `axis`] = updates[*i]

    A negative index counts from the end. One that is out of range raises `IndexError`, or with
    `out_of_bounds="clamp"` is clamped. If several updates go to one element, the last in row-major order stays.

    Shapes: `indices` and `updates` have the same shape, which is the input's except on `axis`. The output has the
    input's shape.

    >>> baseline.scatter_elements([[1, 2, 3], [4, 5, 6]], [[2], [0]], [[30], [40]], axis=1).tolist()
    [[1, 2, 30], [40, 5, 6]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-scatterelements
    """
    _check_element_indices(input, indices, axis)
    check_shape("updates", updates, indices.shape)
    destination = partial(_element_target, input, indices, axis, out_of_bounds)
    return Placement(input.data_type, input.shape, [(input, lambda at: at), (updates, destination)])


def _check_element_indices(input: Tensor, indices: Tensor, axis: int) -> None:
    check_axis(axis, input)
    check_shape("indices", indices, replace(input.shape, axis, indices.shape[axis]))


def _element_target(input: Tensor, indices: Tensor, axis: int, out_of_bounds: str, at: Location) -> Location:
    """Return the location in the input that the element of `indices` at `at` points to."""
    return replace(at, axis, _coordinate(indices, at, input.shape[axis], out_of_bounds))


@operator_with(Traits(kind=Kind.MOVEMENT, indexes_leading_axes=True))
def gather_nd(input: Tensor, indices: Tensor, *, out_of_bounds: str = "raise") -> Definition:
    """Pick elements or slices of the input by their coordinates on its leading axes.

        output[*j, *rest] = input[indices[*j, 0], ..., indices[*j, K - 1], *rest]

    A negative index counts from the end. One that is out of range raises `IndexError`, or with
    `out_of_bounds="clamp"` is clamped.

    Shapes: `indices` is [*J, K]. The output is [*J, *input.shape[K:]].

    >>> baseline.gather_nd([[1, 2], [3, 4]], [[1, 0], [0, 1]]).tolist()
    [3, 2]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-gathernd
    """
    source = partial(_slice_target, input, indices, out_of_bounds)
    return Definition(input.data_type, _slices_shape(input, indices), lambda at: input[source(at)])


@operator_with(Traits(kind=Kind.MOVEMENT, indexes_leading_axes=True))
def scatter_nd(input: Tensor, indices: Tensor, updates: Tensor, *, out_of_bounds: str = "raise") -> Placement:
    """Copy the input, and replace the elements or slices at the given leading coordinates by `updates`.

        output[indices[*j, 0], ..., indices[*j, K - 1], *rest] = updates[*j, *rest]

    A negative index counts from the end. One that is out of range raises `IndexError`, or with
    `out_of_bounds="clamp"` is clamped. If several updates go to one element, the last in row-major order stays.

    Shapes: `indices` is [*J, K], and `updates` is [*J, *input.shape[K:]]. The output has the input's shape.

    >>> baseline.scatter_nd([[1, 2], [3, 4]], [[1]], [[30, 40]]).tolist()
    [[1, 2], [30, 40]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-scatternd
    """
    check_shape("updates", updates, _slices_shape(input, indices))
    destination = partial(_slice_target, input, indices, out_of_bounds)
    return Placement(input.data_type, input.shape, [(input, lambda at: at), (updates, destination)])


def _slices_shape(input: Tensor, indices: Tensor) -> Shape:
    """Return the shape of gatherND's output, which is also that of scatterND's updates."""
    depth = indices.shape[-1]
    message = f"indices has rows of {depth} coordinates, but the input's rank is {input.rank}"
    require(depth <= input.rank, "indices.depth", message)
    return indices.shape[:-1] + input.shape[depth:]


def _slice_target(input: Tensor, indices: Tensor, out_of_bounds: str, at: Location) -> Location:
    """Return the location in the input for a location in gatherND's output or scatterND's updates."""
    row, within = at[: indices.rank - 1], at[indices.rank - 1 :]
    leading = (_coordinate(indices, (*row, i), input.shape[i], out_of_bounds) for i in range(indices.shape[-1]))
    return (*leading, *within)
