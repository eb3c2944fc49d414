"""One box of a dot product's terms: two broadcasting factors, arranged so that one call sums their products."""

import math
from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from .. import rational
from ..data_types import Array, Values
from .exact import CloseSum, ExactSum, cut, is_moderate, slices
from .rounding import EPSILON, quantum
from .terms import RUN, Terms, depth_of, in_runs, picked, squares_of
from .views import as_matrices, doubles, footprint, singles

_BITS = 52  # that two slices share, measured against their norms: by Cauchy-Schwarz, no partial sum needs more
_LEAST_NORM = 2.0**-500  # stands in for squares that underflow


class Way(Protocol):
    """How arranged factors are multiplied."""

    depth: int  # the most additions that a product passes through

    def multiply(self, left: Array, right: Array, /) -> Array: ...

    def norms(self, factor: Array) -> Array:
        """Over the summed axes, in a shape that broadcasts against the factor."""

    def outer(self, left_norms: Array, right_norms: Array, /) -> Array: ...


class _Stacked:
    """For BLAS. A factor is [shared, summed, its own], where each of the three stands for a group of axes."""

    def __init__(self, left: Array, right: Array, summed: int) -> None:
        self._summed, self._shared, self._own = list(range(summed)), list[int](), (list[int](), list[int]())
        for axis in range(summed, left.ndim):
            is_shared = left.shape[axis] > 1 and right.shape[axis] > 1
            (self._shared if is_shared else self._own[right.shape[axis] > 1]).append(axis)
        order = self._shared + self._own[0] + self._own[1]
        self._shape = [max(left.shape[axis], right.shape[axis]) for axis in order]
        self._restore = sorted(range(len(order)), key=order.__getitem__)
        self.depth = depth_of(math.prod(left.shape[:summed]), RUN)

    def arranged(self, factor: Array) -> Array:
        return as_matrices(factor, self._shared, self._summed, self._own[0] + self._own[1])

    def multiply(self, left: Array, right: Array) -> Array:
        return self._in_grid_order(in_runs(left.transpose(0, 2, 1), right, RUN))

    def norms(self, factor: Array) -> Array:
        return np.sqrt(squares_of(factor))[:, None]

    def outer(self, left: Array, right: Array) -> Array:
        return self._in_grid_order(left.transpose(0, 2, 1) * right)

    def _in_grid_order(self, matrices: Array) -> Array:
        return matrices.reshape(self._shape).transpose(self._restore)


class _InPlace:
    """For factors that both vary along the grid's last axis, which would leave BLAS with tiny matrices."""

    def __init__(self, left: Array, right: Array, summed: int) -> None:
        self._axes, self._summed = list(range(left.ndim)), summed
        self.depth = math.prod(left.shape[:summed])

    def arranged(self, factor: Array) -> Array:
        return doubles(factor)

    def multiply(self, left: Array, right: Array) -> Array:
        return np.asarray(np.einsum(left, self._axes, right, self._axes, self._axes[self._summed :]))

    def norms(self, factor: Array) -> Array:
        return np.sqrt(self.multiply(factor, factor))

    def outer(self, left: Array, right: Array) -> Array:
        return np.asarray(left * right)


class Cuts:
    """The larger factor as a head, whose products are exact, and a tail. A recurrence keeps its weights so."""

    BITS = 34

    def __init__(self, way: Way, factor: Array) -> None:
        self.norms = way.norms(factor) + _LEAST_NORM
        self.head, tail = cut(factor, self.norms * 2.0 ** (53 - self.BITS))
        self.tail = tail if tail.any() else None
        self.tail_norms = way.norms(tail) + _LEAST_NORM


class Products:
    """The first `summed` axes of `left * right` are added up, and the others are the grid's."""

    def __init__(self, left: Array, right: Array, summed: int) -> None:
        last = next(
            (axis for axis in reversed(range(summed, left.ndim)) if left.shape[axis] * right.shape[axis] > 1), 0
        )
        if last and right.shape[last] == 1:  # so that the product comes out in the grid's order
            left, right = right, left
        self.left, self.right, self.summed = left, right, summed
        self.count = math.prod(left.shape[:summed])
        is_stacked = left is not right and (last == 0 or left.shape[last] == 1)
        self._way = (_Stacked if is_stacked else _InPlace)(left, right, summed)
        self.depth = self._way.depth + 1
        self._factors: tuple[Array, Array] | None = None
        self._estimate: Array | None = None

    @property
    def reuse(self) -> int:
        """How many products each element of the larger factor takes part in."""
        return math.prod(map(max, self.left.shape, self.right.shape)) // max(self.left.size, self.right.size)

    @property
    def factors(self) -> tuple[Array, Array]:
        if self._factors is None:
            left = self._way.arranged(self.left)
            self._factors = left, left if self.left is self.right else self._way.arranged(self.right)
        return self._factors

    def estimate(self) -> Array:
        self._estimate = self._way.multiply(*self.factors)
        return self._estimate

    def magnitude(self) -> Array:
        """At least the sum of the products' sizes (Cauchy-Schwarz), for far less than a second product."""
        if self.left is self.right and self._estimate is not None:
            return self._estimate.copy()
        return self._way.outer(*map(self._way.norms, self.factors))

    def quantum(self) -> float:
        return quantum(singles(footprint(self.left))) * quantum(singles(footprint(self.right)))

    def has_terms(self) -> Values:
        """Where some product is not zero."""
        return self._way.multiply(*[(factor != 0).astype(np.float32) for factor in self.factors]) != 0

    def add_closely(self, total: CloseSum) -> None:
        left, right = self.factors
        if left.size <= right.size:
            add_closely(self._way, left, Cuts(self._way, right), total)
        else:
            add_closely(_Swapped(self._way), right, Cuts(self._way, left), total)

    def add_exactly(self, total: ExactSum) -> None:
        (left, right), way = self.factors, self._way
        finite_left, finite_right = np.isfinite(left), np.isfinite(right)
        if not (finite_left.all() and finite_right.all()):
            signs = way.multiply(
                np.where(finite_left, np.sign(left), left), np.where(finite_right, np.sign(right), right)
            )
            total.non_finite = total.non_finite + np.where(np.isfinite(signs), 0.0, signs)
            left, right = np.where(finite_left, left, 0.0), np.where(finite_right, right, 0.0)

        def anchor_for(rest: Array) -> Array:
            return way.norms(rest) * 2.0 ** (53 - _BITS // 2)

        smaller, larger, ordered = (left, right, way) if left.size <= right.size else (right, left, _Swapped(way))
        kept = list(slices(smaller, anchor_for))
        for big in slices(larger, anchor_for):
            for small in kept:
                total.add(ordered.multiply(small, big))

    def is_moderate(self) -> bool:
        return all(side.dtype != np.float64 or is_moderate(side).all() for side in (self.left, self.right))

    def at(self, points: tuple[Array, ...]) -> "Products | Terms":
        left, right = (picked(side, self.summed, points) for side in (self.left, self.right))
        if max(left.itemsize, right.itemsize) <= 4:  # then the products are exact
            return Terms(np.multiply(singles(left), singles(right), dtype=np.float64), 1)
        return Products(left, right, 1)

    def numbers(self) -> Iterator[Any]:
        """The terms of a grid of one point."""
        return map(rational.multiply, self.left.ravel().tolist(), self.right.ravel().tolist())


class _Swapped:
    def __init__(self, way: Way) -> None:
        self._way, self.depth = way, way.depth

    def norms(self, factor: Array) -> Array:
        return self._way.norms(factor)

    def multiply(self, right: Array, left: Array) -> Array:
        return self._way.multiply(left, right)

    def outer(self, right: Array, left: Array) -> Array:
        return self._way.outer(left, right)


def add_closely(way: Way, smaller: Array, larger: Cuts, total: CloseSum) -> None:
    """Two slices of the smaller factor times the larger's head are exact. What remains is some 2^-30 of the sum."""
    rest, all_norms = smaller, way.norms(smaller) + _LEAST_NORM
    norms = all_norms
    for _ in range(2):
        top, rest = cut(rest, norms * 2.0 ** (53 - (_BITS - Cuts.BITS)))
        total.add(way.multiply(top, larger.head))
        norms = way.norms(rest) + _LEAST_NORM
    remainder, slack = way.multiply(rest, larger.head), (way.depth + 2) * EPSILON
    if larger.tail is not None:
        remainder += way.multiply(smaller, larger.tail)
    error = way.outer(norms * slack, larger.norms) + way.outer(all_norms * slack, larger.tail_norms)
    total.add_estimate(remainder, error)
