"""The operand that formulas read."""

from functools import cached_property

import numpy as np

from .data_types import Array, Shape, Values, data_type_of
from .fast.reading import read
from .location import Coordinates, Location


class Tensor:
    """A data type and a shape, with data except during shape inference."""

    data: Array

    def __init__(self, data_type: str, shape: Shape) -> None:
        self.data_type = data_type
        self.shape = shape
        self.rank = len(shape)

    @classmethod
    def of(cls, data: Array) -> "Tensor":
        tensor = cls(data_type_of(data), data.shape)
        tensor.data = data
        return tensor

    def __getitem__(self, at: Coordinates) -> Values:
        if isinstance(at, Location) and at.block is not None:
            return self.data[at.block]
        return read(self.data, at)

    def broadcast(self, at: Coordinates) -> Values:
        """Read at a location of a larger shape that this tensor is broadcast to."""
        extra = len(at) - self.rank
        if isinstance(at, Location) and at.block is not None:
            return self.data[tuple([part if n > 1 else slice(1) for part, n in zip(at.block[extra:], self.shape)])]
        return self[tuple([i if n > 1 else 0 for i, n in zip(at[extra:], self.shape)])]

    def contains(self, at: Coordinates) -> Values:
        inside = np.True_
        for coordinate, size in zip(at, self.shape):
            if _strays(coordinate, size):
                inside = inside & (coordinate >= 0) & (coordinate < size)
        return inside

    def padded(self, at: Coordinates, fill: Values) -> Values:
        """Read anywhere: outside the tensor the value is `fill`."""
        inside, nearest = None, list(at)
        for axis, (coordinate, size) in enumerate(zip(at, self.shape)):
            if _strays(coordinate, size):
                nearest[axis] = np.minimum(np.maximum(coordinate, 0), size - 1)
                inside = (nearest[axis] == coordinate) & (True if inside is None else inside)
        values = self[tuple(nearest)]
        return values if inside is None else np.where(inside, values, fill)

    @cached_property
    def all_finite(self) -> bool:
        return bool(np.isfinite(self.data).all())


def _strays(coordinate: Values, size: int) -> bool:
    return bool(np.asarray(coordinate, np.int64).view(np.uint64).max() >= size)  # negative numbers become huge
