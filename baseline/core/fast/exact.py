"""Error-free splitting of floats, and element-wise running sums that are exact or know their error.

Adding and then subtracting a much larger *splitting constant* rounds a value to a multiple of that constant's last bit
(Rump, Ogita and Oishi). Repeating that on the remainder gives *slices* with so few bits that NumPy and BLAS add or
multiply them with no rounding, in any order.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from ..data_types import Array, Values
from .rounding import EPSILON

_MAX_PARTS = 16  # an exact sum is renormalized each time it reaches a multiple of this many parts


def high_part(values: Array, constant: Values) -> Array:
    """Return the values rounded to a multiple of the last bit of a much larger splitting constant."""
    high: Array = values + constant
    high -= constant
    return high


def split(values: Array, constant: Values) -> tuple[Array, Array]:
    """Return the `high_part` of the values, and the exact remainder."""
    high = high_part(values, constant)
    return high, values - high


def slices(values: Array, constant_for: Callable[[Array], Array]) -> Iterator[Array]:
    """Yield slices that add up to the finite `values`, until `constant_for(remainder)` is zero everywhere."""
    remainder = None
    while (constant := constant_for(values)).any():
        high = high_part(values, constant)
        values = remainder = np.subtract(values, high, out=remainder)
        yield high


def two_sum(a: Values, b: Values) -> tuple[Values, Values]:
    """Return the rounded sum and its exact rounding error (Knuth's TwoSum)."""
    total = np.add(a, b)
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def veltkamp_split(values: Values) -> tuple[Values, Values]:
    """Split doubles into two halves of at most 26 bits, so that the product of two halves is exact."""
    scaled = values * (2.0**27 + 1)
    high = scaled - (scaled - values)
    return high, values - high


def is_in_safe_range(values: Values, smallest: float = 2.0**-250) -> bool:
    """Return whether every finite non-zero magnitude is from `smallest` to 2^250, which leaves room for splitting."""
    size = np.abs(values)
    return not (((size > 2.0**250) & (size < np.inf)) | ((size < smallest) & (size > 0))).any()


class DoubleDoubleSum:
    """An element-wise running sum, held as the unevaluated sum `high + low`. The true sum is within `error` of that."""

    def __init__(self) -> None:
        self.high: Values = None
        self.low: Values = None
        self.error: Values = 0.0

    def add(self, part: Values) -> None:
        """Add exact values."""
        if self.high is None:
            self.high = part
        else:
            self.high, lost = two_sum(self.high, part)
            if self.low is None:
                self.low = lost
            else:
                self.low, lost = two_sum(self.low, lost)
                self.error = self.error + np.abs(self.low) * (2 * EPSILON) * ((self.error != 0) | (lost != 0))

    def add_estimate(self, part: Values, error: Values) -> None:
        """Add small values that are off by at most `error`. That bound must allow for one more rounding of them."""
        if self.low is None:
            self.low, self.error = part, error
        else:
            self.low = self.low + part
            self.error = np.abs(self.low) * (2 * EPSILON) + (self.error + error)

    def interval(self) -> tuple[Values, Values]:
        """Return a lower and an upper bound on the true sum as rounded to float64."""
        return self.high + (self.low - self.error), self.high + (self.low + self.error)


class ExactSum:
    """An element-wise running sum with no error, held as `parts`: arrays whose exact sum is the total.

    This is a floating-point expansion. The values must be far enough from overflow and underflow to be split.
    """

    def __init__(self) -> None:
        self.parts: list[Values] = []
        self.non_finite: Values = 0.0  # zero, or the infinity or NaN that overrides the parts

    def add(self, part: Values) -> None:
        """Add finite values."""
        self.parts.append(part)
        if len(self.parts) % _MAX_PARTS == 0:
            self._renormalize()

    def add_terms(self, terms: Array, sum_of: Callable[[Array], Values], magnitude: Callable[[Array], Array]) -> None:
        """Add the exact value of `sum_of(terms)`. `magnitude(terms)` must bound every partial sum that it forms."""
        finite = np.isfinite(terms)
        if not finite.all():
            self.non_finite = self.non_finite + sum_of(np.where(finite, 0.0, terms))
            terms = np.where(finite, terms, 0.0)
        for part in slices(terms, lambda remainder: 4 * magnitude(remainder)):
            self.add(sum_of(part))

    def add_scaled(self, values: Values, scale: Values) -> None:
        """Add the exact value of `values * scale`. The scale must be finite."""
        finite = np.isfinite(values)
        if not finite.all():
            self.non_finite = self.non_finite + np.where(finite, 0.0, values * scale)
            values = np.where(finite, values, 0.0)
        if type(scale) is float and scale == 1:
            return self.add(values)
        for scale_half in filter(np.any, veltkamp_split(scale)):
            for half in veltkamp_split(values):
                self.add(half * scale_half)

    def scaled(self, scale: float) -> "ExactSum":
        """Return this sum times a finite number."""
        result = ExactSum()
        result.non_finite = self.non_finite * scale
        for part in self.parts:
            result.add_scaled(part, scale)
        return result

    def rounded(self, to_odd: bool) -> Values:
        """Return the total as float64, rounded to nearest or as by `rational.round_to_odd`. An exact zero gives +0."""
        total = self.parts[0] if self.parts else np.float64(0.0)
        if len(self.parts) > 1:
            self._renormalize()
            total = _round_to_odd(self.parts) if to_odd else _round_to_nearest(self.parts)
        total = total + 0.0
        return np.where(self.non_finite == 0, total, self.non_finite) if np.any(self.non_finite) else total

    def _renormalize(self) -> None:
        """Rewrite the parts in decreasing order, until each is too small to change the one before it (distillation)."""
        parts = self.parts
        while True:
            for i in reversed(range(len(parts) - 1)):
                parts[i], parts[i + 1] = two_sum(parts[i], parts[i + 1])
            was_pair, parts[1:] = len(parts) == 2, [part for part in parts[1:] if part.any()]
            if was_pair or not any((np.abs((high + low) - high) > 0).any() for high, low in pairwise(parts)):
                return


def _round_to_odd(parts: Sequence[Values]) -> Values:
    """Round the sum of renormalized parts to odd: toward zero, and then with the last bit set if it is inexact."""
    if len(parts) == 1:
        return parts[0]
    high, low = np.asarray(parts[0]), parts[1]
    inexact = low != 0
    toward_zero = high.view(np.int64) - (inexact & (np.signbit(high) != np.signbit(low)))
    return np.asarray(toward_zero | inexact).view(np.float64)


def _round_to_nearest(parts: Sequence[Values]) -> Values:
    """Round the sum of renormalized parts to nearest. If the first two form a tie, the third part decides it."""
    if len(parts) < 3:
        return parts[0]
    high, low, third, *_ = parts
    neighbour = high + 2 * low
    is_past_tie = (neighbour - high == 2 * low) & (np.sign(low) * np.sign(third) > 0)
    return np.where(is_past_tie, neighbour, high)
