"""Reductions over axes, and the running sum."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ..core import reductions
from ..core.data_types import Values
from ..core.definition import Definition, Scan
from ..core.location import Location, replace, replace_each
from ..core.reductions import Reduction, Term
from ..core.rules import require
from ..core.tensor import Tensor
from .checks import check_axes, check_axis
from .registry import operator_with
from .traits import Kind, Traits, all_axes

_REDUCTION = Traits(defaults={"axes": all_axes})

Combine = Callable[[Sequence[int], Term], Reduction]


def _reduce(
    input: Tensor, axes: Sequence[int], keep_dimensions: bool, combine: Combine, data_type: str | None = None
) -> Definition:
    """`combine(extent, x)` folds the values `x(k)` that belong to one output location."""
    check_axes(axes, input)
    reduced = sorted(axes)
    kept = [axis for axis in range(input.rank) if keep_dimensions or axis not in reduced]
    extent = [input.shape[axis] for axis in reduced]
    shape = tuple(1 if axis in reduced else input.shape[axis] for axis in kept)

    def element(at: Location) -> Reduction:
        origin = replace_each([0] * input.rank, kept, at)
        return combine(extent, lambda k: input[replace_each(origin, reduced, k)])

    return Definition(data_type or input.data_type, shape, element, math.prod(extent))


@operator_with(_REDUCTION)
def reduce_sum(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """The sum. Integers wrap around."""
    return _reduce(input, axes, keep_dimensions, reductions.Sum)


@operator_with(_REDUCTION)
def reduce_mean(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """The arithmetic mean."""
    return _reduce(input, axes, keep_dimensions, lambda extent, x: reductions.Sum(extent, x, divisor=math.prod(extent)))


@operator_with(_REDUCTION)
def reduce_l1(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """The sum of magnitudes."""
    return _reduce(input, axes, keep_dimensions, lambda extent, x: reductions.Sum(extent, lambda k: np.abs(x(k))))


@operator_with(_REDUCTION)
def reduce_l2(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """The square root of the sum of squares."""
    return _reduce(input, axes, keep_dimensions, reductions.Norm)


@operator_with(_REDUCTION)
def reduce_sum_square(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """The sum of squares."""
    return _reduce(input, axes, keep_dimensions, lambda extent, x: reductions.Dot(extent, x, x))


@operator_with(_REDUCTION)
def reduce_log_sum(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """The logarithm of the sum."""
    return _reduce(input, axes, keep_dimensions, reductions.LogSum)


@operator_with(_REDUCTION)
def reduce_log_sum_exp(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """The logarithm of the sum of exponentials."""
    return _reduce(input, axes, keep_dimensions, reductions.LogSumExp)


@operator_with(_REDUCTION)
def reduce_product(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """The product. Integers wrap around."""
    return _reduce(input, axes, keep_dimensions, reductions.Product)


@operator_with(_REDUCTION)
def reduce_max(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """The largest value. NaN wins."""
    return _reduce(input, axes, keep_dimensions, reductions.Largest)


@operator_with(_REDUCTION)
def reduce_min(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """The smallest value. NaN wins."""
    return _reduce(input, axes, keep_dimensions, reductions.Smallest)


@operator_with(_REDUCTION)
def reduce_all(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """1 where every value is non-zero."""
    return _reduce(input, axes, keep_dimensions, lambda extent, x: reductions.Smallest(extent, lambda k: x(k) != 0))


@operator_with(_REDUCTION)
def reduce_any(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """1 where some value is non-zero."""
    return _reduce(input, axes, keep_dimensions, lambda extent, x: reductions.Largest(extent, lambda k: x(k) != 0))


@operator_with(Traits(kind=Kind.POSITION))
def arg_max(input: Tensor, axis: int, *, keep_dimensions: bool = False, output_data_type: str = "int32") -> Definition:
    """The index of the first largest value along an axis, or of the first NaN."""
    return _index_of(reductions.IndexOfLargest, input, axis, keep_dimensions, output_data_type)


@operator_with(Traits(kind=Kind.POSITION))
def arg_min(input: Tensor, axis: int, *, keep_dimensions: bool = False, output_data_type: str = "int32") -> Definition:
    """The index of the first smallest value along an axis, or of the first NaN."""
    return _index_of(reductions.IndexOfSmallest, input, axis, keep_dimensions, output_data_type)


def _index_of(extreme: Combine, input: Tensor, axis: int, keep_dimensions: bool, data_type: str) -> Definition:
    check_axis(axis, input)
    message = f"outputDataType is {data_type}, but must be int32 or int64"
    require(data_type in ("int32", "int64"), "outputDataType.allowed", message)
    return _reduce(input, [axis], keep_dimensions, extreme, data_type)


@operator_with(Traits(reduces_axis=True))
def cumulative_sum(input: Tensor, axis: int, *, exclusive: bool = False, reversed: bool = False) -> Scan:
    """The running sum along an axis: from its end if reversed, and without the current value if exclusive."""
    check_axis(axis, input)
    lag = (1 if reversed else -1) if exclusive else 0

    def term(at: Location) -> Values:
        return input.padded(replace(at, axis, at[axis] + lag), 0)

    return Scan(input.data_type, input.shape, term, axis, from_end=reversed)
