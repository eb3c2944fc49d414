"""Exact products of factors whose exponents lie far apart, by the Chinese remainder theorem.

Slices take a product for each pair, so they cost the square of the span. Residues take one for each modulus.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import numpy as np

from ..data_types import Array
from .close_products import Way
from .exact import cut
from .rounding import EPSILON

_LIMB = 22  # bits
_LARGEST_MODULUS = 2**25 - 16  # so that float32 holds a residue
_MOST_WHOLES = 47  # bits of the product over the moduli's: what the estimate knows
_IN_CACHE = 1 << 16  # values
_MOST_POINTS = 8192  # put together at once


class _Integers:
    """float32 values as whole multiples of one unit, each a significand and a shift."""

    def __init__(self, values: Array) -> None:
        order = np.argsort(values.strides, kind="stable")[::-1]  # as in memory
        stored = values.transpose(order)
        self._shape, self._restore = stored.shape, np.argsort(order)
        fractions, exponents = np.frexp(stored.astype(np.float32).ravel())
        present = exponents[fractions != 0]
        self.unit = int(present.min(initial=128)) - 24
        self.bits = max(int(present.max(initial=-150)) - self.unit, 0)
        self._significands = np.multiply(fractions, 2.0**24, dtype=np.float64)
        self._shifts = exponents.astype(np.intp) - (24 + self.unit)
        self._shifts.clip(0, self.bits, out=self._shifts)

    def residues(self, modulus: int, factor: int) -> Array:
        powers = _powers(modulus)[: self.bits + 1] * factor % modulus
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


def _reduced(values: Array, modulus: int, out: Array | None = None) -> Array:
    """Whole numbers that leave a modulus of room below 2^53, brought to about half the modulus in size."""
    multiples = np.multiply(values, 1 / modulus, out=out)
    np.rint(multiples, out=multiples)
    multiples *= modulus
    return np.asarray(np.subtract(values, multiples, out=multiples))


def _moduli(largest: int, bits: int) -> list[int]:
    moduli, whole = [], 1
    for candidate in range(largest, 0, -1):
        if math.gcd(candidate, whole) == 1:
            moduli.append(candidate)
            whole *= candidate
            if whole.bit_length() > bits:
                break
    return moduli


def product_parts(left: Array, right: Array, terms: int, way: Way) -> Iterator[Array]:
    """Arrays that add up to the product, a sum of `terms` products of finite float32 values.

    An estimate gives the leading bits, and residues the others.
    """
    a, b, multiply = _Integers(left), _Integers(right), way.multiply
    error = float(way.norms(left).max() * way.norms(right).max()) * (way.depth + 64) * EPSILON / 2
    unit = a.unit + b.unit
    moduli = _moduli(min(_LARGEST_MODULUS, math.isqrt((2**55 - 2**40) // terms) - 8), math.frexp(3 * error)[1] - unit)
    whole = math.prod(moduli)
    shares = [
        _reduced(multiply(a.residues(m, pow(whole // m, -1, m)), b.residues(m, 1)), m).astype(np.float32).ravel()
        for m in moduli
    ]
    del a, b
    estimate = multiply(left, right)
    wholes = estimate.ravel() / math.ldexp(whole, unit)
    # The product is the sum of each share times whole / modulus, plus the multiple of the whole that the estimate asks.
    weights = [*(whole // m for m in moduli), whole, whole << _LIMB]
    count = -(-(whole.bit_length() + _MOST_WHOLES) // (2 * _LIMB)) * 2
    limbs = np.array([[weight >> (_LIMB * i) & ((1 << _LIMB) - 1) for weight in weights] for i in range(count)], float)
    inverses = 1 / np.array(moduli, float)
    parts: dict[int, Array] = {}  # most stay zero, since terms that cancel are what brings a sum here
    for start in range(0, wholes.size, _MOST_POINTS):
        run = slice(start, start + _MOST_POINTS)
        for i, pair in _digit_pairs([share[run] for share in shares], wholes[run], limbs, inverses):
            if i not in parts:
                parts[i] = np.zeros(wholes.size)
            np.multiply(pair, 2.0 ** (2 * _LIMB * i + unit), out=parts[i][run])
    del shares
    for i in sorted(parts, reverse=True):
        yield parts.pop(i).reshape(estimate.shape)


def _digit_pairs(shares: list[Array], wholes: Array, limbs: Array, inverses: Array) -> Iterator[tuple[int, Array]]:
    """Those that are not all zero, each with its place."""
    stacked = np.empty((len(shares) + 2, len(wholes)))
    np.stack(shares, out=stacked[:-2])
    high, stacked[-2] = cut(np.rint(wholes - inverses @ stacked[:-2]), 3 * 2.0 ** (51 + _LIMB))
    stacked[-1] = high * 2.0**-_LIMB
    if not stacked.any():
        return
    digits, carry = limbs @ stacked, np.empty(stacked.shape[1])
    for digit, higher in pairwise(digits):
        np.rint(np.multiply(digit, 2.0**-_LIMB, out=carry), out=carry)
        higher += carry
        digit -= np.multiply(carry, 2.0**_LIMB, out=carry)
    pairs = digits[1::2]
    pairs *= 2.0**_LIMB
    pairs += digits[::2]
    yield from ((int(i), pairs[i]) for i in np.flatnonzero(pairs.any(1)))
