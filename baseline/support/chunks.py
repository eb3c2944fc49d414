"""Bytes that are held in several pieces, so that large arrays can be written to a pipe without being copied."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Chunks: TypeAlias = Sequence[bytes | memoryview]  # the length of each is its number of bytes


def bytes_of(array: NDArray[Any]) -> memoryview:
    """Return the bytes of an array in row-major order. They are a view if the array is contiguous."""
    return np.ravel(array).view(np.uint8).data
