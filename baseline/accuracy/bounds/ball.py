"""Arithmetic on a centre and a radius, for operators that are compositions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...core.data_types import Array, Values
from .step import Precision, unspecified_where


@dataclass(frozen=True, slots=True)
class Ball:
    centre: Array
    radius: Array
    precision: Precision

    @property
    def size(self) -> Values:
        return np.abs(self.centre) + self.radius

    def moved(self, move: Callable[[Array], Array]) -> "Ball":
        return Ball(move(self.centre), move(self.radius), self.precision)

    def constant(self, centre: Values, radius: Values = 0.0) -> "Ball":
        return Ball(np.asarray(centre, np.float64), radius + np.zeros(np.shape(centre)), self.precision)

    def _rounded(self, centre: Values, radius: Values, magnitude: Values, relative: float) -> "Ball":
        total = radius + relative * magnitude + self.precision.tiny
        return Ball(centre, unspecified_where(magnitude > self.precision.largest, total), self.precision)

    def __add__(self, other: "Ball") -> "Ball":
        spread = self.radius + other.radius
        return self._rounded(self.centre + other.centre, spread, self.size + other.size, self.precision.epsilon)

    def __sub__(self, other: "Ball") -> "Ball":
        return self + Ball(-other.centre, other.radius, other.precision)

    def __mul__(self, other: "Ball") -> "Ball":
        spread = self.size * other.radius + self.radius * np.abs(other.centre)
        return self._rounded(self.centre * other.centre, spread, self.size * other.size, self.precision.epsilon)

    def times_transposed(self, matrix: "Ball") -> "Ball":
        def product(a: Array, b: Array) -> Values:
            return np.einsum("bi,oi->bo", a, b)

        spread = product(self.size, matrix.radius) + product(self.radius, np.abs(matrix.centre))
        gamma = self.precision.gamma(self.centre.shape[1])
        return self._rounded(product(self.centre, matrix.centre), spread, product(self.size, matrix.size), gamma)

    def mean(self, axes: tuple[int, ...]) -> "Ball":
        centre, spread, total = (np.sum(x, axes, keepdims=True) for x in (self.centre, self.radius, self.size))
        count = self.centre.size // np.size(centre)
        return self._rounded(centre / count, spread / count, total, self.precision.gamma(count) / count)

    def through(self, monotonic: Callable[[Values], Values], error: Callable[[Values], Values]) -> "Ball":
        """`error` gives the function's own error from the size of its result."""
        centre = monotonic(self.centre)
        low, high = (np.abs(monotonic(self.centre + side * self.radius) - centre) for side in (-1, 1))
        spread = np.maximum(low, high)
        return Ball(centre, spread + error(np.abs(centre) + spread), self.precision)
