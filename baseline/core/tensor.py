"""`Tensor`, the operand that a formula reads at locations."""

from contextvars import ContextVar
from functools import cached_property

import numpy as np

from .data_types import Array, Shape, Values, data_type_of, wide
from .location import Location, location_from_index


class Tensor:
    """An operand's data type and shape. It also has `data`, except during shape inference."""

    data: Array

    def __init__(self, data_type: str, shape: Shape) -> None:
        self.data_type = data_type
        self.shape = shape
        self.rank = len(shape)

    @classmethod
    def of(cls, data: Array) -> "Tensor":
        """Return a tensor that holds `data`, without copying it."""
        tensor = cls(data_type_of(data), data.shape)
        tensor.data = data
        return tensor

    def __getitem__(self, at: Location) -> Values:
        """Return the element at a location. Raise `ValueError` if the location is outside the tensor."""
        return current_reader.get().read(self, at)

    def wide(self, at: Location) -> Values:
        """Return the element at a location as float64, in which formulas compute. An integer keeps its type."""
        return current_reader.get().read_wide(self, at)

    def padded(self, at: Location, fill: Values) -> Values:
        """Return the element at a location, or `fill` if the location is outside the tensor."""
        return current_reader.get().read_padded(self, at, fill)

    def at_index(self, index: Values) -> Values:
        """Return the element at a position in row-major order."""
        return current_reader.get().read_at_index(self, index)

    def broadcast(self, at: Location) -> Values:
        """Return the element at a location of a larger shape that this tensor is broadcast to."""
        return self[tuple([i if size > 1 else 0 for i, size in zip(at[len(at) - self.rank :], self.shape)])]

    def contains(self, at: Location) -> bool:
        """Return whether a single location is inside the tensor."""
        return all(0 <= coordinate < size for coordinate, size in zip(at, self.shape, strict=True))

    @cached_property
    def flattened(self) -> "Tensor":
        """The same elements as a tensor of rank 1."""
        return Tensor.of(self.data.reshape(-1))

    @cached_property
    def all_finite(self) -> bool:
        """Whether the data holds no infinity and no NaN."""
        return bool(np.isfinite(self.data).all())


class Reader:
    """Carries out a tensor's reads, one location at a time. An evaluator with other locations has its own reader."""

    def read(self, tensor: Tensor, at: Location) -> Values:
        """Carry out `tensor[at]`."""
        if not tensor.contains(at):
            raise ValueError(f"location {at} is outside the shape {tensor.shape}")
        return tensor.data[tuple(map(int, at))]

    def read_wide(self, tensor: Tensor, at: Location) -> Values:
        """Carry out `tensor.wide(at)`."""
        return wide(tensor[at])

    def read_padded(self, tensor: Tensor, at: Location, fill: Values) -> Values:
        """Carry out `tensor.padded(at, fill)`."""
        return tensor[at] if tensor.contains(at) else tensor.data.dtype.type(fill)

    def read_at_index(self, tensor: Tensor, index: Values) -> Values:
        """Carry out `tensor.at_index(index)`."""
        return tensor[location_from_index(index, tensor.shape)]


LOCATION_READER = Reader()
current_reader: ContextVar[Reader] = ContextVar("current_reader", default=LOCATION_READER)
