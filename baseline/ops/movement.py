"""Operators that copy elements and do no arithmetic on them."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import accumulate

import numpy as np

from ..core.data_types import Values, cast_number
from ..core.definition import Definition, Placement
from ..core.location import Location, index_from_location, replace, replace_each
from ..core.rules import require
from ..core.tensor import Tensor
from ..support.integers import ceil_div
from .checks import check_axes, check_axis, check_broadcasts_to, check_length, check_positive, check_positive_list
from .registry import operator_with
from .signature import MAX_TENSOR_COUNT
from .traits import FOUR_BIT, Kind, Traits, all_axes

_MOVEMENT = Traits(kind=Kind.MOVEMENT)


@operator_with(_MOVEMENT)
def identity(input: Tensor) -> Definition:
    """Copy the input.

        output[i] = input[i]

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.identity([1, 2]).tolist()
    [1, 2]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-unary
    """
    return Definition(input.data_type, input.shape, lambda at: input[at])


@operator_with(
    Traits(
        kind=Kind.MOVEMENT,
        per_axis=("starts", "sizes", "strides"),
        defaults={"strides": lambda call: (1,) * call["input"].rank},
    )
)
def slice_(input: Tensor, starts: Sequence[int], sizes: Sequence[int], *, strides: Sequence[int]) -> Definition:
    """Take a rectangular part of the input, optionally with strides.

        output[i0, i1, ...] = input[starts[0] + i0 * strides[0], starts[1] + i1 * strides[1], ...]

    `sizes` counts input elements, including those that a stride skips. Strides are 1 by default.

    Shapes: each list has an item for each axis of the input. Axis d of the output has size ceil(sizes[d] /
    strides[d]).

    >>> baseline.slice([0, 1, 2, 3, 4, 5], [1], [5], strides=[2]).tolist()
    [1, 3, 5]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-slice
    """
    check_length("starts", starts, input.rank)
    check_length("sizes", sizes, input.rank)
    check_positive("sizes", sizes)
    check_positive_list("strides", strides, input.rank)
    require(
        all(start + size <= limit for start, size, limit in zip(starts, sizes, input.shape)),
        "in-bounds",
        f"starts {list(starts)} plus sizes {list(sizes)} must not exceed the input's shape {list(input.shape)}",
    )
    shape = tuple(ceil_div(size, step) for size, step in zip(sizes, strides))

    def element(at: Location) -> Values:
        return input[tuple(start + i * step for start, i, step in zip(starts, at, strides))]

    return Definition(input.data_type, shape, element)


@operator_with(_MOVEMENT)
def split(input: Tensor, splits: int | Sequence[int], *, axis: int = 0) -> list[Definition]:
    """Split the input along one axis, and return the list of parts.

        outputs[p][*before, j, *after] = input[*before, (total size of the parts before p) + j, *after]

    `splits` is the number of equal parts, or the list of their sizes.

    Shapes: each part has the input's shape, except on `axis`.

    >>> [part.tolist() for part in baseline.split([1, 2, 3], [1, 2])]
    [[1], [2, 3]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-split
    """
    check_axis(axis, input)
    length = input.shape[axis]
    _check_tensor_count("splits", splits if isinstance(splits, int) else len(splits))
    if isinstance(splits, int):
        require(length % splits == 0, "splits.divide", f"splits is {splits}, which does not divide {length}")
        splits = [length // splits] * splits
    else:
        check_positive("splits", splits)
        require(sum(splits) == length, "splits.sum", f"splits is {list(splits)}, which must add up to {length}")

    def part(start: int, size: int) -> Definition:
        return Definition(
            input.data_type, replace(input.shape, axis, size), lambda at: input[_shifted(axis, start, at)]
        )

    return [part(start, size) for start, size in zip(accumulate(splits, initial=0), splits)]


@operator_with(Traits(kind=Kind.MOVEMENT, extension_types={"inputs": FOUR_BIT, "output": FOUR_BIT}))
def concat(inputs: Sequence[Tensor], axis: int) -> Placement:
    """Join tensors along one axis.

        output[*before, (total size of the inputs before p) + j, *after] = inputs[p][*before, j, *after]

    Shapes: the inputs have the same shape except on `axis`, where the output has the sum of their sizes.

    >>> baseline.concat([[[1], [2]], [[3, 4], [5, 6]]], 1).tolist()
    [[1, 3, 4], [2, 5, 6]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-concat
    """
    _check_tensor_count("inputs", len(inputs))
    first = inputs[0]
    check_axis(axis, first)
    for i, other in enumerate(inputs[1:], 1):
        message = f"inputs[{i}] is {other.data_type} {list(other.shape)}, but inputs[0] is "
        message += f"{first.data_type} {list(first.shape)}; they may differ only in the size of axis {axis}"
        require(other.data_type == first.data_type, "inputs.same-data-type", message)
        require(other.rank == first.rank, "inputs.same-rank", message)
        sizes = zip(replace(other.shape, axis, 0), replace(first.shape, axis, 0))
        require(all(a == b for a, b in sizes), "inputs.same-shape", message)
    starts = list(accumulate((input.shape[axis] for input in inputs), initial=0))
    moves = [(input, partial(_shifted, axis, start)) for input, start in zip(inputs, starts)]
    return Placement(first.data_type, replace(first.shape, axis, starts[-1]), moves)


def _shifted(axis: int, distance: int, at: Location) -> Location:
    return replace(at, axis, at[axis] + distance)


def _check_tensor_count(name: str, count: int) -> None:
    message = f"{name} gives {count} tensors, but must give from 1 to {MAX_TENSOR_COUNT}"
    require(1 <= count <= MAX_TENSOR_COUNT, f"{name}.count", message)


@operator_with(_MOVEMENT)
def expand(input: Tensor, new_shape: Sequence[int]) -> Definition:
    """Broadcast the input to a larger shape.

        output[*leading, *i] = input[*i, but with 0 on each axis where the input has size 1]

    Shapes: the output has `new_shape`. Counted from the last axis, each size of the input is the same or 1.

    >>> baseline.expand([1, 2], [2, 2]).tolist()
    [[1, 2], [1, 2]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-expand
    """
    check_broadcasts_to("input", input, new_shape)
    return Definition(input.data_type, tuple(new_shape), input.broadcast)


@operator_with(Traits(kind=Kind.MOVEMENT, extension_types={"input": FOUR_BIT}))
def reshape(input: Tensor, new_shape: Sequence[int]) -> Definition:
    """Give the input another shape, keeping its elements in row-major order.

        output.flat[k] = input.flat[k]

    Shapes: the output has `new_shape`, which must have as many elements as the input.

    >>> baseline.reshape([1, 2, 3, 4], [2, 2]).tolist()
    [[1, 2], [3, 4]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-reshape-method
    """
    count = math.prod(input.shape)
    message = f"newShape is {list(new_shape)}, but must hold the input's {count} elements"
    require(math.prod(new_shape) == count, "same-count", message)

    def element(at: Location) -> Values:
        return input.at_index(index_from_location(at, new_shape))

    return Definition(input.data_type, tuple(new_shape), element)


@operator_with(Traits(kind=Kind.MOVEMENT, defaults={"permutation": lambda call: all_axes(call)[::-1]}))
def transpose(input: Tensor, *, permutation: Sequence[int]) -> Definition:
    """Reorder the axes of the input. By default they are reversed.

        output[i[permutation[0]], i[permutation[1]], ...] = input[i[0], i[1], ...]

    Shapes: axis d of the output has the size of axis permutation[d] of the input.

    >>> baseline.transpose([[[1, 2], [3, 4]]], permutation=[2, 0, 1]).tolist()
    [[[1, 3]], [[2, 4]]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-transpose
    """
    check_length("permutation", permutation, input.rank)
    check_axes(permutation, input, "permutation")
    shape = tuple(input.shape[axis] for axis in permutation)
    return Definition(input.data_type, shape, lambda at: input[replace_each(at, permutation, at)])


@operator_with(Traits(kind=Kind.MOVEMENT, defaults={"axes": all_axes}))
def reverse(input: Tensor, *, axes: Sequence[int]) -> Definition:
    """Reverse the order of the elements along `axes`, which by default are all axes.

        output[*i] = input[*i, but with input.shape[d] - 1 - i[d] on each axis d of `axes`]

    Shapes: `input` has any shape, and the output has the same.

    >>> baseline.reverse([[1, 2], [3, 4]], axes=[1]).tolist()
    [[2, 1], [4, 3]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-reverse-method
    """
    check_axes(axes, input)

    def element(at: Location) -> Values:
        return input[replace_each(at, axes, [input.shape[axis] - 1 - at[axis] for axis in axes])]

    return Definition(input.data_type, input.shape, element)


@operator_with(Traits(kind=Kind.MOVEMENT, per_axis=("repetitions",)))
def tile(input: Tensor, repetitions: Sequence[int]) -> Definition:
    """Repeat the whole input along each axis.

        output[i0, i1, ...] = input[i0 % input.shape[0], i1 % input.shape[1], ...]

    Shapes: axis d of the output has size input.shape[d] * repetitions[d].

    >>> baseline.tile([1, 2], [2]).tolist()
    [1, 2, 1, 2]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-tile
    """
    check_length("repetitions", repetitions, input.rank)
    shape = tuple(size * times for size, times in zip(input.shape, repetitions))
    check_positive("repetitions", repetitions)
    return Definition(input.data_type, shape, lambda at: input[tuple(i % n for i, n in zip(at, input.shape))])


@operator_with(Traits(kind=Kind.MOVEMENT, per_axis=("beginningPadding", "endingPadding")))
def pad(
    input: Tensor,
    beginning_padding: Sequence[int],
    ending_padding: Sequence[int],
    *,
    mode: str = "constant",
    value: float = 0,
) -> Definition:
    """Add elements before and after each axis of the input.

        output[i0, i1, ...] = input[i0 - beginning_padding[0], i1 - beginning_padding[1], ...]

    Outside the input, mode "constant" gives `value`, "edge" gives the nearest element, and "reflection" mirrors the
    input without repeating its edge.

    Shapes: axis d of the output has size beginning_padding[d] + input.shape[d] + ending_padding[d].

    >>> baseline.pad([1, 2, 3], [2], [1], mode="reflection").tolist()
    [3, 2, 1, 2, 3, 2]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-pad
    """
    for name, padding in (("beginningPadding", beginning_padding), ("endingPadding", ending_padding)):
        check_length(name, padding, input.rank)
        require(
            mode != "reflection" or all(amount < size for amount, size in zip(padding, input.shape)),
            f"{name}.reflectable",
            f"{name} is {list(padding)}, but must be below the shape {list(input.shape)} to be reflected",
        )
    shape = tuple(map(sum, zip(beginning_padding, input.shape, ending_padding)))
    fill = cast_number(value, input.data_type)

    def element(at: Location) -> Values:
        source = tuple(i - before for i, before in zip(at, beginning_padding))
        if mode == "edge":
            return input[tuple(np.minimum(np.maximum(i, 0), n - 1) for i, n in zip(source, input.shape))]
        if mode == "reflection":
            return input[tuple(n - 1 - abs(n - 1 - abs(i)) for i, n in zip(source, input.shape))]
        return input.padded(source, fill)

    return Definition(input.data_type, shape, element)


@operator_with(_MOVEMENT)
def triangular(input: Tensor, *, upper: bool = True, diagonal: int = 0) -> Definition:
    """Keep the upper or lower triangle of each matrix, and set the other elements to zero.

        output[..., m, n] = input[..., m, n] if (n - m >= diagonal if upper else n - m <= diagonal) else 0

    Shapes: `input` is [..., M, N], and the output has the same shape.

    >>> baseline.triangular([[1, 2], [3, 4]], upper=False).tolist()
    [[1, 0], [3, 4]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-triangular
    """

    def element(at: Location) -> Values:
        *_, row, column = at
        kept = column - row >= diagonal if upper else column - row <= diagonal
        return np.where(kept, input[at], 0)

    return Definition(input.data_type, input.shape, element)
