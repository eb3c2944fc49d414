"""float16 conversions by arithmetic on the bits. NumPy's own branch on every value, and are up to ten times slower."""

import numpy as np

from ..data_types import Array, narrow

_WORTH_IT = 4096  # elements
IN_CACHE = 1 << 15  # elements whose conversion keeps all its temporaries there
_MAX_TIES = 8  # NumPy's own conversion is quicker for up to one value in so many
OVERFLOWS, _INFINITY = 65520, 0x7C00
_SCALE = 2.0**-112  # by the difference of the exponents' biases: float32 then has float16's bits, and 13 more
_TIE, _SIGN_COPIES = 1 << 12, 0x70000000  # in those bits
_LAYOUTS = {4: (np.int32, 23, 127 - 14), 8: (np.int64, 52, 1023 - 14)}  # bits of fraction; the exponent of 2^-14


def widen(halves: Array) -> Array:
    """To float32."""
    if halves.size < _WORTH_IT:
        return halves.astype(np.float32)
    singles = scaled(halves)
    singles *= 1 / _SCALE
    if largest_bits(halves) >= _INFINITY:
        singles.view(np.int32)[...] |= (np.abs(singles) > OVERFLOWS) * np.int32(0x7F800000)
    return singles


def largest_bits(halves: Array) -> int:
    """Those of the largest size. NaN is beyond infinity."""
    return max(int(halves.view(np.int16).max()), int(halves.view(np.uint16).max()) & 0x7FFF)


def scaled(halves: Array) -> Array:
    """Finite values times 2^-112, as float32."""
    bits = halves.view(np.int16).astype(np.int32)
    bits <<= 13
    bits &= ~_SIGN_COPIES
    return bits.view(np.float32)


def round_scaled(out: Array, values: Array) -> None:
    """The way back, for values that do not overflow. They are overwritten."""
    bits = values.view(np.int32)
    is_odd = bits >> 13
    is_odd &= 1
    bits += is_odd
    bits += _TIE - 1
    _truncate(bits, out, is_odd)


def _truncate(bits: Array, out: Array, scratch: Array | None = None) -> None:
    np.maximum(bits, np.subtract(bits, _SIGN_COPIES, out=scratch), out=bits)  # moves the sign down to the exponent
    bits >>= 13
    out.view(np.uint16)[...] = bits


def widen_to_doubles(halves: Array) -> Array:
    """Of a contiguous array, a cache's worth at a time."""
    flat, doubles = halves.reshape(-1), np.empty(halves.size)
    for start in range(0, flat.size, IN_CACHE):
        doubles[start : start + IN_CACHE] = widen(flat[start : start + IN_CACHE])
    return doubles.reshape(halves.shape)


def round_to_half(values: Array, out: Array | None = None) -> Array:
    """From float32 or float64."""
    out = np.empty_like(values, np.float16) if out is None else out
    if values.size < _WORTH_IT:
        out[...] = narrow(values.astype(np.float64), "float16")
        return out
    ties = round_but_for_ties(values, out) if values.dtype == np.float64 else None
    if ties is None or np.count_nonzero(ties) * _MAX_TIES > ties.size:
        _round_evenly(values, out)
    else:
        points = np.unravel_index(np.flatnonzero(ties), ties.shape)
        out[points] = values[points]
    return out


def round_but_for_ties(values: Array, out: Array) -> Array:
    """By way of float32, whose values include every tie. Gives the places that landed on one, and may be wrong."""
    singles = values.astype(np.float32)
    if not (singles.max() < OVERFLOWS and singles.min() > -OVERFLOWS):
        _round_evenly(singles, out)
        return np.asarray(_is_tie(np.where(np.isnan(singles), 0, singles) * _SCALE))
    singles *= _SCALE
    ties, bits = _is_tie(singles), singles.view(np.int32)
    bits += _TIE
    _truncate(bits, out)
    return ties


def _is_tie(scaled_values: Array) -> Array:
    low = scaled_values.view(np.int32).astype(np.uint16)
    low &= 2 * _TIE - 1
    return np.asarray(low == _TIE)


def _round_evenly(values: Array, out: Array) -> None:
    """Adding a power of two whose last bit is worth one float16 step rounds, and leaves the steps in the low bits."""
    integer, fraction, least = _LAYOUTS[values.itemsize]
    size = np.abs(values)
    peak = size.max()
    if not peak < OVERFLOWS:
        size.clip(0, 65536, out=size)
    anchor = size.view(integer) >> fraction
    anchor.clip(integer(least), integer(least + 30), out=anchor)
    anchor *= (1 << fraction) + (1 << 10)  # the exponent, in its own place and in float16's
    anchor += ((fraction - 10) << fraction) - (least << 10)
    size += anchor.view(values.dtype)
    bits = out.view(np.uint16)
    bits[...] = size.view(integer)
    bits |= np.signbit(values) * np.uint16(0x8000)
    if peak != peak:
        bits[np.isnan(values)] = 0x7E00
