"""A recurrence's weights, cut once for the products of all its steps."""

from functools import cache, cached_property

import numpy as np

from ..data_types import Array
from ..recurrence import Projection
from . import sums
from .close_products import Cuts, Way, add_closely
from .contraction import Products
from .exact import CloseSum
from .total import Total
from .views import doubles, peak
from .weight_cuts import cut_weights, few_columns, fineness_of, runs_of

_MAX_AT_ONCE = 1 << 20  # weights; cutting them may take several copies
_FEW_USES = 3  # samples times steps


class _Rows(Way):
    """A contraction of [sample, term] with [row, term]."""

    def __init__(self, terms: int) -> None:
        self.depth = terms

    def multiply(self, samples: Array, weights: Array) -> Array:
        return np.asarray(samples @ weights.T if isinstance(weights, np.ndarray) else (weights @ samples.T).T)

    def multiply_each(self, lefts: list[Array], right: Array) -> list[Array]:
        if len(lefts) > 2 and (used := few_columns(lefts[-1])) is not None:
            return [*self.multiply_each(lefts[:-1], right), self.multiply(lefts[-1][:, used], right[:, used])]
        if len(lefts[0]) == 1:  # BLAS multiplies single rows without first copying the weights
            return super().multiply_each(lefts, right)
        return list(self.multiply(np.concatenate(lefts), right).reshape(len(lefts), -1, len(right)))

    def norms(self, factor: Array) -> Array:
        return np.asarray(np.sqrt(np.vecdot(factor, factor)))[:, None]

    def outer(self, samples: Array, weights: Array) -> Array:
        return np.asarray(samples * weights.T)


class KeptWeights:
    """For `uses` samples in all. Unless they are few, the bias becomes one more column of weights, which meets a 1."""

    def __init__(self, projection: Projection, uses: int, rough: bool) -> None:
        matrix, bias = projection.matrix.data, None if projection.bias is None else projection.bias.data
        self._may_be_narrow, self._meets_one = matrix.itemsize <= 4, False
        if uses <= _FEW_USES and self._may_be_narrow and not rough:
            self._bands = [_Band(matrix, bias, seldom_used=True)]
            return
        if bias is not None and bias.any():
            matrix, self._meets_one = np.column_stack([matrix, bias]), True
        self._bands = [_Band(matrix[rows], rough=rough) for rows in runs_of(matrix, _MAX_AT_ONCE)]

    def project(self, source: Array) -> Array:
        samples = source.reshape(-1, source.shape[-1])
        if self._may_be_narrow and samples.dtype == np.float64:  # as only an initial state is
            self._may_be_narrow = False
            samples = narrow if np.array_equal(narrow := samples.astype(np.float32), samples) else samples
        if self._meets_one:
            samples = np.concatenate([samples, np.ones((len(samples), 1), samples.dtype)], 1)
        first, *others = (band.times(samples) for band in self._bands)
        return (np.concatenate([first, *others], 1) if others else first).reshape(*source.shape[:-1], -1)


class _Band:
    """Some of the rows."""

    def __init__(
        self, weights: Array, bias: Array | None = None, seldom_used: bool = False, rough: bool = False
    ) -> None:
        self._bias = bias
        self._weights, self._seldom_used, self._way = weights, seldom_used, _Rows(weights.shape[1])
        self._wide = doubles(weights) if rough else None

    @cached_property
    def _cuts(self) -> Cuts:
        return cut_weights(self._way, self._weights, self._seldom_used)

    @cached_property
    def _fineness(self) -> Array:
        return fineness_of(self._weights)

    def times(self, samples: Array) -> Array:
        if self._wide is not None:
            return self._way.multiply(doubles(samples), self._wide)
        grid, close = (len(samples), len(self._weights)), CloseSum()
        if not samples.any() and peak(self._weights) < np.inf:
            return np.zeros(grid) + (0.0 if self._bias is None else self._bias)
        reach = add_closely(self._way, doubles(samples), self._cuts, close)
        if max(samples.itemsize, self._weights.itemsize) <= 4 and (not self._seldom_used or _is_doubtful(close)):
            # Sums of narrow floats are often ties, which only proof that nothing was rounded settles.
            steps = self._way.outer(reach * fineness_of(samples), self._cuts.norms * self._fineness)
            close.error *= ~(steps < 2.0**52)
        boxes = cache(lambda: [Products(samples.T[:, :, None], self._weights.T[:, None], 1)])
        return sums.nearest_of(Total(grid, boxes, self._bias), close)


def _is_doubtful(close: CloseSum) -> bool:
    return bool(np.not_equal(*close.ends()).mean() > 1 / 8)
