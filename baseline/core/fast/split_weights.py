"""The weighted sums of a GRU or LSTM, correctly rounded to float64. See `split_products` for the method."""

from collections.abc import Iterator
from functools import cache, cached_property

import numpy as np

from ..data_types import Array, type_of
from ..location import blocks
from ..recurrence import Projection
from .contraction import ProductChunk
from .exact import DoubleDoubleSum
from .rounding import smallest_magnitude
from .settings import settings
from .split_products import HEAD_BITS, MIN_NORM, add_products, head_of, slices_of
from .sums import round_double_double
from .tile_sum import TileSum
from .views import as_float64, at_least_float32, max_magnitude


class SplitWeights:
    """Weights of shape [row, term], split into a head and a tail one cache-sized block of rows at a time.

    With `keep`, the blocks are split once and stored. Otherwise they are split again for each product.
    """

    def __init__(self, projection: Projection, keep: bool) -> None:
        self._weights = projection.matrix.data
        self._bias = None if projection.bias is None else as_float64(projection.bias.data)
        rows, self._terms = self._weights.shape
        self._blocks = [block for (block,) in blocks([rows], max(1, settings().cache_elements // 2 // self._terms))]
        self._norms = np.empty(rows)  # upper bounds, which `_split` fills in
        self._kept = None
        if keep:
            self._kept = [(rows, head, tail if np.any(tail) else None) for rows, head, tail in self._split()]

    def project(self, source: Array) -> Array:
        """Return `source @ weights.T + bias`."""
        return self._project_rows(source.reshape(-1, self._terms)).reshape(*source.shape[:-1], -1)

    def _split(self) -> Iterator[tuple[slice, Array, Array | None]]:
        """Yield the rows, the head and any tail of each block."""
        lowest_bit = type_of(self._weights).format.smallest_subnormal
        for rows in self._blocks:
            block = as_float64(self._weights[rows])
            self._norms[rows] = norm = float(_row_norms(block).max()) + MIN_NORM
            if norm <= lowest_bit * 2.0 ** (HEAD_BITS - 1):  # the head has every bit, as is usual in float16
                yield rows, block, None
            else:
                head = head_of(block, norm)
                yield rows, head, np.subtract(block, head, out=block if self._weights.itemsize < 8 else None)

    def _project_rows(self, samples: Array) -> Array:
        shape, total = (len(samples), len(self._weights)), DoubleDoubleSum()
        if not samples.any() and max_magnitude(self._weights) < np.inf:  # as the default initial state is
            return np.zeros(shape) + (0.0 if self._bias is None else self._bias)
        whole = as_float64(samples)
        slices, inexact_norms = slices_of(whole, _row_norms, self._terms)
        # BLAS is quickest on one tall matrix, but on single rows for one sample, as it then does not copy the weights.
        stacked = np.stack(slices) if len(samples) == 1 else np.concatenate(slices)
        products = np.zeros((len(slices) + 1, *shape))
        head_products = products[:-1].reshape(*stacked.shape[:-1], -1)
        for rows, head, tail in self._kept or self._split():
            np.matmul(stacked, head.T, out=head_products[..., rows])
            if tail is not None:
                np.matmul(whole, tail.T, out=products[-1, :, rows])
        inexact = inexact_norms * self._norms
        add_products(total, list(products), inexact, self._terms)
        if self._weights.itemsize <= 4 and np.array_equal(narrow := whole.astype(np.float32), whole):
            samples = narrow
            # Sums of float32 products are often exact ties, which pass the rounding test only with an error of zero.
            if np.count_nonzero(np.not_equal(*total.interval())) * 8 > len(self._weights):
                total.error *= ~(inexact < _last_bits(samples) * self._last_bits * 2.0**52)
        chunks = cache(lambda: [ProductChunk(samples.T[:, :, None], self._weights.T[:, None], 1)])
        return round_double_double(TileSum(shape, chunks, self._bias), total)

    @cached_property
    def _last_bits(self) -> Array:
        return np.concatenate([_last_bits(self._weights[rows]) for rows in self._blocks]).T


def _row_norms(matrix: Array) -> Array:
    return np.asarray(np.sqrt(np.vecdot(matrix, matrix)))[:, None]


def _last_bits(matrix: Array) -> Array:
    """Return, for each row of float32 or narrower values, a lower bound on the value of any bit that is set."""
    own = type_of(matrix).format
    if own.smallest_subnormal >= 2.0**-24:  # then this bound is tight enough, and needs no pass over the values
        return np.full((len(matrix), 1), own.smallest_subnormal)
    return smallest_magnitude(at_least_float32(matrix), 1) * 2.0**-own.precision
