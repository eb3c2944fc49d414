"""Random tensors that are quick to draw, and the same on every machine and NumPy release."""

import hashlib
import math

import numpy as np

from ..core.data_types import Array, Shape
from ..support.integers import ceil_div

_DISTINCT_BITS = 25  # float32 holds every integer from -2^24 to 2^24


class Stream:
    """A seeded source of random arrays.

    It works on raw PCG64 bits with exact arithmetic, because NumPy may change what a `Generator` makes of those bits.
    """

    def __init__(self, seed: str) -> None:
        self._bits = np.random.PCG64(int.from_bytes(hashlib.sha256(seed.encode()).digest()))

    def _words(self, shape: Shape, size: int) -> Array:
        count = math.prod(shape)
        raw = np.asarray(self._bits.random_raw(ceil_div(count * size, 8)), "<u8")
        return raw.view(f"<u{size}")[:count].reshape(shape)

    def integers(self, shape: Shape, low: int, high: int) -> Array:
        """Return int32 values from `low` to `high`, both included."""
        return (self._words(shape, 4) % np.uint32(high - low + 1)).astype(np.int32) + np.int32(low)

    def signs(self, shape: Shape) -> Array:
        """Return int8 values of 1 and -1."""
        return np.asarray(self._words(shape, 1).view(np.int8) >> 7 | 1)

    def magnitudes(self, shape: Shape) -> Array:
        """Return float32 values from 1 up to 2, with random bits in the whole significand."""
        return np.asarray(self._words(shape, 4) >> 9 | np.float32(1).view(np.uint32)).view(np.float32)

    def permutation(self, count: int) -> Array:
        """Return the integers below `count` in a random order."""
        # Unique, so that any sort gives the same order.
        keys = self._words((count,), 8) << 32 | np.arange(count, dtype=np.uint64)
        return np.sort(keys).astype(np.uint32).astype(np.int64)

    def distinct(self, shape: Shape) -> Array:
        """Return float32 values from -4 up to 4, all different if there are at most 2^25.

        They are the elements' indices, put through an invertible hash.
        """
        codes = np.arange(math.prod(shape), dtype=np.uint32)
        for offset, factor in self._words((2, 2), 4):
            codes += offset
            codes *= factor | 1
            codes &= (1 << _DISTINCT_BITS) - 1
            codes ^= codes >> _DISTINCT_BITS // 2
        values = (codes.view(np.int32) - (1 << _DISTINCT_BITS - 1)).astype(np.float32)
        values *= 2.0 ** (3 - _DISTINCT_BITS)
        return values.reshape(shape)
