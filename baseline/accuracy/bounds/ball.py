"""Arithmetic on a centre and a radius, for operators that are compositions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...core.data_types import Array, Values
from ..profile import Arithmetic
from .call import Call
from .rules import unspecified_where
from .terms import LONG_SUM, has_narrow_long_sum, if_few, weighty_terms


@dataclass(frozen=True, slots=True)
class Ball:
    centre: Array
    radius: Array
    arithmetic: Arithmetic

    @classmethod
    def of(cls, call: Call, parameter: str) -> "Ball":
        return cls(call.value(parameter), call.full_radius(parameter), call.arithmetic)

    def radius_about(self, point: Array) -> Values:
        return self.radius + np.abs(self.centre - point)

    def widened(self, extra: Values) -> "Ball":
        return Ball(self.centre, self.radius + extra, self.arithmetic)

    def joined(self, other: "Ball") -> "Ball":
        """The smallest ball that holds both."""
        low = np.minimum(self.centre - self.radius, other.centre - other.radius)
        high = np.maximum(self.centre + self.radius, other.centre + other.radius)
        return Ball((low + high) / 2, (high - low) / 2, self.arithmetic)

    @property
    def size(self) -> Values:
        return np.abs(self.centre) + self.radius

    def moved(self, move: Callable[[Array], Array]) -> "Ball":
        return Ball(move(self.centre), move(self.radius), self.arithmetic)

    def constant(self, centre: Values, radius: Values = 0.0) -> "Ball":
        return Ball(np.asarray(centre, np.float64), radius + np.zeros(np.shape(centre)), self.arithmetic)

    def _rounded(self, centre: Values, radius: Values, magnitude: Values, relative: Values) -> "Ball":
        total = radius + relative * magnitude + self.arithmetic.underflow
        return Ball(centre, unspecified_where(magnitude > self.arithmetic.stored.largest, total), self.arithmetic)

    def __add__(self, other: "Ball") -> "Ball":
        spread = self.radius + other.radius
        return self._rounded(self.centre + other.centre, spread, self.size + other.size, self.arithmetic.stored.epsilon)

    def __sub__(self, other: "Ball") -> "Ball":
        return self + Ball(-other.centre, other.radius, other.arithmetic)

    def __mul__(self, other: "Ball") -> "Ball":
        spread = self.size * other.radius + self.radius * np.abs(other.centre)
        return self._rounded(self.centre * other.centre, spread, self.size * other.size, self.arithmetic.stored.epsilon)

    def terms_with(self, matrix: "Ball") -> Values:
        """Those that round in each element of `times_transposed`."""
        if (count := self.centre.shape[1]) <= LONG_SUM:
            return count
        left, right = (np.asarray(ball.size != 0, np.float32) for ball in (self, matrix))
        return if_few(np.asarray(left @ right.T, np.float64), count)

    def times_transposed(self, matrix: "Ball") -> "Ball":
        def product(a: Array, b: Array) -> Values:
            return a @ b.T

        spread = product(self.size, matrix.radius) + product(self.radius, np.abs(matrix.centre))
        terms, magnitude = self.terms_with(matrix), product(self.size, matrix.size)
        spread += self.arithmetic.sum_underflow(terms, magnitude)
        return self._rounded(product(self.centre, matrix.centre), spread, magnitude, self.arithmetic.dot_gamma(terms))

    def mean(self, axes: tuple[int, ...]) -> "Ball":
        centre, spread, total = (np.sum(x, axes, keepdims=True) for x in (self.centre, self.radius, self.size))
        count = self.centre.size // np.size(centre)
        spread = unspecified_where(total > self.arithmetic.accumulator.largest, spread)
        is_narrow = has_narrow_long_sum(self.arithmetic, count)
        terms = weighty_terms(self.arithmetic, self.size / total, axes) if is_narrow else count
        # Terms may be divided by their count first. Each underflow then uses up a term that is small or negative.
        may_underflow = self.centre - self.radius < count * self.arithmetic.accumulator.smallest_normal
        underflows = np.minimum(terms, np.sum(may_underflow, axes, keepdims=True))
        spread = spread / count + self.arithmetic.sum_underflow(underflows, total / count)
        return self._rounded(centre / count, spread, total / count, self.arithmetic.gamma(terms))

    def through(self, monotonic: Callable[[Values], Values], error: Callable[[Values], Values]) -> "Ball":
        """`error` gives the function's own error from the size of its result."""
        centre = monotonic(self.centre)
        low, high = (np.abs(monotonic(self.centre + side * self.radius) - centre) for side in (-1, 1))
        spread = np.maximum(low, high)
        return Ball(centre, spread + error(np.abs(centre) + spread), self.arithmetic)
