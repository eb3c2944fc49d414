"""Quick conversions between whole arrays of float32 or float64 and of the float types that are narrower than those.

float16 has shortcuts of its own. The others go through ml_dtypes, which rounds float32 correctly, but does not saturate
and rounds float64 twice.
"""

import numpy as np

from ..data_types import FORMATS, Array, is_float_array, type_of
from . import float16

_FLOAT32 = FORMATS["float32"]


def is_narrow(array: Array) -> bool:
    """Return whether an array holds floats of fewer than 32 bits."""
    return array.itemsize < 4 and is_float_array(array)


def to_float32(values: Array) -> Array:
    """Convert narrow floats to float32."""
    return float16.to_float32(values) if values.dtype == np.float16 else values.astype(np.float32)


def round_into(target: Array, values: Array) -> None:
    """Round float32 or float64 values into a narrow `target` of the same shape, as `data_types.narrow` would."""
    if target.dtype == np.float16:
        float16.round_into(target, values)
    elif values.dtype == np.float32:
        _round_singles_into(target, values)
    elif (ties := round_through_float32(target, values)).any():
        ties &= values.astype(np.float32) != values  # a true tie was rounded only once
        if (found := np.flatnonzero(ties)).size:
            points = np.unravel_index(found, values.shape)
            target[points] = type_of(target).format.round(values[points])


def round_through_float32(target: Array, values: Array) -> Array:
    """Round float64 values to float32 and then into the narrow `target`.

    Return a mask of the values that may have landed on a tie of the target's type. Only those may be rounded wrongly.
    """
    if target.dtype == np.float16:
        return float16.round_through_float32(target, values)
    own, singles = type_of(target).format, values.astype(np.float32)
    _round_singles_into(target, singles)
    half_step = 1 << (_FLOAT32.precision - own.precision - 1)
    ties = np.asarray(singles.view(np.int32) & (2 * half_step - 1) == half_step)
    if own.min_exponent > _FLOAT32.min_exponent:  # then the ties between subnormals lie at other bits
        ties |= (np.abs(singles) < own.smallest_normal) & (singles != values)
    return ties


def _round_singles_into(target: Array, singles: Array) -> None:
    own = type_of(target).format
    if np.isnan(singles.max()):
        singles = np.where(np.isnan(singles), np.float32(np.nan), singles)
    target[...] = singles.clip(-own.largest, own.largest) if own.saturates else singles
