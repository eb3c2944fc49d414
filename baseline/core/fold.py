"""The folds that reductions, windows and dot products share.

Each calls `term(k)` for every `k` in a box of shape `extent`. The coordinates of `k` run along new leading axes, so
they broadcast against those of the output location `at`.

A float sum may come back as a bracket (see `Accuracy`). A formula may therefore apply only monotonic functions to it.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .data_types import Array, Shape, Values, wide
from .fast.contraction import Contraction
from .fast.exact import ExactSum
from .location import Accuracy, Coordinates, Location, block_coordinates, block_shape, blocks

Term = Callable[[Coordinates], Values]

_MOST_TERMS = 1 << 20  # held at once by an estimate
_MOST_EXACT_TERMS = 1 << 17  # exact sums keep several copies
_FEW_TERMS, _MANY_SUMS = 8, 4096
EPSILON = 2.0**-52


def sum_over(at: Location, extent: Sequence[int], term: Term, *, plus: float = 0.0) -> Values:
    """The sum of the terms. Integers wrap around, and booleans are counted."""
    exact, estimate, magnitude = ExactSum(), np.float64(plus), np.float64(abs(plus))
    whole: Any = None
    chunk_count = depth = 0
    for axes, terms in chunks(at, extent, term):
        if terms.dtype.kind != "f":
            part = terms.sum(axes, dtype=np.int64 if terms.dtype == bool else terms.dtype)
            whole = part if whole is None else np.add(whole, part)
        elif at.exact:
            exact.add_terms(wide(terms), axes, partial(np.sum, axis=axes))
        else:
            estimate = estimate + _sum_axis_by_axis(terms, axes, np.float64)
            if at.accuracy is Accuracy.BRACKET:  # float32 is quicker, and EPSILON has a factor of 2 to spare
                magnitude = magnitude + _sum_axis_by_axis(np.abs(terms), axes, np.promote_types(terms.dtype, "f4"))
            chunk_count, depth = chunk_count + 1, max(depth, sum(terms.shape[: len(axes)]))
    if whole is not None:
        return whole
    if at.exact:
        return _finish(at, exact, plus)
    return bracket(at, estimate, magnitude * ((chunk_count + depth) * EPSILON))


def _sum_axis_by_axis(terms: Array, axes: tuple[int, ...], data_type: DTypeLike) -> Values:
    """A term passes through at most the sum of the axes' sizes in additions, not their product."""
    for _ in axes:
        if len(terms) <= _FEW_TERMS and terms.size >= _MANY_SUMS:  # NumPy is slow to reduce a short axis of windows
            total = terms[0].astype(data_type)
            for part in terms[1:]:
                total += part
            terms = total
        else:
            terms = np.add.reduce(terms, 0, data_type)
    return terms


def dot_over(at: Location, extent: Sequence[int], left: Term, right: Term, *, plus: Values = 0.0) -> Values:
    """The sum of `left(k) * right(k)` over all `k`, and of `plus`."""
    plus = wide(plus)
    exact, estimate, magnitude = ExactSum(), plus + 0.0, np.abs(plus)  # adding 0 makes -0 a +0, as in an exact sum
    for shape, k in _boxes(at, extent, left, right):
        product = Contraction(left(k), right(k), shape, len(at.grid))
        if at.exact:
            exact.add_products(product.left, product.right, product.multiply)
        else:
            estimate = _accumulated(product.multiply(product.left, product.right), estimate)
            if at.accuracy is Accuracy.BRACKET:
                magnitude = _accumulated(product.magnitude_bound(), magnitude)
    if at.exact:
        return _finish(at, exact, plus)
    magnitude *= (math.prod(extent) + 2) * EPSILON
    return bracket(at, estimate, magnitude)


def _accumulated(fresh: Array, total: Values) -> Values:
    """`fresh + total`, in the memory of `fresh` where that is large enough."""
    return np.add(fresh, total, out=fresh if np.broadcast(fresh, total).shape == fresh.shape else None)


def max_over(at: Location, extent: Sequence[int], term: Term) -> Values:
    """The largest term. NaN wins, and +0 is larger than -0."""
    largest = None
    for axes, terms in chunks(at, extent, term):
        part = wide(terms.max(axes))
        if terms.dtype.kind == "f" and not part.all():
            part = np.where(part == 0, np.where(np.signbit(terms).all(axes), -0.0, 0.0), part)
        largest = part if largest is None else maximum(largest, part)
    return largest


def min_over(at: Location, extent: Sequence[int], term: Term) -> Values:
    return _mirror(max_over(at, extent, lambda k: _mirror(term(k))))


def maximum(a: Values, b: Values) -> Values:
    """IEEE 754's maximum. NumPy's picks between +0 and -0 by CPU."""
    larger = np.maximum(a, b)
    if larger.dtype.kind != "f":
        return larger
    return np.where((larger == 0) & (a == b), np.add(a, b), larger)


def minimum(a: Values, b: Values) -> Values:
    return _mirror(maximum(_mirror(a), _mirror(b)))


def _mirror(values: Values) -> Values:
    """Reverse the order of a type's values, without overflow."""
    values = np.asarray(values)
    return -values if values.dtype.kind == "f" else ~values


def bracket(at: Location, estimate: Values, error: Values) -> Values:
    """The ends of the range that holds the true value, along a new first axis. A float64 result is the estimate."""
    if at.accuracy is not Accuracy.BRACKET:
        return estimate
    ends = np.empty((2, *at.grid))
    np.subtract(estimate, error, out=ends[0, ...])
    np.add(estimate, error, out=ends[1, ...])
    return ends


def chunks(at: Location, extent: Sequence[int], term: Term) -> Iterator[tuple[tuple[int, ...], Array]]:
    """All the terms in arrays of bounded size, each with the axes to fold."""
    for shape, k in _boxes(at, extent, term):
        terms = np.asarray(term(k))
        if terms.ndim != len(shape) + len(at.grid) or terms.shape[: len(shape)] != shape:
            terms = np.broadcast_to(terms, np.broadcast_shapes(terms.shape, shape + (1,) * len(at.grid)))
        yield tuple(range(len(shape))), terms


def _boxes(at: Location, extent: Sequence[int], *terms: Term) -> Iterator[tuple[Shape, Coordinates]]:
    most = _MOST_EXACT_TERMS if at.exact else _MOST_TERMS
    size_of_one = math.prod(at.grid)
    if size_of_one * math.prod(extent) > most:  # a factor often spans only some of the output's axes
        size_of_one = max(np.size(term((0,) * len(extent))) for term in terms)
    for block in blocks(extent, max(1, most // max(1, size_of_one))):
        yield block_shape(block), block_coordinates(block, len(at.grid))


def _finish(at: Location, exact: ExactSum, plus: Values) -> Values:
    if np.any(plus):
        finite = np.isfinite(plus)
        exact.add(np.where(finite, plus, 0.0))
        exact.non_finite = exact.non_finite + np.where(finite, 0.0, plus)
    return exact.rounded(to_odd=at.accuracy is Accuracy.ODD)
