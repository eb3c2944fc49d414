"""Ball (midpoint-radius) arithmetic, which bounds the operators that the spec defines by several simpler steps."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...core.data_types import Array, Values
from ..profile import Arithmetic
from .call import Call
from .rules import unspecified_where
from .terms import LONG_SUM, effective_terms, is_long_narrow_sum, sparse_count_or_all


@dataclass(frozen=True, slots=True)
class Ball:
    """An array of intervals, `centre ± radius`. Each operation widens them by its own rounding error."""

    centre: Array
    radius: Array
    arithmetic: Arithmetic

    @classmethod
    def of(cls, call: Call, parameter: str) -> "Ball":
        """Return the values and radii of an operand of a call."""
        return cls(call.value(parameter), call.full_radius(parameter), call.arithmetic)

    def radius_about(self, point: Array) -> Values:
        """Return the radius of the smallest interval around `point` that contains this ball."""
        return self.radius + np.abs(self.centre - point)

    def widened(self, extra: Values) -> "Ball":
        """Return this ball with `extra` added to its radius."""
        return Ball(self.centre, self.radius + extra, self.arithmetic)

    def hull(self, other: "Ball") -> "Ball":
        """Return the smallest ball that contains both."""
        low = np.minimum(self.centre - self.radius, other.centre - other.radius)
        high = np.maximum(self.centre + self.radius, other.centre + other.radius)
        return Ball((low + high) / 2, (high - low) / 2, self.arithmetic)

    @property
    def max_abs(self) -> Values:
        """The largest absolute value in each interval."""
        return np.abs(self.centre) + self.radius

    def map_arrays(self, function: Callable[[Array], Array]) -> "Ball":
        """Return this ball with `function`, such as a slice or a reshape, applied to its centre and its radius."""
        return Ball(function(self.centre), function(self.radius), self.arithmetic)

    def constant(self, centre: Values, radius: Values = 0.0) -> "Ball":
        """Return a new ball that uses the same arithmetic as this one."""
        return Ball(np.asarray(centre, np.float64), radius + np.zeros(np.shape(centre)), self.arithmetic)

    def _rounded(self, centre: Values, radius: Values, magnitude: Values, relative: Values) -> "Ball":
        """Return a result with a rounding error of `relative * magnitude` added. It is unspecified on overflow."""
        total = radius + relative * magnitude + self.arithmetic.underflow
        return Ball(centre, unspecified_where(magnitude > self.arithmetic.stored.largest, total), self.arithmetic)

    def __add__(self, other: "Ball") -> "Ball":
        propagated, magnitude = self.radius + other.radius, self.max_abs + other.max_abs
        return self._rounded(self.centre + other.centre, propagated, magnitude, self.arithmetic.stored.epsilon)

    def __sub__(self, other: "Ball") -> "Ball":
        return self + Ball(-other.centre, other.radius, other.arithmetic)

    def __mul__(self, other: "Ball") -> "Ball":
        propagated = self.max_abs * other.radius + self.radius * np.abs(other.centre)
        magnitude = self.max_abs * other.max_abs
        return self._rounded(self.centre * other.centre, propagated, magnitude, self.arithmetic.stored.epsilon)

    def terms_with(self, matrix: "Ball") -> Values:
        """Return how many terms can cause a rounding error in each element of `times_transposed(matrix)`."""
        if (count := self.centre.shape[1]) <= LONG_SUM:
            return count
        left, right = (np.asarray(ball.max_abs != 0, np.float32) for ball in (self, matrix))
        return sparse_count_or_all(np.asarray(left @ right.T, np.float64), count)

    def times_transposed(self, matrix: "Ball") -> "Ball":
        """Return the matrix product `self @ matrix.T`."""
        propagated = self.max_abs @ matrix.radius.T + self.radius @ np.abs(matrix.centre).T
        terms, magnitude = self.terms_with(matrix), self.max_abs @ matrix.max_abs.T
        propagated += self.arithmetic.sum_underflow(terms, magnitude)
        return self._rounded(self.centre @ matrix.centre.T, propagated, magnitude, self.arithmetic.dot_gamma(terms))

    def mean(self, axes: tuple[int, ...]) -> "Ball":
        """Return the mean over `axes`, which stay as axes of size 1."""
        centre, propagated, total = (np.sum(x, axes, keepdims=True) for x in (self.centre, self.radius, self.max_abs))
        count = self.centre.size // np.size(centre)
        propagated = unspecified_where(total > self.arithmetic.accumulator.largest, propagated)
        is_long_narrow = is_long_narrow_sum(self.arithmetic, count)
        terms = effective_terms(self.arithmetic, self.max_abs / total, axes) if is_long_narrow else count
        # Terms may be divided by their count first. Each underflow then uses up a term that is small or negative.
        may_underflow = self.centre - self.radius < count * self.arithmetic.accumulator.smallest_normal
        underflows = np.minimum(terms, np.sum(may_underflow, axes, keepdims=True))
        propagated = propagated / count + self.arithmetic.sum_underflow(underflows, total / count)
        return self._rounded(centre / count, propagated, total / count, self.arithmetic.gamma(terms))

    def apply_monotonic(self, monotonic: Callable[[Values], Values], error: Callable[[Values], Values]) -> "Ball":
        """Return the result of a monotonic function. `error` maps a result's magnitude to the function's error."""
        centre = monotonic(self.centre)
        low, high = (np.abs(monotonic(self.centre + side * self.radius) - centre) for side in (-1, 1))
        propagated = np.maximum(low, high)
        return Ball(centre, propagated + error(np.abs(centre) + propagated), self.arithmetic)
