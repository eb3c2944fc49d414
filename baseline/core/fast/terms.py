"""`TermChunk`, a chunk of the terms of a plain sum, and array helpers that `ProductChunk` shares with it."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...support.integers import ceil_div
from ..data_types import Array
from .exact import DoubleDoubleSum, ExactSum, is_in_safe_range, split
from .rounding import EPSILON, are_multiples
from .settings import settings
from .views import as_matrices, footprint, max_magnitude, sample


class TermChunk:
    """The terms `values`, to be summed over their first `reduced` axes.

    `count` is the number of terms at each output. `depth` is the most roundings that a term goes through in `estimate`,
    and `cost` is roughly the time of `estimate` in nanoseconds.
    """

    is_sum_of_squares = False

    def __init__(self, values: Array, reduced: int) -> None:
        self.values, self.reduced = values, reduced
        self.count, self._shape = math.prod(values.shape[:reduced]), values.shape[reduced:]
        self.depth = summation_depth(self.count)
        self.cost = values.size / 2
        self._matrix: Array | None = None

    @property
    def matrix(self) -> Array:
        """The terms as a float64 matrix of shape [term, output element]."""
        if self._matrix is None:
            axes = list(range(self.values.ndim))
            self._matrix = as_matrices(self.values, [], axes[: self.reduced], axes[self.reduced :])[0]
        return self._matrix

    def _column_sums(self, matrix: Array) -> Array:
        """Return the sums of a matrix that is shaped as `self.matrix`, in the output tile's shape."""
        sums = matrix[0] + 0.0 if self.count == 1 else matmul_in_runs(np.ones((1, self.count)), matrix)
        return np.asarray(sums).reshape(self._shape)

    def estimate(self) -> Array:
        """Return the sums in plain float64."""
        return self._column_sums(self.matrix)

    def magnitude_bounds(self) -> Array:
        """Return, for each output element, a bound on the sum of the terms' magnitudes."""
        if self.values.dtype == np.float64:  # the squares in a norm might underflow
            return self._column_sums(np.abs(self.matrix))
        return (column_norms(self.matrix[None]) * math.sqrt(self.count)).reshape(self._shape)

    def uniform_magnitude_bound(self) -> float:
        """Return one bound on the sum of the terms' magnitudes that holds at every output element."""
        return self.count * max_magnitude(self.values)

    def are_multiples(self, min_unit: float) -> bool:
        """Return whether all terms are multiples of some power of two that is at least `min_unit`."""
        return are_multiples(sample(self.values), min_unit) and are_multiples(footprint(self.values), min_unit)

    def nonzero_points(self, is_good_enough: Callable[[Array], bool]) -> Array:
        """Return a mask of the output elements where some term is not zero.

        `is_good_enough` says whether a cheaper mask that marks too many would do. This one is always exact.
        """
        return has_nonzero(self.matrix).reshape(self._shape)

    def add_to_double_double(self, total: DoubleDoubleSum) -> None:
        """Add the sums to `total`: the terms' high bits exactly, and their low bits with an error bound."""
        constant = 4 * self._column_sums(np.abs(self.matrix))
        high, low = split(self.matrix, constant.reshape(-1))
        total.add(self._column_sums(high))
        total.add_estimate(self._column_sums(low), constant * (EPSILON * self.count) * (EPSILON * self.depth))

    def add_exactly(self, total: ExactSum) -> None:
        """Add the sums to `total` with no error."""

        def magnitude_bound(remainder: Array) -> Array:
            return np.asarray(max(remainder.max(), -remainder.min()) * self.count)

        total.add_terms(self.matrix, self._column_sums, magnitude_bound)

    def is_in_safe_range(self) -> bool:
        """Return whether `add_exactly` cannot overflow."""
        return self.values.dtype != np.float64 or is_in_safe_range(self.values, 0.0)

    def at(self, points: tuple[Array, ...]) -> "TermChunk":
        """Return the chunk for some output elements only."""
        return TermChunk(terms_at(self.values, self.reduced, points), 1)

    def python_numbers(self) -> Iterator[Any]:
        """Yield the terms of a single output element as Python ints or floats."""
        return iter(self.values.ravel().tolist())


def summation_depth(count: int) -> int:
    """Return the most roundings that one of `count` terms goes through in `matmul_in_runs`, in any order of BLAS."""
    run = settings().run_length
    return count if count <= run + run // 2 else run + count // run + 1


def matmul_in_runs(left: Array, right: Array) -> Array:
    """Return `left @ right`, adding a long sum in short runs and then adding the runs, which lowers its error bound."""
    count, run = left.shape[-1], settings().run_length
    if summation_depth(count) == count:
        return np.asarray(left @ right)
    runs = ceil_div(count, run)
    run = count // runs if count % runs == 0 else run
    covered = count // run * run
    lefts = left[..., :covered].reshape(*left.shape[:-1], -1, run).swapaxes(-2, -3)
    total: Array = (lefts @ right[..., :covered, :].reshape(*right.shape[:-2], -1, run, right.shape[-1])).sum(-3)
    if covered < count:
        total += left[..., covered:] @ right[..., covered:, :]
    return total


def terms_at(values: Array, reduced: int, points: tuple[Array, ...]) -> Array:
    """Return a chunk's values at some outputs, with shape [term, output], or [term, 1] if they do not vary."""
    index = tuple([point if size > 1 else point[:1] * 0 for point, size in zip(points, values.shape[reduced:])])
    rows = values.transpose(*range(reduced, values.ndim), *range(reduced))[index]
    return rows.reshape(len(rows), -1).T


def is_nonzero(values: Array) -> Array:
    """Return a mask of the non-zero floats. It tests their bits, which is quick for 16-bit types too."""
    return np.asarray(values.view(f"u{values.itemsize}") << 1 != 0)  # the shift drops the sign bit


def has_nonzero(values: Array, axis: int = 0) -> Array:
    """Return whether any float along an axis is not zero."""
    return is_nonzero(np.bitwise_or.reduce(values.view(f"u{values.itemsize}"), axis))


def column_norms(matrices: Array) -> Array:
    """Return the Euclidean norm of each column in a stack of matrices."""
    return np.asarray(np.sqrt(np.einsum("ski,ski->si", matrices, matrices)))
