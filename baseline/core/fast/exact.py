"""Exact sums of float64 arrays.

An exact value is held as *parts*: arrays whose sum, taken without rounding, is that value. Terms are cut into
slices so short that NumPy or BLAS adds or multiplies them with no rounding, in whatever order it likes.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from ..data_types import Array, Values

_PRECISION = 53
_MOST_PARTS = 12


def spare_bits(terms: int) -> int:
    """How many bits each of `terms` numbers may have, for their sum to fit a float64."""
    return _PRECISION - terms.bit_length()


def slices(values: Array, axes: tuple[int, ...], bits: int) -> Iterator[Array]:
    """Arrays that add up to the finite `values`. Along `axes`, each holds `bits`-bit multiples of one unit."""
    while (peak := np.abs(values).max(axes, keepdims=True)).any():
        unit = np.ldexp(1.0, np.maximum(np.frexp(peak)[1] - bits, -1074))
        top = np.trunc(values / unit) * unit
        yield top
        values = values - top


class ExactSum:
    """An element-wise running total that loses nothing."""

    def __init__(self) -> None:
        self.parts: list[Values] = []
        self.non_finite: Values = 0.0  # zero, or the infinity or NaN that overrides the parts

    def add(self, part: Values) -> None:
        self.parts.append(part)
        if len(self.parts) % _MOST_PARTS == 0:
            self._distil()

    def add_terms(self, terms: Array, axes: tuple[int, ...], total: Callable[[Array], Values]) -> None:
        """Add `total(terms)`, where `total` sums some or all of the terms along `axes`."""
        finite = np.isfinite(terms)
        if not finite.all():
            self.non_finite = self.non_finite + total(np.where(finite, 0.0, terms))
            terms = np.where(finite, terms, 0.0)
        count = math.prod([terms.shape[axis] for axis in axes])
        for part in slices(terms, axes, spare_bits(count)):
            self.add(total(part))

    def add_products(self, a: Array, b: Array, multiply: Callable[[Array, Array], Values]) -> None:
        """Add `multiply(a, b)`, a product of stacked matrices over axis 1 of both."""
        finite_a, finite_b = np.isfinite(a), np.isfinite(b)
        if not (finite_a.all() and finite_b.all()):
            signs = multiply(np.where(finite_a, np.sign(a), a), np.where(finite_b, np.sign(b), b))
            self.non_finite = self.non_finite + np.where(np.isfinite(signs), 0.0, signs)
            a, b = np.where(finite_a, a, 0.0), np.where(finite_b, b, 0.0)
        bits = spare_bits(a.shape[1]) // 2
        smaller, larger = (a, b) if a.size <= b.size else (b, a)
        kept = list(slices(smaller, (1,), bits))
        for big in slices(larger, (1,), bits):
            for small in kept:
                self.add(multiply(small, big) if smaller is a else multiply(big, small))

    def rounded(self, to_odd: bool) -> Values:
        """The total as a float64. An exact zero is +0."""
        plain = sum(self.parts, np.float64(0.0))
        if len(self.parts) > 1:
            self._distil()
            total = _round_to_odd(self.parts) if to_odd else _round_to_nearest(self.parts)
            plain = np.where(np.isfinite(total), total, plain) + 0.0  # only float64 operands can overflow
        return np.where(self.non_finite == 0, plain, self.non_finite)

    def _distil(self) -> None:
        """Rewrite the parts, largest first, until none can change its larger neighbour."""
        parts = self.parts
        while True:
            for i in reversed(range(len(parts) - 1)):
                parts[i], parts[i + 1] = _two_sum(parts[i], parts[i + 1])
            parts[1:] = [part for part in parts[1:] if part.any()]
            if not any((np.abs((high + low) - high) > 0).any() for high, low in pairwise(parts)):
                return


def _two_sum(a: Values, b: Values) -> tuple[Values, Values]:
    total = np.add(a, b)
    from_b = total - a
    lost = (a - (total - from_b)) + (b - from_b)
    return total, np.where(np.isfinite(total), lost, 0.0)


def _round_to_odd(parts: Sequence[Values]) -> Values:
    high, low, *_ = *parts, 0.0
    even = np.asarray(high).view(np.int64) & 1 == 0
    return np.where(even & (low != 0), np.nextafter(high, np.copysign(np.inf, low)), high)


def _round_to_nearest(parts: Sequence[Values]) -> Values:
    high, low, rest, *_ = *parts, 0.0, 0.0
    beyond = high + 2 * low
    past_a_tie = (beyond - high == 2 * low) & (np.sign(low) * np.sign(rest) > 0)
    return np.where(past_a_tie, beyond, high)
