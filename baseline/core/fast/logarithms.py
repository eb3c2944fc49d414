"""The logarithm of a sum, and of a sum of exponentials, over a tile. Both stay accurate for results near zero."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from .. import rational
from ..data_types import Array, Shape, Values
from .estimate import Estimate
from .exact import DoubleDoubleSum
from .exponentials import MAX_ARGUMENT, MAX_DROPPED_TERM, add_exponentials, sum_near_one
from .extremes import extreme
from .rounding import EPSILON, narrowed, points_of, rounding_test
from .settings import settings
from .sums import exact_fractions, rounded_sum
from .terms import TermChunk, terms_at
from .tile_sum import TileSum
from .views import as_float64, at_least_float32

Chunks = Callable[[], Iterable[Array]]


def log_sum(total: TileSum, data_type: str, approximate: bool) -> Array:
    """Return the logarithm of the sum at each output element."""
    if approximate or data_type == "float64":
        return _log_of_rounded_sum(total, data_type, approximate)
    low, high = map(np.log, Estimate(total, data_type, bounded=True).interval())
    values, hard = _test_logarithms(low, high, data_type)
    if (hard := hard | np.isnan(low) | np.isnan(high)).any():
        points = points_of(hard)
        values[points] = _log_of_rounded_sum(total.at(points), data_type, approximate)
    return values


def _test_logarithms(low: Array, high: Array, data_type: str) -> tuple[Array, Array]:
    """Apply the rounding test to an interval of logarithms, widened by the error of NumPy's own logarithm."""
    return rounding_test(low - np.abs(low) * (16 * EPSILON), high + np.abs(high) * (16 * EPSILON), data_type)


def _log_of_rounded_sum(total: TileSum, data_type: str, approximate: bool) -> Array:
    """Return the logarithms as `rational.logarithm` computes them, from sums that are rounded to float64."""
    sums = rounded_sum(total, "float64", approximate)
    result = np.log(sums)
    if (np.abs(sums - 1) <= 0.5).any():
        excess = rounded_sum(replace(total, plus=-1.0), "float64", approximate)
        result = np.where(np.abs(excess) < 0.5, np.log1p(excess), result)
    if data_type == "float64" and not approximate and (overflowed := sums == np.inf).any():
        points = points_of(overflowed)
        result[points] = [rational.logarithm(exact) for exact, _ in exact_fractions(total.at(points))]
    return narrowed(result, data_type)


def log_sum_exp(shape: Shape, chunks: Chunks, reduced: int, data_type: str, approximate: bool) -> Array:
    """Return log(sum(exp(term))) at each output element.

    Outputs that are hard to round in float64 are tried again with about 70 bits, and then with 120 decimal digits.
    """
    largest = np.broadcast_to(extreme(chunks(), reduced, largest=True), shape).astype(np.float64)

    def exponentials() -> Iterable[TermChunk]:
        return (TermChunk(np.exp(as_float64(chunk) - largest), reduced) for chunk in chunks())

    if approximate or data_type == "float64":
        logarithm = np.log1p(rounded_sum(TileSum(shape, exponentials, plus=-1.0), "float64", approximate))
        return narrowed(np.where(np.isfinite(largest), largest + logarithm, largest), data_type)
    may_be_near_zero = data_type == "float32" and largest.max() < MAX_ARGUMENT
    near_zero = _estimate_near_zero(shape, chunks, reduced) if may_be_near_zero else None
    estimate, error = near_zero or _estimate(largest, exponentials())
    values, hard = rounding_test(estimate - error, estimate + error, data_type)
    if (in_table := hard & (largest < MAX_ARGUMENT) & (estimate > -1)).any():
        points = points_of(in_table)
        values[points], hard[points] = _test_with_70_bits(chunks, reduced, points, data_type)
    for point in zip(*points_of(hard)):
        values[point] = narrowed(rational.log_sum_exp(python_terms(chunks, reduced, point), data_type), data_type)
    return values


def _estimate(largest: Array, exponentials: Iterable[TermChunk]) -> tuple[Array, Array]:
    """Return largest + log(sum(exponentials)) in plain float64, and a bound on its error."""
    total, depth, finite = np.zeros(largest.shape), 0, np.isfinite(largest)
    for chunk in exponentials:
        total, depth = total + chunk.estimate(), max(depth, chunk.depth) + 1
    error = (np.abs(largest) + depth + 128) * EPSILON  # 128 covers log, and exp, which magnifies its argument's error
    return np.where(finite, largest + np.log(total), largest), np.where(finite, error, 0.0)


def _estimate_near_zero(shape: Shape, chunks: Chunks, reduced: int) -> tuple[Array, Array] | None:
    """Return an estimate and its error bound if there are many terms and they are log-probabilities, or else None.

    Their result is so close to zero that almost every output element would fail the rounding test in plain float64.
    """
    first_point: Values = (..., *[0] * len(shape))
    if next(iter(chunks())).size < settings().large_array // 2:
        return None
    if abs(sum(np.exp(chunk[first_point]).sum() for chunk in chunks()) - 1) > 1e-4:
        return None
    excess, low, error = np.full(shape, -1.0), np.zeros(shape), np.zeros(shape)
    for chunk in chunks():
        chunk_high, chunk_low, chunk_error = sum_near_one(chunk.reshape(math.prod(chunk.shape[:reduced]), -1))
        excess += chunk_high.reshape(chunk.shape[reduced:])
        low += chunk_low.reshape(chunk.shape[reduced:])
        error += chunk_error + np.abs(low) * EPSILON
    excess += low
    return (np.log1p(excess), 2 * error + np.abs(excess) * (32 * EPSILON)) if np.abs(excess).max() < 0.25 else None


def python_terms(chunks: Chunks, reduced: int, point: tuple[Values, ...]) -> list[float]:
    """Return all terms of one output element as Python floats."""
    points = tuple([np.array([i]) for i in point])
    return [x for chunk in chunks() for x in terms_at(chunk, reduced, points).ravel().tolist()]


def _test_with_70_bits(chunks: Chunks, reduced: int, points: tuple[Array, ...], data_type: str) -> tuple[Array, Array]:
    """Apply the rounding test at some output elements, computing sum(exp(term)) - 1 to about 70 bits."""
    count = len(points[0])
    low, high = np.empty(count), np.empty(count)
    step = max(1, settings().cache_elements // 2 // math.prod(next(iter(chunks())).shape[:reduced]))
    for start in range(0, count, step):
        some, excess, dropped = slice(start, start + step), DoubleDoubleSum(), 0.0
        excess.add(-1.0)
        for chunk in chunks():
            x = terms_at(chunk, reduced, tuple([axis[some] for axis in points]))
            add_exponentials(at_least_float32(x), excess)
            dropped += len(x) * MAX_DROPPED_TERM
        low[some], high[some] = excess.interval()
        high[some] += dropped
    return _test_logarithms(np.log1p(low), np.log1p(high), data_type)
