"""Sums and dot products over a tile: estimated with a bound, and redone exactly only where rounding is in doubt."""

import math
from collections.abc import Iterator
from itertools import cycle
from typing import Any

import numpy as np

from .. import rational
from ..data_types import Array
from .estimate import Estimate
from .exact import CloseSum, ExactSum, is_moderate
from .rescaling import rescaled_sum
from .rounding import narrow_computed, points_of, settle
from .terms import Terms
from .total import Total

_MAX_PICKED = 1 << 18  # terms that are gathered at once
_FEW_PARTS = 4  # of an exact sum; with more, most points are settled sooner by adding them roughly
_MAX_LISTED = 2048  # terms, and points by the dozen, that Python adds sooner than NumPy can set out


def rounded(total: Total, data_type: str, rough: bool) -> Array:
    """The grid has at least one axis."""
    if rough:
        return Estimate(total, data_type, bounded=False).rounded()
    if data_type == "float64":
        return _nearest(total)
    if not (math.isfinite(total.scale) and math.isfinite(total.plus_scale)):
        return narrow_computed(_literal(total, data_type), data_type)
    estimate = Estimate(total, data_type, bounded=True)
    values, doubt = estimate.settled()
    if doubt is None or not doubt.any():
        return values
    return _redone(total, values, doubt, data_type, estimate.is_worth_redoing_whole(doubt))


def _nearest(total: Total) -> Array:
    if total.scale != 1 or total.plus_scale != 1:
        return _redone(total, np.empty(total.grid), np.ones(total.grid, bool), "float64", whole=True)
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
    doubt = np.asarray(low != high)
    if not (size.min() > 2.0**-800 and size.max() < 2.0**800):
        doubt, high = doubt | (size > 2.0**800) | ((size < 2.0**-800) & (size > 0)), high + 0.0
    values = total.finished(high)
    if not doubt.any():
        return values
    whole = np.count_nonzero(doubt) > doubt.size // 8
    return _redone(total, values, np.broadcast_to(doubt, total.grid), "float64", bool(whole))


def _redone(total: Total, values: Array, doubt: Array, data_type: str, whole: bool) -> Array:
    if whole and (exact := _exact(total, data_type)) is not None:
        return narrow_computed(exact, data_type)
    values, points = values if values.flags.writeable else values.copy(), points_of(doubt)
    terms = next((box.count for box in total.boxes()), 1)  # the first box is about the largest
    most = max(1, _MAX_PICKED // terms)
    for start in range(0, len(points[0]), most):
        some = tuple([axis[start : start + most] for axis in points])
        few = total.at(some)
        exact = _listed(few, data_type) if len(some[0]) * (terms + 64) <= _MAX_LISTED else None
        exact = _exact(few, data_type) if exact is None else exact
        values[some] = narrow_computed(_literal(few, data_type) if exact is None else exact, data_type)
    return values


def _listed(total: Total, data_type: str) -> Array | None:
    """By math.fsum, where the terms are plain floats."""
    if total.scale != 1 or total.plus_scale != 1:
        return None
    lists: list[list[float]] = [[] for _ in range(total.grid[0])]
    for box in total.boxes():
        if not isinstance(box, Terms):
            return None
        for terms, more in zip(lists, cycle(box.values.T.tolist())):
            terms += more
    for terms, plus in zip(lists, cycle([] if total.plus is None else total.addend().ravel().tolist())):
        terms.append(plus)
    try:
        sums = [math.fsum(terms) + 0.0 for terms in lists]
        if data_type != "float64":
            sums = [rational.odd(near, math.fsum([*terms, -near])) for near, terms in zip(sums, lists)]
        elif any(0 < abs(near) < 2.0**-800 or abs(near) > 2.0**800 for near in sums):
            return None
    except (OverflowError, ValueError):
        return None
    return total.finished(np.array(sums))


def _exact(total: Total, data_type: str) -> Array | None:
    """None if the terms of a float64 sum span too many exponents."""
    exact = ExactSum()
    if data_type == "float64":
        others = [each for each in (total.scale, total.plus_scale) if each != 1]
        if not all(is_moderate(each).all() for each in others + ([] if total.plus is None else [total.addend()])):
            return rescaled_sum(total)
    for box in total.boxes():
        if data_type == "float64" and not box.is_moderate():
            return rescaled_sum(total)
        box.add_exactly(exact)
    if total.scale != 1:
        exact = exact.scaled(total.scale)
    if total.plus is not None:
        exact.add_scaled(total.addend(), total.plus_scale)
    if data_type == "float64":
        sums = exact.rounded(to_odd=False)
        if np.all(total.divisor == 1) or is_moderate(sums, 2.0**-800).all():
            return total.finished(sums)
        return rescaled_sum(total)
    if len(exact.parts) <= _FEW_PARTS:
        return total.finished(exact.rounded(to_odd=True))
    low, high = map(total.finished, exact.ends())
    values, doubt = settle(low, high, data_type)
    if doubt.any():
        points = points_of(doubt)
        sums = exact.at(lambda part: total.pick(part, points)).rounded(to_odd=True)
        values[points] = narrow_computed(total.at(points).finished(sums), data_type)
    return values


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
