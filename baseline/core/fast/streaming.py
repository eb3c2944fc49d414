"""A vector times a large matrix. Each weight is used once, so it is widened only as far ahead as the cache holds."""

from collections.abc import Callable

import numpy as np

from ..data_types import Array
from .contraction import Products
from .halves import IN_CACHE, widen
from .terms import has_nonzero
from .views import doubles

_AT_ONCE = 2 * IN_CACHE  # weights


def products_of(left: Array, right: Array, summed: int) -> Products:
    vector, matrix = sorted((left, right), key=np.size)
    is_large = matrix.size > 2 * _AT_ONCE and matrix.dtype != np.float64
    streams = is_large and summed == 1 and 1 < len(vector) == vector.size and matrix.squeeze().ndim == 2
    return _Streamed(vector, matrix) if streams else Products(left, right, summed)


class _Streamed(Products):
    def __init__(self, vector: Array, matrix: Array) -> None:
        super().__init__(vector, matrix, 1)
        self.depth = self.count + 1
        self._vector, self._matrix, self._grid = doubles(vector.ravel()), matrix.squeeze(), matrix.shape[1:]
        self._squares: Array | None = None  # of each column, summed

    def estimate(self) -> Array:
        terms, columns = self._matrix.shape
        total = np.zeros(columns)
        if abs(self._matrix.strides[0]) >= abs(self._matrix.strides[1]):
            step = max(1, _AT_ONCE // columns)
            for start in range(0, terms, step):
                total += self._vector[start : start + step] @ _widened(self._matrix[start : start + step])
            return total.reshape(self._grid)
        squares, step = np.empty(columns) if self._matrix.dtype == np.float32 else None, max(1, _AT_ONCE // terms)
        for start in range(0, columns, step):
            rows = _widened(self._matrix.T[start : start + step])
            np.matmul(rows, self._vector, out=total[start : start + step])
            if squares is not None:  # nearly free now, and float32 often needs them
                np.vecdot(rows, rows, out=squares[start : start + step])
        self._squares = squares
        return total.reshape(self._grid)

    def has_terms(self, suffices: Callable[[Array], bool]) -> Array:
        used = self._vector != 0
        return has_nonzero(self._matrix if used.all() else self._matrix[used]).reshape(self._grid)

    def magnitude(self) -> Array:
        if self._squares is None:
            return super().magnitude()
        return np.asarray(np.sqrt(self._squares) * np.sqrt(self._vector @ self._vector)).reshape(self._grid)


def _widened(rows: Array) -> Array:
    return (widen(rows) if rows.dtype == np.float16 else rows).astype(np.float64)
