"""Correctly rounded sums and dot products over an output tile: estimate, then recompute what is hard to round."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import rational
from ..data_types import Array
from .estimate import Estimate
from .exact import DoubleDoubleSum, ExactSum, is_in_safe_range
from .rescaling import rescaled_sum
from .rounding import narrowed, points_of
from .settings import settings
from .tile_sum import TileSum

# A float64 sum outside these limits is always recomputed, since `rational` rounds such sums in another way.
_TINY, _HUGE = 2.0 ** (1 - rational.EXTREME_EXPONENT), 2.0 ** (rational.EXTREME_EXPONENT - 1)


def rounded_sum(total: TileSum, data_type: str, approximate: bool) -> Array:
    """Return the value of `total` at each output, rounded to a float type. The tile must have at least one axis."""
    if approximate:
        return Estimate(total, data_type, bounded=False).rounded()
    if not (math.isfinite(total.scale) and math.isfinite(total.plus_scale)):
        return narrowed(_with_fractions(total, data_type), data_type)
    if data_type != "float64":
        return _recompute(total, *Estimate(total, data_type, bounded=True).tested(), data_type)
    if total.scale != 1 or total.plus_scale != 1:
        return _recompute(total, np.empty(total.shape), np.ones(total.shape, bool), data_type)
    estimate = DoubleDoubleSum()
    for chunk in total.chunks():
        chunk.add_to_double_double(estimate)
    return round_double_double(total, estimate)


def round_double_double(total: TileSum, estimate: DoubleDoubleSum) -> Array:
    """Return the value of `total` in float64, given a double-double `estimate` of the sum of its chunks."""
    if total.plus is not None:
        estimate.add(total.addend())
    low, high = estimate.interval()
    size = np.abs(high)
    hard = np.asarray(low != high)
    if not (size.min() > _TINY and size.max() < _HUGE):
        hard, high = hard | (size > _HUGE) | ((size < _TINY) & (size > 0)), high + 0.0
    return _recompute(total, total.finish(high), hard, "float64")


def _recompute(total: TileSum, values: Array, hard: Array | None, data_type: str) -> Array:
    """Return `values` with exact results at the `hard` outputs. If those are many, the whole tile is recomputed."""
    if hard is None or not (count := np.count_nonzero(hard)):
        return values
    if count > hard.size // 8 and (exact := _with_expansions(total, data_type)) is not None:
        return narrowed(exact, data_type)
    values, points = values if values.flags.writeable else values.copy(), points_of(np.broadcast_to(hard, total.shape))
    terms = next(iter(total.chunks())).count  # no later chunk is larger
    step = max(1, settings().tile_elements // terms)
    for start in range(0, len(points[0]), step):
        some = tuple([axis[start : start + step] for axis in points])
        few = total.at(some)
        exact = _with_expansions(few, data_type)
        values[some] = narrowed(_with_fractions(few, data_type) if exact is None else exact, data_type)
    return values


def _with_expansions(total: TileSum, data_type: str) -> Array | None:
    """Return doubles that round to the correct results, or None if a float64 sum spans too many exponents."""
    exact, is_float64 = ExactSum(), data_type == "float64"
    others = total.scale, total.plus_scale, 0.0 if total.plus is None else total.addend()
    if is_float64 and not all(map(is_in_safe_range, others)):
        return rescaled_sum(total)
    for chunk in total.chunks():
        if is_float64 and not chunk.is_in_safe_range():
            return rescaled_sum(total)
        chunk.add_exactly(exact)
    if total.scale != 1:
        exact = exact.scaled(total.scale)
    if total.plus is not None:
        exact.add_scaled(total.addend(), total.plus_scale)
    sums = exact.rounded(to_odd=not is_float64)
    if is_float64 and np.any(total.divisor != 1) and not is_in_safe_range(sums, _TINY):
        return rescaled_sum(total)
    return total.finish(sums)


def exact_fractions(total: TileSum) -> Iterator[tuple[Any, int]]:
    """Yield, for each output, the exact value before the division or root as a Python number, and the divisor."""
    for point in np.ndindex(total.shape):
        one = total.at(tuple([np.array([i]) for i in point]))
        terms = (number for chunk in one.chunks() for number in chunk.python_numbers())
        exact = rational.multiply(total.scale, rational.total(terms))
        if one.plus is not None:
            exact = rational.add(exact, rational.multiply(total.plus_scale, one.addend().item()))
        yield exact, np.asarray(one.divisor).item()


def _with_fractions(total: TileSum, data_type: str) -> Array:
    """Return doubles that round to the correct results, for any values. It is slow, as it uses Python numbers."""
    values = [
        rational.square_root(exact, data_type) if total.takes_root else rational.quotient(exact, divisor, data_type)
        for exact, divisor in exact_fractions(total)
    ]
    return np.array(values, np.float64).reshape(total.shape)
