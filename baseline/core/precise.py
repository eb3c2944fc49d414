"""Folds that float64 cannot always settle: estimated with a bound, and redone in multiple precision."""

import math
from collections.abc import Callable, Sequence
from decimal import MAX_EMAX, MIN_EMIN, ROUND_HALF_EVEN, Context, Decimal, localcontext
from fractions import Fraction
from typing import Any

import numpy as np

from .data_types import Values, wide
from .fold import EPSILON, Term, bracket, chunks, max_over, sum_over
from .location import Accuracy, Location, locate

_DIGITS = 120  # a float32 sum can cancel 277 bits
_SAFE_RUN = 1000  # this many factors in [0.5, 1) cannot underflow


def product_over(at: Location, extent: Sequence[int], term: Term) -> Values:
    """The product of the terms, with no overflow or underflow on the way. Integers wrap around."""
    fraction: Any = None
    exponent: Any = 0
    for axes, terms in chunks(at, extent, term):
        if terms.dtype.kind != "f":
            part = terms.prod(axes, dtype=terms.dtype)
            fraction = part if fraction is None else np.multiply(fraction, part)
            continue
        fractions, exponents = np.frexp(wide(terms).reshape(-1, *terms.shape[len(axes) :]))
        exponent = exponent + exponents.sum(0, dtype=np.int64)
        for start in range(0, len(fractions), _SAFE_RUN):  # strictly in order, so that chunks do not change the bits
            run = fractions[start : start + _SAFE_RUN]
            run[0] *= 1.0 if fraction is None else fraction
            fraction, carried = np.frexp(np.multiply.accumulate(run)[-1])
            exponent = exponent + carried
    if fraction.dtype.kind != "f":
        return fraction
    estimate = np.ldexp(fraction, np.clip(exponent, -5000, 5000).astype(np.int32))
    if at.accuracy is not Accuracy.ODD:
        return estimate * bracket(at, 1.0, math.prod(extent) * EPSILON)  # relative, so zero and infinity are settled
    product = _fold_precisely(at, extent, term, lambda total, x: total * x, 1, lambda total: total)
    return np.where(np.isfinite(estimate) & (estimate != 0), product, estimate)


def log_sum_exp_over(at: Location, extent: Sequence[int], term: Term) -> Values:
    """`log(sum(exp(term)))`, also where `exp` overflows and where the result is close to zero."""
    peak = max_over(at, extent, term)
    if at.accuracy is Accuracy.ODD:

        def add(state: Any, x: Decimal) -> Any:
            largest, rest = state  # the sum so far is exp(largest) * (1 + rest)
            if x <= largest:
                return largest, rest + (x - largest).exp() if x > -math.inf else rest
            return x, (1 + rest) * (largest - x).exp()

        result = _fold_precisely(at, extent, term, add, (Decimal("-inf"), Decimal(0)), lambda s: s[0] + (1 + s[1]).ln())
        return np.where(np.isfinite(peak), result, peak)
    nearest = locate(at, at.grid, Accuracy.NEAREST)
    rise = np.log1p(sum_over(nearest, extent, lambda k: np.exp(wide(term(k)) - peak), plus=-1.0))
    finite = np.isfinite(peak)
    # exp magnifies the rounding of its argument by that argument, which is at most 746 for a non-zero term.
    error = np.where(finite, (np.abs(peak) + 1024 * rise) * EPSILON, 0.0)
    return bracket(at, np.where(finite, peak + rise, peak), error)


def weighted_sum(at: Location, weights: Sequence[Sequence[Values]], values: Sequence[Values]) -> Values:
    """The sum of each value times its weights, which are `Fraction`s. A value of weight zero is ignored."""
    scales = [math.prod(np.asarray(weight, np.float64) for weight in factors) for factors in weights]
    terms = [np.where(scale == 0, 0.0, scale * wide(value)) for scale, value in zip(scales, values)]
    estimate = sum(terms, np.float64(0.0))
    if at.accuracy is not Accuracy.ODD:
        return bracket(at, estimate, sum(map(np.abs, terms)) * (4 * len(terms) * EPSILON))
    as_fraction = np.frompyfunc(Fraction, 1, 1)
    exact = sum(
        math.prod(factors) * as_fraction(np.where(np.isfinite(value), wide(value), 0.0))
        for factors, value in zip(weights, values)
    )
    return np.where(np.isfinite(estimate), np.asarray(exact, np.float64), estimate)


def _fold_precisely(
    at: Location,
    extent: Sequence[int],
    term: Term,
    step: Callable[[Any, Any], Any],
    start: Any,
    finish: Callable[[Any], Any],
) -> Values:
    states = [start] * math.prod(at.grid)
    with localcontext(Context(_DIGITS, ROUND_HALF_EVEN, MIN_EMIN, MAX_EMAX, 1, 0, [], [])):
        for axes, terms in chunks(at, extent, term):
            rows = np.broadcast_to(wide(terms), terms.shape[: len(axes)] + at.grid).reshape(-1, len(states))
            for row in rows.tolist():
                states = [step(state, Decimal(x)) for state, x in zip(states, row)]
        return np.array([float(finish(state)) for state in states]).reshape(at.grid)
