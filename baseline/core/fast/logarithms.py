"""The logarithm of a sum and of a sum of exponentials over a tile, also where the result is close to zero."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from decimal import Context
from functools import cache

import numpy as np

from .. import rational
from ..data_types import Array, Shape, Values
from ..functions import exponential
from . import sums
from .exact import CloseSum
from .extremes import extreme
from .rounding import EPSILON, narrow_computed, points_of, settle
from .terms import Terms, picked
from .total import Total
from .views import doubles

Boxes = Callable[[], Iterable[Array]]

_STEPS, _HIGHEST, _LOWEST = 1024, 1, -128  # the table's steps in a unit, and its ends; exp(-128) is below float32
_MOST_REFINED = 1 << 15  # terms at once, which stay in the CPU's cache


def log_sum(total: Total, data_type: str, rough: bool) -> Array:
    plain = sums.rounded(total, "float64", rough)
    result = np.log(plain)
    if (np.abs(plain - 1) <= 0.5).any():
        excess = sums.rounded(replace(total, plus=-1.0), "float64", rough)
        result = np.where(np.abs(excess) < 0.5, np.log1p(excess), result)
    if data_type == "float64" and not rough and (overflowed := plain == np.inf).any():
        points = points_of(overflowed)
        result[points] = [rational.logarithm(exact) for exact, _ in sums.exact_numbers(total.at(points))]
    return narrow_computed(result, data_type)


def log_sum_exp(grid: Shape, boxes: Boxes, summed: int, data_type: str, rough: bool) -> Array:
    peak = np.broadcast_to(extreme(boxes(), summed, largest=True), grid).astype(np.float64)
    finite = np.isfinite(peak)

    def weights() -> Iterable[Terms]:
        return (Terms(exponential(doubles(box) - peak), summed) for box in boxes())

    if rough or data_type == "float64":
        rise = np.log1p(sums.rounded(Total(grid, weights, plus=-1.0), "float64", rough))
        return narrow_computed(np.where(finite, peak + rise, peak), data_type)
    total, depth = np.zeros(grid), 0
    for terms in weights():
        total, depth = total + terms.estimate(), max(depth, terms.depth) + 1
    estimate = np.where(finite, peak + np.log(total), peak)
    # 128 covers exp, which magnifies the rounding of its argument, and log.
    error = np.where(finite, (np.abs(peak) + depth + 128) * EPSILON, 0.0)
    values, doubt = settle(estimate - error, estimate + error, data_type)
    if (refinable := doubt & (peak < _HIGHEST) & (estimate > -1)).any():
        points = points_of(refinable)
        values[points], doubt[points] = _refined(boxes, summed, points, data_type)
    for point in zip(*points_of(doubt)):
        values[point] = narrow_computed(rational.log_sum_exp(numbers_at(boxes, summed, point), data_type), data_type)
    return values


def numbers_at(boxes: Boxes, summed: int, point: tuple[Values, ...]) -> list[float]:
    points = tuple([np.array([i]) for i in point])
    return [x for box in boxes() for x in picked(box, summed, points).ravel().tolist()]


def _refined(boxes: Boxes, summed: int, points: tuple[Array, ...], data_type: str) -> tuple[Array, Array]:
    """By the sum's excess over 1, to about 70 bits."""
    count = len(points[0])
    low, high = np.empty(count), np.empty(count)
    most = max(1, _MOST_REFINED // max(np.prod(box.shape[:summed], dtype=int) for box in boxes()))
    for start in range(0, count, most):
        some, excess, dropped = slice(start, start + most), CloseSum(), 0.0
        excess.add(-1.0)
        for box in boxes():
            x = picked(box, summed, tuple([axis[some] for axis in points]))
            _add_exponentials(doubles(x), excess)
            dropped += len(x) * 2.0**-184
        low[some], high[some] = excess.ends()
        high[some] += dropped
    low, high = np.log1p(low), np.log1p(high)
    return settle(low - np.abs(low) * (16 * EPSILON), high + np.abs(high) * (16 * EPSILON), data_type)


def _add_exponentials(x: Array, total: CloseSum) -> None:
    """exp(x) = (head + tail) * exp(r), from a table. `head` has 26 bits and r has 24, so their product is exact."""
    heads, tails = _table()
    x = x.clip(_LOWEST, _HIGHEST)
    steps = np.rint(x * _STEPS)
    r = x - steps / _STEPS
    index = (steps.T - _LOWEST * _STEPS).astype(np.intp)
    head, tail = heads.take(index, mode="wrap").T, tails.take(index, mode="wrap").T
    curve = (((r / 120 + 1 / 24) * r + 1 / 6) * r + 0.5) * r * r
    small = Terms(tail + tail * r + (head + tail) * curve, 1, run=64)
    Terms(head * r, 1).add_closely(total)
    ones = steps == 0  # apart, lest they set the scale for terms far smaller
    if ones.any():
        total.add(ones.sum(0, np.float64))
        head -= ones
    heads_sum = Terms(head, 1)
    heads_sum.add_closely(total)
    total.add_estimate(
        small.estimate(), small.magnitude() * ((small.depth + 16) * EPSILON) + heads_sum.estimate() * 2.0**-72
    )


@cache
def _table() -> tuple[Array, Array]:
    """The exponential of each step, in two parts. The lowest counts as zero."""
    context, bits = Context(prec=90, Emin=-999, Emax=999, traps=[]), 400

    def fixed(numerator: int, denominator: int) -> int:
        top, bottom = context.exp(context.divide(numerator, denominator)).as_integer_ratio()
        return (top << bits) // bottom

    heads, tails, value, step = [0.0], [0.0], fixed(_LOWEST, 1), fixed(1, _STEPS)
    for i in range(_LOWEST * _STEPS + 1, _HIGHEST * _STEPS + 1):
        value = value * step >> bits if i else 1 << bits
        tail = value & ((1 << (value.bit_length() - 26)) - 1)
        heads.append(float(value - tail))
        tails.append(float(tail))
    return np.ldexp(heads, -bits), np.ldexp(tails, -bits)
