"""Products to some 30 bits more than float64 holds, from three calls of BLAS, so that they can be rounded to it."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from ..data_types import Array
from .exact import CloseSum, cut
from .rounding import EPSILON

SHARED_BITS = 52  # of two slices, measured against their norms: by Cauchy-Schwarz, no partial sum needs more
_HEAD_BITS = 34
_LEAST_NORM = 2.0**-500  # stands in for squares that underflow


class Way(ABC):
    """How arranged factors are multiplied."""

    depth: int  # the most additions that a product passes through

    @abstractmethod
    def multiply(self, left: Array, right: Array, /) -> Array: ...

    @abstractmethod
    def norms(self, factor: Array) -> Array:
        """Over the summed axes, in a shape that broadcasts against the factor."""

    @abstractmethod
    def outer(self, left_norms: Array, right_norms: Array, /) -> Array: ...

    def multiply_each(self, lefts: list[Array], right: Array) -> list[Array]:
        return [self.multiply(left, right) for left in lefts]


class Cuts:
    """The larger factor as a head, whose products are exact, and a tail. A recurrence keeps its weights so."""

    def __init__(self, way: Way, factor: Array, with_fineness: bool = False) -> None:
        self.norms = way.norms(factor) + _LEAST_NORM
        self.head, tail = cut(factor, self.norms * 2.0 ** (53 - _HEAD_BITS))
        self.tail: Any = tail if tail.any() else None
        self.tail_share = 0.0 if self.tail is None else float(np.fmax.reduce(way.norms(tail / self.norms), None))
        self.fineness = _fineness(way, factor) if with_fineness else None


def _fineness(way: Way, singles: Array) -> Array:
    """Of values that float32 holds: none has a bit below the reciprocal of this."""
    reciprocals = np.divide(2.0**24, singles, dtype=np.float64)
    reciprocals[singles == 0] = 0
    return way.norms(reciprocals)


def add_closely(way: Way, smaller: Array, larger: Cuts, total: CloseSum) -> None:
    """Two slices of the smaller factor times the larger's head are exact. What remains is some 2^-30 of the sum."""
    all_norms = way.norms(smaller) + _LEAST_NORM
    norms, pieces = all_norms, [smaller]
    for _ in range(2):
        pieces[-1:] = cut(pieces[-1], norms * 2.0 ** (53 - (SHARED_BITS - _HEAD_BITS)))
        norms = way.norms(pieces[-1]) + _LEAST_NORM
    first, second, *rest = way.multiply_each(pieces if pieces[-1].any() else pieces[:2], larger.head)
    high = first + second
    first -= high
    low = np.add(first, second, out=second)  # exact, as the first is a multiple of the second's last bit
    if larger.tail is not None:
        rest.append(way.multiply(smaller, larger.tail))
    for part in rest:
        low += part
    reach = norms + all_norms * (larger.tail_share + 2 * EPSILON)  # of `low`, over the larger's norms
    error = way.outer(reach * ((way.depth + 4) * EPSILON), larger.norms)
    if larger.fineness is not None:  # sums of narrow floats are often ties, which only an exact `low` settles
        error *= ~(way.outer(reach * _fineness(way, smaller), larger.norms * larger.fineness) < 2.0**52)
    total.add(high)
    total.add_estimate(low, error)
