"""One box of a plain sum's terms."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..data_types import Array, Values
from .exact import CloseSum, ExactSum, cut, is_moderate
from .rounding import EPSILON, are_multiples
from .views import as_matrices, footprint, peak, sample, span, start_in_span

RUN = 384  # terms that BLAS adds at once; its order is unknown, so errors are bounded as if it were the worst
SHORT_RUN = 64
_SHORT = 32  # NumPy is slow to index rows of so few terms
_OFTEN_TIED = 512  # the sum of fewer doubles often lies halfway between two


def depth_of(count: int, run: int) -> int:
    """The most roundings that one of `count` terms passes through in `in_runs`."""
    return count if count <= run + run // 2 else run + count // run + 1


def in_runs(left: Array, right: Array, run: int) -> Array:
    """`left @ right` on stacks of matrices, with long sums added in two levels."""
    count = left.shape[-1]
    if depth_of(count, run) == count:
        return np.asarray(left @ right)
    runs = -(-count // run)
    run = count // runs if count % runs == 0 else run
    head = count // run * run
    lefts = left[..., :head].reshape(*left.shape[:-1], -1, run).swapaxes(-2, -3)
    total: Array = (lefts @ right[..., :head, :].reshape(*right.shape[:-2], -1, run, right.shape[-1])).sum(-3)
    if head < count:
        total += left[..., head:] @ right[..., head:, :]
    return total


def picked(values: Array, summed: int, points: tuple[Array, ...]) -> Array:
    """The terms of some of the grid's points, as [term, point]."""
    if math.prod(values.shape[:summed]) <= _SHORT and (memory := span(values)) is not None and memory.flags.aligned:
        steps = [stride // values.itemsize * (size > 1) for stride, size in zip(values.strides, values.shape)]
        ks: Values = np.indices(values.shape[:summed], sparse=True)
        terms = np.reshape(sum(k * step for k, step in zip(ks, steps)), (-1, 1)) + start_in_span(values)
        return np.asarray(memory.take(terms + sum(i * step for i, step in zip(points, steps[summed:]))))
    index = tuple([point if size > 1 else point[:1] * 0 for point, size in zip(points, values.shape[summed:])])
    rows = values.transpose(*range(summed, values.ndim), *range(summed))[index]
    return rows.reshape(len(rows), -1).T


class Terms:
    """The first `summed` axes of `values` are added up, and the others are the grid's."""

    is_of_squares = False

    def __init__(self, values: Array, summed: int, run: int = RUN) -> None:
        if values.ndim > summed and values.shape[-1] >= RUN and values.strides[-1] == values.itemsize:
            run = SHORT_RUN  # whole rows are added, so that short runs cost nothing
        self.values, self.summed, self._run = values, summed, run
        self.count, self._grid = math.prod(values.shape[:summed]), values.shape[summed:]
        self.depth = depth_of(self.count, run)
        self.cost = values.size / 2  # roughly, of the estimate in nanoseconds
        self._matrix: Array | None = None

    @property
    def matrix(self) -> Array:
        if self._matrix is None:
            axes = list(range(self.values.ndim))
            self._matrix = as_matrices(self.values, [], axes[: self.summed], axes[self.summed :])[0]
        return self._matrix

    def _total(self, matrix: Array) -> Array:
        if self.count == 1:
            return np.asarray(matrix[0] + 0.0)
        if self.depth == self.count:
            return np.asarray(np.ones(self.count) @ matrix)
        head = self.count // self._run * self._run
        total: Array = (np.ones(self._run) @ matrix[:head].reshape(-1, self._run, matrix.shape[1])).sum(0)
        return total + matrix[head:].sum(0) if head < self.count else total

    def _sizes(self, matrix: Array) -> Array:
        return self._total(np.abs(matrix))

    def estimate(self) -> Array:
        return self._total(self.matrix).reshape(self._grid)

    def magnitude(self) -> Array:
        """About the sum of the terms' sizes, or more."""
        if self.values.dtype == np.float64:  # whose squares may underflow
            return self.sizes()
        return np.asarray(np.sqrt(squares_of(self.matrix[None]) * self.count)).reshape(self._grid)

    def sizes(self) -> Array:
        return self._sizes(self.matrix).reshape(self._grid)

    def ceiling(self) -> float:
        return self.count * peak(self.values)

    def has_quantum(self, least: float) -> bool:
        """Whether all terms are multiples of a power of two that is at least this."""
        return are_multiples(sample(self.values), least) and are_multiples(footprint(self.values), least)

    def has_terms(self, suffices: Callable[[Array], bool]) -> Array:
        if self.count <= _SHORT:
            return np.asarray(self.sizes() != 0)
        return has_nonzero(self.matrix).reshape(self._grid)

    def add_closely(self, total: CloseSum) -> None:
        sizes = np.abs(self.matrix)
        anchor = 4 * self._total(sizes)
        top, rest = cut(self.matrix, anchor)
        total.add(self._total(top).reshape(self._grid))
        reach = anchor * (EPSILON * self.count)  # of the rest's sum
        if self.count <= _OFTEN_TIED and sizes.min() > reach.max():  # then no term's last bit is lost in it
            total.add(self._total(rest).reshape(self._grid))
        else:
            error = reach * (EPSILON * self.depth)
            total.add_estimate(self._total(rest).reshape(self._grid), error.reshape(self._grid))

    def add_exactly(self, total: ExactSum) -> None:
        def magnitude(rest: Array) -> Array:
            return np.asarray(max(rest.max(), -rest.min()) * self.count)

        total.add_terms(self.matrix, lambda part: self._total(part).reshape(self._grid), magnitude)

    def is_moderate(self) -> bool:
        return self.values.dtype != np.float64 or bool(is_moderate(self.values, 0.0).all())

    def at(self, points: tuple[Array, ...]) -> "Terms":
        return Terms(picked(self.values, self.summed, points), 1)

    def numbers(self) -> Iterator[Any]:
        """The terms of a grid of one point."""
        return iter(self.values.ravel().tolist())


def is_nonzero(values: Array) -> Array:
    return np.asarray(values.view(f"u{values.itemsize}") << 1 != 0)  # without the sign


def has_nonzero(values: Array, axis: int = 0) -> Array:
    return is_nonzero(np.bitwise_or.reduce(values.view(f"u{values.itemsize}"), axis))


def squares_of(matrices: Array) -> Array:
    """The sum of the squares of each column in a stack."""
    if matrices.strides[1] == 8 and matrices.shape[1] >= 32:
        columns = matrices.transpose(0, 2, 1)
        return np.asarray(np.vecdot(columns, columns))
    return np.asarray(np.einsum("ski,ski->si", matrices, matrices))
