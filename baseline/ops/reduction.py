"""Reductions over axes, and the running sum."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ..core.data_types import Values, wide
from ..core.definition import Definition, Scan
from ..core.fold import Term, max_over, min_over, sum_over
from ..core.location import Accuracy, Coordinates, Location, locate, replace, replace_each
from ..core.precise import log_sum_exp_over, product_over
from ..core.rules import require
from ..core.tensor import Tensor
from .checks import check_axes, check_axis
from .registry import operator_with
from .traits import Kind, Traits, all_axes

_REDUCTION = Traits(defaults={"axes": all_axes})

Fold = Callable[[Location, Sequence[int], Term], Values]


def _reduce(
    input: Tensor, axes: Sequence[int], keep_dimensions: bool, fold: Fold, data_type: str | None = None
) -> Definition:
    """`fold(at, extent, x)` combines the values `x(k)` that belong to the output location `at`."""
    check_axes(axes, input)
    reduced = sorted(axes)
    kept = [axis for axis in range(input.rank) if keep_dimensions or axis not in reduced]
    extent = [input.shape[axis] for axis in reduced]
    shape = tuple(1 if axis in reduced else input.shape[axis] for axis in kept)

    def element(at: Location) -> Values:
        origin = replace_each([0] * input.rank, kept, at)
        return fold(at, extent, lambda k: input[replace_each(origin, reduced, k)])

    return Definition(data_type or input.data_type, shape, element, math.prod(extent), is_reduction=True)


def mean_over(at: Location, extent: Sequence[int], x: Term) -> Values:
    return sum_over(at, extent, x) / math.prod(extent)


def _sum_of_squares(at: Location, extent: Sequence[int], x: Term) -> Values:
    return sum_over(at, extent, lambda k: np.square(wide(x(k))))


def _log_of_sum(at: Location, extent: Sequence[int], x: Term) -> Values:
    nearest = locate(at, at.grid, Accuracy.NEAREST)
    excess = sum_over(nearest, extent, x, plus=-1.0)  # near 1, the logarithm depends on bits that the sum rounds off
    return np.where(np.abs(excess) < 0.5, np.log1p(excess), np.log(sum_over(nearest, extent, x)))


@operator_with(_REDUCTION)
def reduce_sum(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """The sum. Integers wrap around."""
    return _reduce(input, axes, keep_dimensions, sum_over)


@operator_with(_REDUCTION)
def reduce_mean(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """The arithmetic mean."""
    return _reduce(input, axes, keep_dimensions, mean_over)


@operator_with(_REDUCTION)
def reduce_l1(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """The sum of magnitudes."""
    return _reduce(input, axes, keep_dimensions, lambda at, extent, x: sum_over(at, extent, lambda k: np.abs(x(k))))


@operator_with(_REDUCTION)
def reduce_l2(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """The square root of the sum of squares."""
    return _reduce(input, axes, keep_dimensions, lambda at, extent, x: np.sqrt(_sum_of_squares(at, extent, x)))


@operator_with(_REDUCTION)
def reduce_sum_square(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """The sum of squares."""
    return _reduce(input, axes, keep_dimensions, _sum_of_squares)


@operator_with(_REDUCTION)
def reduce_log_sum(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """The logarithm of the sum."""
    return _reduce(input, axes, keep_dimensions, _log_of_sum)


@operator_with(_REDUCTION)
def reduce_log_sum_exp(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """The logarithm of the sum of exponentials."""
    return _reduce(input, axes, keep_dimensions, log_sum_exp_over)


@operator_with(_REDUCTION)
def reduce_product(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """The product. Integers wrap around."""
    return _reduce(input, axes, keep_dimensions, product_over)


@operator_with(_REDUCTION)
def reduce_max(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """The largest value. NaN wins."""
    return _reduce(input, axes, keep_dimensions, max_over)


@operator_with(_REDUCTION)
def reduce_min(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """The smallest value. NaN wins."""
    return _reduce(input, axes, keep_dimensions, min_over)


@operator_with(_REDUCTION)
def reduce_all(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """1 where every value is non-zero."""
    return _reduce(input, axes, keep_dimensions, lambda at, extent, x: min_over(at, extent, x) != 0)


@operator_with(_REDUCTION)
def reduce_any(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """1 where some value is non-zero."""
    return _reduce(input, axes, keep_dimensions, lambda at, extent, x: max_over(at, extent, x) != 0)


@operator_with(Traits(kind=Kind.POSITION))
def arg_max(input: Tensor, axis: int, *, keep_dimensions: bool = False, output_data_type: str = "int32") -> Definition:
    """The index of the first largest value along an axis, or of the first NaN."""
    return _index_of(max_over, input, axis, keep_dimensions, output_data_type)


@operator_with(Traits(kind=Kind.POSITION))
def arg_min(input: Tensor, axis: int, *, keep_dimensions: bool = False, output_data_type: str = "int32") -> Definition:
    """The index of the first smallest value along an axis, or of the first NaN."""
    return _index_of(min_over, input, axis, keep_dimensions, output_data_type)


def _index_of(extreme: Fold, input: Tensor, axis: int, keep_dimensions: bool, data_type: str) -> Definition:
    check_axis(axis, input)
    message = f"outputDataType is {data_type}, but must be int32 or int64"
    require(data_type in ("int32", "int64"), "outputDataType.allowed", message)
    length = input.shape[axis]

    def first_index(at: Location, extent: Sequence[int], x: Term) -> Values:
        best = extreme(at, extent, x)
        return min_over(at, extent, lambda k: np.where(((value := x(k)) == best) | np.isnan(value), k[0], length))

    return _reduce(input, [axis], keep_dimensions, first_index, data_type)


@operator_with(Traits(folds_axis=True))
def cumulative_sum(input: Tensor, axis: int, *, exclusive: bool = False, reversed: bool = False) -> Scan:
    """The running sum along an axis: from its end if reversed, and without the current value if exclusive."""
    check_axis(axis, input)
    lag = (1 if reversed else -1) if exclusive else 0

    def term(at: Coordinates) -> Values:
        return input.padded(replace(at, axis, at[axis] + lag), 0)

    return Scan(input.data_type, input.shape, term, axis, from_end=reversed)
