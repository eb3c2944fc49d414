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

_MOST_AT_ONCE = 1 << 20  # weights; cutting them may take several copies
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
    """For `uses` samples in all. The bias is one more column of weights, which meets a 1."""

    def __init__(self, projection: Projection, uses: int, rough: bool) -> None:
        matrix, bias = projection.matrix.data, projection.bias
        self._may_be_narrow = matrix.itemsize <= 4
        self._has_bias = bias is not None and bool(bias.data.any())
        weights = np.column_stack([matrix, bias.data]) if bias is not None and self._has_bias else matrix
        is_streamed = uses <= _FEW_USES and matrix.itemsize <= 4 and not rough
        bands = runs_of(weights, weights.size if is_streamed else _MOST_AT_ONCE)
        self._bands = [_Band(weights[rows], is_streamed, rough) for rows in bands]

    def project(self, source: Array) -> Array:
        samples = source.reshape(-1, source.shape[-1])
        if self._may_be_narrow and samples.dtype == np.float64:  # as only an initial state is
            self._may_be_narrow = False
            samples = narrow if np.array_equal(narrow := samples.astype(np.float32), samples) else samples
        if self._has_bias:
            samples = np.concatenate([samples, np.ones((len(samples), 1), samples.dtype)], 1)
        first, *others = (band.times(samples) for band in self._bands)
        return (np.concatenate([first, *others], 1) if others else first).reshape(*source.shape[:-1], -1)


class _Band:
    """Some of the rows."""

    def __init__(self, weights: Array, seldom_used: bool, rough: bool) -> None:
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
            return np.zeros(grid)
        reach = add_closely(self._way, doubles(samples), self._cuts, close)
        if max(samples.itemsize, self._weights.itemsize) <= 4 and (not self._seldom_used or _is_doubtful(close)):
            # Sums of narrow floats are often ties, which only proof that nothing was rounded settles.
            steps = self._way.outer(reach * fineness_of(samples), self._cuts.norms * self._fineness)
            close.error *= ~(steps < 2.0**52)
        boxes = cache(lambda: [Products(samples.T[:, :, None], self._weights.T[:, None], 1)])
        return sums.nearest_of(Total(grid, boxes), close)


def _is_doubtful(close: CloseSum) -> bool:
    return bool(np.not_equal(*close.ends()).mean() > 1 / 8)
