"""Limits on the size of an imported model. Each is checked before the memory is allocated."""

import math
from collections.abc import Sequence

from ....support.errors import InputError

OLDEST_OPSET = 7  # before it, broadcasting had other rules
NEWEST_OPSET = 29  # an operator that is redefined later may mean something else
MAX_FILE_BYTES = (1 << 31) - 1  # protobuf's limit
MAX_CONSTANT_BYTES = 1 << 33  # weights and folded values together
MAX_TENSOR_ELEMENTS = 1 << 30
MAX_NODES = 200_000


def check_limit(count: int, limit: int, what: str) -> None:
    """Raise InputError if `count` is above `limit`. `what` starts the message, with {} in place of the count."""
    if count > limit:
        raise InputError(f"{what.format(f'{count:,}')}, above the limit of {limit:,}")


def check_elements(shape: Sequence[int]) -> None:
    """Raise InputError if a tensor of this shape has too many elements."""
    check_limit(math.prod(shape), MAX_TENSOR_ELEMENTS, f"a tensor of shape {list(shape)} has {{}} elements")


class MemoryBudget:
    """A running total of the bytes in a model's constants."""

    def __init__(self) -> None:
        self._reserved = 0

    def reserve(self, shape: Sequence[int], item_bytes: int) -> None:
        """Count a new constant, and raise InputError if it or the total is too large."""
        check_elements(shape)
        self._reserved += math.prod(shape) * item_bytes
        check_limit(self._reserved, MAX_CONSTANT_BYTES, "the model's constants take at least {} bytes")
