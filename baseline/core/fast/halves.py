"""float16 conversions by arithmetic on the bits. NumPy's own branch on every value, and are up to ten times slower."""

import numpy as np

from ..data_types import Array, narrow

_WORTH_IT = 4096  # elements
IN_CACHE = 1 << 15  # elements whose conversion keeps all its temporaries there
_OVERFLOWS = 65520


def widen(halves: Array) -> Array:
    """To float32."""
    if halves.size < _WORTH_IT:
        return halves.astype(np.float32)
    bits = halves.view(np.int16).astype(np.int32)
    is_finite = halves.view(np.int16).max() < 0x7C00 and halves.view(np.uint16).max() < 0xFC00
    bits <<= 13
    bits &= ~0x70000000  # copies of the sign
    singles = bits.view(np.float32)
    singles *= 2.0**112  # the difference of the exponents' biases
    if not is_finite:
        bits |= (np.abs(singles) > _OVERFLOWS) * np.int32(0x7F800000)
    return singles


def widen_to_doubles(halves: Array) -> Array:
    """Of a contiguous array, a cache's worth at a time."""
    flat, doubles = halves.reshape(-1), np.empty(halves.size)
    for start in range(0, flat.size, IN_CACHE):
        doubles[start : start + IN_CACHE] = widen(flat[start : start + IN_CACHE])
    return doubles.reshape(halves.shape)


def round_to_half(values: Array) -> Array:
    """From float32 or float64."""
    if values.size < _WORTH_IT:
        return narrow(values.astype(np.float64), "float16")
    facts, integers = np.finfo(values.dtype), np.dtype(f"i{values.itemsize}")
    dropped, least_exponent = facts.nmant - 10, facts.maxexp - 15
    size = np.abs(values)
    peak = size.max()
    if not peak < _OVERFLOWS:
        size.clip(0, 65536, out=size)
    # Adding a power of two whose last bit is worth one float16 step rounds, and leaves the steps in the low bits.
    anchor = size.clip(2.0**-14, 65536).view(integers)
    anchor &= -1 << facts.nmant
    anchor += dropped << facts.nmant
    size += anchor.view(values.dtype)
    bits = size.view(integers)
    bits += np.right_shift(bits, dropped, out=anchor)
    result = bits.astype(np.uint16)
    result -= np.uint16(((least_exponent + dropped) << 10) & 0xFFFF)
    result |= np.signbit(values) * np.uint16(0x8000)
    if peak != peak:
        result[np.isnan(values)] = 0x7E00
    return result.view(np.float16)
