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
from .estimate import Estimate
from .exact import CloseSum, cut
from .extremes import extreme
from .rounding import EPSILON, narrow_computed, points_of, settle
from .terms import SHORT_RUN, Terms, picked
from .total import Total
from .views import doubles, singles

Boxes = Callable[[], Iterable[Array]]

_STEPS, _HIGHEST, _LOWEST = 1024, 1, -128  # the table's steps in a unit, and its ends; exp(-128) is below float32
_MOST_REFINED = 1 << 17  # terms at once


def log_sum(total: Total, data_type: str, rough: bool) -> Array:
    if rough or data_type == "float64":
        return _log_of_exact_sum(total, data_type, rough)
    low, high = map(np.log, Estimate(total, data_type, bounded=True).ends())
    values, doubt = _settled_logarithms(low, high, data_type)
    if (doubt := doubt | np.isnan(low) | np.isnan(high)).any():
        points = points_of(doubt)
        values[points] = _log_of_exact_sum(total.at(points), data_type, rough)
    return values


def _settled_logarithms(low: Array, high: Array, data_type: str) -> tuple[Array, Array]:
    return settle(low - np.abs(low) * (16 * EPSILON), high + np.abs(high) * (16 * EPSILON), data_type)


def _log_of_exact_sum(total: Total, data_type: str, rough: bool) -> Array:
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
            _add_exponentials(singles(x), excess)
            dropped += len(x) * 2.0**-184
        low[some], high[some] = excess.ends()
        high[some] += dropped
    return _settled_logarithms(np.log1p(low), np.log1p(high), data_type)


def _add_exponentials(x: Array, total: CloseSum) -> None:
    """exp(x) = (head + tail) * exp(r), from a table. `head` has 26 bits and r has 24, so their product is exact."""
    heads, tails = _table()
    x = x.T.clip(_LOWEST, _HIGHEST)
    nearest, r = cut(x, np.float32(3 * 2**22 / _STEPS))
    index = ((nearest - _LOWEST) * _STEPS).astype(np.intp)
    head, tail, r = heads.take(index, mode="wrap"), tails.take(index, mode="wrap"), r.astype(np.float64)
    small = r * (1 / 120)
    for coefficient in (1 / 24, 1 / 6, 1 / 2):
        small += coefficient
        small *= r
    small *= r
    small *= head + tail
    if x.max() <= -1 / 8:  # then 1 + r has 27 bits, and its product with `head` is exact too
        r += 1
        head *= r
    else:
        Terms((head * r).T, 1).add_closely(total)
        r += 1
        ones = nearest == 0  # apart, lest they set the scale for terms far smaller
        total.add(ones.sum(1, np.float64))
        head -= ones
    tail *= r
    small += tail
    Terms(head.T, 1).add_closely(total)
    rest = Terms(small.T, 1, run=SHORT_RUN)
    total.add_estimate(estimate := rest.estimate(), estimate * ((rest.depth + 16) * EPSILON))  # none is negative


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
