"""Exact arithmetic on Python numbers, and the single rounding at its end. Infinities and NaN follow IEEE 754."""

import math
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from decimal import MAX_EMAX, MIN_EMIN, ROUND_HALF_EVEN, Context, Decimal, localcontext
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from .data_types import TYPES

Exact: TypeAlias = Any  # an int, a Fraction or a float; an infinity or NaN is always a float

_DIGITS = 120  # for logarithms and long products; cancellation among float32 values can remove 84 digits
EXTREME_EXPONENT = 900  # a float64 sum beyond 2 to this power, or below its reciprocal, is divided before it is rounded


def is_finite(x: Exact) -> bool:
    """Return whether x is neither an infinity nor NaN."""
    return not isinstance(x, float) or math.isfinite(x)


def add(a: Exact, b: Exact) -> Exact:
    """Return a + b exactly."""
    if is_finite(a) and is_finite(b):
        return Fraction(a) + Fraction(b)
    return sum(x for x in (a, b) if not is_finite(x))


def multiply(a: Exact, b: Exact) -> Exact:
    """Return a * b exactly."""
    if is_finite(a) and is_finite(b):
        return Fraction(a) * Fraction(b)
    return math.prod((x > 0) - (x < 0) if is_finite(x) else x for x in (a, b))


def total(terms: Iterable[Exact]) -> Exact:
    """Return the exact sum of the terms."""
    result = Fraction(0)
    for term in terms:
        result = add(result, term)
    return result


def rounded(x: Exact, data_type: str) -> Any:
    """Return a number that `narrow` turns into the value of `data_type` that is nearest to x.

    An exact zero gives +0, and integers wrap around.
    """
    record = TYPES[data_type]
    if not record.is_float:
        return np.array((round(x) - record.lowest) % 2**record.bits + record.lowest, data_type)
    try:
        nearest = float(x)
    except OverflowError:
        return math.inf if x > 0 else -math.inf
    return nearest if data_type == "float64" else round_to_odd(nearest, int(x > nearest) - int(x < nearest))


def round_to_odd(nearest: float, excess: float) -> float:
    """Round a value to odd: return it if it is a double, and else the neighbouring double whose last bit is 1.

    The value is given by its `nearest` double, and by `excess`, which has the sign of value - nearest. Rounding the
    result to a narrower float type gives the same as rounding the value itself would.
    """
    if excess == 0 or not math.isfinite(nearest) or nearest / math.ulp(nearest) % 2:
        return nearest
    return math.nextafter(nearest, math.copysign(math.inf, excess))


def quotient(x: Exact, divisor: int, data_type: str) -> Any:
    """Return a number that casts to x / divisor in `data_type`. An ordinary float64 sum is rounded before dividing."""
    if data_type == "float64" and not _is_extreme(x):
        return rounded(x, data_type) / divisor
    return rounded(multiply(x, Fraction(1, divisor)), data_type)


def square_root(x: Exact, data_type: str) -> Any:
    """Return the square root of x as a double, even if x itself is outside the range of float64."""
    half = _exponent(x) // 2 if _is_extreme(x) else 0
    return np.ldexp(np.sqrt(rounded(multiply(x, Fraction(4) ** -half), data_type)), half)


def logarithm(x: Exact) -> Any:
    """Return the natural logarithm of x as a double, even if x is close to 1 or too large for float64."""
    excess = rounded(add(x, -1), "float64")  # near 1, the logarithm depends on bits that rounding x would lose
    if is_finite(x) and excess == math.inf:
        return math.log(int(x))
    return np.log1p(excess) if abs(excess) < 0.5 else np.log(rounded(x, "float64"))


def product(factors: Sequence[Any]) -> Exact:
    """Return the product: exact for integers, and for floats a double from 120-digit arithmetic."""
    if all(isinstance(factor, int) for factor in factors):
        return math.prod(factors)
    with decimal_context(_DIGITS):
        return float(math.prod(map(Decimal, factors)))


def log_sum_exp(terms: Sequence[float], data_type: str) -> Any:
    """Return log(sum(exp(term))) as a double, accurate enough to be rounded to `data_type`."""
    peak = extreme(max, terms)
    if not math.isfinite(peak):
        return peak
    if data_type == "float64":
        return peak + np.log1p(rounded(total([-1, *(float(np.exp(x - peak)) for x in terms)]), data_type))
    with decimal_context(_DIGITS):
        return float(Decimal(peak) + sum(((Decimal(x) - Decimal(peak)).exp() for x in terms), Decimal(0)).ln())


def extreme(choose: Any, terms: Sequence[Any]) -> Any:
    """Return the largest or smallest term, as `choose` is `max` or `min`. Any NaN gives NaN, and -0 is below +0."""
    return math.nan if any(x != x for x in terms) else choose(terms, key=lambda x: (x, math.copysign(1, x)))


def index_of(choose: Any, terms: Sequence[Any]) -> int:
    """Return the index of the first NaN, or else of the first term that equals `extreme(choose, terms)`."""
    best = extreme(choose, terms)
    return next(i for i, x in enumerate(terms) if x == best or x != x)


def _is_extreme(x: Exact) -> bool:
    """Return whether x is so large or so small that converting it to float64 might overflow or underflow."""
    return bool(is_finite(x) and x != 0 and not 2.0**-EXTREME_EXPONENT < abs(x) < 2.0**EXTREME_EXPONENT)


def _exponent(x: Fraction) -> int:
    """Return the base-2 exponent of x, to within 1."""
    return x.numerator.bit_length() - x.denominator.bit_length()


def decimal_context(digits: int) -> AbstractContextManager[Context]:
    """Return a decimal context of that precision, with the widest exponents, no traps and no caller's settings."""
    return localcontext(Context(digits, ROUND_HALF_EVEN, MIN_EMIN, MAX_EMAX, 1, 0, [], []))
