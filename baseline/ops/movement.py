"""Operators that move data and compute nothing."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import accumulate

import numpy as np

from ..core.data_types import Values, cast_number
from ..core.definition import Definition, Placement
from ..core.functions import select
from ..core.location import Location, index_from_location, replace, replace_each
from ..core.rules import require
from ..core.tensor import Tensor
from .checks import check_axes, check_axis, check_broadcasts_to, check_length, check_positive, check_positive_list
from .registry import operator_with
from .signature import MAX_TENSOR_COUNT
from .traits import FOUR_BIT, Kind, Traits, all_axes

_MOVES = Traits(kind=Kind.MOVEMENT)


@operator_with(_MOVES)
def identity(input: Tensor) -> Definition:
    """A copy of the input."""
    return Definition(input.data_type, input.shape, lambda at: input[at])


@operator_with(
    Traits(
        kind=Kind.MOVEMENT,
        per_axis=("starts", "sizes", "strides"),
        defaults={"strides": lambda call: (1,) * call["input"].rank},
    )
)
def slice_(input: Tensor, starts: Sequence[int], sizes: Sequence[int], *, strides: Sequence[int]) -> Definition:
    """Every stride-th element of the box at `starts` that spans `sizes` input elements."""
    check_length("starts", starts, input.rank)
    check_length("sizes", sizes, input.rank)
    check_positive("sizes", sizes)
    check_positive_list("strides", strides, input.rank)
    require(
        all(start + size <= limit for start, size, limit in zip(starts, sizes, input.shape)),
        "in-bounds",
        f"starts {list(starts)} plus sizes {list(sizes)} must not exceed the input's shape {list(input.shape)}",
    )
    shape = tuple(-(-size // step) for size, step in zip(sizes, strides))

    def element(at: Location) -> Values:
        return input[tuple(start + i * step for start, i, step in zip(starts, at, strides))]

    return Definition(input.data_type, shape, element)


@operator_with(_MOVES)
def split(input: Tensor, splits: int | Sequence[int], *, axis: int = 0) -> list[Definition]:
    """Cut along an axis into that many equal parts, or into parts of the listed sizes."""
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
    """Join tensors along an axis."""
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


@operator_with(_MOVES)
def expand(input: Tensor, new_shape: Sequence[int]) -> Definition:
    """Broadcast to a larger shape."""
    check_broadcasts_to("input", input, new_shape)
    return Definition(input.data_type, tuple(new_shape), input.broadcast)


@operator_with(Traits(kind=Kind.MOVEMENT, extension_types={"input": FOUR_BIT}))
def reshape(input: Tensor, new_shape: Sequence[int]) -> Definition:
    """The same elements in row-major order, under another shape."""
    count = math.prod(input.shape)
    message = f"newShape is {list(new_shape)}, but must hold the input's {count} elements"
    require(math.prod(new_shape) == count, "same-count", message)

    def element(at: Location) -> Values:
        return input.at_index(index_from_location(at, new_shape))

    return Definition(input.data_type, tuple(new_shape), element)


@operator_with(Traits(kind=Kind.MOVEMENT, defaults={"permutation": lambda call: all_axes(call)[::-1]}))
def transpose(input: Tensor, *, permutation: Sequence[int]) -> Definition:
    """Axis i of the output is axis permutation[i] of the input. The default reverses the axes."""
    check_length("permutation", permutation, input.rank)
    check_axes(permutation, input, "permutation")
    shape = tuple(input.shape[axis] for axis in permutation)
    return Definition(input.data_type, shape, lambda at: input[replace_each(at, permutation, at)])


@operator_with(Traits(kind=Kind.MOVEMENT, defaults={"axes": all_axes}))
def reverse(input: Tensor, *, axes: Sequence[int]) -> Definition:
    """Reverse the order along the given axes, by default all."""
    check_axes(axes, input)

    def element(at: Location) -> Values:
        return input[replace_each(at, axes, [input.shape[axis] - 1 - at[axis] for axis in axes])]

    return Definition(input.data_type, input.shape, element)


@operator_with(Traits(kind=Kind.MOVEMENT, per_axis=("repetitions",)))
def tile(input: Tensor, repetitions: Sequence[int]) -> Definition:
    """Repeat the whole tensor along each axis."""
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
    """Extend each axis with a constant, with its edge, or with its reflection about the edge."""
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


@operator_with(_MOVES)
def triangular(input: Tensor, *, upper: bool = True, diagonal: int = 0) -> Definition:
    """Keep one side of a diagonal of each matrix, with the diagonal itself, and zero the rest."""

    def element(at: Location) -> Values:
        *_, row, column = at
        kept = column - row >= diagonal if upper else column - row <= diagonal
        return select(kept, input[at], 0)

    return Definition(input.data_type, input.shape, element)
