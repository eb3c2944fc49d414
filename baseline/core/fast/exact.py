"""Running totals that lose nothing, or that know how much they have lost.

An exact value is held as *parts*: arrays whose sum, taken without rounding, is that value. Terms are cut into
slices so short that NumPy or BLAS adds or multiplies them with no rounding, in whatever order it likes.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from ..data_types import Array, Values
from .rounding import EPSILON

_MAX_PARTS = 16


def rounded_to(values: Array, anchor: Values, out: Array | None = None) -> Array:
    """To the last bit of a far larger `anchor`."""
    top: Array = np.add(values, anchor, out=out)
    top -= anchor
    return top


def cut(values: Array, anchor: Values) -> tuple[Array, Array]:
    """The values rounded to an anchor, and exactly what that leaves."""
    top = rounded_to(values, anchor)
    return top, values - top


def slices(values: Array, anchor_for: Callable[[Array], Array]) -> Iterator[Array]:
    """Arrays that add up to the finite `values`. An anchor is zero where nothing is left."""
    rest = None
    while (anchor := anchor_for(values)).any():
        top = rounded_to(values, anchor)
        values = rest = np.subtract(values, top, out=rest)
        yield top


def is_moderate(values: Values, least: float = 2.0**-250) -> Array:
    """Where float64 has room above and below for exact sums and products. Infinities and NaN are no trouble."""
    size = np.abs(values)
    return np.asarray(~(((size > 2.0**250) & (size < np.inf)) | ((size < least) & (size > 0))))


class CloseSum:
    """An element-wise total: `high + low`, give or take `error`."""

    def __init__(self) -> None:
        self.high: Values = None
        self.low: Values = None
        self.error: Values = 0.0

    def add(self, part: Values) -> None:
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
        """`error` leaves room for one more rounding of the part."""
        if self.low is None:
            self.low, self.error = part, error
        else:
            self.low = self.low + part
            self.error = np.abs(self.low) * (2 * EPSILON) + (self.error + error)

    def ends(self) -> tuple[Values, Values]:
        """The total, rounded to float64, lies between these."""
        high, low = (np.float64(0) if part is None else part for part in (self.high, self.low))
        return high + (low - self.error), high + (low + self.error)


class ExactSum:
    """An element-wise total of moderate values that loses nothing."""

    def __init__(self) -> None:
        self.parts: list[Values] = []
        self.non_finite: Values = 0.0  # zero, or the infinity or NaN that overrides the parts

    def add(self, part: Values) -> None:
        self.parts.append(part)
        if len(self.parts) % _MAX_PARTS == 0:
            self._distil()

    def add_terms(self, terms: Array, total: Callable[[Array], Values], magnitude: Callable[[Array], Array]) -> None:
        """Add `total(terms)`, which sums some or all of the terms whose sizes `magnitude` sums."""
        finite = np.isfinite(terms)
        if not finite.all():
            self.non_finite = self.non_finite + total(np.where(finite, 0.0, terms))
            terms = np.where(finite, terms, 0.0)
        for part in slices(terms, lambda rest: 4 * magnitude(rest)):
            self.add(total(part))

    def add_scaled(self, values: Values, scale: Values) -> None:
        finite = np.isfinite(values)
        if not finite.all():
            self.non_finite = self.non_finite + np.where(finite, 0.0, values * scale)
            values = np.where(finite, values, 0.0)
        for part in (
            [values] if np.all(scale == 1) else [a * b for a in halved(values) for b in halved(scale) if np.any(b)]
        ):
            self.add(part)

    def scaled(self, scale: float) -> "ExactSum":
        result = ExactSum()
        result.non_finite = self.non_finite * scale
        for part in self.parts:
            result.add_scaled(part, scale)
        return result

    def ends(self) -> tuple[Values, Values]:
        """The total lies between these. They are close unless the parts cancel."""
        total, sizes = sum(self.parts, self.non_finite), sum(map(np.abs, self.parts))
        error = sizes * ((len(self.parts) + 2) * EPSILON)
        return total - error, total + error

    def at(self, pick: Callable[[Values], Values]) -> "ExactSum":
        result = ExactSum()
        result.parts, result.non_finite = list(map(pick, self.parts)), pick(self.non_finite)
        return result

    def rounded(self, to_odd: bool) -> Values:
        """The total as a float64. An exact zero is +0."""
        total = self.parts[0] if self.parts else np.float64(0.0)
        if len(self.parts) > 1:
            self._distil()
            total = _round_to_odd(self.parts) if to_odd else _round_to_nearest(self.parts)
        total = total + 0.0
        return np.where(self.non_finite == 0, total, self.non_finite) if np.any(self.non_finite) else total

    def _distil(self) -> None:
        """Rewrite the parts, largest first, until none can change its larger neighbour."""
        parts = self.parts
        while True:
            for i in reversed(range(len(parts) - 1)):
                parts[i], parts[i + 1] = two_sum(parts[i], parts[i + 1])
            was_pair, parts[1:] = len(parts) == 2, [part for part in parts[1:] if part.any()]
            if was_pair or not any((np.abs((high + low) - high) > 0).any() for high, low in pairwise(parts)):
                return


def two_sum(a: Values, b: Values) -> tuple[Values, Values]:
    total = np.add(a, b)
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def halved(values: Values) -> tuple[Values, Values]:
    """Two parts of 26 bits, whose products are exact (Veltkamp)."""
    anchor = values * (2.0**27 + 1)
    high = anchor - (anchor - values)
    return high, values - high


def _round_to_odd(parts: Sequence[Values]) -> Values:
    if len(parts) == 1:
        return parts[0]
    high, low = np.asarray(parts[0]), parts[1]
    inexact = low != 0
    toward_zero = high.view(np.int64) - (inexact & (np.signbit(high) != np.signbit(low)))
    return np.asarray(toward_zero | inexact).view(np.float64)


def _round_to_nearest(parts: Sequence[Values]) -> Values:
    if len(parts) < 3:
        return parts[0]
    high, low, rest, *_ = parts
    beyond = high + 2 * low
    past_a_tie = (beyond - high == 2 * low) & (np.sign(low) * np.sign(rest) > 0)
    return np.where(past_a_tie, beyond, high)
