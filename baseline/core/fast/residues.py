"""Exact products of factors whose exponents lie far apart, by the Chinese remainder theorem.

Slices take a product for each pair, so they cost the square of the span. Residues take one for each modulus.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import numpy as np

from ..data_types import Array
from ..location import blocks
from .close_products import Way
from .exact import cut, rounded_to
from .rounding import EPSILON, smallest_size
from .terms import has_nonzero

_LIMB = 22  # bits
_LARGEST_MODULUS = 2**25
_RUN = 192  # terms; fewer at once leave room for larger moduli
_IN_CACHE = 1 << 16  # values
_MAX_POINTS = 16008  # put together at once


class _Integers:
    """float32 values as whole multiples of 2^`unit`, each a significand and a shift."""

    def __init__(self, values: Array, unit: int) -> None:
        order = np.argsort(values.strides, kind="stable")[::-1]  # as in memory
        stored = values.transpose(order)
        self._shape, self._restore = stored.shape, np.argsort(order)
        fractions, exponents = np.frexp(stored.astype(np.float32, order="C").ravel())
        self._significands = np.multiply(fractions, 2.0**24, dtype=np.float64)
        self._shifts = np.subtract(exponents, 24 + unit, dtype=np.intp)  # any will do for a zero

    def residues(self, modulus: int, factor: int) -> Array:
        powers = _powers(modulus) * factor % modulus
        result = np.empty(self._shifts.size)
        for start in range(0, result.size, _IN_CACHE):
            run = slice(start, start + _IN_CACHE)
            products = powers.take(self._shifts[run], mode="wrap")
            products *= self._significands[run]
            _reduced(products, modulus, result[run])
        return result.reshape(self._shape).transpose(self._restore)


@lru_cache(maxsize=256)
def _powers(modulus: int) -> Array:
    return np.array([pow(2, shift, modulus) for shift in range(300)], np.float64)


def _reduced(values: Array, modulus: int, out: Array) -> None:
    """Whole numbers that leave a modulus of room below 2^53, brought to about half the modulus in size."""
    multiples = np.multiply(values, 1 / modulus, out=out)
    np.rint(multiples, out=multiples)
    multiples *= modulus
    np.subtract(values, multiples, out=out)


def _moduli(largest: int, bits: int) -> list[int]:
    moduli, whole = [], 1
    for candidate in range(largest, 0, -1):
        if math.gcd(candidate, whole) == 1:
            moduli.append(candidate)
            whole *= candidate
            if whole.bit_length() > bits:
                break
    return moduli


def _unit_of(values: Array) -> int:
    """The exponent of a float32's last bit, at the smallest value but zero."""
    return min(math.frexp(smallest_size(values.astype(np.float32)).item())[1], 128) - 24


def product_parts(left: Array, right: Array, way: Way) -> Iterator[Array]:
    """Arrays that add up to the product of two factors of finite float32 values.

    An estimate gives the leading bits, and residues the others.
    """
    estimate, units = way.multiply(left, right), (_unit_of(left), _unit_of(right))
    error = float(way.norms(left).max() * way.norms(right).max()) * (way.depth + 64) * EPSILON / 2
    terms, runs = way.runs(_RUN)
    largest = min(_LARGEST_MODULUS, math.isqrt((2**55 - 2**40) // terms) - 8)
    moduli = _moduli(largest, math.frexp(3 * error)[1] - sum(units))
    whole = math.prod(moduli)
    shares = np.empty((len(moduli) + 2, estimate.size + 8))[:, :-8]  # rows a power of two apart fight for the cache
    for run in runs:
        a, b = _Integers(left[run], units[0]), _Integers(right[run], units[1])
        for share, m in zip(shares, moduli):
            product = way.multiply(a.residues(m, pow(whole // m, -1, m)), b.residues(m, 1)).ravel()
            if run is not runs[0]:
                product += share
            for (some,) in blocks(share.shape, _IN_CACHE // 2):
                _reduced(product[some], m, share[some])
    # The product is the sum of each share times whole / modulus, plus the multiple of the whole that the estimate asks.
    wholes = np.rint(estimate.ravel() / math.ldexp(whole, sum(units)) - 1 / np.array(moduli, float) @ shares[:-2])
    high, shares[-2] = cut(wholes, 3 * 2.0 ** (51 + _LIMB))
    shares[-1] = high * 2.0**-_LIMB
    parts = _put_together(shares, [*(whole // m for m in moduli), whole, whole << _LIMB], sum(units))
    del shares
    for i in sorted(parts, reverse=True):
        yield parts.pop(i).reshape(estimate.shape)


def _put_together(shares: Array, weights: list[int], unit: int) -> dict[int, Array]:
    """The weighted sum of the rows, by pairs of digits. Most stay zero, since cancelling is what brings a sum here."""
    count = -(-(weights[-1].bit_length() + _LIMB + 4) // (2 * _LIMB)) * 2
    limbs = np.array([[weight >> (_LIMB * i) & ((1 << _LIMB) - 1) for weight in weights] for i in range(count)], float)
    places = np.ldexp(1.0, unit + _LIMB * np.arange(count))
    limbs *= places[:, None]
    parts: dict[int, Array] = {}
    for start in range(0, shares.shape[1], _MAX_POINTS):
        run = slice(start, start + _MAX_POINTS)
        digits = limbs @ shares[:, run]
        for (digit, higher), anchor in zip(pairwise(digits), (places[1:] * (3 * 2.0**51)).tolist()):
            carry = rounded_to(digit, anchor)
            higher += carry
            digit -= carry
        for i in np.flatnonzero(has_nonzero(digits.reshape(count // 2, -1), 1)).tolist():
            if i not in parts:
                parts[i] = np.zeros(shares.shape[1])
            np.add(digits[2 * i], digits[2 * i + 1], out=parts[i][run])
    return parts
