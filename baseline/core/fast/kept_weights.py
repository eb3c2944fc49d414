"""A recurrence's weights, cut once for the products of all its steps."""

from functools import cache
from typing import Any

import numpy as np

from ..data_types import Array
from ..location import blocks
from ..recurrence import Projection
from . import sums
from .close_products import Cuts, Way, add_closely
from .contraction import Products
from .exact import CloseSum
from .total import Total
from .views import doubles

_MOST_AT_ONCE = 1 << 19  # weights; cutting them takes several copies
_WORTH_SPARSE, _MOST_SHARE = 1 << 15, 0.05  # weights, and how many of them may have a tail


class _Rows(Way):
    """A contraction of [sample, term] with [row, term]."""

    def __init__(self, terms: int) -> None:
        self.depth = terms

    def multiply(self, samples: Array, weights: Array) -> Array:
        return np.asarray(samples @ weights.T if isinstance(weights, np.ndarray) else (weights @ samples.T).T)

    def multiply_each(self, lefts: list[Array], right: Array) -> list[Array]:
        if len(lefts[0]) == 1:  # BLAS multiplies single rows without first copying the weights
            return super().multiply_each(lefts, right)
        return list(self.multiply(np.concatenate(lefts), right).reshape(len(lefts), -1, len(right)))

    def norms(self, factor: Array) -> Array:
        return np.asarray(np.sqrt(np.vecdot(factor, factor)))[:, None]

    def outer(self, samples: Array, weights: Array) -> Array:
        return np.asarray(samples * weights.T)


class KeptWeights:
    """The bias is one more column of weights, which meets a 1."""

    def __init__(self, projection: Projection, rough: bool, narrow_source: bool) -> None:
        matrix, bias = projection.matrix.data, projection.bias
        self._has_bias = bias is not None and bool(bias.data.any())
        weights = np.column_stack([matrix, bias.data]) if bias is not None and self._has_bias else matrix
        runs = blocks([len(weights)], max(1, _MOST_AT_ONCE // weights.shape[1]))
        self._bands = [_Band(weights[rows], rough, narrow_source) for rows in runs]

    def project(self, source: Array) -> Array:
        samples = source.reshape(-1, source.shape[-1])
        if self._has_bias:
            samples = np.concatenate([samples, np.ones((len(samples), 1), samples.dtype)], 1)
        first, *others = (band.times(samples) for band in self._bands)
        return (np.concatenate([first, *others], 1) if others else first).reshape(*source.shape[:-1], -1)


class _Band:
    """Some of the rows."""

    def __init__(self, weights: Array, rough: bool, narrow_source: bool) -> None:
        self._weights, self._way, wide = weights, _Rows(weights.shape[1]), np.ascontiguousarray(doubles(weights))
        self._kept = wide if rough else Cuts(self._way, wide, with_fineness=narrow_source)
        if isinstance(self._kept, Cuts) and wide.size >= _WORTH_SPARSE and self._kept.tail is not None:
            self._kept.tail = _compact(self._kept.tail, np.promote_types(weights.dtype, np.float32))

    def times(self, samples: Array) -> Array:
        if not isinstance(self._kept, Cuts):
            return self._way.multiply(doubles(samples), self._kept)
        grid, close = (len(samples), len(self._weights)), CloseSum()
        if not samples.any() and np.isfinite(self._kept.norms).all():
            return np.zeros(grid)
        add_closely(self._way, doubles(samples), self._kept, close)
        boxes = cache(lambda: [Products(samples.T[:, :, None], self._weights.T[:, None], 1)])
        return sums.nearest_of(Total(grid, boxes), close)


def _compact(tail: Array, dtype: np.dtype[Any]) -> object:
    """Usually only the smallest weights have a tail. It never has more bits than they."""
    places = np.flatnonzero(tail != 0)
    if places.size > _MOST_SHARE * tail.size:
        return tail.astype(dtype, copy=False)
    from scipy.sparse import csr_array  # slow to load

    starts = np.searchsorted(places, np.arange(0, tail.size + 1, tail.shape[1]))
    return csr_array((tail.take(places), places % tail.shape[1], starts), tail.shape)
