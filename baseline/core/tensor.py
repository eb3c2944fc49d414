"""The operand that formulas read."""

from functools import cached_property

import numpy as np

from .data_types import Array, Shape, Values, data_type_of
from .location import Location, location_from_index
from .substitution import substitutable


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

    @substitutable
    def __getitem__(self, at: Location) -> Values:
        if not self.contains(at):
            raise ValueError(f"location {at} is outside the shape {self.shape}")
        return self.data[tuple(map(int, at))]

    @substitutable
    def padded(self, at: Location, fill: Values) -> Values:
        """Read anywhere: outside the tensor the value is `fill`."""
        return self[at] if self.contains(at) else self.data.dtype.type(fill)

    @substitutable
    def at_index(self, index: Values) -> Values:
        """Read by position in row-major order."""
        return self[location_from_index(index, self.shape)]

    def broadcast(self, at: Location) -> Values:
        """Read at a location of a larger shape that this tensor is broadcast to."""
        return self[tuple([i if size > 1 else 0 for i, size in zip(at[len(at) - self.rank :], self.shape)])]

    def contains(self, at: Location) -> Values:
        inside = True
        for coordinate, size in zip(at, self.shape, strict=True):
            inside = inside & (coordinate >= 0) & (coordinate < size)
        return inside

    @cached_property
    def flattened(self) -> "Tensor":
        return Tensor.of(self.data.reshape(-1))

    @cached_property
    def all_finite(self) -> bool:
        return bool(np.isfinite(self.data).all())
