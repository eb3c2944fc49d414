"""A sum over a tile in plain float64, and the ever dearer ways to show that it rounds as the true sum does."""

import math

import numpy as np

from ..data_types import Array, Values
from .rounding import EPSILON, narrow_computed, points_of, quantum, screened_halves, settle
from .terms import Terms
from .total import Total
from .views import sample

_FEW_TERMS, _FEW_PRODUCTS = 16, 4  # a sum of so few floats is often an exact tie
_WORTH_FORESIGHT = 10_000  # nanoseconds
_MAX_FOR_A_CEILING = 4e5  # of depth * sqrt(terms) * the cost of redoing a point; beyond, one bound is too loose


class Estimate:
    def __init__(self, total: Total, data_type: str, bounded: bool) -> None:
        self._total, self._data_type = total, data_type
        self._ceiling = 0.0  # at no point do the terms' sizes add up to more
        self._magnitude: Values = None  # a closer bound for each point, once measured
        self._depth = self.terms = 0
        self.cost = float(math.prod(total.grid))  # roughly, in nanoseconds
        value: Values = None
        by_point: bool | None = None
        self._is_plain = total.plus is None
        for box in total.boxes():
            value = _accumulated(box.estimate(), value)
            if not bounded:
                continue
            self._depth = max(self._depth, box.depth) + 1
            self.terms, self.cost = self.terms + box.count, self.cost + box.cost
            self._is_plain &= isinstance(box, Terms)
            if by_point is None:
                looseness = box.depth * math.sqrt(box.count) * self._redoing_cost(math.prod(total.grid)) / self.cost
                by_point = data_type == "float32" and looseness > _MAX_FOR_A_CEILING
            if box.is_of_squares:
                self._magnitude = value
            elif by_point:
                self._magnitude = _accumulated(box.magnitude(), self._magnitude)
            else:
                self._ceiling += box.ceiling()
        if value is None:
            value = np.zeros(total.grid)
        self._has_zeros = bounded and self.cost > _WORTH_FORESIGHT and np.count_nonzero(sample(value) == 0) > 1
        self._has_terms: Values = None  # False where each product has a zero factor, as between triangles
        if total.scale != 1:
            value *= total.scale
        self._addend = None if total.plus is None else total.addend() * total.plus_scale
        self.value = _accumulated(value, self._addend)

    def rounded(self) -> Array:
        return narrow_computed(self._total.finished(self.value + 0.0), self._data_type)  # an exact zero is +0

    def settled(self) -> tuple[Array, Array | None]:
        """The results, and where they are still in doubt."""
        is_often_tied = self.terms <= _FEW_PRODUCTS or (
            self._is_plain and (self.terms <= _FEW_TERMS or self._data_type == "float16")
        )
        is_often_tied &= self.cost > _WORTH_FORESIGHT
        is_often_tied |= bool(self._has_zeros and not _has_many_bits(sample(self.value)).any())
        if is_often_tied and self._fits_float64():
            return self.rounded(), None
        if self._has_zeros:
            self._find_terms()
        values, doubt = self._bracketed()
        if not self._is_worth_a_pass(doubt):
            return values, doubt
        if not is_often_tied and self._fits_float64():
            return self.rounded(), None
        if self._has_terms is None and self._is_worth_a_pass(doubt & self._adds_nothing()):
            doubt &= self._find_terms()
        has_many_bits = _has_many_bits(self.value)  # the others are likely ties, which no bound settles
        if self._is_worth_a_pass(doubt & has_many_bits):
            doubt &= ~self._settled_by_norms()
        if self._is_worth_a_pass(hopeful := doubt & has_many_bits) and not self._cancels_at(hopeful):
            doubt &= ~self._settled_by_sizes()
        return self.rounded(), doubt

    def _redoing_cost(self, points: int) -> float:
        return points * (8 * self.terms + 400)

    def _is_worth_a_pass(self, doubt: Array) -> bool:
        return self._redoing_cost(int(np.count_nonzero(doubt))) > self.cost + _WORTH_FORESIGHT

    def is_worth_redoing_whole(self, doubt: Array) -> bool:
        return self._redoing_cost(int(np.count_nonzero(doubt))) > 10 * self.cost

    def _sizes(self) -> Values:
        """At least the sum of all that is added, in size."""
        sizes = self._ceiling if self._magnitude is None else self._magnitude
        sizes = sizes if self._total.scale == 1 else sizes * abs(self._total.scale)
        if self._addend is None:
            return sizes
        return sizes + (np.abs(self._addend).max() if self._magnitude is None else np.abs(self._addend))

    def _error(self) -> Values:
        return self._sizes() * ((self._depth + 4) * (EPSILON * 0.51))  # with scaling, the addend and the ends

    def ends(self) -> tuple[Array, Array]:
        """The sum lies between these, unless one is NaN."""
        error = self._error()
        return self.value - error, self.value + error

    def _bracketed(self) -> tuple[Array, Array]:
        error = self._error()
        if not _largest(error) < np.inf:  # narrow floats cannot overflow float64, so an infinity or NaN is true
            if self._magnitude is None:
                self._measure_by_norms()
                return self._bracketed()
            error = np.where(np.isfinite(self.value), error, 0.0)
        finished = self._total.finished
        if self._data_type == "float16" and self.cost > _WORTH_FORESIGHT and not self._total.root:
            values, doubt = screened_halves(finished(self.value), _largest(error))
            if self._has_terms is not None:  # such zeros are exact
                doubt &= self._has_terms | (self.value != 0)
            if np.count_nonzero(doubt) <= doubt.size // 16:
                self._settle_points(values, doubt, error)
                return values, doubt
        error = error if self._has_terms is None else error * self._has_terms
        return settle(finished(self.value - error), finished(self.value + error), self._data_type)

    def _settle_points(self, values: Array, doubt: Array, error: Values) -> None:
        points = points_of(doubt)
        few, (value, error) = self._total.at(points), (self._total.pick(each, points) for each in (self.value, error))
        values[points], doubt[points] = settle(few.finished(value - error), few.finished(value + error), "float16")

    def _fits_float64(self) -> bool:
        """Whether the terms have so few bits that the estimate cannot have been rounded."""
        needed = _largest(self._sizes()) * 2.0**-52
        if needed == 0:
            return True
        if self._addend is not None and not quantum(self._addend) >= needed:
            return False
        scale = 1.0 if self._total.scale == 1 else quantum(self._total.scale)
        return all(box.has_quantum(needed / scale) for box in self._total.boxes())

    def _adds_nothing(self) -> Array:
        return np.asarray(self.value == (0.0 if self._addend is None else self._addend))

    def _find_terms(self) -> Values:
        def suffices(maybe: Array) -> bool:
            return not self._is_worth_a_pass(maybe & self._adds_nothing())

        self._has_terms = np.False_
        for box in self._total.boxes():
            self._has_terms = self._has_terms | box.has_terms(suffices)
        self.value += 0.0
        return self._has_terms

    def _measure_by_norms(self) -> None:
        self._magnitude = sum((box.magnitude() for box in self._total.boxes()), np.float64(0))

    def _settled_by_norms(self) -> Values:
        if self._magnitude is not None:
            return np.False_
        self._measure_by_norms()
        return ~self._bracketed()[1]

    def _cancels_at(self, places: Array) -> bool:
        """Whether the sums at a few of these places are so far below their terms that no bound would settle them."""
        flat = np.flatnonzero(places)
        points = np.unravel_index(flat[:: len(flat) // 7 | 1], places.shape)
        sizes = sum(box.sizes() for box in self._total.at(points).boxes()) * abs(self._total.scale)
        return bool((np.abs(self._total.pick(self.value, points)) < sizes * self._depth * EPSILON * 2.0**10).all())

    def _settled_by_sizes(self) -> Values:
        """Norms overstate a sum whose large factors meet small ones."""
        self._magnitude = sum((box.sizes() for box in self._total.boxes()), np.float64(0))
        return ~self._bracketed()[1]


def _has_many_bits(values: Array) -> Array:
    return np.asarray(values.view(np.int64) & 0xFFFF != 0)


def _largest(values: Values) -> float:
    return float(values if isinstance(values, float) else values.max())


def _accumulated(fresh: Array, total: Values) -> Array:
    """`fresh + total`, in the memory of `fresh` where that is large enough."""
    if total is None:
        return fresh
    fits = np.broadcast(fresh, total).shape == fresh.shape
    return np.asarray(np.add(fresh, total, out=fresh if fits else None))
