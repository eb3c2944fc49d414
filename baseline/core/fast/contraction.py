"""Two broadcasting factors, rearranged so that the sum of their products is one BLAS call."""

import math

import numpy as np

from ..data_types import Array, Shape, Values


class Contraction:
    """`left` is [shared, summed, its own] and `right` likewise; each of the three stands for a group of axes."""

    def __init__(self, left: Values, right: Values, summed: Shape, rank: int) -> None:
        left, right = _spread(left, summed, rank), _spread(right, summed, rank)
        first = len(summed)
        shared, only_left, only_right = [], [], []
        for axis in range(first, first + rank):
            if right.shape[axis] == 1:
                only_left.append(axis)
            elif left.shape[axis] == 1:
                only_right.append(axis)
            else:
                shared.append(axis)
        self.left = _as_matrices(left, [shared, list(range(first)), only_left + only_right])
        self.right = _as_matrices(right, [shared, list(range(first)), only_left + only_right])
        order = shared + only_left + only_right
        self._shape = [max(left.shape[axis], right.shape[axis]) for axis in order]
        self._restore = sorted(range(rank), key=order.__getitem__)

    def multiply(self, left: Array, right: Array) -> Array:
        return self._in_grid_order(np.matmul(left.transpose(0, 2, 1), right))

    def magnitude_bound(self) -> Array:
        """At least the sum of the products' magnitudes (Cauchy-Schwarz), for far less than a second product."""
        left, right = (np.sqrt(np.einsum("bki,bki->bi", side, side)) for side in (self.left, self.right))
        return self._in_grid_order(left[:, :, None] * right[:, None, :])

    def _in_grid_order(self, matrices: Array) -> Array:
        return matrices.reshape(self._shape).transpose(self._restore)


def _spread(factor: Values, summed: Shape, rank: int) -> Array:
    array = np.asarray(factor)
    array = array.reshape((1,) * (len(summed) + rank - array.ndim) + array.shape)
    full = summed + array.shape[len(summed) :]
    return array if array.shape == full else np.broadcast_to(array, full)


def _as_matrices(factor: Array, groups: list[list[int]]) -> Array:
    arranged = factor.transpose([axis for group in groups for axis in group])
    sizes = [math.prod([factor.shape[axis] for axis in group]) for group in groups]
    return arranged.astype(np.float64, order="C", copy=False).reshape(sizes)
