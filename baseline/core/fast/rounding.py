"""Rounding whole arrays to a result's data type, Ziv's rounding test, and tests on the bits of floats."""

import math

import numpy as np

from ..data_types import Array, Values, convert, is_float_array, narrow, type_of, wide
from . import narrow_floats
from .settings import settings

EPSILON = 2.0**-52  # twice the largest relative error of one float64 operation

_HUGE = 2.0**200  # stands for the minimum of no values; it is above every float32, and its square is finite
_WIDE_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


def narrow_into(target: Array, values: Values) -> None:
    """Store `values` in `target`, rounded as `data_types.narrow` would round them. They may be of any float type."""
    array = np.asarray(values)
    is_small = array.size < settings().small_array
    if not is_float_array(target):
        target[...] = array.view(np.uint8) if array.dtype == bool else array
    elif target.itemsize < 4 and not is_small and array.size == target.size and array.dtype in _WIDE_FLOATS:
        narrow_floats.round_into(target, array.reshape(target.shape))
    elif target.itemsize < 4 and not (record := type_of(target)).is_in_numpy:
        target[...] = narrow(wide(array), record.name)
    else:
        target[...] = array
        if np.count_nonzero(np.isnan(target)) if is_small else math.isnan(target.max()):
            target[np.isnan(target)] = np.nan


def narrowed(values: Values, data_type: str) -> Array:
    """Return `values` as a new array of `data_type`, rounded as by `narrow_into`."""
    target: Array = np.empty_like(values, data_type)
    narrow_into(target, values)
    return target


def rounding_test(low: Values, high: Values, data_type: str) -> tuple[Array, Array]:
    """Round both ends of an interval. Return the rounded low end, and a mask of where the two differ.

    Where they do not differ, every value in the interval rounds to that result (Ziv's rounding test).
    """
    values, others = narrowed(low, data_type), narrowed(high, data_type)
    return values, np.asarray(_bits(values) != _bits(others))


def float32_rounding_test(estimate: Array, error: Values) -> tuple[Array, Array]:
    """Apply `rounding_test` to a finite `estimate` +- `error`, without storing the interval's ends as float64."""
    low, high = (end(estimate, error, out=np.empty_like(estimate, np.float32)) for end in (np.subtract, np.add))
    return low, np.asarray(_bits(low) != _bits(high))


def narrow_prefilter(estimate: Array, error: float, data_type: str) -> tuple[Array, Array]:
    """Round an estimate to 16 bits through float32. Also return a mask of the few outputs that need the rounding test.

    The other outputs are no 16-bit ties in float32, and are so large that `error` is below their float32 spacing.
    """
    values = np.empty_like(estimate, data_type)
    needs_test = narrow_floats.round_through_float32(values, estimate)
    smallest_safe = convert(min(error * 2.0**26, type_of(values).highest), data_type)
    needs_test |= _bits(values) & 0x7FFF <= _bits(smallest_safe) + 1
    return values, needs_test


def points_of(mask: Array) -> tuple[Array, ...]:
    """Return the output elements where a mask is true, in memory order. `np.nonzero` is far slower on several axes."""
    order = sorted(range(mask.ndim), key=lambda axis: -mask.strides[axis])
    found = np.unravel_index(np.flatnonzero(mask.transpose(order)), [mask.shape[axis] for axis in order])
    return tuple([found[order.index(axis)] for axis in range(mask.ndim)])


def lowest_set_bit(values: Values) -> float:
    """Return a power of two that divides all the finite values: the largest such power, or half of it."""
    values = np.asarray(values)
    size = np.abs(values.reshape(-1), dtype=np.float32 if values.dtype == np.float32 else np.float64)
    bits = _bits(size)
    smallest = smallest_magnitude(size - (bits & (bits - 1)).view(size.dtype)).item()
    return float(np.ldexp(0.5, np.frexp(smallest)[1])) if smallest > 0 else _HUGE


def smallest_magnitude(values: Array, axis: int | None = None) -> Array:
    """Return the smallest non-zero magnitude as float64, keeping the axes. It is 2^200 if all values are zero."""
    bits = np.asarray(_bits(values) << 1)
    bits -= 1  # zeros wrap around to the largest integer, and so are never the minimum
    smallest = ((bits.min(axis, keepdims=True) + 1) >> 1).astype(bits.dtype).view(values.dtype)
    return np.where(smallest == 0, np.float64(_HUGE), smallest)


def are_multiples(values: Array, min_unit: float) -> bool:
    """Return whether all finite values are multiples of some power of two that is at least `min_unit`."""
    if narrow_floats.is_narrow(values):
        own = type_of(values).format
        # Each value is a multiple of the spacing at the smallest one, which a single pass over the bits finds.
        if min_unit <= own.smallest_subnormal or min_unit <= smallest_magnitude(values).item() * own.epsilon / 2:
            return True
        return are_multiples(narrow_floats.to_float32(values), min_unit)
    if not 2.0**-120 < min_unit < 0.5:
        return lowest_set_bit(values) >= min_unit
    scaled = values * 2.0 ** -math.frexp(min_unit)[1]
    return bool((np.rint(scaled) == scaled).all())


def _bits(values: Array) -> Array:
    return values.view(f"u{values.itemsize}")
