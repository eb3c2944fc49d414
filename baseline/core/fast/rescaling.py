"""Exact float64 sums of very large or very small values.

Error-free splitting needs spare exponent range above and below its operands. So each row and column is first scaled by
a power of two, the sum is taken exactly, and the scale is put back in the final rounding.
"""

import math
from collections.abc import Iterator

import numpy as np

from ..data_types import Array, Values
from ..rational import EXTREME_EXPONENT
from .contraction import ProductChunk
from .exact import ExactSum, is_in_safe_range
from .terms import TermChunk
from .tile_sum import Chunk, TileSum
from .views import as_float64

_FACTOR_EXPONENT = 250  # the largest value of a factor is scaled to just below 2 to this power
_TERM_EXPONENT = 900  # and that of a term to this, which leaves room to add and to split the terms


class _TooWide(Exception):
    """The terms of one sum span more exponents than float64 has."""


def rescaled_sum(total: TileSum) -> Array | None:
    """Return the float64 results of `total`, or None if no scale fits all the terms of some sum."""
    exact, exponent = ExactSum(), None  # the sum so far is exact * 2^exponent
    try:
        for summand, own_exponent in _summands(total):
            common = own_exponent if exponent is None else np.maximum(exponent, own_exponent)
            if exponent is not None:
                exact.parts = [_shifted(part, exponent - common) for part in exact.parts]
            for part in summand.parts:
                exact.add(_shifted(part, own_exponent - common))
            exact.non_finite, exponent = exact.non_finite + summand.non_finite, common
        return np.broadcast_to(_rounded(total, exact, 0 if exponent is None else exponent), total.shape)
    except _TooWide:
        return None


def _summands(total: TileSum) -> Iterator[tuple[ExactSum, Array]]:
    """Yield each chunk's sum and the addend, each as an exact sum and the power of two that multiplies it."""
    for chunk in total.chunks():
        yield _times(*_sum_of_chunk(chunk), total.scale)
    if total.plus is not None:
        yield _times(*_sum_of_chunk(TermChunk(total.addend()[None], 1)), total.plus_scale)


def _sum_of_chunk(chunk: Chunk) -> tuple[ExactSum, Array]:
    exact = ExactSum()
    if isinstance(chunk, TermChunk):
        terms, exponent = _normalized(chunk.values, chunk.reduced, _TERM_EXPONENT)
        TermChunk(terms, chunk.reduced).add_exactly(exact)
        return exact, exponent
    left, left_exponent = _normalized(chunk.left, chunk.reduced, _FACTOR_EXPONENT)
    right, right_exponent = _normalized(chunk.right, chunk.reduced, _FACTOR_EXPONENT)
    if not (is_in_safe_range(left) and is_in_safe_range(right)):
        raise _TooWide
    ProductChunk(left, left if chunk.is_sum_of_squares else right, chunk.reduced).add_exactly(exact)
    headroom = _TERM_EXPONENT - 2 * _FACTOR_EXPONENT
    exact.parts = [part * 2.0**headroom for part in exact.parts]
    return exact, left_exponent + right_exponent - headroom


def _times(exact: ExactSum, exponent: Array, scale: float) -> tuple[ExactSum, Array]:
    """Multiply exact * 2^exponent by `scale`, without error."""
    if scale == 1:
        return exact, exponent
    for part in exact.parts:
        _check_far_from_underflow(part)
    fraction, shift = math.frexp(scale)
    return exact.scaled(fraction), exponent + shift


def _check_far_from_underflow(values: Values) -> None:
    """Raise `_TooWide` if a product or quotient of some value could lose its low bits."""
    if np.any((np.abs(values) < 2.0**-800) & (values != 0)):
        raise _TooWide


def _normalized(values: Array, reduced: int, top: int) -> tuple[Array, Array]:
    """Return `values` / 2^e and e, where e brings the largest finite value on the first `reduced` axes below 2^top."""
    values = as_float64(values)
    largest = np.abs(values).max(tuple(range(reduced)), where=np.isfinite(values), initial=math.ulp(0))
    exponent = np.frexp(largest)[1] - top
    return _shifted(values, -exponent), exponent


def _shifted(values: Values, shift: Values) -> Values:
    """Return values * 2^shift. Raise `_TooWide` if that loses a bit."""
    if not np.any(shift):
        return values
    result = np.ldexp(values, shift)
    if np.min(shift) < 0 and not np.array_equal(np.ldexp(result, -shift), values, equal_nan=True):
        raise _TooWide
    return result


def _rounded(total: TileSum, exact: ExactSum, exponent: Values) -> Values:
    """Finish the sum exact * 2^exponent, with the same roundings as `rational.quotient` and `rational.square_root`."""
    nearest = exact.rounded(to_odd=False)
    _check_far_from_underflow(nearest)
    if total.takes_root:
        return np.ldexp(np.sqrt(nearest), exponent // 2)  # the exponent of a square is even
    result = np.ldexp(nearest / total.divisor, exponent)
    size = np.abs(np.ldexp(exact.rounded(to_odd=True), exponent))  # an odd value compares with 2^n as the sum does
    is_extreme = (size <= 2.0**-EXTREME_EXPONENT) | (size >= 2.0**EXTREME_EXPONENT)
    rounded_twice = np.where(total.divisor == 1, size <= np.finfo(np.float64).tiny, is_extreme)
    rounded_twice &= np.isfinite(result) & (nearest != 0)
    if rounded_twice.any():
        for _ in range(2):  # two roundings are off by at most two steps
            result = np.where(rounded_twice, _step_toward(exact, exponent, total.divisor, result), result)
    return result


def _step_toward(exact: ExactSum, exponent: Values, divisor: Values, guess: Array) -> Array:
    """Return `guess` or its neighbour, whichever is nearer to exact * 2^exponent / divisor, with ties to even."""

    def excess(*candidates: Array) -> Values:
        """Return the sign of the exact value minus the mean of the candidates."""
        difference = ExactSum()
        for candidate in candidates:
            for part in exact.parts:
                difference.add(part)
            scaled = np.ldexp(candidate, -exponent).clip(-(2.0**990), 2.0**990)  # beyond that, only the sign counts
            difference.add_scaled(-scaled, divisor)
        return np.sign(difference.rounded(to_odd=False))

    side = excess(guess)
    neighbour = np.nextafter(guess, np.copysign(np.inf, side))
    beyond_midpoint = excess(guess, neighbour) * side
    is_odd = np.asarray(guess).view(np.int64) & 1 == 1
    return np.where((side != 0) & ((beyond_midpoint > 0) | ((beyond_midpoint == 0) & is_odd)), neighbour, guess)
