"""The ways to cut a matrix of weights, [row, term], into a head and a tail. They differ in how often it is used."""

import math

import numpy as np

from ..data_types import Array
from ..location import blocks
from .close_products import HEAD_BITS, LEAST_NORM, Cuts, Way, head_of
from .rounding import smallest_size
from .views import doubles

_IN_CACHE = 1 << 17  # weights
_FEW_COLUMNS = 32  # one in so many
_WORTH_SPARSE, _MAX_SHARE = 1 << 15, 0.05  # weights, and how many of them may have a tail


def runs_of(weights: Array, most: int) -> list[slice]:
    return [rows for (rows,) in blocks([len(weights)], max(1, most // weights.shape[1]))]


def cut_weights(way: Way, weights: Array, seldom_used: bool) -> Cuts:
    if weights.itemsize > 4 or weights.size < _WORTH_SPARSE:
        return Cuts.of(way, np.ascontiguousarray(doubles(weights)))
    if seldom_used:
        return _Streamed(np.empty((len(weights), 1)), weights, None, math.sqrt(weights.shape[1]) * 2.0**-HEAD_BITS)
    if (cuts := _with_sparse_tail(way, weights)) is None:
        cuts = Cuts.of(way, np.ascontiguousarray(doubles(weights)))
        cuts.tail = None if cuts.tail is None else cuts.tail.astype(np.float32)  # it has no more bits than they
    return cuts


class _Streamed(Cuts):
    """`head` holds the whole weights. They are cut afresh for each product, which also bounds the norms."""

    def times(self, way: Way, pieces: list[Array], whole: Array) -> list[Array]:
        weights, aside = self.head, []
        if len(pieces) > 2 and (used := few_columns(pieces[2])) is not None:  # it then meets the tail too
            aside, whole, pieces = [pieces[2][:, used] @ doubles(weights[:, used]).T], whole - pieces[2], pieces[:2]
        products, stacked = np.zeros((len(pieces) + 1, len(whole), len(weights))), np.stack(pieces)
        for rows in runs_of(weights, _IN_CACHE):
            head = wide = doubles(weights[rows])
            self.norms[rows] = norm = _largest_norm(way, wide)
            if not (weights.dtype == np.float16 and norm <= 2.0 ** (HEAD_BITS - 25)):  # no half has a bit below 2^-24
                head = head_of(wide, norm)
                np.matmul(whole, np.subtract(wide, head, out=wide).T, out=products[-1, :, rows])
            np.matmul(stacked, head.T, out=products[:-1, :, rows])
        return [*products, *aside]


def _largest_norm(way: Way, rows: Array) -> float:
    """It serves them all, since NumPy is quicker to add one number than a column."""
    return float(way.norms(rows).max()) + LEAST_NORM


def few_columns(samples: Array) -> Array | None:
    """Those that are not zero, if gathering them is quicker. So it is for the last slice of narrow values."""
    used = np.flatnonzero(samples.any(0))
    return used if used.size * _FEW_COLUMNS < samples.shape[1] else None


def _with_sparse_tail(way: Way, weights: Array) -> Cuts | None:
    """Usually only the smallest weights have a tail. None if more do."""
    norms, head, found, terms = np.empty((len(weights), 1)), np.empty(weights.shape), [], weights.shape[1]
    for rows in runs_of(weights, _IN_CACHE):
        wide = doubles(weights[rows])
        norms[rows] = norm = _largest_norm(way, wide)
        found.append(np.flatnonzero(wide != head_of(wide, norm, head[rows])) + rows.start * terms)
    places = np.concatenate(found)
    if places.size > _MAX_SHARE * weights.size:
        return None
    if not places.size:
        return Cuts(norms, head, None, 0.0)
    from scipy.sparse import csr_array  # slow to load

    row, column = np.divmod(places, terms)
    values = weights[row, column] - head.take(places)
    share = np.sqrt(np.bincount(row, np.square(values), len(weights))) / norms[:, 0]
    tail = csr_array((values, column, row.searchsorted(np.arange(len(weights) + 1))), weights.shape)
    return Cuts(norms, head, tail, float(np.fmax.reduce(share)))


def fineness_of(weights: Array) -> Array:
    """No narrow float in a row has a bit below the reciprocal of this."""
    if weights.dtype == np.float16:
        return np.full((len(weights), 1), 2.0**24)
    sizes = np.concatenate([smallest_size(weights[rows], 1) for rows in runs_of(weights, _IN_CACHE)])
    return np.asarray(2.0**24 / sizes)
