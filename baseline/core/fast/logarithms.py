"""The logarithm of a sum and of a sum of exponentials over a tile, also where the result is close to zero."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from .. import rational
from ..data_types import Array, Shape, Values
from ..functions import exponential
from . import sums
from .estimate import Estimate
from .exact import CloseSum
from .exponentials import DROPPED, HIGHEST, add_exponentials, sum_near_one
from .extremes import extreme
from .rounding import EPSILON, narrow_computed, points_of, settle
from .terms import Terms, picked
from .total import Total
from .views import doubles, singles

Boxes = Callable[[], Iterable[Array]]

_MAX_REFINED = 1 << 16  # terms at once
_WORTH_A_LOOK = 1 << 14  # terms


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
    near_zero = _near_zero(grid, boxes, summed) if data_type == "float32" and peak.max() < HIGHEST else None
    estimate, error = near_zero or _estimated(peak, weights())
    values, doubt = settle(estimate - error, estimate + error, data_type)
    if (refinable := doubt & (peak < HIGHEST) & (estimate > -1)).any():
        points = points_of(refinable)
        values[points], doubt[points] = _refined(boxes, summed, points, data_type)
    for point in zip(*points_of(doubt)):
        values[point] = narrow_computed(rational.log_sum_exp(numbers_at(boxes, summed, point), data_type), data_type)
    return values


def _estimated(peak: Array, weights: Iterable[Terms]) -> tuple[Array, Array]:
    total, depth, finite = np.zeros(peak.shape), 0, np.isfinite(peak)
    for terms in weights:
        total, depth = total + terms.estimate(), max(depth, terms.depth) + 1
    error = (np.abs(peak) + depth + 128) * EPSILON  # 128 covers exp, which magnifies its argument's rounding, and log
    return np.where(finite, peak + np.log(total), peak), np.where(finite, error, 0.0)


def _near_zero(grid: Shape, boxes: Boxes, summed: int) -> tuple[Array, Array] | None:
    """A closer estimate and its error, if the terms are log-probabilities, for which float64 is too short."""
    first_point: Values = (..., *[0] * len(grid))
    if next(iter(boxes())).size < _WORTH_A_LOOK:
        return None
    if abs(sum(np.exp(box[first_point]).sum() for box in boxes()) - 1) > 1e-4:
        return None
    excess, rest, error = np.full(grid, -1.0), np.zeros(grid), np.zeros(grid)
    for box in boxes():
        exact, more, slack = sum_near_one(box.reshape(math.prod(box.shape[:summed]), -1))
        excess += exact.reshape(box.shape[summed:])
        rest += more.reshape(box.shape[summed:])
        error += slack + np.abs(rest) * EPSILON
    excess += rest
    return (np.log1p(excess), 2 * error + np.abs(excess) * (32 * EPSILON)) if np.abs(excess).max() < 0.25 else None


def numbers_at(boxes: Boxes, summed: int, point: tuple[Values, ...]) -> list[float]:
    points = tuple([np.array([i]) for i in point])
    return [x for box in boxes() for x in picked(box, summed, points).ravel().tolist()]


def _refined(boxes: Boxes, summed: int, points: tuple[Array, ...], data_type: str) -> tuple[Array, Array]:
    """By the sum's excess over 1, to about 70 bits."""
    count = len(points[0])
    low, high = np.empty(count), np.empty(count)
    most = max(1, _MAX_REFINED // max(np.prod(box.shape[:summed], dtype=int) for box in boxes()))
    for start in range(0, count, most):
        some, excess, dropped = slice(start, start + most), CloseSum(), 0.0
        excess.add(-1.0)
        for box in boxes():
            x = picked(box, summed, tuple([axis[some] for axis in points]))
            add_exponentials(singles(x), excess)
            dropped += len(x) * DROPPED
        low[some], high[some] = excess.ends()
        high[some] += dropped
    return _settled_logarithms(np.log1p(low), np.log1p(high), data_type)
