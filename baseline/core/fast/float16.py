"""Conversions to and from float16 by integer arithmetic on the bits. NumPy's own are up to ten times slower.

A *scaled* value is a float16 value times 2^-112, held as float32. That factor cancels the difference between the two
exponent biases, so the float32 has the float16's exponent and fraction bits, followed by 13 more fraction bits.
"""

import numpy as np

from ..data_types import Array
from .settings import settings

OVERFLOW_THRESHOLD = 65520  # the smallest number that rounds to infinity
_INFINITY_BITS, _NAN_BITS = 0x7C00, 0x7E00
_SCALE = 2.0**-112
_HALF_STEP = 1 << 12  # half of float16's spacing, in the bits of a scaled value
_SIGN_COPIES = 0x70000000  # the bits of a scaled value that sign extension from 16 bits would set
# By item size: the integer type, the number of fraction bits, and the biased exponent of float16's smallest normal.
_LAYOUTS = {4: (np.int32, 23, 127 - 14), 8: (np.int64, 52, 1023 - 14)}


def to_float32(halves: Array) -> Array:
    """Convert float16 values to float32."""
    if halves.size < settings().small_array:
        return halves.astype(np.float32)
    singles = to_scaled(halves)
    singles *= 1 / _SCALE
    if max_magnitude_bits(halves) >= _INFINITY_BITS:
        singles.view(np.int32)[...] |= (np.abs(singles) > OVERFLOW_THRESHOLD) * np.int32(0x7F800000)
    return singles


def max_magnitude_bits(halves: Array) -> int:
    """Return the bit pattern of the largest magnitude among floats of 16 bits. A NaN's is above infinity's."""
    return max(int(halves.view(np.int16).max()), int(halves.view(np.uint16).max()) & 0x7FFF)


def to_scaled(halves: Array) -> Array:
    """Convert finite float16 values to scaled values."""
    bits = halves.view(np.int16).astype(np.int32)
    bits <<= 13
    bits &= ~_SIGN_COPIES
    return bits.view(np.float32)


def round_scaled_into(target: Array, scaled: Array) -> None:
    """Round scaled values, which must not overflow float16, into `target`, ties to even. `scaled` is overwritten."""
    bits = scaled.view(np.int32)
    is_odd = bits >> 13
    is_odd &= 1
    bits += is_odd
    bits += _HALF_STEP - 1
    _truncate_into(target, bits, is_odd)


def _truncate_into(target: Array, bits: Array, scratch: Array | None = None) -> None:
    """Store the bits of scaled values in a float16 array, dropping the 13 extra bits. `bits` is overwritten."""
    np.maximum(bits, np.subtract(bits, _SIGN_COPIES, out=scratch), out=bits)  # moves the sign down to the exponent
    bits >>= 13
    target.view(np.uint16)[...] = bits


def round_through_float32(target: Array, values: Array) -> Array:
    """Round float64 values to float32 and then into the float16 `target`.

    Return a mask of the values that landed on a float16 tie on the way. Only those may be rounded wrongly.
    """
    singles = values.astype(np.float32)
    if not (singles.max() < OVERFLOW_THRESHOLD and singles.min() > -OVERFLOW_THRESHOLD):
        round_into(target, singles)
        return np.asarray(_is_tie(np.where(np.isnan(singles), 0, singles) * _SCALE))
    singles *= _SCALE
    ties, bits = _is_tie(singles), singles.view(np.int32)
    bits += _HALF_STEP
    _truncate_into(target, bits)
    return ties


def _is_tie(scaled: Array) -> Array:
    extra_bits = scaled.view(np.int32).astype(np.uint16)
    extra_bits &= 2 * _HALF_STEP - 1
    return np.asarray(extra_bits == _HALF_STEP)


def round_into(target: Array, values: Array) -> None:
    """Round float32 or float64 values into the float16 `target`, to nearest with ties to even.

    Each magnitude is added to a constant whose last bit is worth one float16 step at that magnitude. The addition
    rounds, and leaves the float16 bit pattern in the low bits of the sum.
    """
    integer, fraction_bits, min_exponent = _LAYOUTS[values.itemsize]
    size = np.abs(values)
    largest = size.max()
    if not largest < OVERFLOW_THRESHOLD:
        size.clip(0, 65536, out=size)
    constant = size.view(integer) >> fraction_bits
    constant.clip(integer(min_exponent), integer(min_exponent + 30), out=constant)
    constant *= (1 << fraction_bits) + (1 << 10)  # puts the exponent both in its own field and in float16's
    constant += ((fraction_bits - 10) << fraction_bits) - (min_exponent << 10)
    size += constant.view(values.dtype)
    bits = target.view(np.uint16)
    bits[...] = size.view(integer)
    bits |= np.signbit(values) * np.uint16(0x8000)
    if np.isnan(largest):
        bits[np.isnan(values)] = _NAN_BITS
