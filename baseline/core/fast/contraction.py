"""`ProductChunk`, a chunk of a dot product's terms, held as two factors so that one call can sum their products."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import reduce
from operator import lshift, mul, or_
from typing import Any

import numpy as np

from .. import rational
from ..data_types import Array, Values
from .exact import DoubleDoubleSum, ExactSum, is_in_safe_range, slices, veltkamp_split
from .rounding import are_multiples, lowest_set_bit
from .split_products import MIN_NORM, PRODUCT_BITS, add_products, head_of, slices_of
from .terms import TermChunk, column_norms, has_nonzero, is_nonzero, matmul_in_runs, summation_depth, terms_at
from .views import as_float64, as_matrices, at_least_float32, footprint, map_shared, max_magnitude, sample

_FEW_TERMS = 48  # with so few terms, a factor is seldom all zeros where every product is zero
_LONG_ROW = 32  # NumPy's element-wise loops are slow on shorter rows
_MIN_SAFE_FACTOR = 2.0**-840  # a double at least this large loses no bit to underflow when multiplied by a float32


class _MatmulStrategy:
    """Contracts two factors with BLAS. Each becomes a stack of matrices: [shared axes, reduced axes, own axes]."""

    def __init__(self, left: Array, right: Array, reduced: int) -> None:
        self._reduced, self._shared, self._own = list(range(reduced)), list[int](), (list[int](), list[int]())
        for axis in range(reduced, left.ndim):
            is_shared = left.shape[axis] > 1 and right.shape[axis] > 1
            (self._shared if is_shared else self._own[right.shape[axis] > 1]).append(axis)
        order = self._shared + self._own[0] + self._own[1]
        self._shape = [max(left.shape[axis], right.shape[axis]) for axis in order]
        self._inverse_order = sorted(range(len(order)), key=order.__getitem__)
        self.depth = summation_depth(math.prod(left.shape[:reduced]))

    def arrange(self, factor: Array) -> Array:
        """Return a factor as float64, in the layout that the other methods take."""
        return as_matrices(factor, self._shared, self._reduced, self._own[0] + self._own[1])

    def multiply(self, left: Array, right: Array) -> Array:
        """Return the sum of products for each output element of the tile."""
        return self._in_tile_order(matmul_in_runs(left.transpose(0, 2, 1), right))

    def norms(self, factor: Array) -> Array:
        """Return the Euclidean norms over the reduced axes, in a shape that broadcasts against the factor."""
        return column_norms(factor)[:, None]

    def outer(self, left: Array, right: Array) -> Array:
        """Return, for each output of the tile, the product of two arrays that are shaped as the factors' norms."""
        return self._in_tile_order(left.transpose(0, 2, 1) * right)

    def _in_tile_order(self, matrices: Array) -> Array:
        return matrices.reshape(self._shape).transpose(self._inverse_order)


class _EinsumStrategy:
    """Contracts two factors with `np.einsum`, in their own layout. Its methods match those of `_MatmulStrategy`.

    It is for factors that both vary along the output tile's last axis, which would leave BLAS with tiny matrices.
    """

    def __init__(self, left: Array, right: Array, reduced: int) -> None:
        self._axes, self._reduced = list(range(left.ndim)), reduced
        self.depth = math.prod(left.shape[:reduced])

    def arrange(self, factor: Array) -> Array:
        return as_float64(factor)

    def multiply(self, left: Array, right: Array) -> Array:
        return np.asarray(np.einsum(left, self._axes, right, self._axes, self._axes[self._reduced :]))

    def norms(self, factor: Array) -> Array:
        return np.sqrt(self.multiply(factor, factor))

    def outer(self, left: Array, right: Array) -> Array:
        return np.asarray(left * right)


class ProductChunk:
    """The terms `left * right`, to be summed over their first `reduced` axes. It has the interface of `TermChunk`."""

    def __init__(self, left: Array, right: Array, reduced: int) -> None:
        varying = [axis for axis in range(reduced, left.ndim) if left.shape[axis] * right.shape[axis] > 1]
        last = max(varying, default=0)
        if last and right.shape[last] == 1:  # swapped, so that the product is contiguous in the tile's order
            left, right = right, left
        self.left, self.right, self.reduced = left, right, reduced
        self.count = math.prod(left.shape[:reduced])
        self.is_sum_of_squares = left is right
        self._smaller_first = 1 if left.size <= right.size else -1  # the slice step that orders (left, right) so
        uses_blas = left is not right and (last == 0 or left.shape[last] == 1)
        self._strategy = (_MatmulStrategy if uses_blas else _EinsumStrategy)(left, right, reduced)
        self.depth = self._strategy.depth + 1
        self._products = math.prod(map(max, left.shape, right.shape))
        self.cost = (left.size + right.size) / 2 + self._products * (0.035 if uses_blas else 0.3)
        self._arranged: tuple[Array, Array] | None = None

    @property
    def _factors(self) -> tuple[Array, Array]:
        """The two factors as float64, in the strategy's layout."""
        if self._arranged is None:
            left = self._strategy.arrange(self.left)
            self._arranged = left, left if self.is_sum_of_squares else self._strategy.arrange(self.right)
        return self._arranged

    def estimate(self) -> Array:
        """Return the sums in plain float64."""
        return self._strategy.multiply(*self._factors)

    def magnitude_bounds(self) -> Array:
        """Return, for each output, a bound on the sum of the products' magnitudes (the Cauchy-Schwarz inequality)."""
        return self._strategy.outer(*map(self._strategy.norms, self._factors))

    def uniform_magnitude_bound(self) -> float:
        """Return one bound on the sum of the products' magnitudes that holds at every output element."""
        smaller, larger = sorted((self.left, self.right), key=np.size)
        if smaller.size * 8 > larger.size:
            return self.count * max_magnitude(smaller) * max_magnitude(larger)
        return float(np.abs(as_float64(smaller)).sum(tuple(range(self.reduced))).max()) * max_magnitude(larger)

    def are_multiples(self, min_unit: float) -> bool:
        """Return whether all products are multiples of some power of two that is at least `min_unit`."""
        smaller, larger = sorted((self.left, self.right), key=np.size)
        if not lowest_set_bit(sample(smaller)) * lowest_set_bit(sample(larger)) >= min_unit:
            return False
        return are_multiples(footprint(larger), min_unit / lowest_set_bit(at_least_float32(footprint(smaller))))

    def nonzero_points(self, is_good_enough: Callable[[Array], bool]) -> Values:
        """Return a mask that is true at least at each output element where some product is not zero.

        A cheap mask excludes only the outputs where one factor is all zeros. It is returned if it `is_good_enough`.
        """
        is_depthwise = self._products <= 2 * max(self.left.size, self.right.size)
        if self.count <= _FEW_TERMS and is_depthwise and self.right.shape[-1] >= _LONG_ROW:
            left, right = (map_shared(is_nonzero, factor).view(np.uint8) for factor in (self.left, self.right))
            return reduce(or_, (left[k] & right[k] for k in np.ndindex(left.shape[: self.reduced]))) != 0
        if self.count > _FEW_TERMS and isinstance(self._strategy, _MatmulStrategy):
            cheap = self._strategy.outer(*[has_nonzero(factor, 1)[:, None] for factor in self._factors])
            if is_good_enough(cheap):
                return cheap
        masks = [map_shared(lambda x: (x != 0).astype(np.float32), factor) for factor in self._factors]
        return self._strategy.multiply(*masks) != 0

    def add_to_double_double(self, total: DoubleDoubleSum) -> None:
        """Add the sums to `total`, with about 30 more bits than float64 has."""
        strategy, order = self._strategy, self._smaller_first
        smaller, larger = self._factors[::order]
        smaller_slices, inexact_norms = slices_of(smaller, strategy.norms, self.count)
        norms = strategy.norms(larger) + MIN_NORM
        head = head_of(larger, norms)
        pairs = [(each, head) for each in smaller_slices]
        if (tail := larger - head).any():
            pairs.append((smaller, tail))
        products = [strategy.multiply(*pair[::order]) for pair in pairs]
        add_products(total, products, strategy.outer(*(inexact_norms, norms)[::order]), strategy.depth)

    def add_exactly(self, total: ExactSum) -> None:
        """Add the sums to `total` with no error, by Ozaki's scheme: multiply every slice by every slice."""
        (left, right), strategy = self._factors, self._strategy
        finite_left, finite_right = np.isfinite(left), np.isfinite(right)
        if not (finite_left.all() and finite_right.all()):
            signs = strategy.multiply(
                np.where(finite_left, np.sign(left), left), np.where(finite_right, np.sign(right), right)
            )
            total.non_finite = total.non_finite + np.where(np.isfinite(signs), 0.0, signs)
            left, right = np.where(finite_left, left, 0.0), np.where(finite_right, right, 0.0)

        def splitting_constant(remainder: Array) -> Array:
            return strategy.norms(remainder) * 2.0 ** (53 - PRODUCT_BITS // 2)

        smaller, larger = (left, right)[:: self._smaller_first]
        for larger_slice in slices(larger, splitting_constant):
            for smaller_slice in slices(smaller, splitting_constant):  # split again each time, to bound memory
                total.add(strategy.multiply(*(smaller_slice, larger_slice)[:: self._smaller_first]))

    def is_in_safe_range(self) -> bool:
        """Return whether `add_exactly` can neither overflow nor underflow."""
        return all(factor.dtype != np.float64 or is_in_safe_range(factor) for factor in (self.left, self.right))

    def at(self, points: tuple[Array, ...]) -> "ProductChunk | TermChunk":
        """Return the chunk for some output elements only. Products that float64 can hold exactly are multiplied out."""
        left, right = (at_least_float32(terms_at(factor, self.reduced, points)) for factor in (self.left, self.right))
        narrower, wider = sorted((left, right), key=lambda factor: factor.itemsize)
        if wider.itemsize <= 4:
            return TermChunk(np.multiply(left, right, dtype=np.float64), 1)
        can_split = narrower.itemsize <= 4 and is_in_safe_range(wider, _MIN_SAFE_FACTOR)
        if can_split and np.isfinite(narrower).all() and np.isfinite(wider).all():
            return TermChunk(np.concatenate([half * narrower for half in veltkamp_split(wider)]), 1)
        return ProductChunk(left, right, 1)

    def python_numbers(self) -> Iterator[Any]:
        """Yield a few Python numbers that add up exactly to the sum of the products, for a single output element."""
        left, right = as_float64(self.left).ravel(), as_float64(self.right).ravel()
        finite = np.isfinite(left) & np.isfinite(right)
        yield from map(rational.multiply, left[~finite].tolist(), right[~finite].tolist())
        (a, a_exponents), (b, b_exponents) = (np.frexp(factor[finite]) for factor in (left, right))
        lowest = int((exponents := a_exponents + b_exponents).min(initial=0))
        a, b = ((fractions * 2.0**53).astype(np.int64).tolist() for fractions in (a, b))
        yield sum(map(lshift, map(mul, a, b), (exponents - lowest).tolist())) * Fraction(2) ** (lowest - 106)
