"""One box of a dot product's terms: two broadcasting factors, arranged so that one call sums their products."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import reduce
from itertools import islice
from operator import lshift, mul, or_
from typing import Any

import numpy as np

from .. import rational
from ..data_types import Array, Values
from ..location import blocks, even_part
from .close_products import SHARED_BITS, Cuts, Way, add_closely
from .exact import CloseSum, ExactSum, halved, is_moderate, slices
from .residues import product_parts
from .rounding import are_multiples, quantum
from .terms import RUN, Terms, depth_of, has_nonzero, in_runs, is_nonzero, picked, squares_of
from .views import as_matrices, doubles, footprint, mapped, peak, sample, singles

_LEAST_BESIDE_NARROW = 2.0**-840  # a double whose product with any float32 loses no bit
_FEW_TAPS, _LONG_ROW = 48, 32
_MAX_SLICES = 3  # of a factor, beyond which residues are cheaper


class _Stacked(Way):
    """For BLAS. A factor is [shared, summed, its own], where each of the three stands for a group of axes."""

    def __init__(self, left: Array, right: Array, summed: int) -> None:
        self._summed, self._shared, self._own = list(range(summed)), list[int](), (list[int](), list[int]())
        for axis in range(summed, left.ndim):
            is_shared = left.shape[axis] > 1 and right.shape[axis] > 1
            (self._shared if is_shared else self._own[right.shape[axis] > 1]).append(axis)
        order = self._shared + self._own[0] + self._own[1]
        self._shape = [max(left.shape[axis], right.shape[axis]) for axis in order]
        self._restore = sorted(range(len(order)), key=order.__getitem__)
        self._count = math.prod(left.shape[:summed])
        self.depth = depth_of(self._count, RUN)

    def arranged(self, factor: Array) -> Array:
        return as_matrices(factor, self._shared, self._summed, self._own[0] + self._own[1])

    def multiply(self, left: Array, right: Array) -> Array:
        return self._in_grid_order(in_runs(left.transpose(0, 2, 1), right, RUN))

    def norms(self, factor: Array) -> Array:
        return np.sqrt(squares_of(factor))[:, None]

    def outer(self, left: Array, right: Array) -> Array:
        return self._in_grid_order(left.transpose(0, 2, 1) * right)

    def runs(self, most: int) -> tuple[int, list[Any]]:
        return even_part(self._count, most), [(slice(None), *run) for run in blocks([self._count], most)]

    def _in_grid_order(self, matrices: Array) -> Array:
        return matrices.reshape(self._shape).transpose(self._restore)


class _InPlace(Way):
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
        self.is_of_squares = left is right
        self._size = math.prod(map(max, left.shape, right.shape))
        self.cost = (left.size + right.size) / 2 + self._size * (0.035 if is_stacked else 0.3)  # in nanoseconds
        self._factors: tuple[Array, Array] | None = None

    @property
    def factors(self) -> tuple[Array, Array]:
        if self._factors is None:
            left = self._way.arranged(self.left)
            self._factors = left, left if self.left is self.right else self._way.arranged(self.right)
        return self._factors

    def estimate(self) -> Array:
        return self._way.multiply(*self.factors)

    def magnitude(self) -> Array:
        """At least the sum of the products' sizes (Cauchy-Schwarz), for far less than a second product."""
        return self._way.outer(*map(self._way.norms, self.factors))

    def sizes(self) -> Array:
        return self._way.multiply(*map(np.abs, self.factors))

    def ceiling(self) -> float:
        """At least the sum of the products' sizes at any point."""
        smaller, larger = sorted((self.left, self.right), key=np.size)
        if smaller.size * 8 > larger.size:
            return self.count * peak(smaller) * peak(larger)
        return float(np.abs(doubles(smaller)).sum(tuple(range(self.summed))).max()) * peak(larger)

    def has_quantum(self, least: float) -> bool:
        """Whether all products are multiples of a power of two that is at least this."""
        smaller, larger = sorted((self.left, self.right), key=np.size)
        if not quantum(sample(smaller)) * quantum(sample(larger)) >= least:
            return False
        return are_multiples(footprint(larger), least / quantum(singles(footprint(smaller))))

    def has_terms(self, suffices: Callable[[Array], bool]) -> Values:
        """Where some product is not zero, or else where neither factor is zero throughout, if that suffices."""
        if self.count <= _FEW_TAPS and self._reuses_little and self.right.shape[-1] >= _LONG_ROW:
            left, right = (mapped(is_nonzero, side).view(np.uint8) for side in (self.left, self.right))
            return reduce(or_, (left[k] & right[k] for k in np.ndindex(left.shape[: self.summed]))) != 0
        if self.count > _FEW_TAPS and isinstance(self._way, _Stacked):
            either = self._way.outer(*[has_nonzero(factor, 1)[:, None] for factor in self.factors])
            if suffices(either):
                return either
        masks = [mapped(lambda x: (x != 0).astype(np.float32), factor) for factor in self.factors]
        return self._way.multiply(*masks) != 0

    def add_closely(self, total: CloseSum) -> None:
        smaller, larger, way = self._by_size(*self.factors)
        add_closely(way, smaller, Cuts.of(way, larger), total)

    def _by_size(self, left: Array, right: Array) -> tuple[Array, Array, Way]:
        """The smaller factor, the larger, and the way to multiply them in that order."""
        return (left, right, self._way) if left.size <= right.size else (right, left, _Swapped(self._way))

    @property
    def _is_narrow(self) -> bool:
        return max(self.left.itemsize, self.right.itemsize) <= 4

    @property
    def _reuses_little(self) -> bool:
        """So that BLAS has no advantage."""
        return self._size <= 2 * max(self.left.size, self.right.size)

    def add_exactly(self, total: ExactSum) -> None:
        if self._is_narrow and self._reuses_little:
            return Terms(doubles(self.left) * doubles(self.right), self.summed).add_exactly(total)
        (left, right), way = self.factors, self._way
        finite_left, finite_right = np.isfinite(left), np.isfinite(right)
        if not (finite_left.all() and finite_right.all()):
            signs = way.multiply(
                np.where(finite_left, np.sign(left), left), np.where(finite_right, np.sign(right), right)
            )
            total.non_finite = total.non_finite + np.where(np.isfinite(signs), 0.0, signs)
            left, right = np.where(finite_left, left, 0.0), np.where(finite_right, right, 0.0)

        def anchor_for(rest: Array) -> Array:
            return way.norms(rest) * 2.0 ** (53 - SHARED_BITS // 2)

        smaller, larger, ordered = self._by_size(left, right)
        kept = list(islice(slices(smaller, anchor_for), _MAX_SLICES + 1 if self._is_narrow else None))
        if self._is_narrow and len(kept) > _MAX_SLICES:
            del kept
            for part in product_parts(left, right, way):
                total.add(part)
            return
        for big in slices(larger, anchor_for):
            for small in kept:
                total.add(ordered.multiply(small, big))

    def is_moderate(self) -> bool:
        return all(side.dtype != np.float64 or is_moderate(side).all() for side in (self.left, self.right))

    def at(self, points: tuple[Array, ...]) -> "Products | Terms":
        left, right = (singles(picked(side, self.summed, points)) for side in (self.left, self.right))
        if self._is_narrow:  # then the products are exact
            return Terms(np.multiply(left, right, dtype=np.float64), 1)
        narrow, other = sorted((left, right), key=lambda side: side.itemsize)
        fits = narrow.itemsize <= 4 and is_moderate(other, _LEAST_BESIDE_NARROW).all()
        if fits and np.isfinite(narrow).all() and np.isfinite(other).all():
            return Terms(np.concatenate([half * narrow for half in halved(other)]), 1)
        return Products(left, right, 1)

    def numbers(self) -> Iterator[Any]:
        """What the terms of a grid of one point add up to, in a few parts."""
        left, right = doubles(self.left).ravel(), doubles(self.right).ravel()
        finite = np.isfinite(left) & np.isfinite(right)
        yield from map(rational.multiply, left[~finite].tolist(), right[~finite].tolist())
        (a, a_places), (b, b_places) = (np.frexp(side[finite]) for side in (left, right))
        least = int((places := a_places + b_places).min(initial=0))
        a, b = ((side * 2.0**53).astype(np.int64).tolist() for side in (a, b))
        yield sum(map(lshift, map(mul, a, b), (places - least).tolist())) * Fraction(2) ** (least - 106)


class _Swapped(Way):
    def __init__(self, way: Way) -> None:
        self._way, self.depth = way, way.depth

    def norms(self, factor: Array) -> Array:
        return self._way.norms(factor)

    def multiply(self, right: Array, left: Array) -> Array:
        return self._way.multiply(left, right)

    def outer(self, right: Array, left: Array) -> Array:
        return self._way.outer(left, right)
