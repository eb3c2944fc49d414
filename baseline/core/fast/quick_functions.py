"""Quicker versions of some of `core.functions`. Each gives the same bytes, apart from the sign and payload of a NaN."""

import math
from collections.abc import Callable

import numpy as np

from .. import functions
from ..data_types import Values, is_float_array
from .settings import settings


def select(condition: Values, if_true: Values, if_false: Values) -> Values:
    """Return `np.where` of two arrays of one type. It uses bit masks, because `np.where` branches on every element."""
    if np.size(if_true) < settings().small_array:
        return np.where(condition, if_true, if_false)
    chosen, other = (np.asarray(x).view(f"i{if_true.itemsize}") for x in (if_true, if_false))
    result = (chosen ^ other) & np.negative(np.asarray(condition).view(np.int8)).astype(other.dtype)
    result ^= other
    return result.view(if_true.dtype)


def maximum(a: Values, b: Values) -> Values:
    """Return `functions.maximum` of two arrays of one type."""
    return _with_signed_zeros(np.maximum(a, b), a, b, np.bitwise_and)


def minimum(a: Values, b: Values) -> Values:
    """Return `functions.minimum` of two arrays of one type."""
    return _with_signed_zeros(np.minimum(a, b), a, b, np.bitwise_or)


def _with_signed_zeros(result: Values, a: Values, b: Values, combine_signs: np.ufunc) -> Values:
    """Return a maximum or minimum of a and b with the right sign on its zeros, which NumPy leaves to the CPU."""
    if not is_float_array(result) or not np.count_nonzero(result == 0):
        return result
    integers = np.dtype(f"i{result.itemsize}")
    signs = combine_signs(*[np.asarray(x).view(integers) for x in (a, b)]) & np.iinfo(integers).min
    return np.asarray(np.asarray(np.abs(result)).view(integers) | signs).view(result.dtype)


def _clip(x: Values, lowest: Values, highest: Values) -> Values:
    if is_float_array(x) and (highest == 0 or (lowest == 0 and math.copysign(1, lowest) < 0)):
        return functions.clip(x, lowest, highest)
    result = x.clip(lowest, highest)
    if lowest == 0:
        result += 0  # turns -0 into +0
    return result


def _rectify(x: Values) -> Values:
    return _clip(x, 0.0, math.inf) if is_float_array(x) and x.size >= settings().small_array else functions.rectify(x)


def _power(x: Values, y: Values) -> Values:
    if np.size(y) > 1:
        return functions.power(x, y)
    return np.square(x) if y == 2 else np.float_power(x, y)


QUICK_FUNCTIONS: dict[Callable[..., Values], Callable[..., Values]] = {
    functions.maximum: maximum,
    functions.minimum: minimum,
    functions.clip: _clip,
    functions.rectify: _rectify,
    functions.scale_negatives: lambda x, slope: select(x < 0, slope * x, x),
    functions.power: _power,
}
