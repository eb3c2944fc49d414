"""Reductions over axes, argMin and argMax, and the running sum."""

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
    """Return the output of a reduction. `combine(extent, x)` reduces the values `x(k)` of one output location."""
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
    """Add the elements along `axes`, which by default are all axes.

        output[*kept] = sum over k of input[*kept, *k], where k runs over the coordinates on `axes`

    Integer results wrap around.

    Shapes: the output has the input's shape without `axes`, or with size 1 on them if `keep_dimensions` is set.

    >>> baseline.reduce_sum([[1, 2], [3, 4]], axes=[1]).tolist()
    [3, 7]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-reduce
    """
    return _reduce(input, axes, keep_dimensions, reductions.Sum)


@operator_with(_REDUCTION)
def reduce_mean(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """Compute the mean of the elements along `axes`, which by default are all axes.

        output[*kept] = the mean over k of input[*kept, *k], where k runs over the coordinates on `axes`

    Shapes: the output has the input's shape without `axes`, or with size 1 on them if `keep_dimensions` is set.

    >>> baseline.reduce_mean([[1.0, 2.0], [3.0, 4.0]], axes=[0], keep_dimensions=True).tolist()
    [[2.0, 3.0]]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-reduce
    """
    return _reduce(input, axes, keep_dimensions, lambda extent, x: reductions.Sum(extent, x, divisor=math.prod(extent)))


@operator_with(_REDUCTION)
def reduce_l1(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """Add the absolute values along `axes`, which by default are all axes.

        output[*kept] = sum over k of abs(input[*kept, *k]), where k runs over the coordinates on `axes`

    Integer results wrap around.

    Shapes: the output has the input's shape without `axes`, or with size 1 on them if `keep_dimensions` is set.

    >>> baseline.reduce_l1([[1, -2], [-3, 4]], axes=[1]).tolist()
    [3, 7]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-reduce
    """
    return _reduce(input, axes, keep_dimensions, lambda extent, x: reductions.Sum(extent, lambda k: np.abs(x(k))))


@operator_with(_REDUCTION)
def reduce_l2(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """Compute the Euclidean norm along `axes`, which by default are all axes.

        output[*kept] = sqrt(sum over k of input[*kept, *k] ** 2), where k runs over the coordinates on `axes`

    Shapes: the output has the input's shape without `axes`, or with size 1 on them if `keep_dimensions` is set.

    >>> baseline.reduce_l2([[3.0, 4.0], [5.0, 12.0]], axes=[1]).tolist()
    [5.0, 13.0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-reduce
    """
    return _reduce(input, axes, keep_dimensions, reductions.Norm)


@operator_with(_REDUCTION)
def reduce_sum_square(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """Add the squares of the elements along `axes`, which by default are all axes.

        output[*kept] = sum over k of input[*kept, *k] ** 2, where k runs over the coordinates on `axes`

    Integer results wrap around.

    Shapes: the output has the input's shape without `axes`, or with size 1 on them if `keep_dimensions` is set.

    >>> baseline.reduce_sum_square([[1, 2], [3, 4]], axes=[1]).tolist()
    [5, 25]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-reduce
    """
    return _reduce(input, axes, keep_dimensions, lambda extent, x: reductions.Dot(extent, x, x))


@operator_with(_REDUCTION)
def reduce_log_sum(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """Compute the natural logarithm of the sum along `axes`, which by default are all axes.

        output[*kept] = log(sum over k of input[*kept, *k]), where k runs over the coordinates on `axes`

    Shapes: the output has the input's shape without `axes`, or with size 1 on them if `keep_dimensions` is set.

    >>> baseline.reduce_log_sum([[0.25, 0.75], [1.0, 1.0]], axes=[1]).round(4).tolist()
    [0.0, 0.6931]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-reduce
    """
    return _reduce(input, axes, keep_dimensions, reductions.LogSum)


@operator_with(_REDUCTION)
def reduce_log_sum_exp(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """Compute the logarithm of the sum of exponentials along `axes`, which by default are all axes.

        output[*kept] = log(sum over k of exp(input[*kept, *k])), where k runs over the coordinates on `axes`

    Shapes: the output has the input's shape without `axes`, or with size 1 on them if `keep_dimensions` is set.

    >>> baseline.reduce_log_sum_exp([[0.0, 0.0], [1000.0, 1000.0]], axes=[1]).round(4).tolist()
    [0.6931, 1000.6931]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-reduce
    """
    return _reduce(input, axes, keep_dimensions, reductions.LogSumExp)


@operator_with(_REDUCTION)
def reduce_product(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """Multiply the elements along `axes`, which by default are all axes.

        output[*kept] = product over k of input[*kept, *k], where k runs over the coordinates on `axes`

    Integer results wrap around.

    Shapes: the output has the input's shape without `axes`, or with size 1 on them if `keep_dimensions` is set.

    >>> baseline.reduce_product([[1, 2], [3, 4]], axes=[1]).tolist()
    [2, 12]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-reduce
    """
    return _reduce(input, axes, keep_dimensions, reductions.Product)


@operator_with(_REDUCTION)
def reduce_max(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """Take the largest element along `axes`, which by default are all axes.

        output[*kept] = the maximum over k of input[*kept, *k], where k runs over the coordinates on `axes`

    The result is NaN if any of the elements is NaN.

    Shapes: the output has the input's shape without `axes`, or with size 1 on them if `keep_dimensions` is set.

    >>> baseline.reduce_max([[1, 2], [4, 3]], axes=[1]).tolist()
    [2, 4]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-reduce
    """
    return _reduce(input, axes, keep_dimensions, reductions.Largest)


@operator_with(_REDUCTION)
def reduce_min(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """Take the smallest element along `axes`, which by default are all axes.

        output[*kept] = the minimum over k of input[*kept, *k], where k runs over the coordinates on `axes`

    The result is NaN if any of the elements is NaN.

    Shapes: the output has the input's shape without `axes`, or with size 1 on them if `keep_dimensions` is set.

    >>> baseline.reduce_min([[1, 2], [4, 3]], axes=[1]).tolist()
    [1, 3]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-reduce
    """
    return _reduce(input, axes, keep_dimensions, reductions.Smallest)


@operator_with(_REDUCTION)
def reduce_all(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """Test whether all uint8 elements are non-zero along `axes`, which by default are all axes.

        output[*kept] = 1 if input[*kept, *k] != 0 for every k else 0, where k runs over the coordinates on `axes`

    Shapes: the output has the input's shape without `axes`, or with size 1 on them if `keep_dimensions` is set.

    >>> baseline.reduce_all([[1, 7], [1, 0]], axes=[1]).tolist()
    [1, 0]

    An extension, not part of WebNN. It follows TensorFlow's tf.math.reduce_all:
    https://www.tensorflow.org/api_docs/python/tf/math/reduce_all
    """
    return _reduce(input, axes, keep_dimensions, lambda extent, x: reductions.Smallest(extent, lambda k: x(k) != 0))


@operator_with(_REDUCTION)
def reduce_any(input: Tensor, *, axes: Sequence[int], keep_dimensions: bool = False) -> Definition:
    """Test whether any uint8 element is non-zero along `axes`, which by default are all axes.

        output[*kept] = 1 if input[*kept, *k] != 0 for some k else 0, where k runs over the coordinates on `axes`

    Shapes: the output has the input's shape without `axes`, or with size 1 on them if `keep_dimensions` is set.

    >>> baseline.reduce_any([[0, 7], [0, 0]], axes=[1]).tolist()
    [1, 0]

    An extension, not part of WebNN. It follows TensorFlow's tf.math.reduce_any:
    https://www.tensorflow.org/api_docs/python/tf/math/reduce_any
    """
    return _reduce(input, axes, keep_dimensions, lambda extent, x: reductions.Largest(extent, lambda k: x(k) != 0))


@operator_with(Traits(kind=Kind.POSITION))
def arg_max(input: Tensor, axis: int, *, keep_dimensions: bool = False, output_data_type: str = "int32") -> Definition:
    """Find the index of the largest element along one axis.

        output[*before, *after] = the k for which input[*before, k, *after] is largest

    A tie gives the first index, and any NaN gives the index of the first NaN. `output_data_type` is "int32" or
    "int64".

    Shapes: the output has the input's shape without `axis`, or with size 1 on it if `keep_dimensions` is set.

    >>> baseline.arg_max([[1, 9, 9], [7, 2, 3]], 1).tolist()
    [1, 0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-argminmax
    """
    return _index_of(reductions.IndexOfLargest, input, axis, keep_dimensions, output_data_type)


@operator_with(Traits(kind=Kind.POSITION))
def arg_min(input: Tensor, axis: int, *, keep_dimensions: bool = False, output_data_type: str = "int32") -> Definition:
    """Find the index of the smallest element along one axis.

        output[*before, *after] = the k for which input[*before, k, *after] is smallest

    A tie gives the first index, and any NaN gives the index of the first NaN. `output_data_type` is "int32" or
    "int64".

    Shapes: the output has the input's shape without `axis`, or with size 1 on it if `keep_dimensions` is set.

    >>> baseline.arg_min([[5, 1, 1], [7, 8, 3]], 1).tolist()
    [1, 2]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-argminmax
    """
    return _index_of(reductions.IndexOfSmallest, input, axis, keep_dimensions, output_data_type)


def _index_of(extreme: Combine, input: Tensor, axis: int, keep_dimensions: bool, data_type: str) -> Definition:
    check_axis(axis, input)
    message = f"outputDataType is {data_type}, but must be int32 or int64"
    require(data_type in ("int32", "int64"), "outputDataType.allowed", message)
    return _reduce(input, [axis], keep_dimensions, extreme, data_type)


@operator_with(Traits(reduces_axis=True))
def cumulative_sum(input: Tensor, axis: int, *, exclusive: bool = False, reversed: bool = False) -> Scan:
    """Compute the running sum along one axis.

        output[*before, j, *after] = sum over k <= j of input[*before, k, *after]

    With `reversed`, the sum is over k >= j. With `exclusive`, it leaves out k == j. Integer results wrap around.

    Shapes: `input` has any shape that includes `axis`, and the output has the same.

    >>> baseline.cumulative_sum([1, 2, 3], 0).tolist()
    [1, 3, 6]
    >>> baseline.cumulative_sum([1, 2, 3], 0, exclusive=True, reversed=True).tolist()
    [5, 3, 0]

    Spec: https://www.w3.org/TR/webnn/#api-mlgraphbuilder-cumulativesum
    """
    check_axis(axis, input)
    lag = (1 if reversed else -1) if exclusive else 0

    def term(at: Location) -> Values:
        return input.padded(replace(at, axis, at[axis] + lag), 0)

    return Scan(input.data_type, input.shape, term, axis, from_end=reversed)
