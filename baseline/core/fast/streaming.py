"""A vector times a large matrix. Each weight is used once, so the matrix is converted to float64 in small blocks."""

from collections.abc import Callable

import numpy as np

from ..data_types import Array
from ..location import blocks
from .contraction import ProductChunk
from .settings import settings
from .terms import has_nonzero
from .views import as_float64


def product_chunk(left: Array, right: Array, reduced: int) -> ProductChunk:
    """Return the chunk of the terms `left * right`, in the form that is quickest for their shapes."""
    vector, matrix = sorted((left, right), key=np.size)
    is_large = matrix.size > settings().cache_elements and matrix.dtype != np.float64
    if is_large and reduced == 1 and 1 < len(vector) == vector.size and matrix.squeeze().ndim == 2:
        return _VectorTimesMatrix(vector, matrix)
    return ProductChunk(left, right, reduced)


class _VectorTimesMatrix(ProductChunk):
    """A `ProductChunk` that makes no float64 copy of its whole matrix for the estimate."""

    def __init__(self, vector: Array, matrix: Array) -> None:
        super().__init__(vector, matrix, 1)
        self.depth = self.count + 1
        self._vector, self._matrix, self._shape = as_float64(vector.ravel()), matrix.squeeze(), matrix.shape[1:]
        self._squared_norms: Array | None = None  # of the columns, if `estimate` computed them on its way

    def estimate(self) -> Array:
        (terms, columns), block_size = self._matrix.shape, settings().cache_elements // 2
        total = np.zeros(columns)
        if abs(self._matrix.strides[0]) >= abs(self._matrix.strides[1]):
            for rows in blocks([terms], max(1, block_size // columns)):
                total += self._vector[rows] @ as_float64(self._matrix[rows])
            return total.reshape(self._shape)
        if self._matrix.dtype == np.float32:  # float32 results often need the norms, which cost little in this pass
            self._squared_norms = np.empty(columns)
        for some in blocks([columns], max(1, block_size // terms)):
            block = as_float64(self._matrix.T[some])
            np.matmul(block, self._vector, out=total[some])
            if self._squared_norms is not None:
                np.vecdot(block, block, out=self._squared_norms[some])
        return total.reshape(self._shape)

    def nonzero_points(self, is_good_enough: Callable[[Array], bool]) -> Array:
        used = self._vector != 0
        return has_nonzero(self._matrix if used.all() else self._matrix[used]).reshape(self._shape)

    def magnitude_bounds(self) -> Array:
        if self._squared_norms is None:
            return super().magnitude_bounds()
        return np.asarray(np.sqrt(self._squared_norms) * np.sqrt(self._vector @ self._vector)).reshape(self._shape)
