"""Products to some 30 bits more than float64 holds, from three calls of BLAS, so that they can be rounded to it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data_types import Array, Values
from .exact import CloseSum, cut, rounded_to
from .rounding import EPSILON

SHARED_BITS = 52  # of two slices, measured against their norms: by Cauchy-Schwarz, no partial sum needs more
HEAD_BITS = 34
LEAST_NORM = 2.0**-500  # stands in for squares that underflow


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

    def runs(self, most: int) -> tuple[int, list[Any]]:
        """Indices that cut a factor's summed axes, after the terms in each: at most so many, if it can be cut."""
        return self.depth, [...]

    def multiply_each(self, lefts: list[Array], right: Array) -> list[Array]:
        return [self.multiply(left, right) for left in lefts]


@dataclass
class Cuts:
    """The larger factor as a head, whose products are exact, and a tail. A recurrence keeps its weights so."""

    norms: Array
    head: Array
    tail: Any  # an array, a sparse one, or None
    tail_share: float  # of the norm, at most

    @classmethod
    def of(cls, way: Way, factor: Array) -> "Cuts":
        norms = way.norms(factor) + LEAST_NORM
        head = head_of(factor, norms)
        tail = factor - head
        if not tail.any():
            return cls(norms, head, None, 0.0)
        return cls(norms, head, tail, float(np.fmax.reduce(way.norms(tail / norms), None)))

    def times(self, way: Way, pieces: list[Array], whole: Array) -> list[Array]:
        """Each piece times the head, and then the whole times the tail."""
        return way.multiply_each(pieces, self.head) + ([] if self.tail is None else [way.multiply(whole, self.tail)])


def head_of(factor: Array, norms: Values, out: Array | None = None) -> Array:
    return rounded_to(factor, norms * 2.0 ** (53 - HEAD_BITS), out)


def add_closely(way: Way, smaller: Array, larger: Cuts, total: CloseSum) -> Array:
    """Two slices of the smaller factor times the larger's head are exact. What remains is some 2^-30 of the sum.

    Returns its reach: times the larger's norms, that bounds the sizes of all that was added inexactly.
    """
    all_norms = way.norms(smaller) + LEAST_NORM
    norms, pieces = all_norms, [smaller]
    for _ in range(2):
        pieces[-1:] = cut(pieces[-1], norms * 2.0 ** (53 - (SHARED_BITS - HEAD_BITS)))
        norms = way.norms(pieces[-1]) + LEAST_NORM
    first, second, *rest = larger.times(way, pieces if pieces[-1].any() else pieces[:2], smaller)
    high = first + second
    first -= high
    low = np.add(first, second, out=second)  # exact, as the first is a multiple of the second's last bit
    for part in rest:
        low += part
    reach: Array = norms + all_norms * (larger.tail_share + 2 * EPSILON)
    total.add(high)
    total.add_estimate(low, way.outer(reach * ((way.depth + 4) * EPSILON), larger.norms))
    return reach
