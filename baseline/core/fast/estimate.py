"""The first step of Ziv's strategy: a tile's sums in plain float64, with an error bound and the rounding test."""

import math

import numpy as np

from ..data_types import TYPES, Array, Values
from .rounding import (
    EPSILON,
    float32_rounding_test,
    lowest_set_bit,
    narrow_prefilter,
    narrowed,
    points_of,
    rounding_test,
)
from .settings import settings
from .terms import TermChunk
from .tile_sum import TileSum
from .views import sample

_FEW_TERMS, _FEW_PRODUCTS = 64, 4  # a sum of so few floats is often an exact tie between two results


class Estimate:
    """The float64 sums of a tile whose results are narrower floats. With `bounded`, their error is bounded too.

    The error is proportional to the sum of the terms' magnitudes. One bound on that for the whole tile is cheap, and
    is used unless it is so loose that recomputing the points which fail the test would cost more than a bound for each.
    """

    def __init__(self, total: TileSum, data_type: str, bounded: bool) -> None:
        self._total, self._data_type, self._has_16_bits = total, data_type, TYPES[data_type].bits == 16
        self._uniform_bound = 0.0  # on the sum of the terms' magnitudes, at any point
        self._point_bounds: Values = None  # the same for each point; if set, it replaces the uniform bound
        self._nonzero: Values = None  # if set, false at points where every term is zero
        self._depth = self._terms = 0
        self._cost = float(math.prod(total.shape))  # roughly, in nanoseconds
        self._is_plain_sum = total.plus is None
        value: Values = None
        by_point: bool | None = None
        for chunk in total.chunks():
            value = _add_in_place(chunk.estimate(), value)
            if not bounded:
                continue
            self._depth = max(self._depth, chunk.depth) + 1
            self._terms, self._cost = self._terms + chunk.count, self._cost + chunk.cost
            self._is_plain_sum &= isinstance(chunk, TermChunk)
            if by_point is None:
                looseness = chunk.depth * math.sqrt(chunk.count) * self._exact_cost(math.prod(total.shape)) / self._cost
                by_point = data_type == "float32" and looseness > settings().max_looseness
            if chunk.is_sum_of_squares:
                self._point_bounds = value
            elif by_point:
                self._point_bounds = _add_in_place(chunk.magnitude_bounds(), self._point_bounds)
            else:
                self._uniform_bound += chunk.uniform_magnitude_bound()
        self._is_costly = bounded and self._cost > settings().cheap_sum
        self._has_zeros = self._is_costly and np.count_nonzero(sample(value) == 0) > 1
        if total.scale != 1:
            value *= total.scale
        self._addend = None if total.plus is None else total.addend() * total.plus_scale
        self._value = _add_in_place(value, self._addend)

    def rounded(self) -> Array:
        """Return the estimate rounded to the result's type, with no test."""
        return narrowed(self._total.finish(self._value + 0.0), self._data_type)  # adding +0 turns -0 into +0

    def interval(self) -> tuple[Array, Array]:
        """Return a lower and an upper bound on each sum. They mean nothing where either is NaN."""
        error = self._error()
        return self._value - error, self._value + error

    def tested(self) -> tuple[Array, Array | None]:
        """Return the rounded results, and a mask of the output elements that are hard to round, or None if none is.

        An exact tie or zero fails the rounding test however small the error bound is. So where those are likely or
        many output elements fail, this also tries to prove that the estimate has no error at all.
        """
        expects_ties = self._expects_ties()
        if expects_ties and self._is_exact():
            return self.rounded(), None
        if self._has_zeros:
            self._find_nonzero_points()
        values, hard = self._test_interval()
        if not expects_ties and self._is_worth_another_pass(hard) and self._is_exact():
            return self.rounded(), None
        return values, hard

    def _expects_ties(self) -> bool:
        """Return whether the sums probably have so few significant bits that many are exact ties."""
        if not self._is_costly:
            return False
        if self._terms <= _FEW_PRODUCTS:
            return True
        if self._is_plain_sum and (self._terms <= _FEW_TERMS or self._has_16_bits):
            return True
        return bool(self._has_zeros and not (sample(self._value).view(np.int64) & 0xFFFF).any())

    def _exact_cost(self, points: int) -> float:
        """Return roughly the nanoseconds that computing this many output elements exactly takes."""
        return points * (8 * self._terms + 400)

    def _is_worth_another_pass(self, hard: Array) -> bool:
        """Return whether computing these outputs exactly would take longer than one more pass over all terms."""
        return self._exact_cost(int(np.count_nonzero(hard))) > self._cost + settings().cheap_sum

    def _magnitude(self) -> Values:
        """Return a bound on the sum of the magnitudes of the scaled terms and the addend."""
        bound = self._uniform_bound if self._point_bounds is None else self._point_bounds
        bound = bound if self._total.scale == 1 else bound * abs(self._total.scale)
        if self._addend is None:
            return bound
        return bound + (np.abs(self._addend).max() if self._point_bounds is None else np.abs(self._addend))

    def _error(self) -> Values:
        # The 4 counts the roundings in scaling, in adding the addend and in computing the interval's ends.
        return self._magnitude() * ((self._depth + 4) * (EPSILON * 0.51))

    def _test_interval(self) -> tuple[Array, Array]:
        """Apply the rounding test, and return its values and its mask of hard output elements."""
        error, total = self._error(), self._total
        if not (is_finite := _largest(error) < np.inf):
            if self._point_bounds is None:
                self._point_bounds = sum((chunk.magnitude_bounds() for chunk in total.chunks()), np.float64(0))
            # Products of float32 values cannot overflow float64, so an infinite or NaN estimate is the true result.
            error = np.where(np.isfinite(self._value), self._error(), 0.0)
        if self._has_16_bits and self._is_costly and not total.takes_root:
            values, hard = narrow_prefilter(total.finish(self._value), _largest(error), self._data_type)
            if self._nonzero is not None:
                hard &= self._nonzero | (self._value != 0)
            if np.count_nonzero(hard) <= hard.size // 16:
                points = points_of(hard)
                few, value, error = (
                    total.at(points),
                    total.values_at(self._value, points),
                    total.values_at(error, points),
                )
                values[points], hard[points] = rounding_test(
                    few.finish(value - error), few.finish(value + error), self._data_type
                )
                return values, hard
        error = error if self._nonzero is None else error * self._nonzero
        if self._data_type == "float32" and is_finite and not total.takes_root and np.all(total.divisor == 1):
            return float32_rounding_test(np.broadcast_to(self._value, total.shape), error)
        return rounding_test(total.finish(self._value - error), total.finish(self._value + error), self._data_type)

    def _is_exact(self) -> bool:
        """Return whether the terms have so few significant bits that no float64 partial sum can have been rounded."""
        min_unit = _largest(self._magnitude()) * 2.0**-52
        if min_unit == 0:
            return True
        if self._addend is not None and not lowest_set_bit(self._addend) >= min_unit:
            return False
        scale = 1.0 if self._total.scale == 1 else lowest_set_bit(self._total.scale)
        return all(chunk.are_multiples(min_unit / scale) for chunk in self._total.chunks())

    def _find_nonzero_points(self) -> None:
        """Find the output elements where all terms are zero, as under a mask. The estimate has no error there."""

        def is_good_enough(maybe_nonzero: Array) -> bool:
            sums_to_zero = self._value == (0.0 if self._addend is None else self._addend)
            return not self._is_worth_another_pass(maybe_nonzero & sums_to_zero)

        self._nonzero = np.False_
        for chunk in self._total.chunks():
            self._nonzero = self._nonzero | chunk.nonzero_points(is_good_enough)
        self._value += 0.0


def _largest(values: Values) -> float:
    return float(values if isinstance(values, float) else values.max())


def _add_in_place(fresh: Array, total: Values) -> Array:
    """Return `fresh + total`, reusing the memory of `fresh` if it has the result's shape. None counts as zero."""
    if total is None:
        return fresh
    fits = np.broadcast(fresh, total).shape == fresh.shape
    return np.asarray(np.add(fresh, total, out=fresh if fits else None))
