"""The grid's quicker forms of plain functions. Each gives the same bytes, apart from which NaN."""

import math
from types import MappingProxyType

import numpy as np

from .. import functions
from ..data_types import TYPES, Values, saturate, wide
from ..pairs import pairs_reaching
from ..substitution import Substitutes, plain_form
from ..tensor import Tensor
from .pairing import solved_pairs
from .reading import read, read_at_index, read_padded
from .views import doubles

_MANY = 2048  # elements
_ORDINARY, _BEYOND = 700, 746  # exponents for which exp is quick, and from which it is zero or infinite


def _wide(values: Values) -> Values:
    values = np.asarray(values)
    return doubles(values) if values.dtype.kind == "f" else values


def _saturate(whole: Values, data_type: str) -> Values:
    lowest, highest = TYPES[data_type].range
    if np.size(whole) >= _MANY and lowest <= float(whole.min()) and float(whole.max()) <= highest:
        return whole.astype(data_type)
    return plain_form(saturate)(whole, data_type)


def _select(condition: Values, if_true: Values, if_false: Values) -> Values:
    """By bit masks, since np.where branches on every value."""
    if type(condition) is bool:
        return if_true if condition else if_false
    if np.broadcast(condition, if_true, if_false).size < _MANY:
        return np.where(condition, if_true, if_false)
    dtype = np.result_type(*[x if type(x) in (int, float) else np.asarray(x) for x in (if_true, if_false)])
    chosen, other = (np.asarray(x, dtype).view(f"i{dtype.itemsize}") for x in (if_true, if_false))
    blended = (chosen ^ other) & np.negative(np.asarray(condition).view(np.int8)).astype(other.dtype)
    blended ^= other
    return blended.view(dtype)


def _maximum(a: Values, b: Values) -> Values:
    if type(b) is float and b == b and (b != 0 or math.copysign(1, b) > 0):
        larger = a.clip(b, np.inf) if a.size >= _MANY else np.maximum(a, b)
        if b == 0:
            larger += 0.0
        return larger
    return _with_signed_zeros(np.maximum(a, b), a, b, np.bitwise_and)


def _minimum(a: Values, b: Values) -> Values:
    if type(b) is float and b == b and b != 0:
        return a.clip(-np.inf, b) if a.size >= _MANY else np.minimum(a, b)
    return _with_signed_zeros(np.minimum(a, b), a, b, np.bitwise_or)


def _with_signed_zeros(result: Values, a: Values, b: Values, combine_signs: np.ufunc) -> Values:
    if result.dtype.kind != "f" or not np.count_nonzero(result == 0):
        return result
    integers = np.dtype(f"i{result.itemsize}")
    sign = np.iinfo(integers).min
    signs = combine_signs(*[np.asarray(x, result.dtype).view(integers) for x in (a, b)]) & sign
    return np.asarray(np.asarray(np.abs(result)).view(integers) | signs).view(result.dtype)


def _exponential(x: Values) -> Values:
    """np.exp is twenty times slower on what underflows or overflows, as under an attention mask."""
    if np.size(x) < _MANY:
        return np.exp(x)
    has_low, has_high = x.min() < -_ORDINARY, x.max() > _ORDINARY
    if not (has_low or has_high):
        return np.exp(x)
    result = x.clip(-_ORDINARY, _ORDINARY)
    between = result != x
    np.exp(result, out=result)
    if has_low:
        result *= (alive := x > -_BEYOND)
        between &= alive
    if has_high:
        result /= (finite := x < _BEYOND)
        between &= finite
    if between.any():
        result[between] = np.exp(x[between])
    return result


def _power(x: Values, y: Values) -> Values:
    if np.size(y) > 1:
        return plain_form(functions.power)(x, y)
    return np.square(x) if y == 2 else np.float_power(x, y)


SUBSTITUTES: Substitutes = MappingProxyType(
    {
        Tensor.__getitem__: read,
        Tensor.padded: read_padded,
        Tensor.at_index: read_at_index,
        pairs_reaching: solved_pairs,
        wide: _wide,
        saturate: _saturate,
        functions.select: _select,
        functions.maximum: _maximum,
        functions.minimum: _minimum,
        functions.exponential: _exponential,
        functions.power: _power,
    }
)
