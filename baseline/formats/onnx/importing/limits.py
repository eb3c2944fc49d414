"""What a model may hold. Each limit is checked before the memory is taken."""

import math
from collections.abc import Sequence

from ....support.errors import InputError

OLDEST_OPSET = 7  # before it, broadcasting had other rules
NEWEST_OPSET = 29  # an operator that is redefined later may mean something else
MAX_FILE_BYTES = (1 << 31) - 1  # protobuf's own
MAX_CONSTANT_BYTES = 1 << 33  # weights and folded values together
MAX_TENSOR_ELEMENTS = 1 << 30
MAX_NODES = 200_000


def check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"{what.format(f'{count:,}')}, above the limit of {limit:,}")


def check_elements(shape: Sequence[int]) -> None:
    check_limit(math.prod(shape), MAX_TENSOR_ELEMENTS, f"a tensor of shape {list(shape)} has {{}} elements")


class Budget:
    """Counts the bytes of a model's constants."""

    def __init__(self) -> None:
        self._spent = 0

    def spend(self, shape: Sequence[int], item_bytes: int) -> None:
        check_elements(shape)
        self._spent += math.prod(shape) * item_bytes
        check_limit(self._spent, MAX_CONSTANT_BYTES, "the model's constants take at least {} bytes")
