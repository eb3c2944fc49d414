"""Arithmetic on lists of Python's numbers, without error, and the one rounding that ends it."""

import math
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from decimal import MAX_EMAX, MIN_EMIN, ROUND_HALF_EVEN, Context, Decimal, localcontext
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from .data_types import TYPES

Exact: TypeAlias = Any  # an int or a Fraction, or a float; an infinity or NaN is always a float

_DIGITS = 120  # for what no fraction holds; a float32 sum can cancel 84
EXTREME_EXPONENT = 900  # a float64 sum beyond 2 to this power, or below its reciprocal, is divided before it is rounded


def is_finite(x: Exact) -> bool:
    return not isinstance(x, float) or math.isfinite(x)


def add(a: Exact, b: Exact) -> Exact:
    if is_finite(a) and is_finite(b):
        return Fraction(a) + Fraction(b)
    return sum(x for x in (a, b) if not is_finite(x))


def multiply(a: Exact, b: Exact) -> Exact:
    if is_finite(a) and is_finite(b):
        return Fraction(a) * Fraction(b)
    return math.prod((x > 0) - (x < 0) if is_finite(x) else x for x in (a, b))


def total(terms: Iterable[Exact]) -> Exact:
    result = Fraction(0)
    for term in terms:
        result = add(result, term)
    return result


def rounded(x: Exact, data_type: str) -> Any:
    """What `narrow` turns into the `data_type` nearest to x. An exact zero is +0, and integers wrap around."""
    record = TYPES[data_type]
    if not record.is_float:
        return np.array((round(x) - record.lowest) % 2**record.bits + record.lowest, data_type)
    try:
        nearest = float(x)
    except OverflowError:
        return math.inf if x > 0 else -math.inf
    return nearest if data_type == "float64" else odd(nearest, int(x > nearest) - int(x < nearest))


def odd(nearest: float, excess: float) -> float:
    """Of the two doubles around a value, the odd one. It is no tie of a narrower type, so rounding again is safe."""
    if excess == 0 or not math.isfinite(nearest) or nearest / math.ulp(nearest) % 2:
        return nearest
    return math.nextafter(nearest, math.copysign(math.inf, excess))


def quotient(x: Exact, divisor: int, data_type: str) -> Any:
    if data_type == "float64" and not _is_extreme(x):
        return rounded(x, data_type) / divisor
    return rounded(multiply(x, Fraction(1, divisor)), data_type)


def square_root(x: Exact, data_type: str) -> Any:
    half = _exponent(x) // 2 if _is_extreme(x) else 0
    return np.ldexp(np.sqrt(rounded(multiply(x, Fraction(4) ** -half), data_type)), half)


def logarithm(x: Exact) -> Any:
    excess = rounded(add(x, -1), "float64")  # near 1, the logarithm depends on bits that x would round off
    if is_finite(x) and excess == math.inf:
        return math.log(int(x))
    return np.log1p(excess) if abs(excess) < 0.5 else np.log(rounded(x, "float64"))


def product(factors: Sequence[Any]) -> Exact:
    if all(isinstance(factor, int) for factor in factors):
        return math.prod(factors)
    with decimal_context(_DIGITS):
        return float(math.prod(map(Decimal, factors)))


def log_sum_exp(terms: Sequence[float], data_type: str) -> Any:
    peak = extreme(max, terms)
    if not math.isfinite(peak):
        return peak
    if data_type == "float64":
        return peak + np.log1p(rounded(total([-1, *(float(np.exp(x - peak)) for x in terms)]), data_type))
    with decimal_context(_DIGITS):
        return float(Decimal(peak) + sum(((Decimal(x) - Decimal(peak)).exp() for x in terms), Decimal(0)).ln())


def extreme(choose: Any, terms: Sequence[Any]) -> Any:
    """`choose` is max or min."""
    return math.nan if any(x != x for x in terms) else choose(terms, key=lambda x: (x, math.copysign(1, x)))


def index_of(choose: Any, terms: Sequence[Any]) -> int:
    best = extreme(choose, terms)
    return next(i for i, x in enumerate(terms) if x == best or x != x)


def _is_extreme(x: Exact) -> bool:
    """Whether float64 could overflow or lose bits in holding x."""
    return bool(is_finite(x) and x != 0 and not 2.0**-EXTREME_EXPONENT < abs(x) < 2.0**EXTREME_EXPONENT)


def _exponent(x: Fraction) -> int:
    return x.numerator.bit_length() - x.denominator.bit_length()


def decimal_context(digits: int) -> AbstractContextManager[Context]:
    """A context of this thread's own, with nothing taken from the caller's."""
    return localcontext(Context(digits, ROUND_HALF_EVEN, MIN_EMIN, MAX_EMAX, 1, 0, [], []))
