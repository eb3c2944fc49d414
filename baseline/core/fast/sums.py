"""Sums and dot products over a tile: estimated with a bound, and redone exactly only where rounding is in doubt."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from .. import rational
from ..data_types import Array, Shape, Values
from .contraction import Products
from .exact import CloseSum, ExactSum, is_moderate
from .rounding import EPSILON, narrow_computed, points_of, quantum, settle
from .terms import Terms
from .views import doubles

Box: TypeAlias = Terms | Products

_MOST_PICKED = 1 << 17  # terms that are gathered at once
_FEW_TERMS = 64  # a sum of so few floats is often an exact tie


@dataclass(slots=True)
class Total:
    """(scale * the sum over all boxes + plus_scale * plus) / divisor, or its square root, at each point of a grid."""

    grid: Shape
    boxes: Callable[[], Iterable[Box]]
    plus: Values = None
    scale: float = 1.0
    plus_scale: float = 1.0
    divisor: Values = 1
    root: bool = False

    def finished(self, sums: Values) -> Array:
        """Monotonic, so that it takes the ends of a range to the ends of a range."""
        if self.root:
            sums = np.sqrt(sums)
        elif type(self.divisor) is not int or self.divisor != 1:
            sums = sums / self.divisor
        return np.asarray(sums if np.shape(sums) == self.grid else np.broadcast_to(sums, self.grid))

    def addend(self) -> Array:
        return doubles(np.asarray(self.plus))

    def at(self, points: tuple[Array, ...]) -> "Total":
        def pick(values: Values) -> Values:
            return np.broadcast_to(values, self.grid)[points] if np.ndim(values) else values

        def boxes() -> Iterator[Box]:
            return (box.at(points) for box in self.boxes())

        return replace(self, grid=points[0].shape, boxes=boxes, plus=pick(self.plus), divisor=pick(self.divisor))


def rounded(total: Total, data_type: str, rough: bool) -> Array:
    """The grid has at least one axis."""
    if rough:
        return narrow_computed(total.finished(_Estimate(total, bounded=False).value), data_type)
    if data_type == "float64":
        return _nearest(total)
    if not (math.isfinite(total.scale) and math.isfinite(total.plus_scale)):
        return narrow_computed(_literal(total, data_type), data_type)
    estimate = _Estimate(total, bounded=True)
    if estimate.error is None:
        return narrow_computed(total.finished(estimate.value), data_type)
    low, high = estimate.ends()
    values, doubt = settle(total.finished(low), total.finished(high), data_type)
    if not doubt.any():
        return values
    # Redoing a point costs as much as this many points of the estimate.
    dearness = min(20 * estimate.reuse, 300)
    doubt &= np.isfinite(estimate.value)  # narrow floats cannot overflow float64, so the infinity or NaN is true
    values = narrow_computed(total.finished(estimate.value), data_type) if estimate.may_be_infinite() else values
    for is_exact in (estimate.fits_float64, estimate.has_no_terms):
        if np.count_nonzero(doubt) * dearness > doubt.size and (cleared := doubt & is_exact(doubt)).any():
            values = narrow_computed(total.finished(estimate.value), data_type)
            doubt ^= cleared
    return _redone(total, values, doubt, data_type, dearness / 8)


class _Estimate:
    def __init__(self, total: Total, bounded: bool) -> None:
        self._total, self.reuse = total, 1
        value: Values = None
        magnitude: Values = None
        depth = 0
        boxes = total.boxes()
        for count, box in enumerate(boxes, 1):
            part = box.estimate()
            if bounded and isinstance(boxes, list) and len(boxes) == 1 and _is_surely_exact(total, box):
                bounded = False
            if bounded:
                magnitude = _accumulated(box.magnitude(), magnitude)
                depth, self.reuse = max(depth, box.depth) + (count > 1), box.reuse
            value = _accumulated(part, value)
        if value is None:
            value, magnitude = np.zeros(total.grid), np.zeros(total.grid)
        if total.scale != 1:
            value *= total.scale
            magnitude = magnitude * abs(total.scale) if bounded else None
        addend = None if total.plus is None else total.addend() * total.plus_scale + 0.0
        if addend is not None:
            value = _accumulated(value, addend)
        else:
            value += 0.0  # an exact zero is +0
        self.value, self._addend = value, addend
        self.error: Values = None
        if bounded:
            self._relative = (depth + 4) * (EPSILON * 0.51)  # with scaling, the addend, and the ends' own rounding
            self.error = magnitude if addend is None else _accumulated(magnitude, np.abs(addend))
            self.error *= self._relative

    def ends(self) -> tuple[Array, Array]:
        return self.value - self.error, self.value + self.error

    def may_be_infinite(self) -> bool:
        return not self.error.max() < np.inf

    def fits_float64(self, doubt: Array) -> Values:
        """Where the terms have so few bits that the estimate cannot have been rounded."""
        step = min((box.quantum() for box in self._total.boxes()), default=1.0) * quantum(self._total.scale)
        if self._addend is not None:
            step = min(step, quantum(self._addend))
        return self.error < step * 2.0**52 * self._relative

    def has_no_terms(self, doubt: Array) -> Values:
        """Where each product has a zero factor, as between triangles and under masks."""
        if not (doubt & (self.value == (0.0 if self._addend is None else self._addend))).any():
            return False
        some: Values = False
        for box in self._total.boxes():
            some = some | box.has_terms()
        return np.logical_not(some)


def _is_surely_exact(total: Total, box: Box) -> bool:
    if total.plus is not None or not isinstance(box, Terms):
        return False
    worth_asking = box.count <= _FEW_TERMS or box.values.dtype == np.float16
    return worth_asking and box.peak() * box.count < box.quantum() * 2.0**53


def _accumulated(fresh: Array, total: Values) -> Array:
    """`fresh + total`, in the memory of `fresh` where that is large enough."""
    if total is None:
        return fresh
    return np.asarray(np.add(fresh, total, out=fresh if np.broadcast(fresh, total).shape == fresh.shape else None))


def _nearest(total: Total) -> Array:
    if total.scale != 1 or total.plus_scale != 1:
        return _redone(total, np.empty(total.grid), np.ones(total.grid, bool), "float64", 1)
    close = CloseSum()
    for box in total.boxes():
        box.add_closely(close)
    return nearest_of(total, close)


def nearest_of(total: Total, close: CloseSum) -> Array:
    """The total in float64, given a close sum of its boxes."""
    if total.plus is not None:
        close.add(total.addend())
    low, high = close.ends()
    size = np.abs(high)
    doubt = np.asarray((low != high) | (size > 2.0**800) | ((size < 2.0**-800) & (size > 0)))
    values = total.finished(high + 0.0)
    if not doubt.any():
        return values
    return _redone(total, values, np.broadcast_to(doubt, total.grid), "float64", 8)


def _redone(total: Total, values: Array, doubt: Array, data_type: str, dearness: float) -> Array:
    count = np.count_nonzero(doubt)
    if count == 0:
        return values
    if count * dearness >= doubt.size and (exact := _exact(total, data_type)) is not None:
        return narrow_computed(exact, data_type)
    values, points = values if values.flags.writeable else values.copy(), points_of(doubt)
    most = max(1, _MOST_PICKED // max((box.count for box in total.boxes()), default=1))
    for start in range(0, count, most):
        some = tuple([axis[start : start + most] for axis in points])
        few = total.at(some)
        exact = _exact(few, data_type)
        values[some] = narrow_computed(_literal(few, data_type) if exact is None else exact, data_type)
    return values


def _exact(total: Total, data_type: str) -> Array | None:
    """None if float64 might overflow or underflow on the way."""
    exact = ExactSum()
    if data_type == "float64":
        others = (total.scale, total.plus_scale, 0.0 if total.plus is None else total.addend())
        if not all(is_moderate(each).all() for each in others):
            return None
    for box in total.boxes():
        if data_type == "float64" and not box.is_moderate():
            return None
        box.add_exactly(exact)
    if total.scale != 1:
        exact = exact.scaled(total.scale)
    if total.plus is not None:
        exact.add_scaled(total.addend(), total.plus_scale)
    sums = exact.rounded(to_odd=data_type != "float64")
    return total.finished(sums)


def exact_numbers(total: Total) -> Iterator[tuple[Any, int]]:
    """Point by point, the numerator as a fraction, and the divisor."""
    for point in np.ndindex(total.grid):
        one = total.at(tuple([np.array([i]) for i in point]))
        exact = rational.multiply(total.scale, rational.total(x for box in one.boxes() for x in box.numbers()))
        if one.plus is not None:
            exact = rational.add(exact, rational.multiply(total.plus_scale, one.addend().item()))
        yield exact, np.asarray(one.divisor).item()


def _literal(total: Total, data_type: str) -> Array:
    values = [
        rational.square_root(exact, data_type) if total.root else rational.quotient(exact, divisor, data_type)
        for exact, divisor in exact_numbers(total)
    ]
    return np.array(values, np.float64).reshape(total.grid)
