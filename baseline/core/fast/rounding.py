"""Rounding many values at once, and telling where an estimate is good enough to round."""

import math

import numpy as np

from ..data_types import Array, Values, is_float, narrow
from . import halves

EPSILON = 2.0**-52  # twice the largest relative error of one operation

_MANY = 4096  # elements


def narrow_computed(values: Values, data_type: str) -> Array:
    """`narrow`, for results that were computed in float32 too."""
    array: Array = np.asarray(values)
    if array.dtype.kind != "f" or not is_float(data_type):
        return array.astype(data_type, copy=False)
    if data_type == "float16" and array.size >= _MANY and array.itemsize > 2:
        return halves.round_to_half(array)
    result = array.astype(data_type, copy=False)
    undefined = np.isnan(result)
    return np.where(undefined, result.dtype.type(np.nan), result) if np.count_nonzero(undefined) else result


def narrow_any(values: Values, data_type: str) -> Array:
    """`narrow`: values that were only moved keep their bits."""
    values = np.asarray(values)
    return narrow_computed(values, data_type) if values.dtype == np.float64 else narrow(values, data_type)


def settle(low: Values, high: Values, data_type: str) -> tuple[Array, Array]:
    """Where both ends of a range round alike, so does all between them. Gives that value, and where they do not."""
    values, others = narrow_computed(low, data_type), narrow_computed(high, data_type)
    return values, np.asarray(_bits(values) != _bits(others))


def screened_halves(estimate: Array, error: float) -> tuple[Array, Array]:
    """Rounded by way of float32, and the few places where that or the error could have changed the result."""
    singles = estimate.astype(np.float32)
    unsure = _bits(singles) & 0x1FFF == 0x1000  # a tie
    unsure |= np.abs(singles) < max(2.0**-14, min(error * 2.0**26, 2.0**100))  # else the error is below float32's step
    return halves.round_to_half(singles), unsure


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
    lowest = _bits(lowest_bits(values if values.dtype in (np.float32, np.float64) else values.astype(np.float64)))
    lowest -= 1  # zeros wrap around, and so do not count
    least = np.asarray(lowest.min() + lowest.dtype.type(1)).view(f"f{lowest.itemsize}")
    return float(np.ldexp(0.5, np.frexp(float(least))[1])) if least > 0 else 2.0**200


def are_multiples(values: Array, least: float) -> bool:
    """Whether some power of two, no smaller than `least`, divides all the finite values."""
    if values.dtype == np.float16:
        return least <= 2.0**-24 or are_multiples(halves.widen(values), least)
    if not 2.0**-120 < least < 0.5:
        return quantum(values) >= least
    if values.dtype == np.float32 and np.abs(values).min() >= least * 2.0**24:  # then even the last bits are
        return True
    scaled = values * 2.0 ** -math.frexp(least)[1]
    return bool((np.rint(scaled) == scaled).all())


def _bits(values: Array) -> Array:
    return values.view(f"u{values.itemsize}")
