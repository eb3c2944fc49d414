"""Rounding many values at once, and telling where an estimate is good enough to round."""

import math

import numpy as np

from ..data_types import Array, Values, data_type_of, is_float
from ..location import blocks
from . import halves

EPSILON = 2.0**-52  # twice the largest relative error of one operation

_NO_LIMIT = 2.0**200
_MANY, _IN_CACHE = 4096, 1 << 17  # elements


def narrow_computed(values: Values, data_type: str) -> Array:
    """`narrow`, for results that were computed in float32 too."""
    array: Array = np.asarray(values)
    if array.dtype.kind != "f" or not is_float(data_type):
        return array.astype(data_type, copy=False)
    if data_type == "float16" and array.size >= _MANY and array.itemsize > 2:
        return halves.round_to_half(array)
    result = array.astype(data_type, copy=False)
    return np.where(np.isnan(result), result.dtype.type(np.nan), result) if has_nan(result) else result


def narrow_into(target: Array, values: Values) -> None:
    """`target[...] = narrow_computed(values)`, with no array in between."""
    array = np.asarray(values)
    if array.dtype.kind != "f" or target.dtype.kind != "f":
        target[...] = array.view(np.uint8) if array.dtype == bool else array
    elif array.size < _MANY or array.shape != target.shape or array.itemsize == 2:
        target[...] = narrow_computed(array, data_type_of(target))
    elif target.dtype == np.float16:
        halves.round_to_half(array, target)
    else:
        target[...] = array
        if has_nan(target):
            target[np.isnan(target)] = np.nan


def has_nan(values: Array) -> bool:
    return bool(np.count_nonzero(np.isnan(values))) if values.size < _MANY else math.isnan(values.max())


def settle(low: Values, high: Values, data_type: str) -> tuple[Array, Array]:
    """Where both ends of a range round alike, so does all between them. Gives that value, and where they do not."""
    values, others = narrow_computed(low, data_type), narrow_computed(high, data_type)
    return values, np.asarray(_bits(values) != _bits(others))


def screened_halves(estimate: Array, error: float) -> tuple[Array, Array]:
    """Rounded by way of float32, and the few places where that or the error could have changed the result."""
    values = np.empty_like(estimate, np.float16)
    unsure = halves.round_but_for_ties(estimate, values)
    least = np.float16(min(error * 2.0**26, 65504))  # above it, the error is below float32's step
    unsure |= _bits(values) & 0x7FFF <= _bits(np.asarray(least)) + 1
    return values, unsure


def points_of(mask: Array) -> tuple[Array, ...]:
    """`np.nonzero`, which is slow on more than one axis."""
    return np.unravel_index(np.flatnonzero(mask), mask.shape)


def lowest_bits(values: Array) -> Array:
    """For each finite float32 or float64, the largest power of two that divides it, or up to half less. 0 for 0."""
    size = np.abs(values, out=np.empty_like(values))
    bits = size.view(f"i{size.itemsize}")
    return np.asarray(size - np.asarray(bits & (bits - 1)).view(size.dtype))


def quantum(values: Values) -> float:
    """A power of two that divides all the values, if they are finite."""
    values = np.asarray(values)
    lowest = lowest_bits(values if values.dtype in (np.float32, np.float64) else values.astype(np.float64))
    least = smallest_size(lowest).item()
    return float(np.ldexp(0.5, np.frexp(least)[1])) if least > 0 else _NO_LIMIT


def smallest_size(values: Array, axis: int | None = None) -> Array:
    """Of the values that are not zero, as float64. It is 2^200 if there are none."""
    bits = np.asarray(_bits(values) << 1)
    bits -= 1  # zeros wrap around, and so do not count
    least = ((bits.min(axis, keepdims=True) + 1) >> 1).astype(bits.dtype).view(values.dtype)
    return np.where(least == 0, np.float64(_NO_LIMIT), least)


def are_multiples(values: Array, least: float) -> bool:
    """Whether some power of two, no smaller than `least`, divides all the finite values."""
    if values.dtype == np.float16:
        return least <= 2.0**-24 or are_multiples(halves.widen(values), least)
    if not 2.0**-120 < least < 0.5:
        return quantum(values) >= least
    if values.dtype == np.float32 and all(
        smallest_size(values[part]) >= least * 2.0**24 for part in blocks(values.shape, _IN_CACHE)
    ):
        return True  # even the last bits are
    scaled = values * 2.0 ** -math.frexp(least)[1]
    return bool((np.rint(scaled) == scaled).all())


def _bits(values: Array) -> Array:
    return values.view(f"u{values.itemsize}")
